"""From a transcript's file to the participant's words."""

import functools
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rbafe.core.data.recording import Recording, Span
from rbafe.core.data.roles import is_interviewer, is_participant
from rbafe.core.text.chat import is_chat, parse_chat
from rbafe.core.text.plain_text import parse_plain_text
from rbafe.core.text.timed_text import parser_for
from rbafe.core.text.transcript import Transcript, Utterance
from rbafe.core.utils.disk_cache import file_state
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.files import decode_text

TIMED_SUFFIXES = (".vtt", ".srt", ".eaf", ".json")
SUFFIXES = (".cha", *TIMED_SUFFIXES, ".txt", ".tsv")
PLAIN_TEXT = "plain text"


class Words(NamedTuple):
    text: str
    source: str  # what wrote them down, such as "CHAT" or "Whisper"
    speaker: str = ""  # as the transcript names them
    language: str | None = None  # where the transcript declares it


def read_transcript(path: str | os.PathLike[str], speaker: str = "PAR") -> str:
    """The words of `speaker` as spoken, with fillers and repetitions and no markup; empty if there are none.

    "PAR" also finds the participant under another usual name, such as "Participant" or "PAR0". A text that names no
    speakers is returned whole.
    """
    transcript = load_transcript(Path(path))
    if transcript.has_speaker(speaker) or (transcript.speakers and not is_participant(speaker)):
        return transcript.words_of(speaker)
    # CHAT's codes are roles, so there the lack of a participant is no riddle.
    no_participant = all(map(is_interviewer, transcript.speakers)) or transcript.format == "CHAT"
    try:
        return transcript.words_of(transcript.participant())
    except InputError:
        if no_participant and not any(map(is_participant, transcript.speakers)):
            return ""
        raise


def participant_words(recording: Recording, path: Path, named: str | None) -> Words:
    """`named` is the participant's name in every file, which the recording's own row may replace."""
    transcript, named = load_transcript(path), recording.participant or named
    if named and recording.turns_of and not transcript.has_speaker(named):
        named = None  # It was their name in a file of turns.
    if recording.audio.turns and transcript.format not in ("CHAT", PLAIN_TEXT):
        within = _within_turns(transcript, recording)
        if not transcript.speakers or (
            recording.interviewer_turns and not _names_participant(transcript, named, recording)
        ):
            return Words(
                " ".join(line.words for line in within if line.words), transcript.format, "", transcript.language
            )
    else:
        within = transcript.utterances
    name = transcript.participant(named, recording.speaker)
    return Words(replace(transcript, utterances=within).words_of(name), transcript.format, name, transcript.language)


def _within_turns(transcript: Transcript, recording: Recording) -> tuple[Utterance, ...]:
    """The utterances that lie more in the participant's turns than in anyone else's."""
    spans = np.array([line.span for line in transcript.utterances]).reshape(-1, 2) + np.array([0, 1e-3])

    def overlap(turns: Sequence[Span]) -> np.ndarray:
        edges = np.minimum([(0.0, 0.0), *turns], 1e9)
        totals = np.cumsum(np.diff(edges))
        so_far = np.column_stack([totals - np.diff(edges)[:, 0], totals])
        return np.diff(np.interp(spans, edges.ravel(), so_far.ravel()))[:, 0]

    own, others = overlap(recording.audio.turns or ()), overlap(recording.interviewer_turns)
    return tuple(compress(transcript.utterances, own > others + 1e-9))


def _names_participant(transcript: Transcript, named: str | None, recording: Recording) -> bool:
    try:
        return bool(transcript.participant(named, recording.speaker))
    except InputError:
        return False


def load_transcript(path: Path) -> Transcript:
    """CHAT is recognised under either suffix, since its headers hold the diagnosis and must never reach a model."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a transcript; give one of {', '.join(SUFFIXES)}.")
    if not os.path.isfile(path):  # noqa: PTH113 (Path's raises on an overlong name)
        raise InputError(f"{path} cannot be read, as it is missing; check the transcript's path.")
    return _parsed(path, file_state(path))


def load_timed(path: Path | None) -> Transcript | None:
    """A transcript that can mark turns. None for any other file, whose faults matter only to a model that reads it."""
    if path is None or path.suffix.lower() not in SUFFIXES:
        return None
    if path.suffix.lower() in (".txt", ".tsv"):
        try:
            if not (is_chat(text := _read_text(path)) or parser_for("", text)):
                return None
        except InputError:
            return None
    return load_transcript(path)


@functools.lru_cache(maxsize=1024)  # Turns, language and words are each asked for in turn.
def _parsed(path: Path, state: object) -> Transcript:
    text, suffix = _read_text(path), path.suffix.lower()
    if suffix != ".cha" and text.strip() and (parse := parser_for(suffix, text)):
        return parse(text, path)
    is_plain = not text.strip() or (suffix != ".cha" and not is_chat(text))
    return (parse_plain_text if is_plain else parse_chat)(text, str(path))


def _read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}); check the transcript's path.") from None
    return re.sub(r"\r\n?", "\n", decode_text(data, str(path))).removeprefix("\ufeff")
