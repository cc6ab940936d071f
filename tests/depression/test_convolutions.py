"""The T-CNN's cheaper arithmetic for training gives what the usual convolutions give."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import correlate

from rbafe.layers import TCNN
from rbafe.layers.fast import tcnn as fast
from rbafe.layers.fast.convolutions import TILE, fourier, winograd

quick = settings(max_examples=15, derandomize=True, deadline=None, database=None)
few = st.integers(1, 3)


def assert_convolves(convolve, frames, bins, batch, channels, size, dilation):
    random = np.random.default_rng(0)
    maps = random.normal(size=(frames, bins, batch, channels)).astype("float32")
    kernel = random.normal(size=(size, size, channels, 2)).astype("float32")
    reach = size // 2 * dilation
    dilated = np.zeros((2 * reach + 1, 2 * reach + 1, 1, channels, 2))
    dilated[::dilation, ::dilation, 0] = kernel
    padded = np.pad(maps.astype(float), [(reach, reach)] * 2 + [(0, 0)] * 2)
    expected = np.concatenate([correlate(padded, dilated[..., each], "valid") for each in range(2)], axis=3)
    np.testing.assert_allclose(convolve(tf.constant(maps), tf.constant(kernel)), expected, atol=1e-4)


@quick
@given(few, few, few, few, st.sampled_from([1, 2, 4]))
def test_winograd_equals_scipy(rows, columns, batch, channels, dilation):
    sides = rows * TILE * dilation, columns * TILE * dilation
    assert_convolves(lambda maps, kernel: winograd(maps, kernel, dilation), *sides, batch, channels, 3, dilation)


@quick
@given(st.integers(4, 33), st.integers(1, 9), few, few, st.sampled_from([3, 5, 7]))
def test_fourier_equals_scipy(frames, bins, batch, channels, size):
    assert_convolves(fourier, frames, bins, batch, channels, size, 1)


@pytest.mark.parametrize("segment", [32, 64])
def test_the_faster_training_steps_equal_that_of_keras(segment, monkeypatch):
    frames = tf.constant(np.random.default_rng(0).normal(size=(2, 64, 32, 6)), tf.float32)

    def step(wide, on_cpu):
        monkeypatch.setattr(fast, "on_tensorflow_cpu", lambda: on_cpu)
        monkeypatch.setattr(fast, "WIDE", wide)
        keras.utils.set_random_seed(0)
        layer = TCNN(4, segment=segment)
        layer.build(frames.shape)

        @tf.function(input_signature=[tf.TensorSpec((None, *frames.shape[1:]))], autograph=False)
        def graph(frames):
            with tf.GradientTape() as tape:
                outputs = layer(frames, training=True)
                loss = tf.reduce_mean(outputs**2)
            return [outputs, *tape.gradient(loss, layer.trainable_weights)]

        kinds = {operation.type for operation in graph.get_concrete_function().graph.get_operations()}
        return kinds & {"Conv2D", "FusedBatchNormV3"}, [
            *graph(frames),
            *(weight.numpy() for weight in layer.non_trainable_weights),
        ]

    kinds, (expected, *faster) = zip(step(4, on_cpu=False), step(5, on_cpu=True), step(4, on_cpu=True), strict=True)
    assert kinds == ({"Conv2D"}, {"Conv2D", "FusedBatchNormV3"}, {"FusedBatchNormV3"})
    for found in faster:
        for one, other in zip(expected, found, strict=True):
            np.testing.assert_allclose(other, one, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_a_training_step_in_half_precision_follows_float32(policy, monkeypatch):
    frames = tf.constant(np.random.default_rng(0).normal(size=(2, 64, 32, 6)), tf.float32)
    monkeypatch.setattr(fast, "WIDE", 8)

    def step(dtype):
        keras.utils.set_random_seed(0)
        layer = TCNN(8, dtype=dtype)
        layer.build(frames.shape)

        @tf.function(autograph=False)
        def graph(frames):
            with tf.GradientTape() as tape:
                outputs = tf.cast(layer(frames, training=True), tf.float32)
                loss = tf.reduce_mean(outputs**2)
            return outputs, tape.gradient(loss, layer.trainable_weights)

        parts = *graph(frames), layer.non_trainable_weights
        return [np.concatenate([np.ravel(each.numpy()) for each in tf.nest.flatten(part)]) for part in parts]

    # The outputs, the gradients and the moving statistics. Rounding moves some maxima, and their gradients with them.
    for found, expected, share in zip(step(policy), step("float32"), (0.02, 0.2, 0.002), strict=True):
        assert np.linalg.norm(found - expected) < share * np.linalg.norm(expected)
