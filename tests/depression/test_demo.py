"""The demo run, through the command and through Python."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
import yaml

import rbafe
from rbafe.core.audio import reading
from rbafe.core.audio.synthetic import RATE
from rbafe.core.data.recording import Source
from rbafe.layers import ARSLIFBiLSTM
from rbafe.settings import RbafeSettings


@pytest.fixture(scope="module")
def model(demo_run):
    return rbafe.load(demo_run)


@pytest.fixture(scope="module")
def speech(demo_folder):
    return soundfile.read(demo_folder / "synthetic03_0.wav", dtype="float32")[0]


def test_the_run_folder_is_whole(demo_training):
    run, printed = demo_training
    assert {"config.yaml", "model.keras", "metrics.json", "predictions.csv", "report.html"} <= {
        path.name for path in run.iterdir()
    }
    assert not list(run.glob(".*"))
    assert yaml.safe_load((run / "config.yaml").read_text()).keys() == RbafeSettings.model_fields.keys()
    header = (run / "predictions.csv").read_text().splitlines()[0]
    assert header == "path,speaker,fold,seed,truth,prediction,probability,raw_probability,prior"
    assert all(
        part in (run / "report.html").read_text("utf-8") for part in ("arslif gates", "set on validation speakers")
    )
    assert "synthetic" in printed.stdout
    assert "float32" in printed.stderr
    assert not any(noise in printed.stderr for noise in ("WARNING", "I0000", "oneDNN", "Warning)"))


def test_it_learns_on_speakers_that_it_has_not_heard(demo_run):
    record = json.loads((demo_run / "metrics.json").read_text())
    (fold,) = record["folds"]
    assert sum(map(len, fold["speakers"].values())) == len(set().union(*fold["speakers"].values())) == 48
    assert record["results"]["recording"]["auc"]["value"] > 0.9
    assert (
        min(epoch["validation_loss"] for epoch in fold["history"]) < 0.5
    )  # The network learns without the linear probe.
    assert all(0.05 < rate < 0.95 for rate in fold["gate_firing"].values())


def test_trained_gates_are_not_a_plain_lif(model):
    trained = model.scorer.networks[0].lstm
    steps = np.random.default_rng(0).normal(size=(8, 32, model.settings.filters)).astype("float32")
    plain = ARSLIFBiLSTM(trained.units, gate="lif", threshold=trained.threshold, **model.settings.neuron)
    plain.build(steps.shape)
    plain.set_weights(trained.get_weights()[:-1])
    assert np.mean(trained.gate_values(steps).numpy() != plain.gate_values(steps).numpy()) > 0.1


def test_the_saved_model_gives_the_runs_own_predictions(model, demo_run, demo_folder):
    tested = pd.read_csv(demo_run / "predictions.csv", dtype={"prediction": str})
    again = model.predict([demo_folder / path for path in tested.path])
    np.testing.assert_allclose(again.probability, tested.probability, atol=1e-3)
    assert again.prediction.tolist() == tested.prediction.tolist()


def test_level_and_padding_change_nothing(model, speech):
    rate = model.settings.sample_rate
    speech = soxr.resample(speech, RATE, rate)  # A resampler rings into padding, and so lengthens the recording.
    versions = [speech, speech / 50, np.pad(speech, (0, 5 * rate)), speech.astype("float64")]
    probabilities = model.predict(versions, sample_rate=rate).probability
    np.testing.assert_allclose(probabilities, probabilities[0], atol=1e-3)


def test_a_model_does_not_say_where_the_data_were(model):
    assert model.settings.dataset is model.settings.data is None


def test_predict_goes_on_past_bad_audio(cli, demo_run, speech, tmp_path):
    sounds = {
        "=1+1.wav": speech,
        "empty.wav": speech[:0],
        "one_second.wav": speech[:RATE],
        "short.wav": speech[: RATE // 2],
        "silent.wav": 0 * speech,
        "nan.wav": speech * np.nan,
    }
    for name, samples in sounds.items():
        soundfile.write(tmp_path / name, samples, RATE, "FLOAT")
    (tmp_path / "truncated.wav").write_bytes((tmp_path / "=1+1.wav").read_bytes()[:100_000])
    (tmp_path / "more").mkdir()
    soundfile.write(tmp_path / "more" / "b.FLAC", speech, RATE)
    (tmp_path / "more" / "list.csv").write_text("file;start;end\nb.FLAC;0;2,5\nb.FLAC;2;1\n")

    result = cli("rbafe.predict", demo_run, *sounds, "truncated.wav", "gone.wav", "more", "more/list.csv", cwd=tmp_path)
    table = pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False)
    assert result.returncode == 1
    assert list(table) == ["path", "prediction", "probability", "note"]
    assert table.path[0] == "'=1+1.wav"
    reasons = ["", "empty", "", "too short", "silent", "non-finite", "truncated", "missing", "", "", "start"]
    for row, reason in zip(table.itertuples(), reasons, strict=True):
        assert reason in row.note
        assert (row.prediction == "") == (row.probability == "") == bool(reason)
    assert table.probability[0] == table.probability[8]
    assert len(table.probability[0]) == len("0.123456")


def test_arrays_need_their_rate_and_are_checked(model, speech):
    with pytest.raises(rbafe.InputError, match="sample_rate"):
        model.predict(speech)
    (row,) = model.predict(0 * speech, sample_rate=RATE).itertuples()
    assert pd.isna(row.prediction)
    assert "silent" in row.note


@pytest.mark.shared
def test_formats_levels_and_channels_give_the_same_answer(model, shared, tmp_path):
    folder = shared / "formats"
    expected = pd.read_csv(folder / "expected.csv")
    paths = [folder / row.path for row in expected.itertuples() if row.path.startswith("speech/") and row.rate >= 22050]
    speech, rate = soundfile.read(folder / "speech" / "original_pcm16.wav")
    soundfile.write(tmp_path / "quiet.wav", speech / np.abs(speech).max() / 100, rate, "PCM_16")
    probabilities = model.predict([*paths, tmp_path / "quiet.wav"]).probability
    assert probabilities.notna().sum() == 13
    assert np.ptp(probabilities) < 0.15
    # The demo's model is sure of this voice in any format, so the features are the sharper test.
    features = [rbafe.extract_features(rbafe.load_audio(path))[:55] for path in (*paths, tmp_path / "quiet.wav")]
    for channel in (0, 3):  # MFCC and CQT
        assert np.corrcoef([each[..., channel].ravel() for each in features]).min() > 0.95


def test_segments_and_channels_pick_out_the_participant(model, speech, demo_folder, tmp_path, monkeypatch):
    other = np.resize(soundfile.read(demo_folder / "synthetic00_0.wav", dtype="float32")[0], len(speech))
    soundfile.write(tmp_path / "alone.wav", speech, RATE)
    soundfile.write(tmp_path / "sides.wav", np.c_[other, speech], RATE)
    soundfile.write(tmp_path / "turns.wav", np.r_[other[:RATE], speech], RATE)
    (tmp_path / "t.csv").write_text(f"start,end,speaker\n0,1,interviewer\n1,{1 + len(speech) / RATE},participant\n")
    (tmp_path / "m.csv").write_text("path,channel,segments\nalone.wav,,\nsides.wav,right,\nturns.wav,,t.csv\n")
    monkeypatch.setitem(model.about, "participant_picked_out", True)
    table = model.predict(tmp_path / "m.csv")
    np.testing.assert_allclose(table.probability, table.probability[0], atol=1e-3)
    assert ["whole file" in note for note in table.note] == [True, False, False]


def test_a_long_recording_held_in_half_precision_gets_the_same_answer(model, speech, tmp_path, monkeypatch):
    soundfile.write(tmp_path / "long.wav", np.tile(speech, 20) * 1e6, RATE, "FLOAT")
    exact = model.predict(tmp_path / "long.wav").probability
    monkeypatch.setattr(reading, "COMPACT_SECONDS", 10)
    assert reading.read_source(Source(tmp_path / "long.wav"), RATE, compact=True).dtype == np.float16
    np.testing.assert_allclose(model.predict(tmp_path / "long.wav").probability, exact, atol=1e-3)
