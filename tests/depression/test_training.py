"""That the network itself learns, with live gates that fire in prediction as they did in training."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import rbafe
from benchmarks.disturbances import disturbed
from rbafe.core.audio.synthetic import RATE
from rbafe.core.config.loading import resolve_settings
from rbafe.core.model.calibration import fit_mixing_weight, fit_rescaling
from rbafe.core.runs.job import prepare
from rbafe.core.training.checkpoints import best_epoch
from rbafe.core.utils.errors import DivergedError
from rbafe.core.workflows.train import run
from rbafe.features import six
from rbafe.gate_monitor import GateMonitor
from rbafe.settings import SPEC, RbafeSettings
from rbafe.windows import Windowing
from tests.core.test_runs import TINY
from tests.depression.test_model import SCORE, examples, features, network

NARROW = {"filters": 8, "bin_stride": 8, "units": 16, "window": 32, "batch_size": 32, "crops": 4}


def trained(folder, config, after_fold=None, **settings):
    job = prepare(SPEC, resolve_settings(SPEC, config, {"dataset": "demo", "linear_share": 0, **settings}))
    return run(job, folder, lean=True, after_fold=after_fold)


@pytest.mark.integration
def test_the_papers_recipe_learns_as_its_thresholds_rise(tmp_path):
    def gap(runner, fold):
        """The mean answer on training speakers, with no dropout. It should be their mean score, which is 0."""
        crops = runner.network.sample(runner.examples.at(fold.train), 256)
        return {"gap": float(np.mean(runner.network(crops, training=False)))}

    settings = {"target": "score", "epochs": 20, "learning_rate": 0.002, "repeats": 8, **NARROW}
    folds = trained(tmp_path, "avec2014", gap, **settings)["folds"]
    for fold in folds:
        assert fold["history"][fold["best_epoch"] - 1]["validation_loss"] < 0.6
        assert all(0.3 < rate < 0.85 for rate in fold["gate_firing"].values())
        assert fold["history"][-1]["threshold"] > fold["history"][0]["threshold"] > 0.8
    # One run's can reach 0.2, by its seed and processor. Dropout on the attention's output gives a mean of 0.34.
    assert np.mean([abs(fold["gap"]) for fold in folds]) < 0.15


@pytest.mark.parametrize(("threshold", "fault"), [(50, "input gate is shut"), (0.01, "input gate is stuck open")])
@pytest.mark.integration
def test_a_network_with_dead_gates_is_not_kept(threshold, fault, tmp_path):
    with pytest.raises(DivergedError, match=fault):
        trained(tmp_path, None, gate="lif", threshold=threshold, epochs=1, **TINY)


@pytest.mark.parametrize(("patience", "expected"), [(3, 2), (None, 3)])
def test_the_epoch_kept_has_live_gates_whatever_its_loss(patience, expected):
    epochs = [(0.1, 0.002), (0.5, 0.6), (0.6, 0.5), (0.2, 0.98)]
    history = [{"validation_loss": loss, "input_firing": 0.5, "output_firing": rate} for loss, rate in epochs]
    assert best_epoch(history, network(patience=patience)) == expected
    assert best_epoch(history[:1], network(patience=patience)) == 0


def test_thresholds_are_reestimated_without_dropout():
    model, random = network(), np.random.default_rng(0)
    inputs = tf.constant(random.normal(size=(64, 16, 8)), tf.float32)
    with_dropout = inputs * 40 * (random.random(inputs.shape) < 0.5)
    monitor = GateMonitor(model.lstm, lambda windows: windows["steps"])
    wanted = monitor.firing({"steps": with_dropout})["input"]
    assert monitor.firing({"steps": inputs})["input"] > wanted + 0.2
    monitor.match_firing(inputs, with_dropout)
    assert monitor.firing({"steps": inputs})["input"] == pytest.approx(wanted, abs=0.05)


def test_the_network_reads_nothing_of_a_pause():
    model, recording = network(), features(60)
    paused = recording["frames"][:, six.ACTIVE] == 0
    before = model.score(recording)
    recording["frames"][paused, : six.PITCH] += 5
    np.testing.assert_array_equal(model.score(recording), before)
    recording["frames"][~paused, : six.PITCH] += 5
    assert np.abs(model.score(recording) - before).max() > 1e-3


@given(st.integers(1, 400), st.sampled_from([512, 1024]), st.integers(1, 9))
def test_windows_stay_within_the_recording_and_a_loop_is_read_evenly(length, hop, min_windows):
    windowing = Windowing(RbafeSettings(window=8, segment=4, hop=hop, min_windows=min_windows))
    positions = np.asarray(windowing.positions(length, np.arange(windowing.count(length), dtype="int32")))
    crop = windowing.random(length, np.random.default_rng(0))
    assert len(positions) >= min_windows
    assert (np.diff([*positions, crop]) % length == 1024 // hop % length).all()
    read = np.unique(positions)
    assert np.diff([-1, *read, length]).max() <= 1024 // hop


def test_scores_are_stretched_back_to_their_scale(tmp_path):
    targets = np.array([2.0, 10, 30, 50])
    assert fit_rescaling(0.8 * targets + 7, targets) == pytest.approx((1.25, -8.75))
    assert fit_rescaling(-targets, targets)[0] == 1
    model, recording = network(SCORE), features(20)
    model.adapt(examples(tmp_path, [10] * 4, targets))
    before = model.score(recording)
    model.rescale(1.25, -8.75)
    np.testing.assert_allclose(model.score(recording), 1.25 * before - 8.75, rtol=1e-4)


@pytest.mark.parametrize("is_score", [False, True])
def test_the_share_goes_to_the_better_part_as_far_as_the_speakers_show(is_score):
    random, targets = np.random.default_rng(0), np.arange(400) % 2
    good, noise = 2 * targets - 1 + random.normal(size=400), 2 * random.normal(size=400)
    good, noise = ((0.5 + each / 4)[:, None] if is_score else np.c_[-each, each] for each in (good, noise))
    assert fit_mixing_weight(noise, good, targets, np.arange(400)) > 0.85
    assert fit_mixing_weight(good, noise, targets, np.arange(400)) < 0.15
    assert 0.5 < fit_mixing_weight(noise, good, targets, np.arange(400) // 200) < 0.7


def test_a_share_that_is_given_holds():
    model, recording = network(SCORE, linear_share=0.3), features(20)
    model.linear_path.bias.assign([[10.0]])
    assert float(model.score(recording)[0]) == pytest.approx(0.7 * float(model.parts(recording)["network"][0]) + 3)


def test_the_refit_learns_from_validation_speakers_and_never_from_test_speakers(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(
        "rbafe.core.training.trainer.Trainer.fit",
        lambda self, train, *_, **__: seen.append(set(train.speakers)) or [{"validation_loss": 1.0}],
    )
    speakers = trained(tmp_path, None, **TINY | {"refit_epochs": 1})["folds"][0]["speakers"]
    assert seen == [set(speakers["train"]), {*speakers["train"], *speakers["validation"]}]


def test_the_demos_answers_do_not_turn_on_a_click_hum_or_length(demo_run, demo_folder):
    model, changes = rbafe.load(demo_run), []
    for path in sorted(demo_folder.glob("*_0.wav"))[:8]:
        signal = rbafe.load_audio(path, sample_rate=RATE)
        answers = model.predict([signal, *disturbed(signal, RATE).values()], sample_rate=RATE).probability
        changes.append(answers[1:] - answers[0])
    assert np.abs(changes).mean(axis=0).max() < 0.05
