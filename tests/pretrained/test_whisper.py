import numpy as np
import pytest
from keras import ops

from rbafe import load_audio
from rbafe.core.pretrained import speech
from rbafe.core.pretrained.speech import load_speech_encoder
from rbafe.core.signal.framing import Speech
from rbafe.core.utils.errors import InputError

RATE = 16000


def voice(seconds):
    time = np.arange(int(seconds * RATE)) / RATE
    buzz = (140 * time + 3 * np.sin(2 * time)) % 1 - 0.5
    return (0.2 * buzz * np.sin(5 * time) ** 2 + np.random.default_rng(0).normal(0, 0.002, len(time))).astype("float32")


def assert_matches_transformers(name, model, signal):
    """In float64, since transformers' own float32 can be 4e-3 away from that."""
    import torch
    from transformers import WhisperFeatureExtractor

    mel = WhisperFeatureExtractor(model.config.num_mel_bins)(signal, sampling_rate=RATE, return_tensors="pt")
    encoder = model.eval().double().get_encoder()
    with torch.no_grad():
        theirs = encoder(mel.input_features.double(), output_hidden_states=True).hidden_states
    ours = load_speech_encoder(str(name))(signal)
    np.testing.assert_allclose(ours[-1], theirs[-1][0], atol=1e-3)
    for state, expected in zip(ours, theirs, strict=True):
        # Before the last normalisation a few channels reach hundreds, and their rounding errors grow with them.
        scale = np.maximum(expected[0].std(dim=0).numpy(), 1)
        np.testing.assert_allclose(state / scale, expected[0].numpy() / scale, atol=1e-3)


@pytest.mark.parametrize(("kind", "bands"), [("WhisperForConditionalGeneration", 80), ("WhisperModel", 128)])
def test_a_small_checkpoint_matches_transformers(tmp_path, kind, bands):
    transformers = pytest.importorskip("transformers")
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 24}
    shape = {f"{part}_{name}": size for part in ("encoder", "decoder") for name, size in sizes.items()}
    transformers.set_seed(0)
    model = getattr(transformers, kind)(transformers.WhisperConfig(d_model=16, num_mel_bins=bands, **shape))
    for weight in model.parameters():
        weight.data.normal_(0, 0.2)
    model.save_pretrained(tmp_path)
    assert_matches_transformers(tmp_path, model, voice(30))


@pytest.mark.shared
@pytest.mark.weights
def test_whisper_tiny_matches_transformers(shared):
    name, spoken = "openai/whisper-tiny", load_audio(shared / "accent" / "audio" / "a0001.ogg", sample_rate=RATE)
    model = pytest.importorskip("transformers").WhisperModel.from_pretrained(name)
    assert_matches_transformers(name, model, np.resize(spoken, 30 * RATE))


def test_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(InputError, match="is bert, and not whisper or wav2vec2"):
        load_speech_encoder(str(tmp_path))


@pytest.mark.parametrize(("steps", "pieces"), [(9, 1), (90, 2)])
def test_steps_and_statistics_are_those_of_the_states(steps, pieces):
    encoder, signal = load_speech_encoder("random"), voice(12)[: steps * speech.STEP]
    features = speech.encode([encoder], Speech(ops.convert_to_tensor(signal), 0, len(signal), 1 / speech.LEVEL))
    expected, weighted = [], []
    for piece in np.split(signal, pieces):
        states = np.asarray(encoder(piece)[-1])
        step_of_state = np.arange(len(states)) * 320 // speech.STEP
        for members in (states[step_of_state == step] for step in range(steps // pieces)):
            expected.append(members.mean(axis=0))
            weighted.append(np.mean(members**2, axis=0))
    mean = np.mean(expected, axis=0)
    np.testing.assert_allclose(features["speech"][:, -1], expected, atol=2e-3)
    moments = np.reshape(features["speech_0"], (encoder.depth + 1, 2, -1))[-1]
    np.testing.assert_allclose(moments, [mean, np.sqrt(np.mean(weighted, axis=0) - mean**2)], atol=2e-3)
    covariance = np.cov(np.transpose(expected), bias=True)[np.triu_indices(encoder.width)]
    np.testing.assert_allclose(features["speech_covariance"][0], covariance, atol=2e-3)
