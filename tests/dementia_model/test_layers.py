"""Each layer against the paper's equations in NumPy, or against POT."""

import keras
import numpy as np
import ot
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from dementia import layers

LENGTHS = [6, 3, 1]
MASK = np.arange(6) < np.array(LENGTHS)[:, None]


def rows(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def weights_of(layer):
    """The layer's weights by their path below it, all made random so that a zero bias hides nothing."""
    for seed, variable in enumerate(layer.weights):
        variable.assign(0.4 * rows(*variable.shape, seed=seed + 10))
    return {variable.path.split(f"{layer.name}/", 1)[-1]: variable.numpy() for variable in layer.weights}


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-5, rtol=1e-4)


def unit(matrix):
    return matrix / np.linalg.norm(matrix, axis=-1, keepdims=True)


@pytest.mark.parametrize("epsilon", [0.5, 0.1])
def test_kernel_pools_along_pots_entropic_plan(epsilon):
    image, kernel = rows(2, 9, 5), layers.TransportKernel(4, epsilon=epsilon, iterations=150)
    for pooled, example in zip(kernel(image).numpy(), image.astype(float), strict=True):
        scores = unit(example) @ unit(kernel.reference.numpy()).T
        plan = ot.sinkhorn(ot.unif(9), ot.unif(4), -scores, epsilon, stopThr=1e-12)
        np.testing.assert_allclose(pooled, 4 * plan.T @ example, atol=1e-3)


def test_kernel_starts_at_the_centres_of_spherical_k_means():
    random = np.random.default_rng(0)
    rows = random.normal(size=(4, 8))[np.arange(600) % 4] + random.normal(0, 0.3, (600, 8))
    kernel = layers.TransportKernel(6)
    kernel.build((None, None, 8))
    kernel.adapt((rows * random.uniform(0.1, 10, (600, 1))).reshape(20, 30, 8))
    centres, directions = kernel.reference.numpy(), rows / np.linalg.norm(rows, axis=1, keepdims=True)
    members = (directions @ centres.T).argmax(axis=1)
    means = np.array([directions[members == number].mean(axis=0) for number in range(6)])
    np.testing.assert_allclose(centres, means / np.linalg.norm(means, axis=1, keepdims=True), atol=1e-5)
    assert (directions @ centres.T).max(axis=1).mean() > 0.85


def test_kernel_with_fewer_rows_than_references_keeps_them_apart():
    kernel = layers.TransportKernel(6)
    kernel.build((None, None, 8))
    kernel.adapt(np.random.default_rng(0).normal(size=(2, 8)))
    assert len(np.unique(kernel.reference.numpy(), axis=0)) == 6


def test_kernel_with_one_reference_is_the_mean():
    image = rows(2, 9, 5)
    assert_close(layers.TransportKernel(1)(image)[:, 0], image.mean(axis=1))


def test_kernel_stays_finite_where_exp_would_overflow_and_on_zero_rows():
    image = tf.constant(1e3 * rows(1, 9, 5) * (np.arange(9) > 0)[:, None])
    kernel = layers.TransportKernel(4, epsilon=1e-3)
    with tf.GradientTape() as tape:
        tape.watch(image)
        pooled = kernel(image)
    assert all(np.isfinite(array).all() for array in [pooled, *tape.gradient(pooled, [image, kernel.reference])])


def context_attention(x, w, context, depth, residual):
    history = [x]
    for level in range(depth):
        x = history[-1]
        q, k = x @ w[f"query_{level}"], x @ w[f"key_{level}"]
        if context != "none":
            if context == "global":
                c = np.tile(x.mean(axis=0), (len(x), 1))
            elif context == "deep":
                c = np.hstack(history) @ w[f"history_{level}"]
            else:
                c = np.tile(np.hstack([h.mean(axis=0) for h in history]) @ w[f"history_{level}"], (len(x), 1))
            qc, kc = c @ w[f"query_context_{level}"], c @ w[f"key_context_{level}"]
            gq = expit(q @ w[f"query_gate_{level}"] + qc @ w[f"query_context_gate_{level}"])
            gk = expit(k @ w[f"key_gate_{level}"] + kc @ w[f"key_context_gate_{level}"])
            q, k = (1 - gq) * q + gq * qc, (1 - gk) * k + gk * kc
        history.append(softmax(q @ k.T / np.sqrt(k.shape[1]), axis=1) @ x + residual * x)
    return history[-1]


@pytest.mark.parametrize("context", ["global", "deep", "deep_global", "none"])
@pytest.mark.parametrize(("depth", "residual"), [(1, False), (3, False), (4, True)])
def test_context_attention_follows_the_equations_on_each_unpadded_example(context, depth, residual):
    text, layer = rows(3, 6, 5), layers.ContextAttention(context, depth=depth, key_width=4, residual=residual)
    layer.build(text.shape)
    w = weights_of(layer)
    for output, example, length in zip(layer(text, MASK).numpy(), text.astype(float), LENGTHS, strict=True):
        np.testing.assert_allclose(
            output[:length], context_attention(example[:length], w, context, depth, residual), atol=1e-3
        )
        assert not output[length:].any()


def test_default_depths_are_the_papers():
    assert [layers.ContextAttention(context).depth for context in ("global", "deep", "deep_global")] == [1, 3, 2]


