"""Statistics over a whole recording, which no window can see: timbre, intonation, loudness, pauses and pace."""

import numpy as np
from keras import ops

from rbafe.core.loops import Tensor
from rbafe.features import six

CEPSTRA = 20
PAUSE_SECONDS = (0.2, 0.6)  # both longer than the silence put between joined turns
SYLLABLE_SECONDS = 0.13
SYLLABLE_DB = 2.0  # how far a syllable's peak stands above the dip beside it

# The groups of statistics, in order, with their sizes.
GROUPS = {"timbre": 2 * CEPSTRA, "movement": CEPSTRA, "voice": 10, "loudness": 8, "timing": 12}
SIZE = sum(GROUPS.values())


def summarise(rows: Tensor, sample_rate: int) -> Tensor:
    """(frames, COLUMNS) to (SIZE,)"""

    def columns(first: int, count: int) -> Tensor:
        return ops.cast(rows[:, first : first + count], "float32")

    envelope = ops.reshape(columns(six.ENVELOPE.start, six.ENVELOPE_STEPS), (-1,))
    floor = ops.quantile(envelope, 0.05)
    sounding = ops.cast(envelope > ops.clip(floor + 6, -25.0, -12.0), "float32")
    spoken = ops.mean(ops.reshape(sounding, (-1, six.ENVELOPE_STEPS)), axis=1, keepdims=True)
    statistics = [
        *_moments(columns(six.MFCC.start, CEPSTRA), spoken),
        _moments(columns(six.DELTA.start, CEPSTRA), spoken)[1],
        *_voice(*(columns(column, 1) for column in (six.PITCH, six.JITTER, six.PERIODICITY)), spoken),
        *_loudness(envelope[:, None], sounding[:, None]),
        *_timing(envelope, sounding, sample_rate * six.ENVELOPE_STEPS / six.HOP),
    ]
    return ops.reshape(ops.concatenate([ops.reshape(value, (-1,)) for value in statistics]), (SIZE,))


def _voice(pitch: Tensor, jitter: Tensor, periodicity: Tensor, spoken: Tensor) -> list[Tensor]:
    voiced = ops.cast(pitch > 0, "float32")
    semitones = 12 * ops.log2(ops.maximum(pitch, 55.0) / 55.0)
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
    picked = ops.take(ordered, ops.cast(count * np.float32(shares), "int32"))
    return ops.unstack(ops.where(count > 0, picked, 0.0), num=len(shares))
