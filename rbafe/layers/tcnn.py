"""The temporal convolutional network at the front of RBA-FE."""

from collections.abc import Callable
from typing import Any

import keras
from keras import layers, ops

from rbafe.core.backend.layers import ConfigurableLayer
from rbafe.core.backend.loops import Tensor
from rbafe.layers.fast import tcnn as fast
from rbafe.layers.fast.convolutions import over_time

DILATIONS = (1, 2, 4)
MOMENTUM = 0.9  # Keras's 0.99 lags far behind over the few hundred steps that a small corpus gives

Apply = Callable[[keras.Sequential, Tensor], Tensor]  # a convolution and its normalisation, to some maps


@keras.saving.register_keras_serializable(package="rbafe")
class TCNN(ConfigurableLayer):
    """(batch, frames, bins, channels) to (batch, frames / 2, filters).

    Each segment of frames passes alone through a 7 x 7 convolution, average pooling and three dilated residual
    blocks. The maximum is taken over frequency, and the segments are joined again in time.

    Args:
        filters: The width of every convolution.
        segment: Frames per segment. The number of frames must be a multiple of it.
        bin_stride: The first convolution's step along frequency, which divides the cost of the whole layer. With
            None it convolves over time alone, three frames at a time, and the input should have one bin.
    """

    def __init__(self, filters: int = 64, *, segment: int = 32, bin_stride: int | None = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters, self.segment, self.bin_stride = filters, segment, bin_stride
        first, later, self.pool = ((7, 7), (3, 3), (2, 2)) if bin_stride else ((3, 1), (3, 1), (2, 1))
        self.stem = self._convolution(first, strides=(1, bin_stride or 1))
        self.blocks = [[self._convolution(later, dilation_rate=rate) for _ in range(2)] for rate in DILATIONS]

    def _convolution(self, size: tuple[int, int], **spacing: Any) -> layers.Layer:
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
        if training and self.trainable and fast.on_tensorflow_cpu():
            steps = fast.train(self, segments)
        else:
            steps = self.convolve(
                segments, lambda pair, maps: pair.layers[1](self.convolution(pair, maps), training=training)
            )
        return ops.reshape(steps, (-1, frames.shape[1] // 2, self.filters))

    def convolution(self, pair: keras.Sequential, maps: Tensor) -> Tensor:
        """The pair's first half."""
        layer, dtype = pair.layers[0], self.compute_dtype
        if self.bin_stride:
            return layer(maps)
        return over_time(ops.cast(maps, dtype), ops.cast(layer.kernel, dtype), layer.dilation_rate[0])

    def convolve(self, segments: Tensor, apply: Apply) -> Tensor:
        # On JAX, Keras 3.15 cannot work out the strides itself.
        maps = ops.average_pool(ops.relu(apply(self.stem, segments)), self.pool, strides=self.pool)
        return ops.max(self.residual_blocks(maps, apply), axis=2)

    def residual_blocks(self, maps: Tensor, apply: Apply) -> Tensor:
        for first, second in self.blocks:
            maps = ops.relu(maps + apply(second, ops.relu(apply(first, maps))))
        return maps

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], input_shape[1] // 2, self.filters)
