import gc
import subprocess
import sys
import weakref
from functools import partial

import keras
import numpy as np
import pytest
import tensorflow as tf

from rbafe.layers import ARSLIFBiLSTM, ARSLIFCell
from rbafe.layers.fast import recurrence as tf_recurrence
from rbafe.layers.neurons import NEURONS

SEQUENCES = np.random.default_rng(0).normal(0, 2, (4, 20, 5)).astype("float32")
MASK = np.arange(20) < np.array([[20], [7], [13], [1]])


def spiking_lstm(sequences, kernel, recurrent, bias, thresholds, tau_mem, tau_adapt):
    """Eq. 14 for one direction. Returns the outputs and the last thresholds, (batch, gate, unit)."""
    h = c = np.zeros((len(sequences), len(recurrent)))
    v, v_th, outputs = 0, np.tile(thresholds, (len(sequences), 1, 1)), []
    for x in sequences.swapaxes(0, 1):
        i, f, candidate, o = np.split(x @ kernel + h @ recurrent + bias, 4, axis=1)
        currents = np.stack([i, f, o], axis=1)
        v = v - (v - currents) / tau_mem
        s = v >= v_th
        v, r = np.where(s, 0, v), s.mean(axis=2, keepdims=True)
        v_th = v_th + (0.6 * (r - 0.6) + 0.4 * (r - np.where(np.abs(currents) >= v_th, 0.99, 0.01))) / tau_adapt
        v_th = np.maximum(v_th, 0.01)
        c = s[:, 1] * c + s[:, 0] * np.tanh(candidate)
        h = np.tanh(c) * s[:, 2]
        outputs.append(h)
    return np.stack(outputs, axis=1), v_th


@pytest.fixture
def layer():
    keras.utils.set_random_seed(0)
    layer = ARSLIFBiLSTM(8, threshold=0.2, tau_mem=3, tau_adapt=50)
    layer.build(SEQUENCES.shape)
    layer.thresholds.assign(np.random.default_rng(1).uniform(0.02, 0.3, (2, 3, 8)))
    return layer


def test_it_follows_equation_14_and_carries_thresholds_in_training_only(layer):
    *weights, start = layer.get_weights()
    forward, forward_end = spiking_lstm(SEQUENCES, *weights[:3], start[0], 3, 50)
    backward, backward_end = spiking_lstm(SEQUENCES[:, ::-1], *weights[3:], start[1], 3, 50)
    assert np.mean(forward != 0) > 0.1
    np.testing.assert_allclose(layer(SEQUENCES), forward + backward[:, ::-1], atol=1e-5)
    np.testing.assert_array_equal(layer.thresholds.numpy(), start)
    layer(SEQUENCES, training=True)
    np.testing.assert_allclose(layer.thresholds.numpy(), [forward_end.mean(0), backward_end.mean(0)], atol=1e-5)


@pytest.mark.parametrize("mask", [None, MASK])
def test_sigmoid_gates_equal_keras_forward_and_backward(mask):
    theirs = keras.layers.Bidirectional(keras.layers.LSTM(8, return_sequences=True), merge_mode="sum")
    ours = ARSLIFBiLSTM(8, gate="sigmoid")
    results = []
    for layer in (theirs, ours):
        layer.build(SEQUENCES.shape)
        layer.set_weights(theirs.get_weights())
        with tf.GradientTape() as tape:
            outputs = layer(SEQUENCES, mask=None if mask is None else tf.constant(mask))
            loss = tf.reduce_sum(outputs**2)
        results.append([outputs, *tape.gradient(loss, layer.trainable_weights)])
    for expected, found in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)


def outputs_and_gradients(layer, mask, training):
    sequences = tf.constant(SEQUENCES[:, :8])
    with tf.GradientTape() as tape:
        tape.watch(sequences)
        outputs = layer(sequences, mask=None if mask is None else tf.constant(mask[:, :8]), training=training)
        loss = tf.reduce_sum(tf.sin(outputs + 1))
    return [outputs, *tape.gradient(loss, [sequences, *layer.trainable_weights])]


def assert_training_equals_the_plain_loop(gate, mask, wrap):
    keras.utils.set_random_seed(0)
    layer = ARSLIFBiLSTM(8, gate=gate, threshold=0.1, tau_mem=2)
    plain = outputs_and_gradients(layer, mask, training=False)  # first, since training moves the thresholds
    fast = wrap(lambda: outputs_and_gradients(layer, mask, training=True))
    for expected, found in zip(plain, fast(), strict=True):
        assert np.any(expected)
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)
    return fast


