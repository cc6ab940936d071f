"""The temporal convolutional network at the front of RBA-FE."""

from collections.abc import Callable
from typing import Any

import keras
from keras import layers, ops

from rbafe.core.loops import Tensor
from rbafe.layers.convolutions import fourier, winograd

DILATIONS = (1, 2, 4)
MOMENTUM = 0.9  # Keras's 0.99 lags far behind over the few hundred steps that a small corpus gives
WIDE, SHORT_SIDES = 64, {32, 64}  # The transforms' cost grows with the sides, and their saving with the filters.


@keras.saving.register_keras_serializable(package="rbafe")
class TCNN(layers.Layer):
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
        fused = training and self.trainable and _on_tensorflow_cpu()

        def convolve(pair: keras.Sequential, maps: Tensor) -> Tensor:
            return _fused_norm(pair, pair.layers[0](maps)) if fused else pair(maps, training=training)

        suits_transforms = self.filters >= WIDE and self.bin_stride == 1 and set(segments.shape[1:3]) <= SHORT_SIDES
        if fused and suits_transforms and self.compute_dtype == "float32":  # They magnify rounding errors.
            steps = self._train_by_transforms(segments)
        else:
            # On JAX, Keras 3.15 cannot work out the strides itself.
            maps = ops.average_pool(ops.relu(convolve(self.stem, segments)), self.pool, strides=self.pool)
            steps = ops.max(self._residual_blocks(maps, convolve), axis=2)
        return ops.reshape(steps, (-1, frames.shape[1] // 2, self.filters))

    def _train_by_transforms(self, segments: Tensor) -> Tensor:
        """The same steps in half the time, on maps laid out as (time, frequency, segment, filter)."""

        def convolve(pair: keras.Sequential, maps: Tensor) -> Tensor:
            return _fused_norm(pair, winograd(maps, pair.layers[0].kernel, pair.layers[0].dilation_rate[0]))

        _, frames, bins, _ = segments.shape
        maps = ops.relu(_fused_norm(self.stem, fourier(ops.moveaxis(segments, 0, 2), self.stem.layers[0].kernel)))
        pooled = ops.average_pool(ops.reshape(maps, (1, frames, bins, -1)), 2, strides=2)
        maps = ops.reshape(pooled, (frames // 2, bins // 2, -1, self.filters))
        return ops.swapaxes(ops.max(self._residual_blocks(maps, convolve), axis=1), 0, 1)

    def _residual_blocks(self, maps: Tensor, convolve: Callable[[keras.Sequential, Tensor], Tensor]) -> Tensor:
        for first, second in self.blocks:
            maps = ops.relu(maps + convolve(second, ops.relu(convolve(first, maps))))
        return maps

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], input_shape[1] // 2, self.filters)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "filters": self.filters, "segment": self.segment, "bin_stride": self.bin_stride}


def _on_tensorflow_cpu() -> bool:
    if keras.backend.backend() != "tensorflow":
        return False
    import tensorflow as tf

    return not tf.config.get_visible_devices("GPU")


def _fused_norm(pair: keras.Sequential, maps: Tensor) -> Tensor:
    """The pair's batch normalisation in training, as one TensorFlow op. Keras's own passes over the maps many times."""
    import tensorflow as tf

    norm = pair.layers[1]
    outputs, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(maps, norm.gamma, norm.beta, epsilon=norm.epsilon)
    count = tf.cast(tf.size(maps, tf.int64) // maps.shape[-1], tf.float32)
    for moving, value in ((norm.moving_mean, mean), (norm.moving_variance, unbiased * (1 - 1 / count))):
        moving.assign(moving * norm.momentum + value * (1 - norm.momentum))
    return outputs
