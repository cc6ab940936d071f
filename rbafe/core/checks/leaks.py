"""Ways in which one person or one recording could be on both sides of a split."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from rbafe.core.config.limits import MAX_HOURS
from rbafe.core.data.recording import Recording
from rbafe.core.data.turns import EVERYTHING, intersect_spans, merge_spans, total_seconds


def row_name(recording: Recording) -> str:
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
        same = (
            f"{row_name(recording)}: the same {'audio' if recording.audio.has_sound else 'text'} as {row_name(first)}"
        )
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
    kept = [
        intersect_spans(merge_spans(span for each in side for span in each.audio.turns or EVERYTHING), longest)
        for side in sides
    ]
    return [
        f"{row_name(second[0])}: mostly the same segment of audio as {row_name(first[0])}, under another speaker or "
        "partition; correct the times or the speaker."
        for (first, one), (second, other) in itertools.combinations(zip(sides, kept, strict=True), 2)
        if total_seconds(intersect_spans(one, other)) > min(total_seconds(one), total_seconds(other)) / 2
    ]