@pytest.mark.parametrize("gate", [True, False])
def test_gated_attention_follows_the_equations(gate):
    image, layer = rows(2, 7, 5), layers.GatedAttention(gate=gate, gate_width=3)
    layer.build(image.shape)
    w = weights_of(layer)
    for output, s in zip(layer(image), image, strict=True):
        m = np.ones((7, 2))
        if gate:
            pooled = (s @ w["as_query/kernel"] + w["as_query/bias"]) * (s @ w["as_key/kernel"] + w["as_key/bias"])
            m = expit(pooled @ w["to_gates/kernel"] + w["to_gates/bias"])
        assert_close(output, softmax((s * m[:, :1]) @ (s * m[:, 1:]).T / np.sqrt(5), axis=1) @ s)


@given(seed=st.integers(0, 1000), count=st.integers(2, 12), spread=st.sampled_from([1.0, 1e-3]))
def test_transport_equals_pots_emd_transport_both_ways(seed, count, spread):
    """A small `spread` gives the nearly tied image rows that the kernel makes."""
    text, image = rows(2, count, 5, seed=seed), 3 + spread * rows(2, count, 5, seed=seed + 1)
    mask = np.arange(count) < np.array([[count], [1 + seed % count]])
    image_for_text, text_for_image = layers.ExactTransport()(text, image, mask)
    for index in range(2):
        x, s = (text[index] * mask[index, :, None]).astype(float), image[index].astype(float)
        assert_close(image_for_text[index], ot.da.EMDTransport().fit_transform(Xs=x, Xt=s) * mask[index, :, None])
        assert_close(text_for_image[index], ot.da.EMDTransport().fit_transform(Xs=s, Xt=x))


def test_transport_passes_gradients_to_the_matched_rows_and_none_to_padding():
    text, image, layer = tf.constant(rows(3, 6, 5)), tf.constant(rows(3, 6, 5, seed=1)), layers.ExactTransport()
    with tf.GradientTape() as tape:
        tape.watch([text, image])
        loss = sum(tf.reduce_sum(moved**2) / 2 for moved in layer(text, image, MASK))
    to_text, to_image = tape.gradient(loss, [text, image])
    matched = np.take_along_axis(MASK, np.argsort(layer.match(text, image, MASK)), axis=1)
    assert_close(to_text, text * MASK[..., None])
    assert_close(to_image, image * matched[..., None])


def test_transport_comes_back_from_an_overflow():
    text = rows(3, 6, 5)
    text[0, 0] = np.inf
    assert (np.sort(layers.ExactTransport().match(text, rows(3, 6, 5), MASK)) == np.arange(6)).all()


def co_attention(c, s, w):
    c, s = c.T, s.T
    f = np.tanh(c.T @ w["affinity"] @ s)
    wc, ws = w["text_kernel"].T @ c, w["image_kernel"].T @ s
    a_s = softmax(w["image_score"].T @ np.tanh(ws + wc @ f))[0]
    a_c = softmax(w["text_score"].T @ np.tanh(wc + ws @ f.T))[0]
    return np.maximum(np.hstack([c @ a_c, s @ a_s]) @ w["dense/kernel"] + w["dense/bias"], 0)


def attention_fusion(c, s, w):
    z = 0
    for name, x in {"reduce_text": c, "reduce_image": s}.items():
        hidden = np.maximum(x @ w[f"{name}/hidden/kernel"] + w[f"{name}/hidden/bias"], 0)
        z = z + softmax(hidden @ w[f"{name}/score"])[:, 0] @ x @ w[f"{name}/projection"]
    return (z - z.mean()) / np.sqrt(z.var() + 1e-5) * w["norm/gamma"] + w["norm/beta"]


@pytest.mark.parametrize(
    ("kind", "equations"),
    [
        (layers.CoAttentionFusion, co_attention),
        (layers.AttentionFusion, attention_fusion),
        (layers.ConcatFusion, lambda c, s, _: np.hstack([c.mean(axis=0), s.mean(axis=0)])),
    ],
)
def test_fusion_follows_the_equations_on_each_unpadded_example(kind, equations):
    text, image, layer = rows(3, 6, 5), rows(3, 8, 4, seed=1), kind()
    layer.build(text.shape, image.shape)
    w = weights_of(layer)
    for output, c, s, length in zip(layer(text, image, MASK), text, image, LENGTHS, strict=True):
        assert_close(output, equations(c[:length], s, w))


@pytest.mark.parametrize(
    ("layer", "inputs"),
    [
        (layers.TransportKernel(4, epsilon=0.3, iterations=2), ["image"]),
        (layers.ContextAttention("deep_global", depth=1, key_width=3, residual=True), ["text", "mask"]),
        (layers.GatedAttention(gate_width=3), ["image"]),
        (layers.ExactTransport(), ["text", "image", "mask"]),
        (layers.CoAttentionFusion(7, attention_width=3), ["text", "image", "mask"]),
        (layers.AttentionFusion(7), ["text", "image", "mask"]),
        (layers.ConcatFusion(), ["text", "image", "mask"]),
    ],
)
def test_a_layer_is_rebuilt_from_its_config_and_declares_its_shape(layer, inputs):
    arrays = [{"text": rows(3, 6, 5), "image": rows(3, 6, 5, seed=1), "mask": MASK}[name] for name in inputs]
    outputs = layer(*arrays)
    twin = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
    twin.set_weights(layer.get_weights())
    assert_close(twin(*arrays), outputs)
    declared = twin(*[keras.KerasTensor(array.shape, str(array.dtype)) for array in arrays])
    assert [x.shape for x in keras.tree.flatten(declared)] == [x.shape for x in keras.tree.flatten(outputs)]
