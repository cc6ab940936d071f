"""Statistics over a whole recording, which no window can see: timbre, intonation, loudness, pauses and pace."""

from itertools import accumulate, pairwise, starmap

import numpy as np
from keras import ops

from rbafe.core.loops import Tensor
from rbafe.features import six
from rbafe.features.harmonics import LOWEST_HZ

CEPSTRA = 20
BROAD_CEPSTRA = 8  # those that give the spectrum's broad shape
PAUSE_SECONDS = (0.2, 0.6)  # both longer than the silence put between joined turns
SYLLABLE_SECONDS = 0.13
SYLLABLE_DB = 2.0  # how far a syllable's peak stands above the dip beside it
RHYTHM_HZ = np.array([0.5, 2, 3, 4.5, 6.5, 10, 16, 43])  # the edges of the envelope's modulation bands
RHYTHM_STEPS = 256


# The summary's columns, in the order in which `summarise` joins them.
_EDGES = list(accumulate([0, 2 * CEPSTRA, CEPSTRA, 2 * BROAD_CEPSTRA, 5, 2, 3, 8, 8, 7, 12]))
MFCC, DELTA, SHAPE, PITCH, JITTER, PERIODICITY, HARMONICS, LOUDNESS, RHYTHM, TIMING = starmap(slice, pairwise(_EDGES))
SIZE = _EDGES[-1]


def summarise(rows: Tensor, sample_rate: int) -> Tensor:
    """(frames, COLUMNS) to (SIZE,)"""

    def columns(first: int, count: int) -> Tensor:
        return ops.cast(rows[:, first : first + count], "float32")

    envelope = ops.reshape(columns(six.ENVELOPE.start, six.ENVELOPE_STEPS), (-1,))
    floor = ops.quantile(envelope, 0.05)
    sounding = ops.cast(envelope > ops.clip(floor + 6, -25.0, -12.0), "float32")
    spoken = ops.mean(ops.reshape(sounding, (-1, six.ENVELOPE_STEPS)), axis=1, keepdims=True)
    steps_per_second = sample_rate * six.ENVELOPE_STEPS / six.HOP
    level = ops.mean(ops.reshape(envelope, (-1, six.ENVELOPE_STEPS)), axis=1, keepdims=True)
    pitch = columns(six.PITCH, 1)
    statistics = [
        *_moments(columns(six.MFCC.start, CEPSTRA), spoken),
        _moments(columns(six.DELTA.start, CEPSTRA), spoken)[1],
        *_shape_by_effort(columns(six.MFCC.start, BROAD_CEPSTRA), pitch, level, spoken),
        *_voice(pitch, columns(six.JITTER, 1), columns(six.PERIODICITY, 1), spoken),
        *_harmonics(rows[:, six.CQT], pitch, level[:, 0]),
        *_loudness(envelope[:, None], sounding[:, None]),
        _rhythm(envelope, steps_per_second),
        *_timing(envelope, sounding, steps_per_second),
    ]
    return ops.reshape(ops.concatenate([ops.reshape(value, (-1,)) for value in statistics]), (SIZE,))


def _shape_by_effort(cepstra: Tensor, pitch: Tensor, level: Tensor, spoken: Tensor) -> list[Tensor]:
    """The spectrum of unvoiced sounds, and how that of loud voice differs from soft, whatever the microphone."""
    voiced, loud = ops.cast(pitch > 0, "float32"), ops.sigmoid(2 * level)
    of_loud, of_soft = (_moments(cepstra, voiced * share + 1e-6)[0] for share in (loud, 1 - loud))
    return [_moments(cepstra, spoken * (1 - voiced))[0], of_loud - of_soft]


def _voice(pitch: Tensor, jitter: Tensor, periodicity: Tensor, spoken: Tensor) -> list[Tensor]:
    voiced = ops.cast(pitch > 0, "float32")
    semitones = _semitones(pitch)
    low, median, high = _quantiles(semitones, voiced, (0.15, 0.5, 0.85))
    # Steps are capped, so that the odd octave error does not swamp the intonation.
    steps = ops.clip(semitones[1:] - semitones[:-1], -3.0, 3.0)
    return [
        median,
        ops.log1p(high - median),
        ops.log1p(median - low),
        *_moments(steps, voiced[1:] * voiced[:-1]),
        ops.log(1e-3 + _moments(jitter, voiced)[0]),
        ops.log(1e-3 + _quantiles(jitter, voiced, (0.5,))[0]),
        *_moments(-ops.log(1.01 - periodicity), spoken),
        _moments(voiced, spoken)[0],
    ]


