"""Metrics with 95% intervals, from resampling speakers.

Both public functions take tables of predictions, score their labelled rows of held-out speakers, and average over
seeds. They give {metric: estimate}, where an estimate holds `value`, `low` and `high`, each None if undefined.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from rbafe.core.data.task import Task
from rbafe.core.evaluation.metrics import (
    CALIBRATION_LINE,
    LOWER_IS_BETTER,
    REGRESSION_METRICS,
    metric_names,
    weighted_metrics,
)
from rbafe.core.evaluation.predictions import held_out_rows, per_session

Estimate = dict[str, float | None]
Unit = Literal["recording", "session"]

RESAMPLES = 1000
TAIL = 0.025
LEAST_SPEAKERS = 4  # for an interval
CELLS_AT_ONCE = 2**18  # resamples times rows


def measure(
    rows: pd.DataFrame,
    task: Task,
    metrics: Sequence[str] | None = None,
    *,
    per: Unit = "recording",
    vote: bool = False,
    resamples: int = RESAMPLES,
) -> dict[str, Estimate]:
    """The chosen metrics, or all. Each estimate also has `sd`, the standard deviation over seeds."""
    names, rows = metrics or metric_names(task), _units(rows, task, per, vote)
    if rows.empty:
        return {name: dict.fromkeys(["value", "low", "high", "sd"]) for name in names}
    estimates = {}
    for name, values in _resampled(rows, task, names, resamples).items():
        estimate = _estimate(_mean(values, np.ones_like(values)), rows.speaker.nunique())
        seeds = values[:, 0][np.isfinite(values[:, 0])]
        estimate["sd"] = float(seeds.std(ddof=1)) if len(seeds) > 1 else None
        estimates[name] = estimate | _binomial_bound(estimate, name, rows)
    return estimates


def difference(
    first: pd.DataFrame,
    second: pd.DataFrame,
    task: Task,
    metrics: Sequence[str] | None = None,
    *,
    per: Unit = "recording",
    vote: bool | tuple[bool, bool] = False,
    resamples: int = RESAMPLES,
) -> dict[str, Estimate]:
    """`first` minus `second`, on the recordings that both have, with the same speakers drawn for both.

    Seeds are resampled too, so that a lucky training does not pass for a better method.
    """
    names, (first, second) = metrics or metric_names(task), shared_rows(first, second)
    if first.empty:
        return {name: dict.fromkeys(["value", "low", "high"]) for name in names}
    sides = []
    for rows, votes in zip((first, second), vote if isinstance(vote, tuple) else (vote, vote), strict=True):
        values = _resampled(_units(rows, task, per, votes), task, names, resamples)
        seeds = _draws(rows.seed.nunique(), resamples, stream=1).T
        sides.append({name: _mean(values[name], seeds) for name in names})
    return {name: _estimate(sides[0][name] - sides[1][name], first.speaker.nunique()) for name in names}


def gap_between(
    first: pd.DataFrame, second: pd.DataFrame, task: Task, metrics: Sequence[str], *, vote: bool = False
) -> dict[str, Estimate]:
    """One group of recordings minus another, per session. A speaker who is in both is drawn for both."""
    sides = [_units(rows, task, "session", vote) for rows in (first, second)]
    speakers = pd.Index(pd.concat([rows.speaker for rows in sides]).unique()).sort_values()
    one, other = (_resampled(rows, task, metrics, RESAMPLES, speakers) for rows in sides)
    fewest = min(rows.speaker.nunique() for rows in sides)
    gaps = {name: one[name] - other[name] for name in metrics}
    return {name: _estimate(_mean(gap, np.ones_like(gap)), fewest) for name, gap in gaps.items()}


def estimate_by_speaker(statistic: Callable[[np.ndarray], np.ndarray], speakers: int) -> Estimate:
    """Of any statistic of (resamples, speakers), how often each was drawn."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return _estimate(statistic(_draws(speakers, RESAMPLES, stream=0)), speakers)


