"""The temporal convolutional network at the front of RBA-FE."""

from typing import Any

import keras
from keras import layers, ops

from rbafe.core.loops import Tensor

DILATIONS = (1, 2, 4)
MOMENTUM = 0.9  # Keras's 0.99 lags far behind over the few hundred steps that a small corpus gives


@keras.saving.register_keras_serializable(package="rbafe")
class TCNN(layers.Layer):
    """(batch, frames, bins, channels) to (batch, frames / 2, filters).

    Each segment of frames passes alone through a 7 x 7 convolution, average pooling and three dilated residual
    blocks. The maximum is taken over frequency, and the segments are joined again in time.

    Args:
        filters: The width of every convolution.
        segment: Frames per segment. The number of frames must be a multiple of it.
        bin_stride: The first convolution's step along frequency, which divides the cost of the whole layer.
    """

    def __init__(self, filters: int = 64, *, segment: int = 32, bin_stride: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters, self.segment, self.bin_stride = filters, segment, bin_stride
        self.stem = self._convolution(7, strides=(1, bin_stride))
        self.blocks = [[self._convolution(3, dilation_rate=rate) for _ in range(2)] for rate in DILATIONS]

    def _convolution(self, size: int, **spacing: Any) -> layers.Layer:
        return keras.Sequential(
            [
                layers.Conv2D(self.filters, size, padding="same", use_bias=False, dtype=self.dtype_policy, **spacing),
                layers.BatchNormalization(momentum=MOMENTUM, dtype=self.dtype_policy),
            ]
        )

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.stem.build((None, None, *input_shape[2:]))
        for convolution in keras.tree.flatten(self.blocks):
            convolution.build((None, None, None, self.filters))

    def call(self, frames: Tensor, training: bool = False) -> Tensor:
        segments = ops.reshape(frames, (-1, self.segment, *frames.shape[2:]))
        maps = ops.average_pool(ops.relu(self.stem(segments, training=training)), 2)
        for first, second in self.blocks:
            maps = ops.relu(maps + second(ops.relu(first(maps, training=training)), training=training))
        return ops.reshape(ops.max(maps, axis=2), (-1, frames.shape[1] // 2, self.filters))

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], input_shape[1] // 2, self.filters)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "filters": self.filters, "segment": self.segment, "bin_stride": self.bin_stride}
