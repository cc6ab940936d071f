"""The participant's turns, from a transcript's time marks."""

import itertools
import math
from pathlib import Path

from rbafe.core.data.recording import Span
from rbafe.core.data.roles import role_key
from rbafe.core.data.turns import Turns, split_turns
from rbafe.core.text.reading import load_transcript
from rbafe.core.text.transcript import Transcript
from rbafe.core.utils.errors import InputError

MOST_WORDS_UNPLACED = 0.1  # TalkBank's own corpora leave a few overlapping lines without times.


def chat_turns(path: Path) -> Turns:
    return timed_turns(load_transcript(path))


def timed_turns(chat: Transcript, named: str | None = None, speaker: str = "") -> Turns:
    """Not known if no line has a name or a time mark. Lines without one fill the time between their neighbours."""
    if not chat.speakers or not any(line.span for line in chat.utterances):
        return Turns()
    participant = role_key(chat.participant(named, speaker))
    lines = [(role_key(line.speaker), line.span, len(line.words.split())) for line in chat.utterances]
    spoken: list[tuple[str, Span]] = [(who, span) for who, span, _ in lines if span]
    starts = [*(span[0] for _, span in spoken), math.inf]
    timed, latest, unplaced = 0, 0.0, 0
    for is_timed, group in itertools.groupby(lines, key=lambda line: line[1] is not None):
        run = list(group)
        if is_timed:
            timed, latest = timed + len(run), max(latest, *(span[1] for _, span, _ in run if span))
        elif own_words := sum(words for who, _, words in run if who == participant):
            if all(who == participant for who, _, _ in run):
                spoken.append((participant, (latest, starts[timed])))
            else:
                unplaced += own_words
    total = sum(words for who, _, words in lines if who == participant)
    if unplaced > MOST_WORDS_UNPLACED * total:
        raise InputError(
            f"{chat.name}: {unplaced} of the participant's {total} words have no time mark, among other people's lines "
            "with none; add the marks, or give a file of turns in the manifest's segments column."
        )
    turns = split_turns(spoken, participant)
    return turns if turns.participant else Turns(None, turns.interviewer)
