"""Cheap acoustic measures of a bounded excerpt: pitch, articulation, noise and bandwidth."""

from typing import NamedTuple

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

PIECES, PIECE_SECONDS = 6, 3

RATE, FRAME, HOP, FFT = 8000, 400, 160, 640  # The telephone's band, so that every recording is judged alike.
STEP = HOP / RATE
SYLLABLE = 5  # frames: 0.1 s, within which a speaker's mouth has moved on
CLOSURE = 7  # frames: the silence of a stop consonant
BAND_EDGES = np.array([100, 400, 700, 1000, 1400, 1900, 2600, 3400]) * FFT // RATE
VOWEL_BANDS = slice(1, 4)  # the first two formants of an open vowel

SHORTEST_LAG, LONGEST_LAG = 8, 135  # 1,000 to 60 Hz
PERIODIC = 0.4
LOW_HZ, HIGH_HZ = 330, 400  # Adults and most children speak below the first, and hardly anyone above the second.

WIDEST_MARGIN_DB = 40.0  # Noise that is further down does not reach the features.
BAND_DB = 60.0


class SoundMeasures(NamedTuple):
    seconds: float  # of the excerpt
    voice: float  # seconds with harmonics at a pitch below HIGH_HZ
    low_voice: float  # of those, below LOW_HZ
    high_voice: float  # seconds at a pitch above HIGH_HZ
    voiced_share: float  # of the loud frames, those that count as `voice`
    periodicity: float  # of the voice, about 1 at most
    run: float  # the usual seconds of unbroken pitch
    glide: float  # semitones from frame to frame
    wander: float  # semitones from the usual pitch, octaves aside
    timbre: float  # dB by which the spectrum's shape varies among voiced frames
    change: float  # dB by which the spectrum changes in 0.1 s, level included, around the voice
    loud_change: float  # the same, before loud frames
    reshaping: float  # the same within sounds, level aside
    articulation: float  # seconds in which the shape changes by more than noise does by chance
    lasting: float  # the proportion of sound that still goes on 0.1 s later
    phrase: float  # the longest seconds of sound with no gap longer than a consonant
    vowel_share: float  # of the loud frames' power, that in VOWEL_BANDS
    margin: float  # dB from the background up to the loud frames


