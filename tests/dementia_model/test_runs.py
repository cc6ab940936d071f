"""The detector on the shared runner, with tiny random encoders."""

import io
import json
import os
import shutil

import librosa
import numpy as np
import pandas as pd
import pytest
import soundfile
import tensorflow as tf
from sklearn.metrics.pairwise import cosine_similarity

import dementia
from dementia.settings import SPEC
from dementia.spectrogram import FLOOR_DB, SpectrogramImage
from rbafe.core.audio.synthetic import RATE, synthetic_voice
from rbafe.core.config.loading import resolve_settings
from rbafe.core.runs.job import prepare
from rbafe.core.signal.level import trim_by_loudness
from rbafe.core.text import words
from rbafe.core.training.trainer import Trainer
from rbafe.core.workflows.train import run

pytestmark = pytest.mark.integration

OFFLINE = {"HF_HUB_OFFLINE": "1"}


@pytest.fixture(scope="module")
def demo(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dementia") / "run"
    result = cli(
        "dementia.train", "--dataset", "demo", "--set", "fine_tune=true", "--out", folder, env=os.environ | OFFLINE
    )
    assert (result.returncode, "synthetic" in result.stdout) == (0, True), result.stderr
    return folder


@pytest.fixture(scope="module")
def model(demo):
    return dementia.load(demo)


@pytest.fixture(scope="module")
def speech(demo_folder):
    return soundfile.read(demo_folder / "synthetic03_0.wav", dtype="float32")[0]


@pytest.mark.parametrize("seconds", [2, 40])
def test_the_image_is_librosas_spectrogram_resized(seconds):
    signal = synthetic_voice(np.random.default_rng(0), 140, 0.3, seconds).astype("float32")
    speech = trim_by_loudness(signal, trim_db=None)
    power = librosa.feature.melspectrogram(y=signal * speech.gain.numpy(), sr=RATE, n_mels=224, hop_length=1024)
    mel = librosa.power_to_db(power, amin=10 ** (FLOOR_DB / 10), top_db=None)
    channels = np.stack([mel, librosa.feature.delta(mel), librosa.feature.delta(mel, order=2)], axis=-1)
    resized = tf.image.resize(channels, (224, 224), antialias=True).numpy()
    expected = (resized - resized.mean((0, 1))) / resized.std((0, 1))
    np.testing.assert_allclose(SpectrogramImage(sample_rate=RATE).analyse(speech)[0], expected, rtol=0.01, atol=0.01)


@pytest.mark.parametrize(("corpus", "fusion"), [("adress", "attention"), ("adresso", "co_attention")])
def test_the_corpus_configs_are_the_papers_protocol(corpus, fusion):
    settings = resolve_settings(SPEC, None, {"dataset": corpus})
    assert (settings.batch_size, settings.validation_share, settings.repeats) == (4, 0.35, 5)
    assert (settings.patience, settings.decay_every, settings.decay, settings.label_smoothing) == (8, 4, 0.1, 0.001)
    assert (settings.context, settings.fusion, settings.resampler, settings.transport) == ("deep", fusion, "otk", True)
    assert (settings.fine_tune, settings.calibrate, settings.linear_share, settings.width) == (True, False, 0, None)
    assert "bert-base-uncased" in settings.text_encoder
    assert "deit_base" in settings.image_encoder


def test_smoothing_and_step_decay_follow_the_paper(model):
    network = model.scorer.networks[0]
    paper = network.settings.model_copy(update={"label_smoothing": 0.2, "decay": 0.1, "learning_rate": 1.0})
    trainer = Trainer(type(network)(paper, network.task, widths={"text": 4, "image": 4}, statistics={}))
    assert [trainer.learning_rate(epoch, 20) for epoch in (0, 3, 4, 8)] == pytest.approx([1, 1, 0.1, 0.01])
    loss = trainer.loss(np.float32([[1, 0]]), np.log(np.float32([[0.75, 0.25]])))
    assert float(loss) == pytest.approx(-0.9 * np.log(0.75) - 0.1 * np.log(0.25))


def test_the_demo_learns_and_its_report_holds_no_words(demo):
    record = json.loads((demo / "metrics.json").read_text())
    assert record["results"]["recording"]["auc"]["value"] > 0.8
    assert "tfidf" in record["controls"]
    assert not any("cookie" in (demo / name).read_text("utf-8") for name in ("report.html", "metrics.json"))


def test_training_starts_the_references_among_the_images_rows(tmp_path):
    def likeness(runner, fold):
        rows = runner.network.detector.project_image(runner.network.sample(runner.examples.at(fold.test), 4)["image"])
        nearest = cosine_similarity(np.concatenate(rows), runner.network.detector.otk.reference.numpy()).max(axis=1)
        return {"likeness": float(nearest.mean())}

    settings = resolve_settings(SPEC, None, {"dataset": "demo", "epochs": 1, "learning_rate": 2e-5})
    record = run(prepare(SPEC, settings), tmp_path, lean=True, after_fold=likeness)
    assert record["folds"][0]["likeness"] > 0.6  # The nearest of 64 random directions in 32 dimensions has 0.4.


def test_dropout_does_not_shift_the_answer(model, speech):
    network = model.scorer.networks[0]
    features = model.scorer.front_end({"waveform": tf.constant(speech), "text": tf.constant("the boy takes a cookie")})
    windows = network.windows(features, tf.zeros(16, tf.int32))
    in_training, predicted = (np.mean(tf.nn.softmax(network(windows, training=each))[:, 1]) for each in (True, False))
    assert in_training == pytest.approx(predicted, abs=0.05)


def test_predict_takes_a_manifest_or_a_transcript_beside_the_audio(cli, demo, demo_folder, tmp_path):
    for suffix in ("wav", "txt"):
        shutil.copy(demo_folder / f"synthetic00_0.{suffix}", tmp_path / f"alone.{suffix}")
    result = cli(
        "dementia.predict", demo, tmp_path / "alone.wav", demo_folder / "manifest.csv", env=os.environ | OFFLINE
    )
    printed, tested = pd.read_csv(io.StringIO(result.stdout)), pd.read_csv(demo / "predictions.csv")
    assert (result.returncode, len(printed), printed.note[:33].isna().all()) == (0, 97, True)
    assert printed.note[33:].str.contains("trained on").all()
    np.testing.assert_allclose(printed.probability[:33], [tested.probability[0], *tested.probability], atol=1e-3)


def test_words_from_another_source_are_noted(model, demo_folder, tmp_path, monkeypatch):
    for name in ("chat", "unwritten"):
        shutil.copy(demo_folder / "synthetic00_0.wav", tmp_path / f"{name}.wav")
    (tmp_path / "chat.cha").write_text("@UTF8\n@Begin\n@Participants:\tPAR Participant\n*PAR:\tthe boy &-um .\n@End\n")
    monkeypatch.setattr(words, "_transcriber", lambda model, language: lambda source: "the boy um")
    table = model.predict(tmp_path)
    assert table.note.tolist() == [
        f"the words come from {each}, but in training from plain text" for each in ("CHAT", "Whisper")
    ]
    assert table.probability[0] == table.probability[1]


def test_the_last_of_2000_words_count(model, speech):
    start = "the boy takes a cookie " * 398
    table = model.predict([speech] * 2, sample_rate=RATE, text=[start + "the jar " * 5, start + "um thing " * 5])
    assert table.probability.notna().all()
    assert table.probability[0] != table.probability[1]


def test_batch_mates_and_padding_change_nothing(model, speech):
    scorer = model.scorer
    short, long = (
        scorer.front_end({"waveform": tf.constant(speech * gain), "text": tf.constant(text)})
        for gain, text in ((1, "um the boy"), (-1, "the mother washes a plate " * 3))
    )
    alone, mate = (scorer.networks[0].windows(features, tf.constant([0])) for features in (short, long))
    together = {name: tf.concat([alone[name], mate[name]], axis=0) for name in alone}
    np.testing.assert_allclose(
        tf.nn.softmax(scorer.networks[0](together))[:1], tf.nn.softmax(scorer.networks[0](alone)), atol=1e-3
    )


@pytest.mark.parametrize("modality", ["both", "audio"])
def test_frozen_encoders_predict_a_score_and_reload(modality, demo_folder, tmp_path):
    chosen = {"dataset": "demo", "target": "score", "fine_tune": False, "linear_share": 0.8, "epochs": 1}
    record = run(prepare(SPEC, resolve_settings(SPEC, None, {**chosen, "modality": modality})), tmp_path)
    assert record["results"]["recording"]["rmse"]["value"] < record["controls"]["constant"]["results"]["rmse"]["value"]
    tested = pd.read_csv(tmp_path / "predictions.csv")[:4]
    again = dementia.load(tmp_path).predict([demo_folder / path for path in tested.path])
    np.testing.assert_allclose(again.prediction, tested.prediction, atol=1e-3)


@pytest.mark.weights
def test_another_language_needs_a_multilingual_encoder(cli, tmp_path):
    result = cli(
        "dementia.train",
        "--dataset",
        "demo",
        "--config",
        "small",
        "--set",
        "language=de",
        "text_encoder=sentence-transformers/all-MiniLM-L6-v2",
        cwd=tmp_path,
    )
    assert (result.returncode, "bert-base-multilingual-cased" in result.stderr) == (2, True)
