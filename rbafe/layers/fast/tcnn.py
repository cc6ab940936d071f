"""The T-CNN's training step on a CPU, with fused batch normalisation and, where they pay, transformed convolutions."""

from typing import Any

import keras
from keras import ops

from rbafe.core.backend.devices import uses_cpu
from rbafe.core.backend.loops import Tensor
from rbafe.layers.fast.convolutions import fourier, winograd

WIDE, SHORT_SIDES = 64, {32, 64}  # The transforms' cost grows with the sides, and their saving with the filters.


def on_tensorflow_cpu() -> bool:
    return keras.backend.backend() == "tensorflow" and uses_cpu()


def train(tcnn: Any, segments: Tensor) -> Tensor:
    """What `tcnn.convolve` gives in training."""
    suits_transforms = tcnn.filters >= WIDE and tcnn.bin_stride == 1 and set(segments.shape[1:3]) <= SHORT_SIDES
    if not (suits_transforms and tcnn.compute_dtype == "float32"):  # They magnify rounding errors.
        return tcnn.convolve(segments, lambda pair, maps: _fused_norm(pair, tcnn.convolution(pair, maps)))

    def apply(pair: keras.Sequential, maps: Tensor) -> Tensor:
        return _fused_norm(pair, winograd(maps, pair.layers[0].kernel, pair.layers[0].dilation_rate[0]))

    # These maps are laid out as (time, frequency, segment, filter).
    _, frames, bins, _ = segments.shape
    maps = ops.relu(_fused_norm(tcnn.stem, fourier(ops.moveaxis(segments, 0, 2), tcnn.stem.layers[0].kernel)))
    pooled = ops.average_pool(ops.reshape(maps, (1, frames, bins, -1)), 2, strides=2)
    maps = ops.reshape(pooled, (frames // 2, bins // 2, -1, tcnn.filters))
    return ops.swapaxes(ops.max(tcnn.residual_blocks(maps, apply), axis=1), 0, 1)


def _fused_norm(pair: keras.Sequential, maps: Tensor) -> Tensor:
    """The pair's batch normalisation in training, as one TensorFlow op. Keras's own passes over the maps many times."""
    import tensorflow as tf

    norm = pair.layers[1]
    outputs, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(maps, norm.gamma, norm.beta, epsilon=norm.epsilon)
    count = tf.cast(tf.size(maps, tf.int64) // maps.shape[-1], tf.float32)
    for moving, value in ((norm.moving_mean, mean), (norm.moving_variance, unbiased * (1 - 1 / count))):
        moving.assign(moving * norm.momentum + value * (1 - norm.momentum))
    return outputs
