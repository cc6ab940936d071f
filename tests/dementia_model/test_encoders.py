import json
import os
import subprocess
import sys

import huggingface_hub.constants
import keras
import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from dementia.encoders.image import load_image_encoder
from rbafe.core.pretrained.bert import load_text_encoder
from rbafe.core.pretrained.checkpoint import Checkpoint
from rbafe.core.text.vocabulary import MULTILINGUAL
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.hub import find_file

IMAGES = np.random.default_rng(0).normal(size=(2, 224, 224, 3)).astype("float32")
IDS = np.random.default_rng(0).integers(5, 50, size=(2, 9), dtype="int32")
MASK = np.arange(9) < np.array([[9], [4]])
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "layer_norm_eps": 1e-3}
SMALL_MODELS = {
    "BertForMaskedLM": {"intermediate_size": 24, "vocab_size": 50, "max_position_embeddings": 12},
    "DeiTForImageClassificationWithTeacher": {"intermediate_size": 24, "patch_size": 32},
    "ViTForImageClassification": {"intermediate_size": 24, "patch_size": 32},
    "Dinov2Model": {"patch_size": 28, "image_size": 364},
}


def their_outputs(model):
    import torch

    with torch.no_grad():
        if model.config.model_type == "bert":
            return model.base_model.eval()(torch.tensor(IDS), torch.tensor(MASK)).last_hidden_state.numpy()[MASK]
        return model.base_model.eval()(torch.tensor(IMAGES).permute(0, 3, 1, 2)).last_hidden_state.numpy()


def our_outputs(name, text):
    return load_text_encoder(str(name))(IDS, MASK).numpy()[MASK] if text else load_image_encoder(str(name))(IMAGES)


