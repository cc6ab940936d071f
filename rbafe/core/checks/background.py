"""What a recording sounds like when nobody speaks."""

import numpy as np
from scipy import fft

VERSION = 2  # Raise it with any change here, since the result is cached.
FRAME_SECONDS = 0.08  # long enough to resolve mains hum
QUIET_SHARE = 0.05
MOST_FRAMES = 256
BANDS = 24
LOWEST_HZ = 35.0
FLOOR = 1e-12
FRAMES_AT_ONCE = 1024


def background(signal: np.ndarray, sample_rate: int) -> np.ndarray:
    """(1, 1 + BANDS): the level of the quietest frames, and the shape of their spectrum, in decibels."""
    size = min(round(FRAME_SECONDS * sample_rate), len(signal))
    frames = signal[: len(signal) // size * size].reshape(-1, size)
    blocks = [frames[start : start + FRAMES_AT_ONCE] for start in range(0, len(frames), FRAMES_AT_ONCE)]
    power = np.concatenate([block.var(axis=1) for block in blocks])
    # Digital silence joins turns and pads files. It would hide the room, so it comes last.
    blank = np.concatenate([(block == 0).mean(axis=1) > 0.25 for block in blocks])
    quiet = np.lexsort((power, blank))[: max(round(QUIET_SHARE * (~blank).sum()), 1)]
    quiet = quiet[:: -(-len(quiet) // MOST_FRAMES)]
    windowed = frames[quiet] * np.hanning(size).astype("float32")
    spectrum = (np.abs(fft.rfft(windowed, sample_rate)) ** 2).mean(axis=0) / size
    edges = np.geomspace(LOWEST_HZ, sample_rate / 2, BANDS + 1).astype(int)  # The spectrum has a bin per hertz.
    bands = 10 * np.log10(np.add.reduceat(spectrum, edges[:-1]) / np.diff(edges) + FLOOR)
    level = 10 * np.log10(power[quiet].mean() + FLOOR)
    return np.array([[level, *(bands - np.median(bands))]], "float32")