def shared_rows(first: pd.DataFrame, second: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scored rows of each table whose recording the other has too."""
    first, second = held_out_rows(first), held_out_rows(second)
    one, other = (pd.MultiIndex.from_frame(rows[["path", "speaker"]]) for rows in (first, second))
    return first[one.isin(other)], second[other.isin(one)]


def significant_direction(gap: Estimate, metric: str) -> int:
    """1 if a difference's whole interval favours the first table, -1 if the second, else 0."""
    if gap["low"] is None or gap["high"] is None:
        return 0
    side = (gap["low"] > 0) - (gap["high"] < 0)
    return -side if metric in LOWER_IS_BETTER else side


def estimates_table(estimates: Mapping[str, Estimate], index: str = "metric") -> pd.DataFrame:
    return pd.DataFrame(list(estimates.values()), pd.Index(list(estimates), name=index), dtype=float)


def format_estimate(estimate: Mapping[str, Any], *, signed: bool = False) -> str:
    """Such as "0.812 (0.701 to 0.904)"."""
    if estimate["value"] is None:
        return "undefined"
    style = "+z.3f" if signed else "z.3f"
    interval = "" if estimate["low"] is None else f" ({estimate['low']:{style}} to {estimate['high']:{style}})"
    return f"{estimate['value']:{style}}{interval}"


@dataclass(frozen=True)
class EstimateCell:
    """An estimate in a table: text on a page, and numbers in a CSV file."""

    estimate: Mapping[str, Any]
    signed: bool = False
    with_sd: bool = False

    def __str__(self) -> str:
        spread = self.estimate.get("sd") if self.with_sd else None
        return format_estimate(self.estimate, signed=self.signed) + ("" if spread is None else f", SD {spread:.3f}")


def _units(rows: pd.DataFrame, task: Task, per: Unit, vote: bool) -> pd.DataFrame:
    return per_session(held_out_rows(rows), task, vote=vote) if per == "session" else held_out_rows(rows)


@lru_cache(maxsize=4)
def _draws(count: int, resamples: int, stream: int) -> np.ndarray:
    """(1 + resamples, count): how often each is drawn. The first row is the sample itself."""
    drawn = np.random.default_rng(stream).multinomial(count, np.full(count, 1 / count), resamples)
    return np.vstack([np.ones(count), drawn])


def _resampled(
    rows: pd.DataFrame, task: Task, names: Sequence[str], resamples: int, speakers: pd.Index | None = None
) -> dict[str, np.ndarray]:
    """(seeds, 1 + resamples) for each metric. Every seed gets the same speakers."""
    speakers = pd.Index(rows.speaker.unique()).sort_values() if speakers is None else speakers
    draws = _draws(len(speakers), resamples, stream=0)
    pieces = []
    for _, part in rows.groupby("seed"):
        owners, step = speakers.get_indexer(part.speaker), max(CELLS_AT_ONCE // len(part), 1)
        for start in range(0, len(draws), step):
            pieces.append(weighted_metrics(part, task, draws[start : start + step].take(owners, axis=1), names))
    return {name: np.concatenate([piece[name] for piece in pieces]).reshape(-1, len(draws)) for name in names}


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Over the seeds that have a value."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return (np.where(known, values, 0) * weights).sum(axis=0) / (known * weights).sum(axis=0)


def _estimate(values: np.ndarray, speakers: int) -> Estimate:
    value, resampled = values[0], values[1:][np.isfinite(values[1:])]
    if not np.isfinite(value) or speakers < LEAST_SPEAKERS or len(resampled) < len(values) / 2:
        return {"value": float(value) if np.isfinite(value) else None, "low": None, "high": None}
    # Plain percentiles are too narrow for few speakers, so they are widened as Student's t widens a normal interval.
    # Most metrics rest on one class or on a few large errors, hence half the degrees of freedom.
    tail = ndtr(stdtrit((speakers - 1) / 2, TAIL) * np.sqrt(speakers / (speakers - 1)))
    low, high = np.quantile(resampled, [tail, 1 - tail])
    # Resampling inflates ECE and ACE, at times so much that the percentiles leave the value itself out.
    return {"value": float(value), "low": float(min(low, value)), "high": float(max(high, value))}


def _binomial_bound(estimate: Estimate, name: str, rows: pd.DataFrame) -> Estimate:
    """Resampling speakers who are all right, or all wrong, shows no doubt. The exact binomial bound does."""
    if name in (*LOWER_IS_BETTER, *CALIBRATION_LINE) or estimate["low"] is None:
        return {}
    counted = {"recall": rows.truth == 1, "specificity": rows.truth == 0, "precision": rows.prediction == 1}
    counted["npv"] = rows.prediction == 0
    bound = TAIL ** (1 / rows.speaker[counted.get(name, slice(None))].nunique())
    if estimate["low"] > 1 - 1e-9:
        return {"low": bound}
    return {"high": 1 - bound} if estimate["high"] == 0 and name not in REGRESSION_METRICS else {}
