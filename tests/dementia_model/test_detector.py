import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

from dementia.layers import Detector

VARIANTS = [
    {"context": context, "fusion": fusion}
    for context in ("global", "deep", "deep_global")
    for fusion in ("co_attention", "attention")
]
ABLATIONS = [
    {"context": "none"},
    {"gate": False},
    {"transport": False, "resampler": "none"},
    {"resampler": "repeat"},
    {"fusion": "concat"},
    {"modality": "text"},
    {"modality": "audio"},
    {"width": 6, "residual": True, "context_layers": 1},
]
LENGTH = 6


def toy(count, carrier="text", seed=0):
    """Noise in both modalities, with the label added to one of them."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 2
    inputs = {
        "text": random.normal(size=(count, LENGTH, 8)).astype("float32"),
        "mask": np.arange(LENGTH) < random.integers(3, LENGTH + 1, size=(count, 1)),
        "image": random.normal(size=(count, 5, 10)).astype("float32"),
    }
    inputs[carrier][..., :3] += 2.0 * labels[:, None, None] - 1
    return inputs, labels


def model_of(detector):
    inputs = {
        name: keras.Input(array.shape[1:], dtype=str(array.dtype), name=name) for name, array in toy(1)[0].items()
    }
    return keras.Model(inputs, detector(inputs))


@pytest.fixture(scope="module")
def trained():
    """For each variant: its model, and its accuracy on new examples when trained afresh on each carrier."""
    keras.utils.set_random_seed(0)
    results = []
    for variant in VARIANTS:
        model = model_of(Detector(2, otk_iterations=3, **variant))
        start = model.get_weights()

        @tf.function(autograph=False)
        def step(inputs, labels, model=model):
            with tf.GradientTape() as tape:
                logits = model(inputs, training=True)
                loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
            gradients, _ = tf.clip_by_global_norm(tape.gradient(loss, model.trainable_weights), 1.0)
            for variable, gradient in zip(model.trainable_weights, gradients, strict=True):
                variable.assign_sub(0.1 * gradient)  # a weight that gets no gradient fails here

        accuracy = {}
        for carrier in ("text", "image"):
            model.set_weights(start)
            for seed in range(1, 61):
                step(*toy(16, carrier, seed))
            inputs, labels = toy(100, carrier)
            accuracy[carrier] = np.mean(np.argmax(model(inputs), axis=1) == labels)
        results.append((model, accuracy))
    return results


@pytest.mark.parametrize("carrier", ["text", "image"])
@pytest.mark.parametrize("variant", range(6))
def test_each_variant_learns_from_either_modality(trained, variant, carrier):
    assert trained[variant][1][carrier] >= 0.9


@pytest.mark.integration
def test_each_variant_reloads_in_a_new_process(trained, tmp_path):
    inputs, _ = toy(4)
    np.savez(tmp_path / "inputs.npz", **inputs)
    for index, (model, _) in enumerate(trained):
        model.save(tmp_path / f"{index}.keras")
    script = (
        "import keras, numpy as np, dementia.layers\n"
        "inputs = dict(np.load('inputs.npz'))\n"
        "np.save('logits.npy', [keras.saving.load_model(f'{i}.keras')(inputs) for i in range(6)])"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "logits.npy"), [model(inputs) for model, _ in trained], atol=1e-5)


@pytest.mark.parametrize("options", VARIANTS + ABLATIONS, ids=str)
def test_batch_mates_and_padding_change_nothing(options):
    inputs, _ = toy(5)
    inputs["mask"][0] = np.arange(LENGTH) < 3
    detector = Detector(2, **options)
    together = detector(inputs)[:1]
    alone = {"text": inputs["text"][:1, :3], "mask": inputs["mask"][:1, :3], "image": inputs["image"][:1]}
    np.testing.assert_allclose(detector(alone), together, atol=1e-4)
    inputs["text"][~inputs["mask"]] = np.nan
    np.testing.assert_allclose(detector(inputs)[:1], together, atol=1e-4)


@pytest.mark.parametrize("options", ABLATIONS, ids=str)
def test_an_ablation_survives_its_config_and_is_not_the_full_model(options):
    inputs, _ = toy(2)
    outputs = []
    for config in (Detector(2, **options).get_config(), Detector(2).get_config()):
        keras.utils.set_random_seed(0)
        outputs.append(Detector.from_config(config)(inputs))
    assert options.items() <= Detector(2, **options).get_config().items()
    assert np.abs(outputs[0] - outputs[1]).max() > 1e-3


@pytest.mark.parametrize(("modality", "keys"), [("text", ["text", "mask"]), ("audio", ["image"])])
def test_one_modality_needs_only_its_own_inputs(modality, keys):
    inputs, _ = toy(2)
    detector = Detector(1, modality=modality)
    np.testing.assert_array_equal(detector({key: inputs[key] for key in keys}), detector(inputs))


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
@pytest.mark.parametrize("fusion", ["co_attention", "attention"])
def test_half_precision_follows_float32_and_gives_finite_gradients(policy, fusion):
    keras.utils.set_random_seed(0)
    inputs, _ = toy(8)
    full, half = Detector(2, fusion=fusion), Detector(2, fusion=fusion, dtype=policy)
    expected = full(inputs)
    half.build({name: array.shape for name, array in inputs.items()})
    half.set_weights(full.get_weights())
    with tf.GradientTape() as tape:
        logits = half(inputs)
    assert logits.dtype == "float32"
    assert np.median(np.abs(logits - expected)) < 0.05  # rounding may change a match, and with it one example
    assert all(np.isfinite(gradient).all() for gradient in tape.gradient(logits, half.trainable_weights))


def test_one_graph_serves_any_batch_size_and_text_length():
    detector = Detector(2, length=LENGTH, otk_iterations=2, context="global")
    inputs, _ = toy(3)
    expected = detector(inputs)
    signature = {
        "text": tf.TensorSpec([None, None, 8]),
        "mask": tf.TensorSpec([None, None], tf.bool),
        "image": tf.TensorSpec([None, 5, 10]),
    }
    graph = tf.function(lambda batch: detector(batch), input_signature=[signature])
    np.testing.assert_allclose(graph(inputs), expected, atol=1e-5)


@pytest.mark.parametrize("options", [{"context": "local"}, {"fusion": "sum"}, {"resampler": "none"}])
def test_impossible_arguments_are_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Detector(2, **options)
