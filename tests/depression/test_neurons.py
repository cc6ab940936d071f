"""Each neuron against its equations, written out again in NumPy."""

from typing import get_args

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from rbafe.core.backend.startup import dtype_policy
from rbafe.layers import ARSLIFCell
from rbafe.layers.neurons import NEURONS, spike
from rbafe.settings import Gate


def arslif(currents, threshold=0.8, target_rate=0.6, tau_mem=10, tau_adapt=1000, alpha=0.6, beta=0.4, resistance=1):
    """Eqs. 3 to 8, on (steps, batch, units). Returns the spikes and the last thresholds."""
    v, v_th, spikes = np.zeros_like(currents[0]), np.zeros_like(currents[0]) + threshold, []
    for x in currents:
        v = v - (v - resistance * x) / tau_mem
        s = v >= v_th
        v = np.where(s, 0, v)
        r = s.mean(axis=-1, keepdims=True)
        f_adapt = np.where(np.abs(x) >= v_th, 0.99, 0.01)
        v_th = np.maximum(v_th + (alpha * (r - target_rate) + beta * (r - f_adapt)) / tau_adapt, 0.01)
        spikes.append(s)
    return np.array(spikes, float), v_th


def adex(currents, theta, tau):
    v = w = 0
    for x in currents:
        u = v + (x - v + 0.5 * np.exp((v - theta) / 0.5) - w) / tau
        s = u >= theta
        v, w = np.where(s, 0, u), w + (4 * v - w) / 500 + 0.02 * s
        yield s


def srm(currents, theta, tau):
    """As a convolution with the kernel, less the after-potential of the latest spike."""
    lags = np.arange(2000)
    kernel = np.exp(-lags / tau) - np.exp(-4 * lags / tau)
    latest = np.full(currents.shape[1:], -np.inf)
    for t in range(len(currents)):
        potential = np.tensordot(kernel[: t + 1] / kernel.sum(), currents[t::-1], 1)
        s = potential - theta * np.exp(-(t - latest) / tau) >= theta
        latest = np.where(s, t, latest)
        yield s


def mat(currents, omega, tau):
    v, spikes = 0, []
    for t, x in enumerate(currents):
        v = v + (1 - np.exp(-1 / tau)) * (x - v)
        rise = sum(
            s * (1.95 * np.exp(-(t - k) / (2 * tau)) + 0.105 * np.exp(-(t - k) / (40 * tau)))
            for k, s in enumerate(spikes)
        )
        spikes.append((v >= omega * (1 + rise)) & ~(spikes[-1] if spikes else np.False_))
    return spikes


ORACLES = {
    "arslif": lambda x, theta, tau: arslif(x, theta, tau_mem=tau, tau_adapt=20)[0],
    "lif": lambda x, theta, tau: arslif(x, theta, tau_mem=tau, alpha=0, beta=0)[0],
    "target_rate_lif": lambda x, theta, tau: arslif(x, theta, tau_mem=tau, tau_adapt=20, alpha=1, beta=0)[0],
    "sigmoid": lambda x, theta, tau: 1 / (1 + np.exp(-x)),
    "soft_threshold": lambda x, theta, tau: np.clip(x - np.clip(x, -theta, theta), -1, 1),
    "adex": adex,
    "srm": srm,
    "mat": mat,
}


def random_currents(seed, shape=(3, 30, 6)):
    return np.random.default_rng(seed).normal(1, 2, shape).astype("float32")


@pytest.mark.parametrize("name", get_args(Gate))
def test_every_gate_follows_its_equations(name):
    currents, neuron = random_currents(0, (40, 3, 6)), NEURONS[name](tau_mem=4, tau_adapt=20)
    state, outputs = (tf.zeros((3, 6)),) * neuron.states, []
    for current in currents:
        output, state = neuron.step(tf.constant(current), state, 0.5)
        outputs.append(output)
    np.testing.assert_allclose(outputs, np.array(list(ORACLES[name](currents, 0.5, 4)), float), atol=1e-6)
    assert 0.05 < np.abs(outputs).mean() < 0.95


