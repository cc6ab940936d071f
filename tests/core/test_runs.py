"""Whole runs of a tiny RBA-FE."""

import json
import os
import signal
import subprocess
import sys
import time
from functools import partial
from threading import get_ident

import numpy as np
import pandas as pd
import pytest

import rbafe
from rbafe.core.config.loading import resolve_settings
from rbafe.core.runs.job import prepare
from rbafe.core.training import cross_validation
from rbafe.core.training.folds import FoldRunner
from rbafe.core.utils.disk_cache import CacheEntry
from rbafe.core.workflows.train import run
from rbafe.settings import SPEC, RbafeSettings
from tests.corpora import makers

QUICK = {"copies": 0, "min_steps": 1, "refit_epochs": 0}
TINY = {"window": 16, "segment": 16, "filters": 8, "units": 8, "batch_size": 16, **QUICK}


@pytest.fixture
def table(demo_folder):
    table = pd.read_csv(demo_folder / "manifest.csv").drop(columns="transcript")
    return table.assign(path=[str(demo_folder / path) for path in table.path])


def train(table, folder, *, lean=False, **settings):
    folder.mkdir(exist_ok=True)
    table.to_csv(folder / "m.csv", index=False)
    job = prepare(SPEC, RbafeSettings(dataset=str(folder / "m.csv"), **{**TINY, "epochs": 2, **settings}))
    return run(job, folder / "run", lean=lean), pd.read_csv(folder / "run" / "predictions.csv")


@pytest.mark.integration
def test_three_classes_cross_validated_with_unlabelled_test_rows(table, tmp_path):
    table["label"] = pd.cut(table.score, [-1, 6, 17, 24], labels=["low", "middle", "high"]).where(
        table.split == "train"
    )
    record, predictions = train(table, tmp_path, folds=2, precision="mixed_bfloat16")
    assert (record["precision"], record["tested"]["speakers"]) == ("mixed_bfloat16", 32)
    assert "ensemble of the 2 folds" in record["model"]
    unlabelled = predictions[predictions.truth.isna()]
    assert (len(predictions), len(unlabelled)) == (96, 32)
    again = rbafe.load(tmp_path / "run").predict(unlabelled.path[:6])
    assert again.prediction.tolist() == unlabelled.prediction[:6].tolist()
    expected = [row[f"probability_{row.prediction}"] for _, row in unlabelled[:6].iterrows()]
    np.testing.assert_allclose(again.probability, expected, atol=1e-3)


def test_nothing_about_test_speakers_reaches_the_model(table, tmp_path):
    """Other test labels and fewer test recordings leave the remaining predictions exactly as they were."""
    settings = {"target": "score", "precision": "mixed_float16", "refit_epochs": 1, "lean": True}
    _, first = train(table, tmp_path / "a", **settings)
    table.loc[table.split == "test", "score"] = np.repeat(np.arange(16) * 100, 2)
    _, second = train(table[8:], tmp_path / "b", **settings)
    assert first.prediction.std() > 1
    assert first.prediction[8:].tolist() == second.prediction.tolist()


