import io
import os
import re
import sys
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import dementia
import rbafe
from benchmarks.explanations import moves
from rbafe.core.api.explaining import explainer_for, in_file
from rbafe.core.audio.synthetic import RATE
from rbafe.core.commands.on_run import predict
from rbafe.core.corpora.inputs import Waveform, list_recordings
from rbafe.core.explain import explainer, words
from rbafe.core.explain.destination import choose_page
from rbafe.explain import ENCODER, FEATURES
from rbafe.features import six, summary
from tests.core.test_runs import TINY

STORED = Path(__file__).parents[1] / "core" / "stored"
MARKUP = '<script>alert(1)</script> "><img> {{7*7}} $x$'


@pytest.fixture(scope="module")
def model(demo_run):
    return rbafe.load(demo_run)


@pytest.fixture(scope="module")
def old_dementia_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    with zipfile.ZipFile(STORED / "dementia-1.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def reader(old_dementia_run):
    return dementia.load(old_dementia_run)


def clip(folder, speaker):
    return soundfile.read(folder / f"synthetic{speaker:02}_0.wav", dtype="float32")[0]


def log_odds(probability):
    return np.log(probability / (1 - probability))


@pytest.mark.parametrize(("name", "parts"), [("model", {"time", "features"}), ("reader", {"time", "words"})])
@pytest.mark.integration
def test_removing_the_top_share_moves_the_answer_more_than_a_random_share(name, parts, demo_folder, request):
    model, random = request.getfixturevalue(name), np.random.default_rng(0)
    recordings = list_recordings([demo_folder / f"synthetic{speaker:02}_0.wav" for speaker in range(4)], model.settings)
    rows = [row for each in recordings for row in moves(explainer_for(model, model.preprocess(each)), random)]
    means = pd.DataFrame(rows, columns=["part", "top", "random"]).groupby("part").mean()
    assert set(means.index) == parts
    assert (means.top > 1.25 * means.random).all(), means


@pytest.mark.parametrize("long", [False, True])
def test_a_planted_stretch_is_found(long, model, demo_folder, monkeypatch):
    if long:
        monkeypatch.setattr(explainer, "LONG_SECONDS", 5)
        monkeypatch.setattr(explainer, "PASSAGE_SECONDS", 2.9)
    signal = np.concatenate([clip(demo_folder, speaker)[: 3 * RATE] for speaker in (0, 2, 1, 4)])  # Odd ones are cases.
    time = model.explain(signal, sample_rate=RATE).time
    assert (time.start[0], time.end.iloc[-1]) == pytest.approx((0, 12), abs=0.3)
    assert (time.estimated == long).all()
    assert time.groupby((time.start + time.end) // 6).effect.sum().idxmax() == 2


def test_times_are_those_of_the_file(model, demo_folder, tmp_path):
    speech = clip(demo_folder, 1)[: 3 * RATE]
    soundfile.write(tmp_path / "a.wav", np.pad(speech, (7 * RATE, RATE)), RATE)
    (tmp_path / "m.csv").write_text("path,start,end\na.wav,5,10\n")
    found, predicted = model.explain(tmp_path / "m.csv"), model.predict(tmp_path / "m.csv").iloc[0]
    assert (found.prediction, found.probability) == (
        predicted.prediction,
        pytest.approx(predicted.probability, abs=1e-3),
    )
    assert (found.time.start.min(), found.time.end.max()) == pytest.approx((7, 10), abs=0.3)
    assert (found.gates.time.min(), found.gates.time.max()) == pytest.approx((7, 10), abs=0.3)
    assert set(np.unique(found.spikes)) == {0, 1}
    assert found.spikes.shape == (3, model.settings.units, len(found.spike_times))
    assert set(found.features.feature) == set(FEATURES)
    np.testing.assert_allclose(in_file(np.array([1, 3.12]), ((4, 6), (20, np.inf))), [5, 21])


def test_a_model_knows_what_its_training_data_were_like(model, demo_folder):
    speech = clip(demo_folder, 0)
    hiss = np.random.default_rng(0).normal(0, speech.std(), len(speech))
    table = model.predict([speech, speech + hiss, np.tile(speech, 4), hiss], sample_rate=RATE)
    assert table.prediction.notna().tolist() == [True, True, True, False]
    assert table.note[0] == ""
    for note, expected in zip(table.note[1:], ["more noise than in training", "longer", "not speech"], strict=True):
        assert expected in note
    with pytest.raises(rbafe.InputError, match="not speech"):
        model.explain(hiss, sample_rate=RATE)
    with pytest.raises(rbafe.InputError, match="one recording"):
        model.explain(demo_folder)


def test_each_statistic_belongs_to_the_feature_that_it_is_made_of(model, demo_folder):
    assert sorted(name for _, statistics in FEATURES.values() for name in statistics) == sorted(summary.LAYOUT)
    frames = (
        explainer_for(model, model.preprocess(Waveform(clip(demo_folder, 1), RATE))).features["frames"].astype("f4")
    )
    frames[::3, six.PITCH] = 0  # The demo has no unvoiced sounds.
    summarise = partial(summary.summarise, sample_rate=model.settings.sample_rate, hop=model.settings.hop)
    before = summarise(frames)
    for name, (columns, statistics) in FEATURES.items():
        if len(columns) and six.PITCH not in columns:  # Pitch also picks the frames for the others.
            changed = frames.copy()
            changed[:, columns] *= np.random.default_rng(0).uniform(1, 2, (len(frames), len(columns)))
            moved = np.flatnonzero(summarise(changed) != before)
            assert moved.tolist() == sorted(np.r_[*map(summary.LAYOUT.get, statistics)]), name


def assert_features_are_the_whole_answer(model, demo_folder, names):
    """With all of them taken away, nothing is left to tell a baseline from a case."""
    pair = [explainer_for(model, model.preprocess(Waveform(clip(demo_folder, each), RATE))) for each in (0, 1)]
    assert set(pair[0].findings()["features"].feature) == set(names)
    assert abs(pair[0].whole - pair[1].whole) > 0.1
    baseline, case = (each.value(each.without(names)) for each in pair)
    assert baseline == pytest.approx(case, abs=1e-3)


def test_the_features_are_the_whole_answer(model, demo_folder):
    assert_features_are_the_whole_answer(model, demo_folder, [*FEATURES])


@pytest.mark.integration
def test_an_encoder_in_an_ensemble_is_one_more_feature(demo_folder, tmp_path):
    settings = {"speech_encoder": "random", "speech_units": 8, "copies": 0, "epochs": 1, "ensemble": 2, **TINY}
    rbafe.train("demo", config="pretrained", target="score", out=tmp_path / "run", **settings)
    assert_features_are_the_whole_answer(rbafe.load(tmp_path / "run"), demo_folder, [*FEATURES, ENCODER])


@pytest.mark.integration
def test_a_words_effect_is_what_predict_loses_without_it(reader, demo_folder):
    speech, text = clip(demo_folder, 0), ["the", "boy", "um", "takes", "the", "thing"]
    found = reader.explain(speech, sample_rate=RATE, text=" ".join(text))
    texts = [" ".join(text[:index] + text[index + 1 :]) for index in range(len(text) + 1)]
    *without, whole = log_odds(reader.predict([speech] * len(texts), sample_rate=RATE, text=texts).probability)
    assert found.words.text.tolist() == text
    np.testing.assert_allclose(found.words.effect, whole - np.array(without), atol=0.01)
    assert reader.explain(speech, sample_rate=RATE, text="").words.empty


@given(st.integers(1, 9000), st.floats(0, 1, exclude_max=True))
def test_one_telling_word_is_found_in_a_bounded_number_of_scorings(length, place):
    scored = []

    class MadeUp(words.WordExplainer):
        def __init__(self):
            self.words = ["and"] * length
            self.words[int(place * length)] = "thing"

        def value_of_words(self, words):
            scored.append(len(words))
            return float("thing" in words)

    table = MadeUp().word_effects()
    assert table.iloc[table.effect.argmax()][["position", "text"]].tolist() == [int(place * length), "thing"]
    assert " ".join(table.text).split() == MadeUp().words
    assert len(scored) <= words.RESCORINGS + 1
    assert max(scored) <= words.PASSAGE_WORDS


@given(st.lists(st.floats(-5, 5), min_size=2, max_size=9))
def test_passages_give_the_exact_effect_on_a_mean(values):
    weights, passages = np.arange(1, len(values) + 1), explainer.even_segments(len(values), len(values))
    rest = [np.average(np.delete(values, each), weights=np.delete(weights, each)) for each in range(len(values))]
    effects = explainer.from_passages(lambda start, _: values[start], passages, weights)
    np.testing.assert_allclose(effects, np.average(values, weights=weights) - np.array(rest), atol=1e-9)


@pytest.mark.integration
def test_the_command_prints_the_csv_and_writes_a_new_page(
    old_dementia_run, reader, demo_folder, tmp_path, monkeypatch, capfd
):
    soundfile.write(tmp_path / "a&b.wav", clip(demo_folder, 0), RATE)
    soundfile.write(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, RATE * 2), RATE)
    (tmp_path / "a&b.txt").write_text(f"the boy R&D {MARKUP}")
    (tmp_path / "explanation.html").write_text("mine")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rbafe.core.api.trained_model.TrainedModel", lambda saved: reader)  # It is traced already.
    monkeypatch.setattr(sys, "argv", ["predict", str(old_dementia_run), "--explain", str(tmp_path)])
    with pytest.raises(SystemExit, match="1"):
        predict("dementia")
    printed = capfd.readouterr()
    assert pd.read_csv(io.StringIO(printed.out)).prediction.notna().tolist() == [True, False]
    assert "explanation-2.html" in printed.err
    assert (tmp_path / "explanation.html").read_text() == "mine"

    page = (tmp_path / "explanation-2.html").read_text("utf-8")
    assert all(text in page for text in ("a&amp;b.wav", "R&amp;D", "No prediction: the recording is"))
    assert not any(text in page for text in ("<script", "<img>", str(tmp_path)))
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    assert os.name == "nt" or (tmp_path / "explanation-2.html").stat().st_mode & 0o077 == 0


def test_a_page_overwrites_nothing(model, demo_folder, tmp_path):
    found = model.explain(demo_folder / "synthetic00_0.wav")
    saved = found.save(tmp_path / "new" / "a.html")
    assert found._repr_html_() in saved.read_text("utf-8")
    assert found._repr_html_().count("<img") == 3
    for given_path, count, message in [(saved, 1, "exists"), (saved / "b.html", 1, "cannot"), (None, 201, "at most")]:
        with pytest.raises(rbafe.InputError, match=message):
            choose_page(given_path, count)


@pytest.mark.integration
def test_timing_and_pitch_stand_beside_the_training_range(demo_run, demo_folder):
    found = rbafe.load(demo_run).explain(demo_folder / "synthetic00_0.wav")
    pitch = found.measures.set_index("measure").loc["Median pitch (Hz)"]
    assert 80 < pitch.low < pitch["median"] < pitch.high < 300
    assert 80 < pitch.value < 300
    assert "Median pitch" in found._repr_html_()