@given(st.integers(0, 999), st.floats(0.1, 1), st.floats(1, 12), st.floats(5, 1000), st.floats(0, 1))
def test_the_cell_follows_the_paper(seed, threshold, tau_mem, tau_adapt, alpha):
    constants = {"threshold": threshold, "tau_mem": tau_mem, "tau_adapt": tau_adapt, "alpha": alpha, "beta": 1 - alpha}
    constants["resistance"] = 1 + seed % 3
    currents = random_currents(seed, (2, 12, 6))
    layer = keras.layers.RNN(ARSLIFCell(6, target_rate=0.3, **constants), return_sequences=True, return_state=True)
    spikes, _, drift = layer(currents)
    expected, thresholds = arslif(currents.swapaxes(0, 1), target_rate=0.3, **constants)
    np.testing.assert_array_equal(spikes, expected.swapaxes(0, 1))
    np.testing.assert_allclose(threshold + drift, thresholds, atol=1e-5)


def test_the_surrogate_gradient_is_a_sigmoids():
    excess = tf.constant([-1.0, 0.0, 0.3])
    with tf.GradientTape() as tape:
        tape.watch(excess)
        spikes = spike(excess)
    smooth = 1 / (1 + np.exp(-4 * excess.numpy()))
    np.testing.assert_array_equal(spikes, [0, 1, 1])
    np.testing.assert_allclose(tape.gradient(spikes, excess), 4 * smooth * (1 - smooth), rtol=1e-5)


def test_stateful_use_continues_and_resets():
    currents = random_currents(1)
    layer = keras.layers.RNN(ARSLIFCell(6, tau_adapt=10), return_sequences=True, stateful=True)
    expected = arslif(currents.swapaxes(0, 1), tau_adapt=10)[0].swapaxes(0, 1)
    for _ in range(2):
        np.testing.assert_array_equal(np.concatenate([layer(currents[:, :13]), layer(currents[:, 13:])], 1), expected)
        layer.reset_state()


def test_masked_steps_are_skipped_in_both_directions():
    currents, mask = random_currents(2), np.arange(30) % 4 != 0
    layer = keras.layers.Bidirectional(keras.layers.RNN(ARSLIFCell(6, tau_adapt=10), return_sequences=True))
    spikes = layer(currents, mask=tf.constant(np.tile(mask, (3, 1)))).numpy()[:, mask].swapaxes(0, 1)
    real = currents[:, mask].swapaxes(0, 1)
    np.testing.assert_array_equal(spikes[..., :6], arslif(real, tau_adapt=10)[0])
    np.testing.assert_array_equal(spikes[..., 6:], arslif(real[::-1], tau_adapt=10)[0][::-1])


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_the_threshold_moves_under_a_mixed_policy(policy):
    currents = random_currents(3)
    with dtype_policy(policy):
        exact = keras.layers.RNN(ARSLIFCell(6), return_state=True, dtype="float32")
        rounded = keras.layers.RNN(ARSLIFCell(6), return_state=True)
    drift = arslif(currents.swapaxes(0, 1))[1] - 0.8
    np.testing.assert_allclose(exact(currents)[2], drift, atol=1e-6)
    np.testing.assert_allclose(tf.cast(rounded(currents)[2], tf.float32), drift, rtol=0.15)


def test_wrong_arguments_are_named():
    with pytest.raises(ValueError, match="`units`"):
        ARSLIFCell(0)
    with pytest.raises(ValueError, match="tau_mem"):
        ARSLIFCell(4, tau_mem=0)
    with pytest.raises(ValueError, match=r"Dense\(4\)"):
        keras.layers.RNN(ARSLIFCell(4))(random_currents(0))


def test_a_neuron_at_rest_never_fires():
    """With no lower limit its threshold would pass below zero, where a potential of zero is enough."""
    silence = np.zeros((1, 200, 4), "float32")
    limited, unlimited = (
        keras.layers.RNN(ARSLIFCell(4, tau_adapt=10, **limit), return_sequences=True)(silence)
        for limit in ({}, {"lowest_threshold": None})
    )
    assert not np.any(limited)
    assert np.any(unlimited)


def test_a_cell_saved_with_no_lower_limit_keeps_none():
    config = ARSLIFCell(4).get_config()
    del config["lowest_threshold"], config["resistance"]
    assert ARSLIFCell.from_config(config).neuron == NEURONS["arslif"](lowest_threshold=None, resistance=1)
