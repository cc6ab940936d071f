from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rbafe.core.checks.background import background
from rbafe.core.checks.covariates import covariate_table
from rbafe.core.evaluation.baselines import baseline_predictions, baselines_for
from rbafe.core.evaluation.formatting import results_table
from rbafe.core.evaluation.permutation import permutation_p
from rbafe.core.report.run_report import write_report
from rbafe.core.runs.job import plan_job, prepare
from rbafe.core.text.reading import Words
from rbafe.core.utils.errors import InputError
from rbafe.settings import SPEC
from tests.evaluation.made_up import answered, corpus, judged
from tests.evaluation.simulate import CLASSES, SCORE, claim_rate, table

LABELS = np.arange(30) % 2
RIGHT = 0.1 + 0.8 * LABELS


def verdict_on(job, answers=RIGHT):
    return judged(job, answered(job, answers))["verdict"]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return corpus(tmp_path_factory.mktemp("clean"), {"label": LABELS, "score": 10 * LABELS}, folds=2)


@pytest.mark.parametrize(
    ("task", "options"),
    [(CLASSES, {"voice": 30}), (CLASSES, {"both_classes": True}), (SCORE, {})],
    ids=["one class each", "both classes", "score"],
)
def test_random_labels_rarely_pass_for_a_signal(task, options):
    assert claim_rate(task, 24, 20, trials=40, **options) <= 0.05


def test_a_real_signal_is_usually_found():
    assert claim_rate(CLASSES, 48, 4, trials=10, effect=1) >= 0.8


def test_the_permutation_test_gives_the_exact_p_value_of_a_perfect_split():
    rows = table(CLASSES, np.repeat(range(6), 10), np.repeat([0, 0, 0, 1, 1, 1], 10), np.linspace(0, 1, 60))
    assert permutation_p(rows, CLASSES, cross_validated=False) == pytest.approx(1 / 20, abs=0.012)


def test_the_permutation_test_swaps_classes_within_a_speaker():
    rows = table(CLASSES, np.repeat(range(4), 2), [0, 1] * 4, np.linspace(0, 1, 8))
    assert permutation_p(rows, CLASSES, cross_validated=False) == pytest.approx(1 / 16, abs=0.012)


def test_differences_between_folds_are_no_evidence():
    folds = np.repeat([0, 1], 10)
    rows = table(SCORE, range(20), np.arange(20), folds, fold=folds.astype(str))
    assert permutation_p(rows, SCORE, cross_validated=True) == 1


def test_a_right_model_on_clean_data_beats_everything(clean):
    verdict = verdict_on(clean)
    assert (verdict["beats_chance"], verdict["beats_best_control"], verdict["shortcuts"]) == (True, True, [])


def test_a_model_that_is_always_wrong_beats_nothing(clean):
    verdict = verdict_on(clean, 1 - RIGHT)
    assert not verdict["beats_chance"] and not verdict["beats_best_control"]
    assert "no evidence" in verdict["headline"]


def test_a_hum_is_called_out(tmp_path):
    verdict = verdict_on(corpus(tmp_path, {"label": LABELS}, hum=0.003 * LABELS, folds=2))
    assert verdict["shortcuts"] == ["conditions"] and not verdict["beats_best_control"]
    assert "recording conditions" in verdict["headline"] and "hum" in verdict["reasons"][-1]


def test_length_is_called_out(tmp_path):
    seconds = 1.5 + 2 * LABELS + np.linspace(0, 1, 30)
    verdict = verdict_on(corpus(tmp_path, {"label": LABELS}, seconds=seconds, folds=2))
    assert verdict["shortcuts"] == ["duration"] and "duration" in verdict["headline"]