def excerpt(signal: np.ndarray, sample_rate: int) -> np.ndarray:
    """The most lasting sound of each of PIECES segments, so that sparse speech is found. Its peak is 1."""
    size = PIECE_SECONDS * sample_rate
    if len(signal) > PIECES * size:
        pieces = signal[: len(signal) // size * size].reshape(-1, size)
        sampled = pieces[:, :: size // 480][:, :480].reshape(len(pieces), 12, 40)
        loudness = np.log(sampled.var(axis=2, dtype="float64") + 1e-20).mean(axis=1)
        segments = np.array_split(np.arange(len(pieces)), PIECES)
        signal = np.concatenate([pieces[each[loudness[each].argmax()]] for each in segments])
    centred = signal.astype("float32") - np.float32(signal.mean(dtype="float64"))
    return centred / max(np.abs(centred).max(), 1e-30)


def bandwidth(samples: np.ndarray, sample_rate: int) -> float:
    """The highest frequency at which the louder half of the frames come within BAND_DB of their peak."""
    size = sample_rate // 64
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    order = np.argsort(np.einsum("ij,ij->i", frames, frames))[len(frames) // 2 :]
    chosen = frames[order[:: -1 - len(order) // 128]]
    power = np.square(np.abs(fft.rfft(chosen * np.blackman(size)))).mean(axis=0)
    return float(np.flatnonzero(power >= power.max() * 10 ** (-BAND_DB / 10))[-1] * sample_rate / size)


def measure_sound(samples: np.ndarray, sample_rate: int) -> SoundMeasures:
    """`samples` are an `excerpt`."""
    frames = sliding_window_view(soxr.resample(samples, sample_rate, RATE, "LQ"), FRAME)[::HOP]
    windowed = (frames - frames.mean(axis=1, keepdims=True)) * np.hanning(FRAME).astype("float32")
    power = np.square(np.abs(fft.rfft(windowed, FFT))) + 1e-18
    bands = np.add.reduceat(power, BAND_EDGES, axis=1)[:, :-1]
    total = bands.sum(axis=1)
    top = np.quantile(total, 0.98)
    level = _decibels(total / top)
    loud, sounding = level > -15, level > -20
    quietest_first = np.argsort(level)[np.count_nonzero(level < -70) :]  # Digital silence would hide the background.

    def background(share: float) -> np.ndarray:
        return power[quietest_first[: 1 + int(share * len(quietest_first))]].mean(axis=0)

    hertz, periodicity = _pitch(power, background(0.25) + 0.02 * power[quietest_first].mean(axis=0))
    semitones, rich = 12 * np.log2(hertz), ~_is_one_tone(power)
    steps = np.abs(np.diff(semitones))
    candidate = (periodicity > PERIODIC) & (level > -30) & rich
    linked = candidate[1:] & candidate[:-1] & (steps < 1.5)
    pitched = np.convolve(linked[1:] & linked[:-1], np.ones(3)) > 0  # Noise seldom keeps a pitch for three frames.
    voiced = pitched & (hertz < HIGH_HZ)
    runs = _runs(pitched)

    spectrum = _decibels(bands + 1e-4 * total[:, None])
    shape = spectrum - spectrum.mean(axis=1, keepdims=True)
    change, reshaping = _change(spectrum), _change(shape)
    lasts = (sounding & rich)[SYLLABLE:] & (sounding & rich)[:-SYLLABLE]
    # Taken between any harmonics, so that a held vowel is not its own background.
    floor = sum(len(band) * np.sort(band)[len(band) // 3] for band in np.split(background(0.1), BAND_EDGES)[1:-1])
    return SoundMeasures(
        seconds=len(frames) * STEP,
        voice=voiced.sum() * STEP,
        low_voice=(pitched & (hertz < LOW_HZ)).sum() * STEP,
        high_voice=(pitched & ~voiced).sum() * STEP,
        voiced_share=voiced[loud].mean(),
        periodicity=_median(periodicity[voiced]),
        run=_median(np.repeat(runs, runs)) * STEP,
        glide=_median(steps[linked & voiced[1:] & voiced[:-1]]),
        wander=_median(np.abs((semitones[pitched] - _median(semitones[pitched]) + 6) % 12 - 6)),
        timbre=float(np.sqrt(shape[voiced].var(axis=0).mean())) if voiced.any() else 0.0,
        change=_median(change[voiced[SYLLABLE:] | voiced[:-SYLLABLE]]),
        loud_change=_median(change[loud[SYLLABLE:]]),
        reshaping=_median(reshaping[lasts]),
        articulation=(reshaping[lasts] > 4).sum() * STEP,
        lasting=lasts.sum() / sounding.sum(),
        phrase=_runs(np.convolve(level > -25, np.ones(CLOSURE + 1)) > 0).max() * STEP - CLOSURE * STEP,
        vowel_share=float(bands[loud, VOWEL_BANDS].sum() / power[loud].sum()),
        margin=min(float(_decibels(top / floor)), WIDEST_MARGIN_DB),
    )


def _pitch(power: np.ndarray, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's pitch and its strength, from the autocorrelation of what stands above the background."""
    kernel = np.hanning(49)  # 600 Hz, wider than the gap between harmonics
    smooth = np.convolve(np.pad(background, len(kernel) // 2, "reflect"), kernel / kernel.sum(), "valid")
    smooth = (smooth + 1e-3 * smooth[BAND_EDGES[0] :].max()).astype("float32")
    hertz = fft.rfftfreq(FFT, 1 / RATE).astype("float32")
    low_harmonics = np.clip((hertz - 50) / 100, 0, 1) / (1 + (hertz / 1200) ** 4)
    correlation = fft.irfft((np.maximum(np.sqrt(power / smooth) - 1, 0) + 1e-6) * low_harmonics)
    of_window = fft.irfft(np.abs(fft.rfft(np.hanning(FRAME), FFT)))
    near = slice(SHORTEST_LAG - 1, LONGEST_LAG + 1)
    correlation = correlation[:, near] / correlation[:, :1] / np.sqrt(of_window[near] / of_window[0], dtype="float32")

    before, at, after = correlation[:, :-2], correlation[:, 1:-1], correlation[:, 2:]
    is_peak = (at > before) & (at >= after)
    shift = is_peak * 0.5 * (before - after) / np.minimum(before - 2 * at + after, -1e-9)  # to a parabola's top
    height = is_peak * (at - 0.25 * (before - after) * shift)
    lags = np.arange(SHORTEST_LAG, LONGEST_LAG)
    # Two periods match as well as one, so longer lags pay a little.
    best = np.arange(len(power)), (height * (1 - 0.06 * np.log2(lags / SHORTEST_LAG))).argmax(axis=1)
    return RATE / (lags[best[1]] + shift[best]), height[best]


def _is_one_tone(power: np.ndarray) -> np.ndarray:
    """Whether all but a thousandth of a frame's power lies within 100 Hz of its peak."""
    peak = np.clip(power.argmax(axis=1), 8, power.shape[1] - 9)
    return np.take_along_axis(power, peak[:, None] + np.arange(-8, 9), axis=1).sum(axis=1) > 0.999 * power.sum(axis=1)


def _change(spectrum: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(spectrum[SYLLABLE:] - spectrum[:-SYLLABLE]).mean(axis=1))


def _runs(flags: np.ndarray) -> np.ndarray:
    """The lengths of the unbroken runs of True."""
    return np.diff(np.flatnonzero(np.diff(flags, prepend=False, append=False)))[::2]


def _median(values: np.ndarray) -> float:
    return float(np.median(values)) if len(values) else 0.0


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power)
