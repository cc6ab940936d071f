"""The six features of a signal, outside any model."""

from collections.abc import Callable
from functools import cache

import numpy as np

from rbafe.core.audio.reading import resample
from rbafe.core.backend.loops import Tensor
from rbafe.core.backend.tracing import trace_on_waveforms
from rbafe.core.signal.level import trim_by_loudness
from rbafe.core.utils.errors import InputError
from rbafe.features import six

SAMPLE_RATE = 22050


def extract_features(signal: np.ndarray, *, sample_rate: int = SAMPLE_RATE) -> np.ndarray:
    """(frames, 64, 6): MFCC, delta, delta-delta, CQT in dB, pitch in Hz and jitter as a ratio.

    The mono signal is brought to 22,050 Hz and to one level, but not trimmed: frame t is centred at t * 1024 / 22050
    seconds. Pitch and jitter have the same value in every bin, and are 0 where there is no voice.
    """
    signal = np.asarray(signal)
    if signal.ndim != 1 or not signal.size:
        raise InputError(f"The signal must be mono samples along one axis, but its shape is {signal.shape}.")
    if not np.isfinite([signal.min(), signal.max()]).all():
        raise InputError("The signal has non-finite samples (NaN or infinity).")
    return _extractor()(resample(signal, sample_rate, SAMPLE_RATE), None)["features"]


@cache
def _extractor() -> Callable[[np.ndarray, None], dict[str, np.ndarray]]:
    layer = six.SixFeatures(sample_rate=SAMPLE_RATE)

    def extract(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"features": six.channels(layer.analyse(trim_by_loudness(inputs["waveform"], trim_db=None)))}

    return trace_on_waveforms(extract, reads_text=False)
