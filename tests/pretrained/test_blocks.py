"""Our way through keras-hub's blocks, against their own."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from rbafe.core.pretrained import blocks, transformer
from rbafe.core.pretrained.transformer import Transformer

WIDTH = 8


def encoder(normalize_first, dropout=0.0):
    built = Transformer(width=WIDTH, depth=2, heads=2, mlp_width=12, epsilon=1e-3, dropout=dropout)
    built.build_blocks(normalize_first=normalize_first)
    random = np.random.default_rng(0)
    for weight in built.weights:
        weight.assign(random.normal(0, 0.5, weight.shape))
    return built


@pytest.mark.parametrize("static_shapes", [False, True])
@pytest.mark.parametrize("normalize_first", [False, True])
def test_real_rows_and_gradients_are_those_of_keras_hub(normalize_first, static_shapes, monkeypatch):
    monkeypatch.setattr(transformer, "STATIC_SHAPES", static_shapes)
    model = encoder(normalize_first)
    weights = [weight for block in model.blocks for weight in block.weights]

    def theirs(rows, mask):
        for block in model.blocks:
            rows = block(rows, padding_mask=mask)
        return rows

    @settings(max_examples=4, deadline=None)
    @given(st.lists(st.integers(1, 6), min_size=1, max_size=3))
    def check(lengths):
        mask = np.arange(6) < np.array(lengths)[:, None]
        rows, upstream = tf.constant(np.random.default_rng(1).normal(size=(2, *mask.shape, WIDTH)), "float32")
        results = []
        for run in (lambda *inputs: model.run_blocks(*inputs)[-1], theirs):
            with tf.GradientTape() as tape:
                tape.watch(rows)
                outputs = run(rows, mask) * mask[..., None]
            results.append([outputs, *tape.gradient(outputs, [rows, *weights], upstream)])
        for ours, expected in zip(*results, strict=True):
            np.testing.assert_allclose(tf.convert_to_tensor(ours), expected, atol=2e-4)

    check()


def test_padding_is_left_out():
    mask = np.arange(50) < np.array([[3], [50], [1]])
    sequences = tf.zeros((3, 50, WIDTH))
    assert blocks.Packing(sequences, mask).pack(sequences).shape == (1, 54, WIDTH)


def test_dropout_is_drawn_anew_in_training_alone():
    model, rows = encoder(False, dropout=0.1), tf.random.stateless_normal((1, 5, WIDTH), (0, 0))
    first, second, third, fourth = (model.run_blocks(rows, training=each)[-1] for each in (True, True, False, False))
    assert np.abs(first - second).max() > 0.01
    np.testing.assert_array_equal(third, fourth)
