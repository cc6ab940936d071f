"""Runs that earlier versions stored must keep opening, and keep giving their answers. Never regenerate these files."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import dementia
import rbafe
from rbafe.core.config.loading import resolve_settings
from rbafe.core.evaluation.stored import read_predictions
from rbafe.core.runs.job import prepare
from rbafe.core.training.cross_validation import new_fold_runner
from rbafe.core.training.resources import load_resources
from rbafe.core.workflows.tuning.space import read_space
from rbafe.settings import SPEC

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("recipe", ["-1", "-pretrained-1", "-pretrained-2"])
@pytest.mark.parametrize("package", [rbafe, dementia])
def test_each_format_of_model(package, recipe, tmp_path):
    """Tiny models trained on the synthetic demo, each with one of its test recordings."""
    with zipfile.ZipFile(STORED / f"{package.__name__}{recipe}.zip") as archive:
        archive.extractall(tmp_path)
    rows, task = read_predictions(tmp_path)
    assert (len(rows), task.classes) == (32, ("0", "1"))
    expected = pd.read_csv(tmp_path / "predictions.csv", index_col="path").probability["synthetic01_0.wav"]
    np.testing.assert_allclose(
        package.load(tmp_path).predict(tmp_path / "synthetic01_0.wav").probability, expected, atol=0.02
    )


@pytest.fixture(scope="module")
def release_3(tmp_path_factory):
    """A narrow paper's recipe with a linear probe, whose thresholds ended below zero, and what 0.3.0 predicted."""
    folder = tmp_path_factory.mktemp("release")
    with zipfile.ZipFile(STORED / "rbafe-0.3.0.zip") as archive:
        archive.extractall(folder)
    return folder


def test_a_run_of_0_3_0_gives_its_answers_even_where_they_followed_a_click(release_3):
    model, expected = rbafe.load(release_3), pd.read_csv(release_3 / "answers.csv")
    assert model.scorer.networks[0].lstm.thresholds.numpy().mean() < 0
    answers = model.predict([release_3 / path for path in expected.path]).prediction
    np.testing.assert_allclose(answers.astype(float), expected.prediction, atol=0.02)
    assert len(model.explain(release_3 / expected.path[0]).features) == 8


@pytest.mark.integration
def test_its_config_keeps_its_meaning_and_a_new_run_can_start_from_it(release_3, tmp_path):
    settings = resolve_settings(SPEC, release_3 / "config.yaml", {})
    assert (settings.hop, settings.mask_pauses, settings.schedule, settings.resistance) == (1024, False, "steps", 1)
    trained, runner = (
        rbafe.load(release_3).scorer.networks[0],
        new_fold_runner(job := prepare(SPEC, settings), "float32", tmp_path, load_resources(job)),
    )
    runner.network.inherit(trained)  # `init` would refuse the demo's speakers, whom this run was trained on.
    runner.network.fit_linear_probe(runner.examples, trained)
    np.testing.assert_array_equal(runner.network.lstm.thresholds.numpy(), trained.lstm.thresholds.numpy())
    assert np.any(runner.network.linear_path.kernel.numpy())


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """A search on the demo by 0.3.0, and that run's export."""
    folder = tmp_path_factory.mktemp("tuned")
    with zipfile.ZipFile(STORED / "search-and-export-1.zip") as archive:
        archive.extractall(folder)
    return folder


def test_a_stored_search_opens_and_its_choice_and_space_can_be_used_again(tuned):
    run = tuned / "run"
    assert rbafe.Result(run).beats_chance and len(rbafe.Result(run).figures) == 6
    assert resolve_settings(SPEC, run / "search/chosen-1.yaml", {}).units == rbafe.load(run).settings.units == 4
    assert "learning_rate" in read_space(run / "search/space.yaml", SPEC, SPEC.module("search_space").SEARCHABLE)


def test_a_stored_export_answers_as_its_run_does_today_and_is_known_for_one(tuned, release_3):
    signal = rbafe.load_audio(release_3 / "plain.flac")
    exported = tf.saved_model.load(str(tuned / "export"))
    probabilities = exported.signatures["serving_default"](waveform=tf.constant(signal))["probabilities"]
    model = rbafe.load(tuned / "run")
    np.testing.assert_allclose(model.predict(signal, sample_rate=22050).probability, probabilities[1], atol=0.02)
    with pytest.raises(rbafe.InputError, match="already holds an export"):
        model.export(tuned / "export")
