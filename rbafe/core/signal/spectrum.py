"""The log-Mel spectrogram and its deltas, as librosa defines them."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.signal.framing import Chunk, hann

DELTA_REACH = 4  # frames on either side, for librosa's width of 9


class SignalLayer(keras.layers.Layer):
    """A layer of fixed filters, which works in float32 under any policy and is saved with its filters."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(name=settings.pop("name", None), dtype="float32", trainable=False)
        self.settings = {key: value for key, value in settings.items() if key not in ("dtype", "trainable")}
        self.built = True

    def store(self, name: str, values: np.ndarray) -> Tensor:
        return self.add_weight(name=name, shape=values.shape, initializer=lambda *_, **__: values, trainable=False)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, **self.settings}


class LogMel(SignalLayer):
    """Mel power in decibels: Hann window, Slaney's scale and area-normalised bands."""

    def __init__(self, *, sample_rate: int, window: int, bands: int, floor_db: float | np.ndarray) -> None:
        super().__init__()
        self.floor = 10 ** (floor_db / 10)
        self.window = self.store("window", hann(window))
        self.bank = self.store("bank", mel_bank(sample_rate, window, bands))

    def analyse(self, chunk: Chunk) -> Tensor:
        real, imaginary = ops.rfft(chunk.frames(self.window.shape[0]) * self.window)
        return decibels(ops.matmul(real * real + imaginary * imaginary, self.bank), self.floor)


def decibels(power: Tensor, floor: float | np.ndarray) -> Tensor:
    return ops.log(ops.maximum(power, floor)) * (10 / np.log(10))


def mel_bank(sample_rate: int, window: int, bands: int) -> np.ndarray:
    """(frequencies, bands)"""
    frequencies = np.fft.rfftfreq(window, 1 / sample_rate)
    corners = np.lib.stride_tricks.sliding_window_view(mel_edges(sample_rate, bands), 3)
    return np.stack([np.interp(frequencies, band, [0, 2 / (band[2] - band[0]), 0]) for band in corners], axis=1)


def mel_edges(sample_rate: int, bands: int) -> np.ndarray:
    """Each band's centre in Hz, and both ends. Slaney's scale is linear up to 1 kHz (15 mel), and logarithmic above."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(sample_rate / 2 / 1000) / log_step, bands + 2)
    return np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(log_step * (mels - 15)))


def with_deltas(widened: Tensor, first: Tensor, total: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A chunk's frames, their slope and their curvature: `librosa.feature.delta` of orders 1 and 2.

    `widened` has 2 * DELTA_REACH extra frames on either side. The chunk starts at frame `first` of `total`.
    """
    extra = 2 * DELTA_REACH
    frames = widened[extra:-extra]
    # Near either end librosa fits one polynomial to the outermost nine frames, so the derivative is constant there.
    centres = ops.clip(
        first + ops.arange(ops.shape(frames)[0], dtype="int32"),
        DELTA_REACH,
        ops.maximum(total - 1 - DELTA_REACH, DELTA_REACH),
    )
    offsets = np.arange(-DELTA_REACH, DELTA_REACH + 1, dtype="int32")
    neighbours = ops.take(widened, (centres - first + extra)[None, :] + offsets[:, None], axis=0)
    parabola = offsets**2 - np.mean(offsets**2)
    weights = np.stack([offsets / np.sum(offsets**2), 2 * parabola / np.sum(parabola**2)]).astype("float32")
    deltas = ops.matmul(weights, ops.reshape(neighbours, (len(offsets), -1)))
    slope, curvature = ops.unstack(ops.reshape(deltas, (2, -1, widened.shape[1])))
    return frames, slope, curvature
