"""Statistics of a recording's frames, each a vector. Columns and weights are (frames, 1) unless they say otherwise."""

import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.signal.flags import flag
from rbafe.features import six

CEPSTRA = 20
BROAD_CEPSTRA = 8  # those that give the spectrum's broad shape
LARGEST_STEP = 3.0  # semitones, so that the odd octave error does not swamp the intonation
RHYTHM_HZ = np.array([0.5, 2, 3, 4.5, 6.5, 10, 16, 43])  # the edges of the envelope's modulation bands
RHYTHM_STEPS = 256


def timbre_and_voice(rows: Tensor, spoken: Tensor, pitch: Tensor) -> dict[str, Tensor]:
    """`rows` are the frames, in any precision, and `spoken` is each one's proportion of speech."""
    level, voiced = frame_level(rows), flag(pitch > 0)
    cepstra, jitter = columns(rows, six.MFCC.start, CEPSTRA), columns(rows, six.JITTER)
    semitones = six.semitones(pitch)
    low, median, high = ops.unstack(quantiles(semitones, voiced, (0.15, 0.5, 0.85)), 3)
    steps = ops.clip(semitones[1:] - semitones[:-1], -LARGEST_STEP, LARGEST_STEP)
    return {
        "mfcc": joined(*moments(cepstra, spoken)),
        "delta": moments(columns(rows, six.DELTA.start, CEPSTRA), spoken)[1],
        "shape": _shape_by_effort(cepstra[:, :BROAD_CEPSTRA], voiced, level, spoken),
        "pitch": joined(
            median, ops.log1p(high - median), ops.log1p(median - low), *moments(steps, voiced[1:] * voiced[:-1])
        ),
        "jitter": ops.log(1e-3 + joined(moments(jitter, voiced)[0], quantiles(jitter, voiced, (0.5,)))),
        "periodicity": joined(*moments(harmonicity(rows), spoken), moments(voiced, spoken)[0]),
        "harmonics": joined(*moments(_harmonics(rows[:, six.CQT], pitch, level), voiced)),
    }


def _harmonics(cqt: Tensor, pitch: Tensor, level: Tensor) -> Tensor:
    """The first two harmonics against each other, the whole frame and the troughs above them: breathiness."""
    first, trough, second, next_trough = six.above_pitch(cqt, pitch, (0, 6, 12, 16))
    return ops.concatenate([first - second, first - level, first - trough, second - next_trough], axis=1)


def _shape_by_effort(cepstra: Tensor, voiced: Tensor, level: Tensor, spoken: Tensor) -> Tensor:
    """The spectrum of unvoiced sounds, and how that of loud voice differs from soft, whatever the microphone."""
    loud = ops.sigmoid(2 * level)
    of_loud, of_soft = (moments(cepstra, voiced * share + 1e-6)[0] for share in (loud, 1 - loud))
    return joined(moments(cepstra, spoken * (1 - voiced))[0], of_loud - of_soft)


def loudness(envelope: Tensor, sounding: Tensor) -> Tensor:
    """Of (steps,): the spread of levels, and how fast they rise and fall."""
    envelope, sounding = envelope[:, None], sounding[:, None]
    steps, both = envelope[1:] - envelope[:-1], sounding[1:] * sounding[:-1]
    levels = quantiles(envelope, sounding, (0.2, 0.5, 0.8, 0.97))
    return joined(levels, *moments(ops.relu(steps), both), *moments(ops.relu(-steps), both))


def rhythm(envelope: Tensor, steps_per_second: float) -> Tensor:
    """Of (steps,): the log share of the envelope's swings in each band, from phrases up to the edges of sounds."""
    amplitude = ops.exp(envelope * (np.log(10) / 20))
    padded = ops.pad(amplitude - ops.mean(amplitude), [[0, RHYTHM_STEPS]])
    real, imaginary = ops.rfft(ops.extract_sequences(padded, RHYTHM_STEPS, RHYTHM_STEPS))
    power = ops.sum(real * real + imaginary * imaginary, axis=0, keepdims=True)
    frequencies = np.fft.rfftfreq(RHYTHM_STEPS, 1 / steps_per_second)[:, None]
    bands = ((frequencies >= RHYTHM_HZ[:-1]) & (frequencies < RHYTHM_HZ[1:])).astype("float32")
    return ops.log(1e-4 + ops.divide_no_nan(ops.matmul(power, bands), ops.sum(power)))[0]


def columns(rows: Tensor, first: int, count: int = 1) -> Tensor:
    return ops.cast(rows[:, first : first + count], "float32")


def frame_level(rows: Tensor) -> Tensor:
    return ops.mean(columns(rows, six.ENVELOPE.start, six.ENVELOPE_STEPS), axis=1, keepdims=True)


def harmonicity(rows: Tensor) -> Tensor:
    return -ops.log(1.01 - columns(rows, six.PERIODICITY))


def joined(*values: Tensor) -> Tensor:
    return ops.concatenate([ops.reshape(value, (-1,)) for value in values])


def moments(values: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The weighted mean and standard deviation of each column; 0 where nothing has weight."""
    weights = ops.divide_no_nan(weights, ops.sum(weights))
    mean = ops.sum(values * weights, axis=0)
    return mean, ops.sqrt(ops.sum(ops.square(values - mean) * weights, axis=0))


def quantiles(values: Tensor, chosen: Tensor, shares: tuple[float, ...]) -> Tensor:
    """Of the flagged values; 0 where there are none."""
    ordered = ops.sort(ops.pad(ops.where(chosen > 0, values, np.inf)[:, 0], [[0, 1]], constant_values=np.inf))
    count = ops.sum(chosen)
    return ops.where(count > 0, ops.take(ordered, ops.cast(count * np.array(shares, "float32"), "int32")), 0.0)
