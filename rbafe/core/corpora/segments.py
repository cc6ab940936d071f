"""From a user's file of turns to one recording's turns: which rows are that recording's, and whose are kept."""

import functools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from rbafe.core.audio.formats import MEDIA
from rbafe.core.corpora.turn_files import Turn, read_turn_file
from rbafe.core.data.roles import NOT_SPEECH, find_participant, is_interviewer, is_participant, is_role, role_key
from rbafe.core.data.turns import EVERYTHING, Turns, merge_spans, split_turns, subtract_spans
from rbafe.core.utils import cells
from rbafe.core.utils.disk_cache import file_state
from rbafe.core.utils.errors import InputError

ANYONES_TURNS = "every marked turn"
ANYONE = {"", "speech", "sounding"}  # as Praat and voice detectors mark speech
MOST_UNKNOWN_NAMES = 2  # With more, the labels may be words, of which one happens to be "patient".

Ending = tuple[str, ...]  # the last parts of a path, without its extension


class SegmentsFiles:
    """The files of turns of one manifest. `users` pairs each with an audio file whose row names it."""

    def __init__(self, users: Iterable[tuple[Path, Path]]) -> None:
        self._endings: dict[Path, Counter[Ending]] = defaultdict(Counter)
        self._users: Counter[Path] = Counter()
        self._stems: set[Ending] = set()
        for path, audio in set(users):
            self._endings[path].update(_endings(str(audio)))
            self._users[path] += 1
            self._stems.update(_endings(audio.name))

    def turns(self, path: Path, audio: Path, *, named: str | None, speaker: str) -> Turns:
        names = frozenset([role_key(named or speaker)] if path.suffix.lower() == ".textgrid" else ())
        recordings, by_ending = _by_recording(path, os.path.isfile(path) and file_state(path), names)  # noqa: PTH113
        name = self._name_of(audio, path, recordings, by_ending)
        turns = _participants_turns(recordings[name], path.name, named, speaker)
        if path.suffix.lower() == ".rttm" and turns.participant:  # A diarizer marks an overlap as both speakers'.
            return replace(turns, participant=subtract_spans(turns.participant, turns.interviewer))
        return turns

    def _name_of(self, audio: Path, path: Path, names: Collection[str], by_ending: dict[Ending, list[str]]) -> str:
        """What the file calls this recording. No name serves two recordings."""
        if ending := next(filter(by_ending.__contains__, _endings(str(audio))), None):
            name, *rivals = [each for each in by_ending[ending] if _endings(each)[0] == ending] or by_ending[ending]
            # Folders may differ only where the path is from another computer.
            fits = _endings(name)[0] == ending or PureWindowsPath(name).root
            if fits and not rivals and self._endings[path][ending] == 1:
                return name
            raise InputError(
                f'{path.name}: cannot tell whether "{name}" is {audio.parent.name}/{audio.name}; '
                "give each recording's folder there too, or give each its own file of turns."
            )
        if len(names) == 1:
            (name,) = names
            # A diarizer calls its one recording "audio" or "waveform", and a recording may have been renamed since.
            is_its_own = audio.stem.lower() in path.stem.lower() or not any(map(str.isdigit, name))
            if not name or (is_its_own and self._users[path] == 1 and _endings(name)[-1] not in self._stems):
                return name
        others = f' It names "{min(names)}".' if names else ""
        raise InputError(f"{path.name} has no turns for {audio.name}; add them, or correct the name there.{others}")


def _endings(path: str) -> list[Ending]:
    """The longest first."""
    parts = re.split(r"[/\\]", re.sub(rf"{MEDIA}$", "", cells.folded(path)))
    parts = [part for part in parts if part.strip(".")]
    return [tuple(parts[start:]) for start in range(len(parts))] or [("",)]


@functools.lru_cache(maxsize=16)  # One file may serve every row of a manifest.
def _by_recording(
    path: Path, state: object, names: frozenset[str]
) -> tuple[dict[str, list[Turn]], dict[Ending, list[str]]]:
    recordings: dict[str, list[Turn]] = defaultdict(list)
    spellings: dict[Ending, str] = {}
    for turn in read_turn_file(path, names):
        if turn.span[0] < turn.span[1] and not NOT_SPEECH.fullmatch(role_key(turn.speaker)):
            recordings[spellings.setdefault(_endings(turn.recording)[0], turn.recording)].append(turn)
    if "" in recordings and len(recordings) > 1:
        raise InputError(f"{recordings[''][0].where}: the recording's name is empty; fill it in on every row.")
    by_ending: dict[Ending, list[str]] = defaultdict(list)
    for name in filter(None, recordings):
        for ending in _endings(name):
            by_ending[ending].append(name)
    return dict(recordings), dict(by_ending)


def _participants_turns(turns: list[Turn], where: str, named: str | None, speaker: str) -> Turns:
    spoken = [(role_key(turn.speaker), turn.span) for turn in turns]
    counts = Counter(name for name, _ in spoken)
    if counts.keys() <= ANYONE and not (named and "" not in counts):
        return Turns(merge_spans(span for _, span in spoken), whose=ANYONES_TURNS)
    if blank := next((turn for turn in turns if not role_key(turn.speaker)), None):
        raise InputError(f"{blank.where}: the speaker is empty; fill it in on every row, or delete the row.")
    if all(map(is_interviewer, counts)) and role_key(named or speaker) not in counts and not named:
        interviewer = merge_spans(span for _, span in spoken)
        return Turns(subtract_spans(EVERYTHING, interviewer), interviewer, "all but the interviewer's turns")
    chosen = find_participant(counts, where, named=named, speaker=speaker)
    if not named and is_participant(chosen) and sum(not is_role(name) for name in counts) > MOST_UNKNOWN_NAMES:
        raise InputError(
            f'{where}: "{chosen}" is one of {len(counts)} labels, which may be words and not speakers; mark who '
            "speaks or, if these are speakers, name the participant in the manifest's segments_speaker column."
        )
    return split_turns(spoken, chosen)
