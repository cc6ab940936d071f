"""Every metric, for many weightings of the same rows at once.

`weights` is (resamples, rows) and says how often each row was drawn. A value that is undefined is NaN.
"""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from rbafe.core.data.task import Task
from rbafe.core.evaluation.predictions import per_class

BINS = 10  # of ECE and ACE

TITLES = {
    "auc": "AUC",
    "uar": "UAR",
    "accuracy": "Accuracy",
    "precision": "Precision (PPV)",
    "npv": "NPV",
    "recall": "Recall (sensitivity)",
    "specificity": "Specificity",
    "precision_macro": "Precision, macro",
    "specificity_macro": "Specificity, macro",
    "f1_positive": "F1, positive class",
    "f1_macro": "F1, macro",
    "f1_weighted": "F1, weighted",
    "ece_raw": "ECE, raw",
    "ace_raw": "ACE, raw",
    "ece": "ECE",
    "ace": "ACE",
    "rmse": "RMSE",
    "mae": "MAE",
    "ccc": "CCC",
    "pearson": "Pearson's r",
    "spearman": "Spearman's rho",
    "r2": "R squared",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
}
REGRESSION_METRICS = ("rmse", "mae", "ccc", "pearson", "spearman", "r2")
CALIBRATION_LINE = ("calibration_slope", "calibration_intercept")
BINARY_METRICS = ("precision", "npv", "recall", "specificity", "f1_positive", *CALIBRATION_LINE)
MULTICLASS_METRICS = ("precision_macro", "specificity_macro")
NEED_PROBABILITIES = ("auc", "ece", "ace", "ece_raw", "ace_raw", *CALIBRATION_LINE)
NEWTON_STEPS = 8
LOWER_IS_BETTER = ("rmse", "mae", "ece", "ace", "ece_raw", "ace_raw")


def metric_names(task: Task) -> list[str]:
    """Those that apply to a task. The first is the one that verdicts go by."""
    if not task.classes:
        return [*REGRESSION_METRICS, *CALIBRATION_LINE]
    others = MULTICLASS_METRICS if len(task.classes) == 2 else BINARY_METRICS
    return [name for name in TITLES if name not in (*REGRESSION_METRICS, *others)]


def weighted_metrics(
    rows: pd.DataFrame, task: Task, weights: np.ndarray, names: Iterable[str]
) -> dict[str, np.ndarray]:
    """(resamples,) for each name."""
    with np.errstate(divide="ignore", invalid="ignore"):
        formulas = _Classes(rows, task, weights).formulas() if task.classes else _score_formulas(rows, weights)
        return {name: formulas[name]() for name in names}


