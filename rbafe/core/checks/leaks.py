"""Ways in which one person or one recording could be on both sides of a split."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from rbafe.core.corpora.turns import EVERYTHING, length, merged, within
from rbafe.core.limits import MAX_HOURS
from rbafe.core.recording import Recording


def where(recording: Recording) -> str:
    """A recording as a message names it."""
    if not recording.origin or not recording.name or recording.origin == recording.name:
        return recording.origin or recording.name
    return f"{recording.origin} ({recording.name})"


def speakers_across(recordings: Sequence[Recording], part: str) -> dict[str, dict[str, Recording]]:
    """The speakers in more than one "split" or "fold", with their first recording in each."""
    firsts: dict[str, dict[str, Recording]] = defaultdict(dict)
    for recording in recordings:
        if (name := getattr(recording, part)) is not None and recording.speaker:
            firsts[recording.speaker].setdefault(name, recording)
    return {speaker: parts for speaker, parts in firsts.items() if len(parts) > 1}


def speaker_leaks(recordings: Sequence[Recording], part: str) -> list[str]:
    problems = []
    for speaker, parts in speakers_across(recordings, part).items():
        (one, first), (other, second), *_ = parts.items()
        both = f"both {one} and {other}" if part == "split" else f"folds {one} and {other}"
        problems.append(
            f'{second.origin or second.name}: speaker "{speaker}" is in {both} (see {first.origin or first.name}); '
            f"keep each speaker in one {part}."
        )
    return problems


def repeated_audio(
    recordings: Sequence[Recording], digests: Sequence[str], files: Sequence[str], targets: np.ndarray
) -> tuple[list[str], list[str]]:
    """Problems for audio repeated across speakers, partitions or labels, and warnings for other repeats.

    `digests` identify the kept samples, and `files` the files that they were cut from.
    """
    problems, warnings = [], []
    firsts: dict[str, tuple[Recording, float]] = {}
    cuts: dict[tuple[str, int | None], dict[tuple, list[Recording]]] = defaultdict(lambda: defaultdict(list))
    for recording, digest, file, target in zip(recordings, digests, files, targets, strict=True):
        first, first_target = firsts.setdefault(digest, (recording, target))
        same = f"{where(recording)}: the same audio as {where(first)}"
        if first is recording:
            cuts[file, recording.audio.channel][_side(recording)].append(recording)
        elif first.speaker != recording.speaker:
            problems.append(f"{same}, under another speaker; delete one, or correct the speaker.")
        elif _side(first) != _side(recording):
            problems.append(f"{same}, in another partition; delete one.")
        elif abs(target - first_target) > 0:
            problems.append(f"{same}, with another label or score; delete one.")
        else:
            warnings.append(f"{same}, so it counts twice.")
    for sides in cuts.values():
        problems += _overlapping_cuts(list(sides.values()))
    return problems, warnings


def _side(recording: Recording) -> tuple[str, str | None, str | None]:
    return recording.speaker, recording.split, recording.fold


def _overlapping_cuts(sides: list[list[Recording]]) -> list[str]:
    """Two people in one file may talk over each other, but not for most of what either says."""
    longest = ((0.0, MAX_HOURS * 3600.0),)
    kept = [within(merged(span for each in side for span in each.audio.turns or EVERYTHING), longest) for side in sides]
    return [
        f"{where(second[0])}: mostly the same stretch of audio as {where(first[0])}, under another speaker or "
        "partition; correct the times or the speaker."
        for (first, one), (second, other) in itertools.combinations(zip(sides, kept, strict=True), 2)
        if length(within(one, other)) > min(length(one), length(other)) / 2
    ]
