"""The six features as one row of coefficients per frame, for a T-CNN that convolves over time alone."""

import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.signal.flags import flag
from rbafe.features import six
from rbafe.features.statistics import CEPSTRA

_CEPSTRAL = [slice(part.start, part.start + CEPSTRA) for part in (six.MFCC, six.DELTA, six.DELTA2)]
# Those that a microphone or a voice shifts as a whole: the MFCCs, the CQT and the pitch.
COLOURED = np.repeat([1, 0, 1, 1, 0], [CEPSTRA, 2 * CEPSTRA, six.BINS, 1, 9])
SIZE = len(COLOURED)


def coefficients(frames: Tensor, standardised: Tensor) -> Tensor:
    """Windows of frames, as they are and standardised, to (batch, frames, SIZE).

    Pitch and jitter jump to 0 where there is no voice, which would drown their changes. So they come as logarithms
    and as movements, with the harmonics' contrasts, all on scales that give each a deviation of about 2.
    """
    pitch, jitter = (ops.cast(frames[..., column : column + 1], "float32") for column in (six.PITCH, six.JITTER))
    voiced, semitones = flag(pitch > 0), six.semitones(pitch)
    usual = (ops.sum(semitones * voiced, 1, keepdims=True) + 0.2) / (ops.sum(voiced, 1, keepdims=True) + 0.01)
    steps = ops.clip(semitones[:, 1:] - semitones[:, :-1], -2.0, 2.0) * voiced[:, 1:] * voiced[:, :-1]
    steps = ops.pad(steps, [[0, 0], [1, 0], [0, 0]])
    first, trough, second, second_trough, third, third_trough = six.above_pitch(
        frames[..., six.CQT], pitch, (0, 6, 12, 16, 19, 22)
    )
    contrasts = [first - second - 5, first - trough - 25, second - second_trough - 20, third - third_trough - 12]
    where_voiced = [
        ops.clip(semitones - usual, -8.0, 8.0),
        3 * steps,
        5 * ops.sqrt(ops.abs(steps)) - 2.5,
        3 * (ops.log(2e-3 + jitter) + 4.5),
        *(contrast / 5 for contrast in contrasts),
    ]
    spectral = [standardised[..., part] for part in (*_CEPSTRAL, six.CQT)]
    height = (ops.where(voiced > 0, semitones, usual) - 20) / 3
    return ops.concatenate([*spectral, height, 4 * voiced - 3, *(each * voiced for each in where_voiced)], axis=2)