@pytest.mark.integration
def test_probabilities_are_calibrated_given_enough_validation_speakers(table, tmp_path):
    table = table[(table.label == 0) | (table.index % 8 < 4) | (table.split == "test")].copy()
    table["split"] = np.where(table.index < 8, "test", np.where(table.index < 72, "dev", "train"))
    record, predictions = train(table, tmp_path, lean=True)
    prevalence = table[table.split == "dev"].label.mean()
    assert record["folds"][0]["calibrated"]
    assert prevalence < 0.45
    assert (predictions.prediction == (predictions.probability > prevalence)).all()


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.integration
def test_a_killed_run_resumes_to_the_same_result(cli, table, tmp_path):
    settings = {**TINY, "folds": 2, "epochs": 12, "patience": 12, "refit_epochs": 12}
    table = table.drop(columns="split")
    _, expected = train(table, tmp_path, lean=True, **settings)
    arguments = ["--dataset", "m.csv", "--set", *(f"{key}={value}" for key, value in settings.items())]
    state = tmp_path / "runs" / "m" / ".unfinished" / "state"

    def stop(once_written, how):
        command = [sys.executable, "-m", "rbafe.train", *arguments]
        # A shell's background job ignores SIGINT, and so would its children.
        heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
            while not once_written.exists() and process.poll() is None:
                time.sleep(0.005)
            process.send_signal(how)
            return process.communicate()[1], process.returncode

    printed, status = stop(state / "0" / "checkpoint.npz", signal.SIGINT)
    assert (status, "Interrupted" in printed, "Traceback" in printed) == (130, True, False)
    printed, status = stop(state / "1" / "refit" / "checkpoint.npz", signal.SIGKILL)
    assert (status, "(fold 0, seed 0): resuming" in printed) == (-signal.SIGKILL, True)
    assert "again to finish" in cli("rbafe.predict", "runs/m", "a.wav", cwd=tmp_path).stderr

    printed = cli("rbafe.train", *arguments, cwd=tmp_path).stderr
    assert "(fold 0, seed 0): already finished" in printed
    assert "(fold 1, seed 0): resuming" in printed
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "runs/m/predictions.csv"), expected)
    assert [len(fold["history"]) for fold in json.loads((tmp_path / "runs/m/metrics.json").read_text())["folds"]] == [
        12,
        12,
    ]


@pytest.mark.integration
def test_avec2014_headlines_unheard_speakers_beside_the_challenge_protocol(tmp_path):
    visits = {
        "train": {"901_1": 4, "901_2": 10, "902_1": 30, "903_1": 20, "904_1": 1},
        "dev": {"905_1": 12, "906_1": 40, "902_2": 28},
        "test": {"901_3": 6, "905_2": 14, "907_1": 10, "907_2": 20, "908_1": 33},
    }
    for split, scores in visits.items():
        for visit, score in scores.items():
            makers.encoded(tmp_path / split / "Freeform" / f"{visit}_Freeform_video.mp4", video=True)
            makers.write(tmp_path / "label" / f"{visit}_Depression.csv", str(score))
    settings = resolve_settings(SPEC, None, {"dataset": "avec2014", "data": str(tmp_path), **TINY, "epochs": 1})
    record = run(prepare(SPEC, settings), tmp_path / "run")
    rows = pd.read_csv(tmp_path / "run" / "predictions.csv")
    assert record["folds"][0]["speakers"]["validation"] == ["905", "906"]
    assert rows.heard.tolist() == [True, True, False, False, False]
    people = rows[~rows.heard].groupby("speaker").prediction.mean()
    assert record["results"]["session"]["rmse"]["value"] == pytest.approx(np.mean((people - [15, 33]) ** 2) ** 0.5)
    challenge = np.mean((rows.prediction - list(visits["test"].values())) ** 2) ** 0.5
    assert record["challenge_protocol"]["results"]["rmse"]["value"] == pytest.approx(challenge)


def test_a_second_run_with_another_setting_computes_no_features_or_baselines(table, tmp_path, monkeypatch):
    first, _ = train(table, tmp_path, linear_share=1)
    monkeypatch.setattr(CacheEntry, "write", lambda *_: pytest.fail("something was computed again"))
    second, _ = train(table, tmp_path / "second", linear_share=1, specificity=0.8)
    assert second["controls"]["feature_statistics"]["results"] == first["controls"]["feature_statistics"]["results"]
    assert second["folds"][0]["threshold"] > 0
    assert not second["folds"][0]["history"]


@pytest.mark.integration
def test_folds_side_by_side_give_what_they_give_in_turn(table, tmp_path, monkeypatch):
    table, threads, real = table.drop(columns="split"), set(), FoldRunner.run
    _, in_turn = train(table, tmp_path / "in turn", lean=True, folds=3)
    monkeypatch.setattr(cross_validation, "LEAST_SHARED_STEPS", 1)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    monkeypatch.setattr(FoldRunner, "run", lambda *given, **named: threads.add(get_ident()) or real(*given, **named))
    _, together = train(table, tmp_path / "together", lean=True, folds=3)
    assert len(threads) == 2
    pd.testing.assert_frame_equal(together, in_turn)
