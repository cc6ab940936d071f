import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import metrics
from statsmodels.stats.anova import anova_lm

from rbafe.core.evaluation.change import correlation, intraclass_correlation
from rbafe.core.evaluation.intervals import measure
from rbafe.core.model.calibration import conformal_quantile, fit_threshold
from rbafe.core.report.run_report import write_report
from rbafe.core.runs.job import prepare
from rbafe.settings import SPEC
from tests.evaluation import made_up
from tests.evaluation.simulate import CLASSES, SCORE, table
from tests.evaluation.simulate_analyses import adds_to_age, beyond_age, rate, tracks_change


@pytest.mark.parametrize("task", [CLASSES, SCORE], ids=["classes", "score"])
@pytest.mark.parametrize("claim", [adds_to_age, tracks_change])
def test_a_claim_is_made_for_a_planted_effect_and_not_without_one(claim, task):
    assert rate(claim, task, 48, 0, 20) <= 0.1
    assert rate(claim, task, 200, 1, 2) == 1


def test_matching_takes_away_what_age_alone_gives():
    only_age, more = (beyond_age(np.random.default_rng(0), CLASSES, 300, effect) for effect in (0, 1))
    assert only_age["incremental"]["covariates_alone"]["value"] > 0.75
    assert only_age["matched"]["low"] < 0.5 < only_age["matched"]["high"]
    assert more["matched"]["low"] > 0.8


def test_icc_and_correlation_match_the_libraries():
    random, speaker = np.random.default_rng(0), np.repeat(np.arange(20), 3)
    visits = pd.DataFrame({"speaker": speaker, "truth": random.normal(size=60)})
    visits["answer"] = random.normal(size=20)[speaker] + 0.5 * visits.truth
    between, within = anova_lm(smf.ols("answer ~ C(speaker)", visits).fit()).mean_sq
    assert intraclass_correlation(visits)["value"] == pytest.approx((between - within) / (between + 2 * within))
    assert correlation(visits)["value"] == pytest.approx(visits.truth.corr(visits.answer))


def test_clinical_metrics_match_the_libraries():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": random.normal(size=80)})
    data["case"], data["score"] = (random.random(80) < expit(0.6 * data.x - 0.4)) * 1, data.x + random.normal(size=80)
    classes = {
        name: each["value"]
        for name, each in measure(table(CLASSES, data.index, data.case, expit(data.x)), CLASSES).items()
    }
    scores = {
        name: each["value"] for name, each in measure(table(SCORE, data.index, data.score, data.x), SCORE).items()
    }
    assert classes["npv"] == pytest.approx(metrics.precision_score(data.case, data.x > 0, pos_label=0))
    assert classes["calibration_slope"] == pytest.approx(smf.logit("case ~ x", data).fit(disp=0).params.x, abs=1e-3)
    offset = smf.logit("case ~ 1", data, offset=logit(expit(data.x))).fit(disp=0).params.Intercept
    assert classes["calibration_intercept"] == pytest.approx(offset, abs=1e-3)
    assert scores["r2"] == pytest.approx(metrics.r2_score(data.score, data.x))
    assert scores["calibration_slope"] == pytest.approx(smf.ols("score ~ x", data).fit().params.x)


@pytest.mark.parametrize("speakers", [12, 60])
def test_an_interval_covers_new_speakers_however_many_recordings_one_has(speakers):
    random, owner = np.random.default_rng(0), np.concatenate([np.arange(speakers), np.zeros(50, int)])
    covered = [conformal_quantile(random.uniform(size=speakers)[owner], owner, 0.9) for _ in range(300)]
    assert 0.89 < np.mean(covered) < 0.94
    assert conformal_quantile(np.ones(8), np.arange(8), 0.9) == np.inf


@given(st.integers(0, 999), st.floats(0.6, 0.95))
def test_a_threshold_reaches_what_was_asked_on_the_speakers_that_chose_it(seed, level):
    targets, speakers = np.arange(100) % 2, np.arange(100)
    answers = expit(targets + np.random.default_rng(seed).normal(size=100))
    for name, wanted in (("specificity", 0), ("sensitivity", 1)):
        threshold = fit_threshold(answers, targets, speakers, **{"specificity": None, "sensitivity": None, name: level})
        assert level <= metrics.recall_score(targets, answers > threshold, pos_label=wanted) <= level + 0.05


def test_each_site_is_left_out_and_reported_in_numbers(tmp_path):
    label, site = np.arange(60) % 2, np.repeat(["north", "south"], 30)
    job = made_up.corpus(tmp_path, {"label": label, "site": site}, fold_by="site")
    assert [(set(site[fold.test]), set(site[fold.known])) for fold in job.plan.folds] == [
        ({"north"}, {"south"}),
        ({"south"}, {"north"}),
    ]
    rows = made_up.answered(job, expit(np.random.default_rng(0).normal(size=60) + (8 * label - 4) * (site == "north")))
    record = made_up.judged(job, rows)
    north, south = record["groups"].values()
    assert north["results"]["recall"]["value"] == north["results"]["specificity"]["value"] == 1
    assert south["gap"]["auc"]["high"] < 0 < north["gap"]["auc"]["low"]
    write_report(tmp_path / "run", record, rows, job)
    saved = pd.read_csv(tmp_path / "run" / "tables" / "groups.csv").query("measure == 'AUC'")
    assert saved.low.tolist() == pytest.approx([each["results"]["auc"]["low"] for each in (north, south)], abs=1e-6)


def test_egemaps_is_a_baseline_where_opensmile_is_installed(demo_folder):
    pytest.importorskip("opensmile")
    job = prepare(SPEC, SPEC.settings(dataset=str(demo_folder / "manifest.csv")))
    rows = made_up.answered(job, np.full(len(job.targets), 0.5))
    assert made_up.judged(job, rows)["controls"]["egemaps"]["results"]["auc"]["value"] > 0.9
