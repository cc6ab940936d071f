"""Runs that earlier versions stored must keep opening, and keep giving their answers. Never regenerate these files."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dementia
import rbafe
from rbafe.core.evaluation.stored import read_predictions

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
