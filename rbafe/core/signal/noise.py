"""Spoiling a recording with noise or a room, in NumPy. The same recording always gets the same draw."""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np
import scipy
from scipy import fft

from rbafe.core.signal.activity import is_active

COLOURS = {"pink": -1, "blue": 1, "purple": 2}  # power goes as frequency to this exponent
LOWEST_HZ = 50.0
BAND_DB = 70.0  # A recording's band ends where its spectrum stays this far below its peak.
BLOCK = 512
LOOP = 2**20  # samples of noise, repeated under a longer recording


def active_rms(signal: np.ndarray) -> float:
    """Pauses do not count."""
    blocks = signal[: len(signal) // BLOCK * BLOCK].reshape(-1, BLOCK)
    powers = np.einsum("ij,ij->i", blocks, blocks) / BLOCK
    return float(np.sqrt(powers[is_active(powers, powers.max())].mean()))


def top_of_band(signal: np.ndarray, sample_rate: int) -> float:
    """Telephone speech has nothing above 4 kHz, whatever its file's rate, and noise up there would mask nothing."""
    blocks = signal[: min(len(signal), LOOP) // BLOCK * BLOCK].reshape(-1, BLOCK)
    spectra = fft.rfft((blocks - blocks.mean(axis=1, keepdims=True)) * np.hanning(BLOCK).astype("float32"))
    power = np.square(np.abs(spectra)).sum(axis=0)
    return float(fft.rfftfreq(BLOCK, 1 / sample_rate)[power >= power.max() * 10 ** (-BAND_DB / 10)].max())


def within_band(frequencies: np.ndarray, signal: np.ndarray, sample_rate: int) -> np.ndarray:
    """1 for each of the frequencies that the signal has, and 0 for the others."""
    top = max(top_of_band(signal, sample_rate), 2 * LOWEST_HZ)
    return ((frequencies >= LOWEST_HZ) & (frequencies <= top)).astype("float32")


def as_loud_as(signal: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """As the signal's active speech, and as long as the signal."""
    noise = noise[: len(signal)].astype("float32")
    return np.resize(noise * np.float32(active_rms(signal) / np.sqrt(np.mean(noise**2))), len(signal))


def seeded_generator(signal: np.ndarray, kind: str) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(np.ascontiguousarray(signal).data), *kind.encode()])


def noise_for(signal: np.ndarray, sample_rate: int, kind: str, recordings: Sequence[np.ndarray] = ()) -> np.ndarray:
    """Noise of a colour, or from one of `recordings`, as loud as the active speech and within its band."""
    random, length = seeded_generator(signal, kind), min(fft.next_fast_len(len(signal), real=True), LOOP)
    frequencies = fft.rfftfreq(length, 1 / sample_rate)
    gain = within_band(frequencies, signal, sample_rate)
    if recordings:
        recording = recordings[int(random.integers(len(recordings)))]
        # From a point drawn by its energy, since a clip of a bark is mostly silence.
        start = np.searchsorted(
            np.cumsum(recording**2, dtype=float), random.random() * np.sum(recording**2, dtype=float)
        )
        source = np.resize(np.roll(recording, -start), length)
    else:
        source, gain = random.normal(size=length), gain * np.maximum(frequencies, 1) ** (COLOURS[kind] / 2)
    return as_loud_as(signal, fft.irfft(fft.rfft(source) * gain, length))


def at_levels(signal: np.ndarray, noise: np.ndarray, levels: Sequence[float]) -> Iterator[np.ndarray]:
    """A level is that of the noise over the speech in dB: the signal-to-noise ratio, negated."""
    return (signal + np.float32(10 ** (level / 20)) * noise for level in levels)


def in_room(signal: np.ndarray, responses: Sequence[np.ndarray]) -> np.ndarray:
    """Through one of the impulse responses, with no delay and at the same length."""
    response = responses[int(seeded_generator(signal, "room").integers(len(responses)))]
    return scipy.signal.oaconvolve(signal, response.astype("float32"))[np.abs(response).argmax() :][
        : len(signal)
    ].astype("float32")