def small_model(name, **options):
    """Weights far from their initial ones, so that a wrong GELU, epsilon or layer scale shows."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    kind = getattr(transformers, name)
    model = kind(kind.config_class(**SMALL | SMALL_MODELS[name] | options))
    for key, parameter in model.named_parameters():
        torch.nn.init.normal_(parameter, std=0.01 if "embeddings.p" in key else 0.5)
    return model


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """For each small model, the folder that transformers saved it in and its outputs."""
    results = {}
    for name in SMALL_MODELS:
        model, folder = small_model(name), tmp_path_factory.mktemp(name)
        model.save_pretrained(folder)
        results[name] = folder, their_outputs(model)
    return results


@pytest.mark.parametrize("name", SMALL_MODELS)
def test_outputs_match_transformers(saved, name):
    folder, expected = saved[name]
    np.testing.assert_allclose(our_outputs(folder, text="Bert" in name), expected, atol=5e-5)


@pytest.mark.integration
def test_outputs_match_after_a_reload_in_a_new_process_with_no_network(saved, tmp_path):
    (text_folder, text), (image_folder, image) = list(saved.values())[:2]
    ids, mask, images = (
        keras.Input([None], dtype="int32"),
        keras.Input([None], dtype="bool"),
        keras.Input(IMAGES.shape[1:]),
    )
    outputs = [load_text_encoder(str(text_folder))(ids, mask), load_image_encoder(str(image_folder))(images)]
    keras.Model([ids, mask, images], outputs).save(tmp_path / "model.keras")
    np.savez(tmp_path / "inputs.npz", IDS, MASK, IMAGES)
    script = (
        "import keras, numpy as np, dementia.model\n"
        "np.savez('outputs.npz', *keras.saving.load_model('model.keras')(list(np.load('inputs.npz').values())))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    reloaded_text, reloaded_image = np.load(tmp_path / "outputs.npz").values()
    np.testing.assert_allclose(reloaded_text[MASK], text, atol=5e-5)
    np.testing.assert_allclose(reloaded_image, image, atol=5e-5)


@pytest.mark.parametrize("name", ["DeiTForImageClassificationWithTeacher", "ViTForImageClassification"])
def test_timms_layout_gives_the_same_deit(name, tmp_path):
    model = small_model(name, hidden_size=128, layer_norm_eps=1e-6)
    model.save_pretrained(tmp_path)
    renames = {
        "embeddings.patch_embeddings.projection": "patch_embed.proj",
        "embeddings.position_embeddings": "pos_embed",
        "embeddings.distillation_token": "dist_token",
        "embeddings.": "",
        "encoder.layer": "blocks",
        "attention.output.dense": "attn.proj",
        "attention.attention": "attn",
        "intermediate.dense": "mlp.fc1",
        "output.dense": "mlp.fc2",
        "layernorm_before": "norm1",
        "layernorm_after": "norm2",
        "layernorm": "norm",
    }
    weights = {key.split(".", 1)[1]: value for key, value in Checkpoint(str(tmp_path)).items()}
    for old, new in renames.items():
        weights = {key.replace(old, new): value for key, value in weights.items()}
    for key in [key for key in weights if ".query." in key]:
        parts = [weights.pop(key.replace("query", part)) for part in ("query", "key", "value")]
        weights[key.replace("query", "qkv")] = np.concatenate(parts)
    safetensors.numpy.save_file(weights, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps({"architecture": "deit_tiny_patch32_224"}))
    np.testing.assert_allclose(our_outputs(tmp_path, text=False), their_outputs(model), atol=1e-3)


def test_random_encoders_are_the_same_every_time_and_tell_inputs_apart():
    for text in (True, False):
        first, second = np.array(our_outputs("random", text)), our_outputs("random", text)
        np.testing.assert_array_equal(first, second)
        assert np.abs(first[0] - first[1]).max() > 0.1


def test_padding_does_not_reach_real_tokens():
    encoder = load_text_encoder("random")
    np.testing.assert_allclose(encoder(IDS, MASK)[1, :4], encoder(IDS[1:, :4], MASK[1:, :4])[0], atol=1e-5)


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
@pytest.mark.parametrize(("load", "inputs"), [(load_text_encoder, (IDS, MASK)), (load_image_encoder, (IMAGES,))])
def test_half_precision_follows_float32_and_trains_every_weight(policy, load, inputs, request):
    expected = load("random")(*inputs)
    request.addfinalizer(lambda: keras.config.set_dtype_policy("float32"))
    keras.config.set_dtype_policy(policy)
    encoder = load("random")
    with tf.GradientTape() as tape:
        outputs = encoder(*inputs, training=True)
    assert outputs.dtype == policy.removeprefix("mixed_")
    np.testing.assert_allclose(tf.cast(outputs, "float32"), expected, atol=0.1)
    assert all(
        np.isfinite(tf.convert_to_tensor(gradient)).all() for gradient in tape.gradient(outputs, encoder.weights)
    )


def test_unusable_checkpoints_get_short_messages(tmp_path):
    def refused(load, message):
        with pytest.raises(InputError, match=message):
            load(str(tmp_path))

    refused(load_text_encoder, r"has no config\.json")
    (tmp_path / "config.json").write_text("{")
    refused(load_text_encoder, r"config\.json is damaged")
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    refused(load_text_encoder, "not a BERT")
    refused(load_image_encoder, "not a DeiT")
    (tmp_path / "config.json").write_text('{"architecture": "deit_tiny_patch16_224"}')
    (tmp_path / "pytorch_model.bin").touch()
    refused(load_image_encoder, r"has no model\.safetensors")
    (tmp_path / "model.safetensors").write_text("cut short")
    refused(load_image_encoder, r"model\.safetensors is damaged")
    safetensors.numpy.save_file({"other": np.zeros(1)}, tmp_path / "model.safetensors")
    refused(load_image_encoder, "it lacks 'blocks")


@pytest.mark.parametrize("model", ["/no/such/folder", "nobody/nothing"])
def test_a_model_that_cannot_be_found_is_named(model, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=f'"{model}" is not a folder'):
        find_file(model, "config.json")


@pytest.mark.weights
@pytest.mark.parametrize(
    "name",
    [
        "google/bert_uncased_L-2_H-128_A-2",
        "sentence-transformers/all-MiniLM-L6-v2",
        pytest.param("google-bert/bert-base-uncased", marks=pytest.mark.slow),
        pytest.param(MULTILINGUAL, marks=pytest.mark.slow),
        pytest.param("google/vit-base-patch16-224", marks=pytest.mark.slow),
        "facebook/dinov2-small",
    ],
)
def test_real_weights_match_transformers(name):
    pytest.importorskip("torch")
    model = pytest.importorskip("transformers").AutoModel.from_pretrained(name)
    np.testing.assert_allclose(our_outputs(name, model.config.model_type == "bert"), their_outputs(model), atol=1e-3)


@pytest.mark.weights
def test_real_deit_matches_timm():
    torch, timm = pytest.importorskip("torch"), pytest.importorskip("timm")
    name = "timm/deit_tiny_patch16_224.fb_in1k"
    with torch.no_grad():
        model = timm.create_model(f"hf_hub:{name}", pretrained=True).eval()
        expected = model.forward_features(torch.tensor(IMAGES).permute(0, 3, 1, 2))
    np.testing.assert_allclose(our_outputs(name, text=False), expected, atol=1e-3)
