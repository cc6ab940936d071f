"""Spoiling a recording with noise or a room, in NumPy. The same recording always gets the same draw."""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.signal import oaconvolve, welch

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
    frequencies, power = welch(signal[:LOOP], sample_rate, nperseg=BLOCK)
    return float(frequencies[power >= power.max() * 10 ** (-BAND_DB / 10)].max())


def seeded_generator(signal: np.ndarray, kind: str) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(np.ascontiguousarray(signal).data), *kind.encode()])


def noise_for(signal: np.ndarray, sample_rate: int, kind: str, recordings: Sequence[np.ndarray] = ()) -> np.ndarray:
    """Noise of a colour, or from one of `recordings`, as loud as the active speech and within its band."""
    random, length = seeded_generator(signal, kind), min(len(signal), LOOP)
    frequencies = np.fft.rfftfreq(length, 1 / sample_rate)
    gain = 1.0 * ((frequencies >= LOWEST_HZ) & (frequencies <= max(top_of_band(signal, sample_rate), 2 * LOWEST_HZ)))
    if recordings:
        recording = recordings[int(random.integers(len(recordings)))]
        # From a point drawn by its energy, since a clip of a bark is mostly silence.
        start = np.searchsorted(
            np.cumsum(recording**2, dtype=float), random.random() * np.sum(recording**2, dtype=float)
        )
        source = np.resize(np.roll(recording, -start), length)
    else:
        source, gain = random.normal(size=length), gain * np.maximum(frequencies, 1) ** (COLOURS[kind] / 2)
    noise = np.fft.irfft(np.fft.rfft(source) * gain, length)
    return np.resize((noise * active_rms(signal) / np.sqrt(np.mean(noise**2))).astype("float32"), len(signal))


def at_levels(signal: np.ndarray, noise: np.ndarray, levels: Sequence[float]) -> Iterator[np.ndarray]:
    """A level is that of the noise over the speech in dB: the signal-to-noise ratio, negated."""
    return (signal + np.float32(10 ** (level / 20)) * noise for level in levels)


def in_room(signal: np.ndarray, responses: Sequence[np.ndarray]) -> np.ndarray:
    """Through one of the impulse responses, with no delay and at the same length."""
    response = responses[int(seeded_generator(signal, "room").integers(len(responses)))]
    return oaconvolve(signal, response)[np.abs(response).argmax() :][: len(signal)].astype("float32")
