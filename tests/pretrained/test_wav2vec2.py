"""Only wav2vec 2.0 base is tested on trained weights. The other layouts are small checkpoints with random ones."""

import json
import re

import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from rbafe.core.audio.synthetic import synthetic_voice
from rbafe.core.pretrained.speech import load_speech_encoder
from rbafe.core.pretrained.transformer import RANDOM_SHAPE, fill_randomly
from rbafe.core.pretrained.wav2vec2 import Wav2Vec2Encoder

SMALL = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 48}
SMALL |= {"conv_dim": [16] * 7, "num_conv_pos_embeddings": 32, "num_conv_pos_embedding_groups": 4}
LARGE = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
SIGNAL = synthetic_voice(np.random.default_rng(0), 120, 0.5, 4)


def gap(folder, reference, depth):
    torch = pytest.importorskip("torch")
    with torch.no_grad():
        standard = torch.tensor((SIGNAL - SIGNAL.mean()) / SIGNAL.std(), dtype=torch.float32)
        output = reference.eval()(standard[None], output_hidden_states=True)
    expected = [*output.hidden_states[:-1], output.last_hidden_state]
    ours = load_speech_encoder(str(folder), depth)(ops.convert_to_tensor(SIGNAL, "float32"))
    assert len(ours) == 1 + round(depth * (len(expected) - 1))
    return max(np.abs(own - other[0].numpy()).max() for own, other in zip(ours, expected, strict=False))


@pytest.mark.parametrize("layout", [{}, LARGE], ids=["base", "large"])
@pytest.mark.parametrize("kind", ["Wav2Vec2", "Hubert", "WavLM"])
def test_every_state_is_that_of_transformers(kind, layout, tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    own = {"WavLM": {"num_buckets": 32, "max_bucket_distance": 80}, "Hubert": {"feat_proj_layer_norm": bool(layout)}}
    torch.manual_seed(0)
    model = getattr(transformers, f"{kind}ForCTC")(
        getattr(transformers, f"{kind}Config")(**SMALL, **layout, **own.get(kind, {}))
    )
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    model.save_pretrained(tmp_path, max_shard_size="20KB")
    assert gap(tmp_path, model.base_model, 1) < 1e-3

    shards = json.loads((tmp_path / "model.safetensors.index.json").read_text())["weight_map"]
    upper = re.compile(r"encoder.layers.[12]|lm_head")
    unread = set(shards.values()) - {file for key, file in shards.items() if not upper.search(key)}
    assert unread
    for file in unread:
        (tmp_path / file).unlink()
    assert gap(tmp_path, model.base_model, 1 / 3) < 1e-3


@pytest.mark.weights
def test_the_trained_base_model_matches_too():
    name = "facebook/wav2vec2-base-960h"
    assert gap(name, pytest.importorskip("transformers").AutoModel.from_pretrained(name), 0.33) < 1e-3


@pytest.mark.parametrize("large", [False, True])
def test_both_layouts_run_in_a_graph_for_any_length(large):
    """It needs no PyTorch, so that the default tests run this encoder too."""
    layout = dict.fromkeys(["layer_norms", "normalize_first", "projection_norm", "complete", "standardise"], large)
    positions = {"position_taps": 8, "position_groups": 2, "buckets": 8 * large, "max_distance": 20}
    encoder = Wav2Vec2Encoder(convolutions=[(8, 400, 160), (8, 2, 2)], **layout, **positions, **RANDOM_SHAPE)
    fill_randomly(encoder)
    graph = tf.function(lambda samples: encoder(samples), input_signature=[tf.TensorSpec([None])], autograph=False)
    for seconds in (1, 3):
        states = np.array(graph(SIGNAL[: seconds * 16000]))
        assert states.shape == (2, 50 * seconds - 1, 32)
        assert states.std(axis=1).min() > 0
