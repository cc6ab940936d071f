"""Runs that earlier versions stored must keep opening, and keep giving their answers. Never regenerate these files."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dementia
import rbafe
from rbafe.core.configuration import resolve_settings
from rbafe.core.evaluation.stored import read_predictions
from rbafe.core.training.job import prepare
from rbafe.core.training.runner import new_fold_runner
from rbafe.settings import FAMILY

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("recipe", ["", "-pretrained"])
@pytest.mark.parametrize("package", [rbafe, dementia])
def test_format_1(package, recipe, tmp_path):
    """Tiny models trained on the synthetic demo, each with one of its test recordings."""
    with zipfile.ZipFile(STORED / f"{package.__name__}{recipe}-1.zip") as archive:
        archive.extractall(tmp_path)
    rows, task = read_predictions(tmp_path)
    assert (len(rows), task.classes) == (32, ("0", "1"))
    expected = pd.read_csv(tmp_path / "predictions.csv", index_col="path").probability["synthetic01_0.wav"]
    np.testing.assert_allclose(
        package.load(tmp_path).predict(tmp_path / "synthetic01_0.wav").probability, expected, atol=0.02
    )


@pytest.fixture(scope="module")
def release_3(tmp_path_factory):
    """A narrow paper's recipe with a linear path, whose thresholds ended below zero, and what 0.3.0 predicted."""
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


def test_its_config_keeps_its_meaning_and_a_new_run_can_start_from_it(release_3, tmp_path):
    settings = resolve_settings(FAMILY, release_3 / "config.yaml", {})
    assert (settings.hop, settings.mask_pauses, settings.schedule, settings.resistance) == (1024, False, "steps", 1)
    trained, runner = (
        rbafe.load(release_3).scorer.networks[0],
        new_fold_runner(prepare(FAMILY, settings), "float32", tmp_path),
    )
    runner.network.inherit(trained)  # `init` would refuse the demo's speakers, whom this run has heard.
    runner.network.fit_linear_path(runner.examples, trained)
    np.testing.assert_array_equal(runner.network.lstm.thresholds.numpy(), trained.lstm.thresholds.numpy())
    assert np.any(runner.network.linear_path.kernel.numpy())