class _Classes:
    def __init__(self, rows: pd.DataFrame, task: Task, weights: np.ndarray) -> None:
        self.rows, self.task, self.weights = rows, task, weights
        self.truth = np.eye(len(task.classes))[rows.truth.to_numpy(int)]

    def formulas(self) -> dict[str, Callable[[], np.ndarray]]:
        chosen = np.eye(len(self.task.classes))[self.rows.prediction.to_numpy(int)]
        hits, actual, called = self.weights @ (self.truth * chosen), self.actual, self.weights @ chosen
        total = actual.sum(axis=1, keepdims=True)
        precision, recall, f1 = hits / called, hits / actual, 2 * hits / (actual + called)
        specificity = 1 - (called - hits) / (total - actual)
        return {
            "auc": self._auc,
            "uar": lambda: self._macro(recall),
            "accuracy": lambda: (hits / total).sum(axis=1),
            "precision": lambda: precision[:, -1],
            "npv": lambda: precision[:, 0],
            "calibration_slope": lambda: self._calibration_line(with_slope=True),
            "calibration_intercept": lambda: self._calibration_line(with_slope=False),
            "recall": lambda: recall[:, -1],
            "specificity": lambda: specificity[:, -1],
            "precision_macro": lambda: self._macro(np.nan_to_num(precision)),
            "specificity_macro": lambda: self._macro(specificity),
            "f1_positive": lambda: f1[:, -1],
            "f1_macro": lambda: np.nansum(f1, axis=1) / (actual + called > 0).sum(axis=1),
            "f1_weighted": lambda: (np.nan_to_num(f1) * actual / total).sum(axis=1),
            "ece_raw": lambda: self._ece("raw"),
            "ace_raw": lambda: self._ace("raw"),
            "ece": lambda: self._ece("probabilities"),
            "ace": lambda: self._ace("probabilities"),
        }

    @cached_property
    def actual(self) -> np.ndarray:
        return self.weights @ self.truth

    def _macro(self, values: np.ndarray) -> np.ndarray:
        """The mean over the classes that occur, of which there must be two."""
        present = self.actual > 0
        count = present.sum(axis=1)
        return np.where(count > 1, np.where(present, values, 0).sum(axis=1) / count, np.nan)

    def _one_vs_rest(self, name: str) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each class's probability and membership. Of two classes, one is the other's mirror image."""
        pairs = list(zip(per_class(self.rows, name, self.task).T, self.truth.T, strict=True))
        return pairs[1:] if len(pairs) == 2 else pairs

    def _auc(self) -> np.ndarray:
        areas = []
        for probability, member in self._one_vs_rest("probabilities"):
            inside = self.weights @ member
            rank_sum = (self.weights * _ranks(probability, self.weights)) @ member
            areas.append((rank_sum - inside**2 / 2) / (inside * (self.actual.sum(axis=1) - inside)))
        return self._macro(np.stack(areas, axis=1))

    def _calibration_line(self, *, with_slope: bool) -> np.ndarray:
        """Logistic regression of the truth on the logit: its slope, or else its intercept with the slope held at 1."""
        logits, truth = (
            logit(per_class(self.rows, "probabilities", self.task)[:, 1].clip(1e-6, 1 - 1e-6)),
            self.truth[:, 1],
        )
        design = np.column_stack([logits, np.ones_like(logits)])[:, not with_slope :]
        products = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
        size = design.shape[1]
        line, offset = np.zeros((len(self.weights), size)), 0 if with_slope else logits
        for _ in range(NEWTON_STEPS):
            chances = expit(line @ design.T + offset)
            curvature = ((self.weights * chances * (1 - chances)) @ products).reshape(-1, size, size) + 1e-9 * np.eye(
                size
            )
            step = np.linalg.solve(curvature, ((self.weights * (truth - chances)) @ design)[..., None])[..., 0]
            line += step if with_slope else step.clip(-2, 2)
        # Where the classes lie wholly apart, or the answers are all the same, there is no such line.
        return np.where(
            (np.abs(step).max(axis=1) < 1e-3) & (np.ptp(logits) > 1e-9 or not with_slope), line[:, 0], np.nan
        )

    def _ece(self, name: str) -> np.ndarray:
        confidence, correct, bins = confidence_bins(self.rows, self.task, name)
        gaps = self.weights @ (np.eye(BINS)[bins] * (correct - confidence)[:, None])
        return np.abs(gaps).sum(axis=1) / self.actual.sum(axis=1)

    def _ace(self, name: str) -> np.ndarray:
        """Rows that tie, or straddle a cut, are shared between the runs on either side."""
        total = self.actual.sum(axis=1, keepdims=True)
        cuts = np.cumsum(total)[:, None] - total * np.linspace(1, 0, BINS + 1)  # with the resamples laid end to end
        errors = []
        for probability, member in self._one_vs_rest(name):
            parts = (self.weights, self.weights * (member - probability))
            counts, gaps = (np.append(0, _by_value(probability, part)[0]).cumsum() for part in parts)
            errors.append(np.abs(np.diff(np.interp(cuts, counts, gaps))).sum(axis=1) / total[:, 0])
        return np.mean(errors, axis=0)


def confidence_bins(rows: pd.DataFrame, task: Task, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's largest probability, whether that class is the true one, and its bin, which includes its top."""
    probabilities = per_class(rows, name, task)
    confidence, correct = probabilities.max(axis=1), probabilities.argmax(axis=1) == rows.truth.to_numpy()
    return confidence, correct, np.searchsorted(np.arange(1, BINS) / BINS, confidence)


def _score_formulas(rows: pd.DataFrame, weights: np.ndarray) -> dict[str, Callable[[], np.ndarray]]:
    truth, prediction = rows.truth.to_numpy(float), rows.prediction.to_numpy(float)
    total = weights.sum(axis=1)

    def mean(values: np.ndarray) -> np.ndarray:
        return (weights * values).sum(axis=1) / total

    def centred(values: np.ndarray) -> np.ndarray:
        deviations = values - mean(values)[:, None]
        return np.where(np.abs(deviations) > 1e-12 * np.abs(values), deviations, 0)  # A constant stays one.

    def correlation(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        one, other = centred(one), centred(other)
        return mean(one * other) / np.sqrt(mean(one**2) * mean(other**2))

    def concordance() -> np.ndarray:
        twice_covariance = 2 * mean(centred(truth) * centred(prediction))
        return twice_covariance / (twice_covariance + mean((truth - prediction) ** 2))

    return {
        "rmse": lambda: np.sqrt(mean((truth - prediction) ** 2)),
        "mae": lambda: mean(np.abs(truth - prediction)),
        "ccc": concordance,
        "r2": lambda: 1 - mean((truth - prediction) ** 2) / mean(centred(truth) ** 2),
        "calibration_slope": lambda: mean(centred(truth) * centred(prediction)) / mean(centred(prediction) ** 2),
        "calibration_intercept": lambda: mean(truth - prediction),
        "pearson": lambda: correlation(truth, prediction),
        "spearman": lambda: correlation(_ranks(truth, weights), _ranks(prediction, weights)),
    }


def _by_value(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The total weight of each distinct value, in rising order, and each row's place in that order."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ordered = weights[:, np.argsort(places)]
    tied = len(counts) < len(values)
    return np.add.reduceat(ordered, np.cumsum(counts) - counts, axis=1) if tied else ordered, places


def _ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight below each row, with ties counting half."""
    totals, places = _by_value(values, weights)
    return (totals.cumsum(axis=1) - totals / 2)[:, places]
