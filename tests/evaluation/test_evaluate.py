import json
import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rbafe.core.checks.leakage_guard import LeakageGuard, seen_speakers_record
from rbafe.core.data.task import Task
from rbafe.core.evaluation.task_mapping import map_tasks
from rbafe.core.utils.errors import InputError
from rbafe.core.workflows.cross_corpus_job import drop_seen_speakers
from tests.evaluation.made_up import corpus

BDI, PHQ, MMSE, UNNAMED = (Task("score", scale=scale) for scale in ("BDI-II", "PHQ-8", "MMSE", None))
TWO = Task("label", ("0", "1"))


def transfer(trained, task, same_scale=False, positive_given=False):
    return map_tasks(trained, task, same_scale=same_scale, positive_given=positive_given)


@pytest.fixture(scope="module")
def audits(tmp_path_factory):
    """Two corpora with no audio in common, whose ids 5 to 8 coincide."""
    ids = [[f"00{n}" for n in range(1, 9)], range(5, 13)]
    folders = [tmp_path_factory.mktemp("corpus") for _ in ids]
    return [corpus(folders[n], {"speaker": ids[n], "label": [0, 1] * 4}, seed=n).audit for n in range(2)]


def guard(run, audit, different_people):
    return LeakageGuard(run, audit.corpus.name, different_people=different_people)


def run_on(audit, name="manifest.csv", earlier=None):
    speakers = [each.speaker for each in audit.corpus.recordings]
    heard = seen_speakers_record(replace(audit, corpus=replace(audit.corpus, name=name)), speakers, earlier)
    return {"corpus": name, **heard, "folds": [{"speakers": {"train": speakers}}]}


@pytest.mark.parametrize(
    ("trained_on", "tested_on", "different_people", "left_out"),
    [
        ("a.csv", "b.csv", False, 4),
        ("a.csv", "b.csv", True, 0),
        ("daic_woz", "b.csv", False, 4),
        ("daic_woz", "e_daic", True, 4),
        ("daic_woz", "avec2014", False, 0),
    ],
)
def test_ids_count_wherever_they_may_mean_the_same_people(audits, trained_on, tested_on, different_people, left_out):
    other = replace(audits[1], corpus=replace(audits[1].corpus, name=tested_on))
    kept, _ = drop_seen_speakers(other, guard(run_on(audits[0], trained_on), other, different_people))
    assert [each.speaker for each in kept.corpus.recordings] == [str(n) for n in range(5 + left_out, 13)]


def test_heard_audio_is_known_under_any_name(audits):
    renamed = tuple(replace(each, speaker=f"new{each.speaker}") for each in audits[0].corpus.recordings)
    other = replace(audits[0], corpus=replace(audits[0].corpus, recordings=renamed))
    assert len(guard(run_on(audits[0]), other, True).seen_speakers(other)[0]) == 8
    with pytest.raises(InputError, match="no labelled speaker who is new"):
        drop_seen_speakers(other, guard(run_on(audits[0]), other, True))


def test_the_corpora_made_from_pitt_are_not_tested_on_each_other(audits):
    first = run_on(audits[0], "adress")
    LeakageGuard(first, "adress")
    for run in first, run_on(audits[1], "eatd", first):
        with pytest.raises(InputError, match="under other names"):
            LeakageGuard(run, "adresso")


def test_a_run_remembers_the_corpus_of_the_run_that_it_started_from(audits):
    renamed = tuple(replace(each, speaker=f"t_{each.speaker}") for each in audits[0].corpus.recordings)
    eatd = replace(audits[0], corpus=replace(audits[0].corpus, recordings=renamed))
    run = run_on(eatd, "eatd", run_on(audits[0], "daic_woz"))
    e_daic = replace(audits[1], corpus=replace(audits[1].corpus, name="e_daic"))
    assert guard(run, e_daic, True).seen_speakers(e_daic)[1] == set("5678")
    del run["heard_by_corpus"]  # as 0.3.0 wrote it
    assert guard(run, e_daic, False).seen_speakers(e_daic)[1] == set("5678")


def test_errors_are_measured_only_on_one_scale():
    pairs = [(BDI, BDI), (UNNAMED, UNNAMED, True), (BDI, PHQ), (UNNAMED, UNNAMED), (BDI, TWO), (TWO, PHQ)]
    assert [transfer(*pair).ranks_only for pair in pairs] == [False, False, True, True, True, True]


def test_a_low_mmse_ranks_as_the_condition():
    answers = transfer(MMSE, TWO).answers({"prediction": np.array([29.0, 12.0, 20.0])})
    assert answers["probabilities"][:, 1].argsort().tolist() == [0, 2, 1]


def test_classes_are_matched_by_the_positive_one_or_by_name():
    assert transfer(TWO, Task("label", ("well", "ill"))).order == (0, 1)
    with pytest.raises(InputError, match="positive=NAME"):
        transfer(Task("label", ("1", "0")), TWO)
    given = dict.fromkeys(["probabilities", "raw", "prior"], np.array([[0.7, 0.2, 0.1]]))
    answers = transfer(Task("x", ("a", "b", "c")), Task("x", ("B", "C", "A"))).answers(given | {"prediction": [0]})
    assert (answers["prediction"].tolist(), answers["probabilities"].tolist()) == ([2], [[0.2, 0.1, 0.7]])
    with pytest.raises(InputError, match="need the same ones"):
        transfer(TWO, Task("x", ("a", "b", "c")))


@pytest.mark.integration
def test_a_run_on_its_own_corpus_gives_its_own_test_predictions(cli, demo_run, tmp_path):
    result = cli("rbafe.evaluate", demo_run, "--dataset", "demo", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    assert "Left out 32 speakers" in result.stderr and "Verdict" in result.stdout
    again, first = (pd.read_csv(folder / "predictions.csv").drop(columns="fold") for folder in (tmp_path, demo_run))
    pd.testing.assert_frame_equal(again, first, atol=1e-3)
    assert json.loads((tmp_path / "metrics.json").read_text())["verdict"]["beats_chance"]
    assert (tmp_path / "report.html").exists()

    timed = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    for out, message in (([tmp_path], "already holds"), ([demo_run, "--overwrite"], "holds a trained run")):
        refused = cli("rbafe.evaluate", demo_run, "--dataset", "demo", "--out", *out, env=timed)
        assert refused.returncode == 2 and message in refused.stderr and "tensorflow" not in refused.stderr


@pytest.mark.integration
def test_classes_against_a_score_give_ranks_alone(cli, demo_run, tmp_path):
    result = cli("rbafe.evaluate", demo_run, "--dataset", "demo", "--target", "score", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    found = json.loads((tmp_path / "metrics.json").read_text())["results"]["session"]
    written = pd.read_csv(tmp_path / "predictions.csv").groupby("speaker")[["truth", "probability"]].mean()
    assert list(found) == ["spearman"]
    assert found["spearman"]["value"] == pytest.approx(written.corr("spearman").iloc[0, 1], abs=0.02)
