import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

from rbafe.core.data.task import Task
from rbafe.core.evaluation.aso import aso, violation_ratio
from rbafe.core.evaluation.intervals import difference, measure
from rbafe.core.evaluation.metrics import metric_names, weighted_metrics
from rbafe.core.utils.errors import InputError
from tests.evaluation.simulate import CLASSES, SCORE, coverage, table, two_models

SEEDS = st.integers(0, 2**32 - 1)


def plain_ece(truth, probabilities):
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = [(confidence > b / 10) & (confidence <= (b + 1) / 10) for b in range(10)]
    return sum(each.mean() * abs(right[each].mean() - confidence[each].mean()) for each in bins if each.any())


def plain_ace(truth, probabilities):
    runs = [(k, run) for k, p in enumerate(probabilities.T) for run in np.split(np.argsort(p), 10)]
    return np.mean([abs((truth[run] == k).mean() - probabilities[run, k].mean()) for k, run in runs])


def with_one_resample(random, rows, task):
    """Our metrics under random weights, and the rows repeated as those weights say."""
    counts = 1 + random.multinomial(20, np.full(len(rows), 1 / len(rows)))
    found = weighted_metrics(rows, task, np.stack([np.ones(len(rows)), counts]), metric_names(task))
    return {name: values[1] for name, values in found.items()}, np.repeat(np.arange(len(rows)), counts)


@given(SEEDS, st.integers(2, 4), st.booleans())
def test_metrics_of_classes_match_scikit_learn(seed, count, ties):
    random, task = np.random.default_rng(seed), Task("label", tuple("abcd"[:count]))
    truth = random.permutation(40) % count
    probabilities = random.dirichlet(np.ones(count), 40)[random.integers(5, size=40) if ties else slice(None)]
    found, drawn = with_one_resample(random, table(task, range(40), truth, probabilities), task)
    y, p = truth[drawn], probabilities[drawn]
    chosen = p.argmax(axis=1)
    specificities = [sk.recall_score(y != k, chosen != k) for k in range(count)]
    expected = {
        "auc": sk.roc_auc_score(y, p[:, 1] if count == 2 else p, multi_class="ovr"),
        "uar": sk.balanced_accuracy_score(y, chosen),
        "accuracy": sk.accuracy_score(y, chosen),
        "f1_macro": sk.f1_score(y, chosen, average="macro"),
        "f1_weighted": sk.f1_score(y, chosen, average="weighted"),
        "ece": plain_ece(y, p),
    }
    if count == 2:
        expected["precision"] = sk.precision_score(y, chosen, zero_division=np.nan)
        expected |= {"recall": sk.recall_score(y, chosen), "f1_positive": sk.f1_score(y, chosen)}
        expected["specificity"] = specificities[1]
    else:
        expected["precision_macro"] = sk.precision_score(y, chosen, average="macro", zero_division=0)
        expected["specificity_macro"] = np.mean(specificities)
    if not ties:
        expected["ace"] = plain_ace(y, p)
    assert {name: found[name] for name in expected} == pytest.approx(expected, nan_ok=True)


@given(SEEDS)
def test_metrics_of_scores_match_scipy(seed):
    random = np.random.default_rng(seed)
    truth, answers = random.integers(8, size=30), random.normal(4, 2, 30).round(1)
    found, drawn = with_one_resample(random, table(SCORE, range(30), truth, answers), SCORE)
    y, x = truth[drawn], answers[drawn]
    assert found == pytest.approx(
        {
            "rmse": sk.root_mean_squared_error(y, x),
            "mae": sk.mean_absolute_error(y, x),
            "ccc": 2 * np.cov(y, x, bias=True)[0, 1] / (y.var() + x.var() + (y.mean() - x.mean()) ** 2),
            "pearson": stats.pearsonr(y, x).statistic,
            "spearman": stats.spearmanr(y, x).statistic,
            "r2": sk.r2_score(y, x),
            "calibration_slope": stats.linregress(x, y).slope,
            "calibration_intercept": y.mean() - x.mean(),
        }
    )


def test_ace_does_not_depend_on_the_order_of_tied_rows():
    rows = table(CLASSES, range(20), [0] * 10 + [1] * 10, [0.5] * 20)
    assert measure(rows, CLASSES, ["ace"])["ace"]["value"] == pytest.approx(0)


