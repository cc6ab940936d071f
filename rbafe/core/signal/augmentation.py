"""Augmented copies of a recording, with noise, hum, a room, a telephone line or gaps, all made on the spot."""

import numpy as np
import scipy
from scipy import fft

from rbafe.core.signal.noise import LOWEST_HZ, active_rms, as_loud_as, at_levels, in_room, seeded_generator, within_band

VERSION = 3  # Raise it with any change here, since the copies' features are cached.
SOUND_SAMPLES = 2**18  # repeated under a longer recording
GAP_SECONDS = (0.05, 0.25)  # one gap a second
REPEATED_SECONDS, PAUSE_SECONDS = 10, (0.1, 2.0)
FAINT_DB, NOISE_DB, HARSH_DB = (-35.0, -22.0), (-18.0, -4.0), (-15.0, 5.0)  # over the speech
ROOM_SHARE = TELEPHONE_SHARE = 0.2
TELEPHONE_HZ = (300, 3400)


def augmented(signal: np.ndarray, sample_rate: int, number: int, *, seconds: float, harsh: bool) -> np.ndarray:
    """The same recording and number always give the same copy. Of every four, the second has only faint hiss and hum.

    `harsh` copies, for an encoder that hears through more, have louder noise, gaps and telephone lines.
    """
    random = seeded_generator(signal, f"copy {number}")
    longest = round(seconds * sample_rate)
    # From a random sample on, so that frames fall elsewhere.
    start = random.integers(1 + max(len(signal) - longest, sample_rate // 40))
    copy = signal[start : start + longest]
    if np.ptp(copy) == 0:
        copy = signal[:longest]
    if is_faint(number):
        is_short = len(signal) <= min(longest, REPEATED_SECONDS * sample_rate)
        return _with_hiss_and_hum(_repeated(copy, sample_rate, random) if is_short else copy, sample_rate, random)
    if random.random() < ROOM_SHARE:
        copy = in_room(copy, [_room(sample_rate, random)])
    noise = as_loud_as(copy, _sound(copy, sample_rate, random))
    copy = _with_gaps(copy, sample_rate, random) if harsh else copy
    (copy,) = at_levels(copy, noise, [random.uniform(*HARSH_DB if harsh else NOISE_DB)])
    if harsh and random.random() < TELEPHONE_SHARE:
        copy = scipy.signal.sosfilt(
            scipy.signal.butter(6, TELEPHONE_HZ, "bandpass", fs=sample_rate, output="sos"), copy
        )
    return copy.astype("float32")


def is_faint(number: int) -> bool:
    return number % 4 == 1


def _repeated(signal: np.ndarray, sample_rate: int, random: np.random.Generator) -> np.ndarray:
    """A short clip twice: one pause between utterances would otherwise be unlike anything in training."""
    return np.concatenate([signal, np.zeros(int(random.uniform(*PAUSE_SECONDS) * sample_rate), "float32"), signal])


def _with_hiss_and_hum(signal: np.ndarray, sample_rate: int, random: np.random.Generator) -> np.ndarray:
    cycle = np.linspace(0, 2 * np.pi, round(sample_rate / random.choice([50, 60])), endpoint=False)
    harmonics = np.arange(1, 12)[:, None]
    waves = np.sin(harmonics * cycle + random.uniform(0, 2 * np.pi, harmonics.shape))
    hum = np.sum(waves * random.random(harmonics.shape) / harmonics ** random.uniform(0.5, 2), axis=0)
    sounds = random.standard_normal(len(signal), "float32"), np.resize((hum / hum.std()).astype("float32"), len(signal))
    noise = sum(sound * 10 ** (random.uniform(*FAINT_DB) / 20) for sound in sounds)
    return (signal + active_rms(signal) * noise).astype("float32")


def _with_gaps(signal: np.ndarray, sample_rate: int, random: np.random.Generator) -> np.ndarray:
    copy = signal.copy()
    for start in random.integers(len(signal), size=1 + len(signal) // sample_rate):
        copy[start : start + int(random.uniform(*GAP_SECONDS) * sample_rate)] = 0
    return copy


def _sound(speech: np.ndarray, sample_rate: int, random: np.random.Generator) -> np.ndarray:
    """A hiss or a gliding buzz within the speech's band, of any colour, steady or in bursts."""
    length = min(fft.next_fast_len(len(speech), real=True), SOUND_SAMPLES)

    def wander(turns_per_second: float) -> np.ndarray:
        turns = 2 + int(turns_per_second * length / sample_rate)
        places = np.linspace(0, turns - 1, length)
        return np.interp(places, np.arange(turns), random.normal(size=turns)).astype("float32")

    source = random.standard_normal(length, "float32")
    if random.random() < 0.4:
        pitch = 60 * 20 ** random.random() * np.exp(random.uniform(0, 0.25) * wander(4))
        cycles = np.cumsum(pitch, dtype=float) / sample_rate
        pulses = np.diff(cycles - np.floor(cycles), prepend=0).astype("float32")
        source = random.uniform(0, 0.3) * source + pulses / pulses.std()
    frequencies = fft.rfftfreq(length, 1 / sample_rate).astype("float32")
    octaves = np.log2(np.maximum(frequencies / LOWEST_HZ, 1))
    bumps = np.interp(octaves, np.linspace(0, octaves[-1], 9), random.normal(0, 7, 9)).astype("float32")
    gain = np.exp((random.uniform(-6, 1) * octaves + bumps) * np.float32(np.log(10) / 20))
    sound = fft.irfft(fft.rfft(source) * (gain * within_band(frequencies, speech, sample_rate)), length)
    return sound * np.exp(random.uniform(0.3, 2) * wander(20 ** random.random())) if random.random() < 0.6 else sound


def _room(sample_rate: int, random: np.random.Generator) -> np.ndarray:
    """The direct sound, then noise that falls by 60 dB in 0.15 to 0.8 s."""
    length = int(random.uniform(0.15, 0.8) * sample_rate)
    tail = random.normal(size=length) * np.logspace(0, -3, length)
    return np.concatenate([[1.0], tail * 10 ** (random.uniform(-15, 0) / 20) / np.linalg.norm(tail)])
