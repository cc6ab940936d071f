"""A synthetic voice, for the demo and for checking an export."""

import numpy as np
from scipy.signal import lfilter

RATE = 16_000
VOWELS = [(730, 1090, 2440), (270, 2290, 3010), (530, 1840, 2480), (570, 840, 2410), (300, 870, 2240)]  # formants, Hz


def synthetic_voice(random: np.random.Generator, pitch: float, severity: float, seconds: float) -> np.ndarray:
    """Syllables of glottal pulses through three formants, with pauses and faint noise, at RATE."""
    pieces: list[np.ndarray] = []
    while sum(map(len, pieces)) < seconds * RATE:
        length = int(RATE * random.uniform(0.14, 0.22) * (1 + 0.6 * severity))
        start, end = pitch * 2 ** (random.normal(0, 3.5 - 2.8 * severity, 2) / 12)
        cycles = int(length / RATE * (start + end) / 2)
        periods = RATE / np.linspace(start, end, cycles) * random.normal(1, 0.004 + 0.02 * severity, cycles)
        times = np.cumsum(periods)
        sound = np.sinc(np.arange(length)[:, None] - times).sum(axis=1)
        for formant in (100, *VOWELS[random.integers(len(VOWELS))]):  # The first stands for the glottis's own tilt.
            radius = np.exp(-np.pi * (90 if formant > 100 else 600) / RATE)
            sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * formant / RATE), radius**2], sound)
        sound = np.diff(sound, prepend=0) * np.hanning(length) ** 0.5
        pieces.append(sound / np.abs(sound).max() * random.uniform(0.2, 0.4))
        if random.random() < 0.15 + 0.2 * severity:
            pieces.append(np.zeros(int(RATE * random.uniform(0.1, 0.25 + 0.3 * severity))))
    signal = np.concatenate(pieces)[: int(seconds * RATE)]
    return signal + random.normal(0, 5e-4, len(signal))
