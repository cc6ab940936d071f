"""Augmented copies of a recording, with gaps, noise, a room or a telephone line, all made on the spot."""

import numpy as np
from scipy.signal import butter, sosfilt

from rbafe.core.signal.noise import LOOP, LOWEST_HZ, at_levels, draws_for, in_room, noise_for

VERSION = 1  # Raise it with any change here, since the copies' features are cached.
GAP_SECONDS = (0.05, 0.25)  # one gap a second
NOISE_DB = (-15.0, 5.0)  # over the speech
ROOM_SHARE = TELEPHONE_SHARE = 0.2
TELEPHONE_HZ = (300, 3400)


def augmented(signal: np.ndarray, sample_rate: int, number: int) -> np.ndarray:
    """The same recording and number always give the same copy. Of every four, the second has only gaps."""
    kind = f"copy {number}"
    random = draws_for(signal, kind)
    copy = _with_gaps(signal, sample_rate, random)
    if number % 4 == 1:
        return copy
    if random.random() < ROOM_SHARE:
        copy = in_room(copy, [_room(sample_rate, random)])
    noise = noise_for(signal, sample_rate, kind, [_sound(min(len(signal), LOOP), sample_rate, random)])
    (copy,) = at_levels(copy, noise, [random.uniform(*NOISE_DB)])
    if random.random() < TELEPHONE_SHARE:
        copy = sosfilt(butter(6, TELEPHONE_HZ, "bandpass", fs=sample_rate, output="sos"), copy)
    return copy.astype("float32")


def _with_gaps(signal: np.ndarray, sample_rate: int, random: np.random.Generator) -> np.ndarray:
    copy = signal.copy()
    for start in random.integers(len(signal), size=1 + len(signal) // sample_rate):
        copy[start : start + int(random.uniform(*GAP_SECONDS) * sample_rate)] = 0
    return copy


def _sound(length: int, sample_rate: int, random: np.random.Generator) -> np.ndarray:
    """A hiss or a gliding buzz, of any colour, steady or in bursts."""

    def wander(turns_per_second: float) -> np.ndarray:
        turns = 2 + int(turns_per_second * length / sample_rate)
        return np.interp(np.linspace(0, turns - 1, length), np.arange(turns), random.normal(size=turns))

    source = random.normal(size=length)
    if random.random() < 0.4:
        pitch = 60 * 20 ** random.random() * np.exp(random.uniform(0, 0.25) * wander(4))
        pulses = np.diff(np.cumsum(pitch) / sample_rate % 1, prepend=0)
        source = random.uniform(0, 0.3) * source + pulses / pulses.std()
    octaves = np.log2(np.maximum(np.fft.rfftfreq(length, 1 / sample_rate) / LOWEST_HZ, 1))
    bumps = np.interp(octaves, np.linspace(0, octaves[-1], 9), random.normal(0, 7, 9))
    sound = np.fft.irfft(np.fft.rfft(source) * 10 ** ((random.uniform(-6, 1) * octaves + bumps) / 20), length)
    return sound * np.exp(random.uniform(0.3, 2) * wander(20 ** random.random())) if random.random() < 0.6 else sound


def _room(sample_rate: int, random: np.random.Generator) -> np.ndarray:
    """The direct sound, then noise that falls by 60 dB in 0.15 to 0.8 s."""
    length = int(random.uniform(0.15, 0.8) * sample_rate)
    tail = random.normal(size=length) * np.logspace(0, -3, length)
    return np.concatenate([[1.0], tail * 10 ** (random.uniform(-15, 0) / 20) / np.linalg.norm(tail)])
