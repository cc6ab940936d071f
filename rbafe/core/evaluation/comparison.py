"""Two sets of predictions for the same recordings, with paired intervals."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from rbafe.core.data.task import Task
from rbafe.core.evaluation.external import read_outside
from rbafe.core.evaluation.formatting import SYNTHETIC
from rbafe.core.evaluation.intervals import (
    Estimate,
    Unit,
    difference,
    estimates_table,
    format_estimate,
    measure,
    shared_rows,
    significant_direction,
)
from rbafe.core.evaluation.metrics import NEED_PROBABILITIES, TITLES, metric_names
from rbafe.core.evaluation.predictions import held_out_rows
from rbafe.core.evaluation.stored import read_predictions
from rbafe.core.runs.folder import read_record
from rbafe.core.utils.errors import InputError

UNITS: tuple[Unit, ...] = ("recording", "session")
COLUMNS = {"a": "A", "b": "B", "difference": "A minus B"}


@dataclass(frozen=True)
class Side:
    rows: pd.DataFrame
    task: Task
    vote: bool
    synthetic: bool = False
    has_probabilities: bool = True


@dataclass(frozen=True)
class PairedComparison:
    estimates: dict[Unit, dict[str, dict[str, Estimate]]]  # by unit, then by a key of COLUMNS, then by metric
    sentences: list[str]

    def numbers(self) -> pd.DataFrame:
        tables = {
            per: pd.concat(
                {key: estimates_table(each)[["value", "low", "high"]] for key, each in sides.items()}, axis=1
            )
            for per, sides in self.estimates.items()
        }
        return pd.concat(tables, names=["per"])

    def tables(self) -> dict[Unit, pd.DataFrame]:
        """The same as text, and only once where sessions are single recordings."""
        differ = self.estimates["recording"] != self.estimates["session"]
        return {
            per: pd.DataFrame(
                {"Metric": TITLES[name]}
                | {
                    title: format_estimate(sides[key][name], signed=key == "difference")
                    for key, title in COLUMNS.items()
                }
                for name in sides["a"]
            )
            for per, sides in self.estimates.items()
            if differ or per == "recording"
        }


def pair(first: Path, second: Path) -> PairedComparison:
    """Estimates per recording and per session, and the conclusion in sentences. A is `first`, and B `second`."""
    a, b = _sides(first, second)
    rows = shared_rows(a.rows, b.rows)
    _require_same_truths(*rows, first, second)
    task = a.task
    names = [name for name in metric_names(task) if not name.endswith("_raw")]
    names = [name for name in names if (a.has_probabilities and b.has_probabilities) or name not in NEED_PROBABILITIES]
    estimates = {
        per: {
            "a": measure(rows[0], task, names, per=per, vote=a.vote),
            "b": measure(rows[1], task, names, per=per, vote=b.vote),
            "difference": difference(*rows, task, names, per=per, vote=(a.vote, b.vote)),
        }
        for per in UNITS
    }
    gap = estimates["session"]["difference"][names[0]]
    outcome = ("A and B cannot be told apart", "A is better than B", "B is better than A")[
        significant_direction(gap, names[0])
    ]
    common, *totals = (each.position.nunique() for each in (rows[0], held_out_rows(a.rows), held_out_rows(b.rows)))
    sentences = [
        f"{outcome}: per session, the paired difference in {TITLES[names[0]]} is {format_estimate(gap, signed=True)}.",
        f"Compared on {common} recordings of {rows[0].speaker.nunique()} held-out speakers, with 95% intervals.",
    ]
    if max(totals) > common:
        sentences.append(f"A has {totals[0]} recordings and B has {totals[1]}; those that only one has are left out.")
    return PairedComparison(estimates, sentences + [SYNTHETIC] * (a.synthetic or b.synthetic))


def _sides(first: Path, second: Path) -> tuple[Side, Side]:
    for path in (first, second):
        if not path.exists():
            raise InputError(f"{path} is missing; check the path.")
    if not (first.is_dir() or second.is_dir()):
        raise InputError("One of the two must be a run's folder, which says who speaks and what is true.")
    if not first.is_dir():
        b, a = _sides(second, first)
        return a, b
    a = _run(first)
    if not second.is_dir():
        rows, has_probabilities = read_outside(second, a.rows, a.task)
        return a, Side(rows, a.task, a.vote or not has_probabilities, has_probabilities=has_probabilities)
    b = _run(second)
    if a.task.classes != b.task.classes:
        kinds = [", ".join(side.task.classes) or "a score" for side in (a, b)]
        raise InputError(f"{first} predicts {kinds[0]}, and {second} {kinds[1]}; compare runs with the same target.")
    return a, b


def _run(folder: Path) -> Side:
    record = read_record(folder)
    return Side(*read_predictions(folder), record.get("pooling") == "vote", record["synthetic"])


def _require_same_truths(a: pd.DataFrame, b: pd.DataFrame, first: Path, second: Path) -> None:
    if a.empty:
        raise InputError(f"{first} and {second} share no labelled test recording of a held-out speaker.")
    one, other = (rows.groupby(["path", "speaker"]).truth.mean() for rows in (a, b))
    if (differ := ~np.isclose(one, other, atol=1e-4)).any():
        raise InputError(
            f"{first} and {second} differ in the truth of {one.index[differ][0][0]}; compare on the same labels."
        )