def _harmonics(cqt: Tensor, pitch: Tensor, level: Tensor) -> tuple[Tensor, Tensor]:
    """The first two harmonics against each other, the whole frame and the troughs above them: breathiness."""
    above_pitch = np.array([0, 6, 12, 16], "float32")
    bins = ops.minimum(ops.cast(ops.round(_semitones(pitch) + above_pitch), "int32"), six.BINS - 1)
    first, trough, second, next_trough = ops.unstack(ops.cast(ops.take_along_axis(cqt, bins, 1), "float32"), 4, 1)
    contrasts = ops.stack([first - second, first - level, first - trough, second - next_trough], axis=1)
    return _moments(contrasts, ops.cast(pitch > 0, "float32"))


def _semitones(pitch: Tensor) -> Tensor:
    """Above the lowest constant-Q bin, so that they also number the bins."""
    return 12 * ops.log2(ops.maximum(pitch, LOWEST_HZ) / LOWEST_HZ)


def _rhythm(envelope: Tensor, steps_per_second: float) -> Tensor:
    """The log share of the envelope's swings in each band, from phrases up to the edges of sounds."""
    amplitude = ops.exp(envelope * (np.log(10) / 20))
    padded = ops.pad(amplitude - ops.mean(amplitude), [[0, RHYTHM_STEPS]])
    real, imaginary = ops.rfft(ops.extract_sequences(padded, RHYTHM_STEPS, RHYTHM_STEPS))
    power = ops.sum(real * real + imaginary * imaginary, axis=0, keepdims=True)
    frequencies = np.fft.rfftfreq(RHYTHM_STEPS, 1 / steps_per_second)[:, None]
    bands = ((frequencies >= RHYTHM_HZ[:-1]) & (frequencies < RHYTHM_HZ[1:])).astype("float32")
    return ops.log(1e-4 + ops.divide_no_nan(ops.matmul(power, bands), ops.sum(power)))


def _loudness(envelope: Tensor, sounding: Tensor) -> list[Tensor]:
    steps = envelope[1:] - envelope[:-1]
    both = sounding[1:] * sounding[:-1]
    return [
        *_quantiles(envelope, sounding, (0.2, 0.5, 0.8, 0.97)),
        *_moments(ops.relu(steps), both),
        *_moments(ops.relu(-steps), both),
    ]


def _timing(envelope: Tensor, sounding: Tensor, steps_per_second: float) -> list[Tensor]:
    def highest_nearby(values: Tensor, seconds: float) -> Tensor:
        width = 2 * round(seconds * steps_per_second / 2) + 1
        return ops.max_pool(values[None, :, None], width, strides=1, padding="same")[0, :, 0]

    seconds = ops.cast(ops.shape(envelope)[0], "float32") / steps_per_second
    speaking = (ops.sum(sounding) + 1) / steps_per_second
    smooth = ops.average_pool(envelope[None, :, None], 5, strides=1, padding="same")[0, :, 0]
    peaks = ops.logical_and(
        smooth >= highest_nearby(smooth, SYLLABLE_SECONDS),
        smooth + highest_nearby(-smooth, 2 * SYLLABLE_SECONDS) > SYLLABLE_DB,
    )
    syllables = ops.sum(ops.cast(peaks, "float32") * sounding) + 1
    statistics = [ops.log(seconds), ops.log(speaking), syllables / seconds, syllables / speaking]
    for shortest in PAUSE_SECONDS:
        paused = highest_nearby(1 - highest_nearby(sounding, shortest), shortest)
        pauses = ops.sum(ops.relu(paused[1:] - paused[:-1]))
        share = ops.mean(paused)
        statistics += [
            share,
            pauses / seconds,
            ops.log1p(ops.divide_no_nan(share * seconds, pauses)),
            ops.log(syllables / (pauses + 1)),
        ]
    return statistics


def _moments(values: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The weighted mean and standard deviation of each column; 0 where nothing has weight."""
    weights = ops.divide_no_nan(weights, ops.sum(weights))
    mean = ops.sum(values * weights, axis=0)
    return mean, ops.sqrt(ops.sum(ops.square(values - mean) * weights, axis=0))


def _quantiles(values: Tensor, chosen: Tensor, shares: tuple[float, ...]) -> list[Tensor]:
    ordered = ops.sort(ops.where(chosen > 0, values, np.inf)[:, 0])
    count = ops.sum(chosen)
    picked = ops.take(ordered, ops.cast(count * np.array(shares, "float32"), "int32"))
    return ops.unstack(ops.where(count > 0, picked, 0.0), num=len(shares))
