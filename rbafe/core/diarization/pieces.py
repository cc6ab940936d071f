"""A recording cut into short pieces of one voice each, with what the models make of them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rbafe.core.audio.probing import fingerprint
from rbafe.core.audio.reading import read_source
from rbafe.core.data.recording import Source
from rbafe.core.diarization.models import POWERSET, RATE, Models
from rbafe.core.utils.disk_cache import Arrays, cache_entry, cached_arrays

VERSION = 1  # Raise it with any change here, since the pieces are cached.
FRAME = 270  # samples between the segmentation's frames
FRAME_OFFSET = 360  # from a window's start to that of its first frame, whose receptive field is wider
WINDOW_FRAMES, STEP_FRAMES = 592, 296  # 10 s, and half of it
PER_SECOND = RATE / FRAME
QUIET_DB, PAUSE_SECONDS = 27.0, 0.25
CHANGE_FRAMES = 6
SHORTEST_SECONDS, LONGEST_SECONDS = 0.1, 1.6  # The speaker encoder was trained on the second.
EMBEDDED_AT_ONCE = 32


class Pieces(NamedTuple):
    spans: np.ndarray  # (pieces, 2), in seconds
    embeddings: np.ndarray  # (pieces, size)
    overlaps: np.ndarray  # (overlaps, 2): where two people speak at once

    @property
    def seconds(self) -> np.ndarray:
        return self.spans[:, 1] - self.spans[:, 0]


def find_pieces(signal: np.ndarray, models: Models) -> Pieces:
    total, gain = len(signal) // FRAME, 1 / max(float(signal.max()), -float(signal.min()), 1e-9)
    sums = np.zeros((4, total + WINDOW_FRAMES))
    for start in range(0, max(total - WINDOW_FRAMES + STEP_FRAMES, 1), STEP_FRAMES):
        samples = _excerpt(signal, start * FRAME - FRAME_OFFSET, WINDOW_FRAMES * FRAME + 2 * FRAME_OFFSET + 1)
        classes = models.segment(gain * samples)[:WINDOW_FRAMES]
        voices = classes @ POWERSET
        figures = 1 - classes[:, 0], classes[:, 4:].sum(axis=1), _change(voices), np.ones(len(voices))
        sums[:, start : start + len(voices)] += np.hanning(len(voices) + 2)[1:-1] * figures
    speech, overlap, change = sums[:3, :total] / np.maximum(sums[3, :total], 1e-12)
    speech = _without_pauses(speech > 0.5, signal)
    turning = (change > 0.4) & (change == ndimage.maximum_filter1d(change, 2 * CHANGE_FRAMES + 1))
    bounds = _cut(speech, np.flatnonzero(turning))
    return Pieces(bounds / PER_SECOND, _embedded(signal, bounds, models), _runs(speech & (overlap > 0.5)) / PER_SECOND)


def _excerpt(signal: np.ndarray, start: int, length: int) -> np.ndarray:
    part = signal[max(start, 0) : start + length].astype("float32")
    return np.pad(part, (max(-start, 0), length - len(part) - max(-start, 0)))


def _change(voices: np.ndarray) -> np.ndarray:
    """How surely one voice has given way to another at each frame."""
    padded = np.pad(voices, [(CHANGE_FRAMES, CHANGE_FRAMES), (0, 0)], "edge")
    gain = padded[2 * CHANGE_FRAMES :] - padded[: -2 * CHANGE_FRAMES]
    return ndimage.uniform_filter1d(np.minimum(gain.max(axis=1), -gain.min(axis=1)), CHANGE_FRAMES)


def _without_pauses(speech: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """The segmentation bridges pauses of up to a second. They are found by level, against the speech nearby."""
    frames = signal[: len(speech) * FRAME].reshape(-1, FRAME)
    power = np.concatenate(
        [each.var(axis=1, dtype="float32") for each in np.array_split(frames, 1 + len(frames) // 9999)]
    )
    nearby = ndimage.maximum_filter1d(ndimage.uniform_filter1d(power * speech, 9), round(2 * PER_SECOND))
    audible = speech & (power > nearby * 10 ** (-QUIET_DB / 10))
    pause = np.ones(round(PAUSE_SECONDS * PER_SECOND), bool)
    return ndimage.binary_closing(np.pad(audible, len(pause)), pause)[len(pause) : -len(pause)]


def _runs(flags: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _cut(speech: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """(pieces, 2), in frames."""
    bounds: list[tuple[int, int]] = []
    for first, last in _runs(speech):
        inside = changes[(changes > first + CHANGE_FRAMES) & (changes < last - CHANGE_FRAMES)]
        for start, end in pairwise([first, *inside, last]):
            if end - start >= SHORTEST_SECONDS * PER_SECOND:
                count = int(np.ceil((end - start) / PER_SECOND / LONGEST_SECONDS))
                bounds += pairwise(np.linspace(start, end, count + 1).round())
    return np.array(bounds, int).reshape(-1, 2)


def _embedded(signal: np.ndarray, bounds: np.ndarray, models: Models) -> np.ndarray:
    """Pieces of like length share a batch."""
    if not len(bounds):
        return np.zeros((0, 1), "float32")
    order = np.argsort(np.diff(bounds)[:, 0])
    batches = np.array_split(bounds[order] * FRAME, -(-len(order) // EMBEDDED_AT_ONCE))
    rows = [models.embed([signal[start:end].astype("float32") for start, end in batch]) for batch in batches]
    return np.concatenate(rows)[np.argsort(order)]


def cached_pieces(source: Source, models: Models) -> Pieces:
    def compute() -> Arrays:
        return find_pieces(read_source(source, RATE, compact=True), models)._asdict()

    return Pieces(
        **cached_arrays(cache_entry("features", ("pieces", VERSION, models.identity, fingerprint(source))), compute)
    )