def test_raw_and_calibrated_probabilities_are_scored_apart():
    rows = table(CLASSES, range(10), [1] * 7 + [0] * 3, [0.7] * 10).assign(raw_0=0.01, raw_1=0.99)
    found = measure(rows, CLASSES, ["ece", "ece_raw"])
    assert [each["value"] for each in found.values()] == pytest.approx([0, 0.29])


def test_undefined_values_are_null():
    one_class = measure(table(CLASSES, range(6), [0] * 6, [0.2] * 6), CLASSES)
    constant = measure(table(SCORE, range(7), range(7), [0.1] * 7), SCORE)
    nobody = measure(table(SCORE, range(7), range(7), range(7)).assign(heard=True), SCORE, per="session")
    json.dumps([one_class, constant, nobody], allow_nan=False)
    assert [one_class[name]["value"] for name in ("auc", "uar", "precision", "accuracy")] == [None, None, None, 1]
    assert [constant[name]["value"] for name in ("pearson", "spearman", "ccc")] == [None, None, 0]
    assert nobody["rmse"]["value"] is None


def test_a_session_pools_by_mean_or_by_vote():
    rows = table(CLASSES, ["a"] * 3, [1] * 3, [0.6, 0.6, 0.01])
    found = [measure(rows, CLASSES, ["accuracy"], per="session", vote=vote) for vote in (False, True)]
    assert [each["accuracy"]["value"] for each in found] == [0, 1]


def test_seeds_give_a_mean_and_a_standard_deviation():
    rows = pd.concat(table(SCORE, range(8), np.zeros(8), np.full(8, error), seed=error) for error in (1, 2, 6))
    found = measure(rows, SCORE, ["rmse"])["rmse"]
    assert (found["value"], found["sd"]) == pytest.approx((3, np.std([1, 2, 6], ddof=1)))


def test_one_lucky_seed_is_no_difference():
    lucky = pd.concat(table(SCORE, range(8), np.zeros(8), np.full(8, e), seed=n) for n, e in enumerate([0.1, 2, 2.1]))
    gap = difference(lucky, table(SCORE, range(8), np.zeros(8), np.full(8, 2)), SCORE, ["rmse"])["rmse"]
    assert gap["value"] == pytest.approx(-0.6)
    assert gap["high"] > 0


def test_copies_of_a_speakers_clips_do_not_narrow_the_interval():
    rows, _ = two_models(np.random.default_rng(0), CLASSES, 30, 1)
    assert measure(pd.concat([rows] * 20), CLASSES, ["auc"])["auc"] == pytest.approx(measure(rows, CLASSES)["auc"])


def test_a_perfect_sample_gets_the_exact_binomial_bound():
    found = measure(table(CLASSES, range(16), [0, 1] * 8, [0.1, 0.9] * 8), CLASSES)
    assert found["accuracy"]["low"] == pytest.approx(stats.binomtest(16, 16).proportion_ci().low)
    assert found["recall"]["low"] == pytest.approx(stats.binomtest(8, 8).proportion_ci().low)


@pytest.mark.parametrize("task", [CLASSES, SCORE], ids=["classes", "score"])
def test_intervals_cover_the_truth(task):
    assert 0.90 <= coverage(task, 48, 3, trials=100).mean() <= 0.98


@given(SEEDS, st.integers(2, 7), st.integers(2, 7))
def test_the_violation_ratio_matches_a_fine_grid(seed, n, k):
    random = np.random.default_rng(seed)
    a, b, grid = random.normal(size=n), random.normal(size=k), (np.arange(420) + 0.5) / 420
    ahead = np.quantile(b, grid, method="inverted_cdf") - np.quantile(a, grid, method="inverted_cdf")
    assert violation_ratio(a, b) == pytest.approx((np.maximum(ahead, 0) ** 2).sum() / (ahead**2).sum())


def test_aso_at_its_extremes():
    assert [aso([3, 4], [1, 2]), aso([1, 2], [3, 4]), aso([1, 1], [1, 1])] == [0, 1, 0.5]
    with pytest.raises(InputError, match="two or more"):
        aso([1], [1, 2])


def test_bonferroni_divides_the_error_rate():
    a, b = np.random.default_rng(0).normal([[1.0], [0.0]], 1, (2, 20))
    ratio = violation_ratio(a, b)
    growth = (aso(a, b, comparisons=50) - ratio) / (aso(a, b) - ratio)
    assert growth == pytest.approx(stats.norm.ppf(0.999) / stats.norm.ppf(0.95))