def test_covariates_the_interviewer_and_words_are_controls(tmp_path):
    ages = np.where(np.arange(30) == 3, np.nan, 30 + 30 * LABELS + np.arange(30))
    columns = {"score": 10 * LABELS, "age": ages, "sex": list("ffmm" * 8)[:30], "Clinic": np.array(["A", "B"])[LABELS]}
    job = corpus(tmp_path, columns, folds=2, covariates=["Clinic"])
    pairs = zip(job.audit.corpus.recordings, LABELS, strict=True)
    recordings = tuple(replace(each, interviewer_turns=((0, 0.1), (1, 1.2))[: 1 + label]) for each, label in pairs)
    audit = replace(job.audit, corpus=replace(job.audit.corpus, recordings=recordings))
    job = replace(job, audit=audit, words=[Words(["我很好", "我很累"][label], "a file") for label in LABELS])
    record = judged(job, answered(job, 10.0 * LABELS))
    assert record["verdict"]["shortcuts"] == ["covariate:age", "covariate:clinic", "interviewer"]
    assert record["controls"]["tfidf"]["beats_chance"]
    assert [group["speakers"] for group in record["groups"].values()] == [16, 14, 10, 9, 10, 1]


def test_the_other_target_is_never_a_covariate(clean):
    assert covariate_table(clean.audit).columns.empty
    with pytest.raises(InputError, match="is a target"):
        covariate_table(clean.audit, ["score"])
    with pytest.raises(InputError, match='no values in a column "site"'):
        covariate_table(clean.audit, ["site"])


def test_a_control_never_sees_its_folds_truths(clean):
    held_out = clean.plan.folds[0].test
    rows = answered(clean, RIGHT).query("position in @held_out")
    changed = replace(clean, targets=np.where(np.isin(range(30), held_out), 1 - clean.targets, clean.targets))
    baseline = baselines_for(clean, {"an encoder": LABELS[:, None] + np.linspace(0, 1, 30)[:, None]})[-1]
    pd.testing.assert_frame_equal(
        baseline_predictions(baseline, clean, rows), baseline_predictions(baseline, changed, rows)
    )


def test_the_background_ignores_digital_silence_between_turns():
    room = np.random.default_rng(0).normal(0, 0.01, 32_000).astype("float32")
    joined = np.concatenate([room[:9000], np.zeros(5000, "float32"), room[9000:]])
    assert background(joined, 16_000)[0, 0] == pytest.approx(-40, abs=1.5)


@pytest.mark.parametrize("unheard", [0, 6])
def test_heard_speakers_count_only_in_the_challenge_protocol(tmp_path, unheard):
    job = corpus(tmp_path / "data", {"score": np.arange(20), "split": ["train"] * 10 + ["test"] * 10})
    names = [f"p{n if n < 10 + unheard else n - 10}" for n in range(20)]
    recordings = tuple(replace(r, speaker=name) for r, name in zip(job.audit.corpus.recordings, names, strict=True))
    audit = replace(job.audit, corpus=replace(job.audit.corpus, recordings=recordings))
    planned = plan_job(SPEC, job.settings, audit)
    targets, plan = planned.targets, planned.plan
    job = replace(job, audit=audit, targets=targets + 2, plan=plan)  # as if averaged per speaker
    rows = answered(job, targets)
    record = judged(job, rows)
    assert record["results"]["recording"]["rmse"]["value"] == (2 if unheard else None)
    assert record["challenge_protocol"]["results"]["rmse"]["value"] == 0
    assert (record["tested"]["speakers"], record["challenge_protocol"]["recordings"]) == (unheard, 10)
    assert ("no telling" in results_table(record)) == (not unheard)
    write_report(tmp_path, record, rows, job)
    assert "Challenge protocol" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.shared
@pytest.mark.parametrize(("name", "confound"), [("voiced", "covariate:age"), ("speechocean", "duration")])
def test_the_known_shortcuts_of_real_corpora_are_named(shared, name, confound):
    job = prepare(SPEC, SPEC.settings(dataset=str(shared / name / "manifest.csv")))
    assert confound in verdict_on(job, np.random.default_rng(0).random(len(job.targets)))["shortcuts"]


def test_a_model_with_one_answer_for_all_says_so(clean):
    by_fold = np.where(np.isin(np.arange(30), clean.plan.folds[0].test), 0.4, 0.6)
    for answers in (np.full(30, 0.4), by_fold):
        verdict = verdict_on(clean, answers)
        assert (verdict["constant_answers"], verdict["beats_chance"]) == (True, False)
        assert "the same answer" in verdict["headline"]
    assert not verdict_on(clean)["constant_answers"]