@pytest.mark.parametrize("mask", [None, MASK])
@pytest.mark.parametrize("gate", NEURONS)
def test_the_backward_pass_of_training_equals_that_of_the_plain_loop(gate, mask):
    assert_training_equals_the_plain_loop(gate, mask, wrap=lambda function: function)


@pytest.fixture
def compile_from(monkeypatch):
    tf_recurrence._traced.cache_clear()
    yield lambda steps: monkeypatch.setattr(tf_recurrence, "FEWEST_COMPILED_STEPS", steps)
    tf_recurrence._traced.cache_clear()


@pytest.mark.parametrize("compiled", [False, True])
def test_it_does_so_in_a_graph_with_or_without_xla(compiled, compile_from):
    compile_from(8 if compiled else 9)
    graph = assert_training_equals_the_plain_loop("arslif", MASK, tf.function(autograph=False))
    assert ("_XlaMustCompile" in str(graph.get_concrete_function().graph.as_graph_def())) == compiled


@pytest.mark.integration
@pytest.mark.parametrize(("gate", "whole_step"), [*((gate, False) for gate in NEURONS), ("arslif", True)])
def test_every_gate_compiles(gate, whole_step, compile_from):
    compile_from(1)
    assert_training_equals_the_plain_loop(gate, MASK, tf.function(jit_compile=whole_step, autograph=False))


def test_a_trained_layer_is_freed():
    layer = ARSLIFBiLSTM(8)
    layer.build(SEQUENCES.shape)
    tf.function(partial(outputs_and_gradients, layer, None, True), autograph=False)()
    references = weakref.ref(layer), weakref.ref(layer.kernels[0].value.handle)
    del layer
    gc.collect()
    assert not any(reference() is not None for reference in references)


def test_batch_mates_and_padding_change_nothing(layer):
    together = layer(SEQUENCES, mask=tf.constant(MASK)).numpy()
    for sequence, real, output in zip(SEQUENCES, MASK, together, strict=True):
        np.testing.assert_allclose(output[real], layer(sequence[None, real])[0], atol=1e-5)


def test_gate_values_are_the_spikes_that_made_the_output(layer):
    gates = layer.gate_values(tf.constant(SEQUENCES)).numpy()
    assert gates.shape == (4, 20, 2, 3, 8)
    assert set(np.unique(gates)) == {0, 1}
    assert not layer(SEQUENCES).numpy()[gates[:, :, :, 2].sum(axis=2) == 0].any()


def test_shut_gates_open_as_thresholds_are_carried():
    layer, quiet = ARSLIFBiLSTM(8), tf.constant(SEQUENCES / 10)
    assert not layer(quiet).numpy().any()
    train = tf.function(lambda: layer(quiet, training=True))
    for _ in range(150):
        train()
    assert layer.gate_values(quiet).numpy().mean(axis=(0, 1, 2, 4)).min() > 0.05


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_thresholds_stay_in_float32_under_a_mixed_policy(policy):
    layer = ARSLIFBiLSTM(8, dtype=policy)
    assert layer(SEQUENCES, training=True).dtype == policy.removeprefix("mixed_")
    assert layer.thresholds.dtype == "float32"
    assert 0 < 0.8 - layer.thresholds.numpy().mean() < 0.02


@pytest.mark.integration
def test_both_layers_load_in_a_new_process(tmp_path):
    model = keras.Sequential(
        [
            keras.Input((None, 5)),
            ARSLIFBiLSTM(8, threshold=0.1, tau_mem=2),
            keras.layers.Bidirectional(
                keras.layers.RNN(ARSLIFCell(8, threshold=0.1, tau_mem=2), return_sequences=True)
            ),
        ]
    )
    model(SEQUENCES, training=True)
    model.save(tmp_path / "m.keras")
    np.save(tmp_path / "x.npy", SEQUENCES)
    program = (
        "import keras, numpy as np, rbafe.layers; np.save('y', keras.saving.load_model('m.keras')(np.load('x.npy')))"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert np.load(tmp_path / "y.npy").any()
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), model(SEQUENCES))
