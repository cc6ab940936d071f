"""Two sets of predictions for the same recordings, with paired intervals."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from rbafe.core.errors import InputError
from rbafe.core.evaluation.intervals import Unit, difference, favours, in_common, measure, show
from rbafe.core.evaluation.metrics import NEED_PROBABILITIES, TITLES, metric_names
from rbafe.core.evaluation.outside import read_outside
from rbafe.core.evaluation.predictions import scored
from rbafe.core.evaluation.results import SYNTHETIC
from rbafe.core.evaluation.stored import read_predictions, read_record
from rbafe.core.task import Task

UNITS: tuple[Unit, ...] = ("recording", "session")


@dataclass(frozen=True)
class Side:
    rows: pd.DataFrame
    task: Task
    vote: bool
    synthetic: bool = False
    has_probabilities: bool = True


def compare(first: Path, second: Path) -> tuple[dict[Unit, pd.DataFrame], list[str]]:
    """A table per recording and per session, and the conclusion in sentences. A is `first`, and B `second`."""
    a, b = _sides(first, second)
    rows = in_common(a.rows, b.rows)
    _require_same_truths(*rows, first, second)
    task, votes = a.task, (a.vote, b.vote)
    names = [name for name in metric_names(task) if not name.endswith("_raw")]
    names = [name for name in names if (a.has_probabilities and b.has_probabilities) or name not in NEED_PROBABILITIES]
    tables, gaps = {}, {per: difference(*rows, task, names, per=per, vote=votes) for per in UNITS}
    for per in UNITS:
        table = {"Metric": [TITLES[name] for name in names]}
        for letter, side, vote in zip("AB", rows, votes, strict=True):
            table[letter] = [show(estimate) for estimate in measure(side, task, names, per=per, vote=vote).values()]
        tables[per] = pd.DataFrame(table | {"A minus B": [show(gap, signed=True) for gap in gaps[per].values()]})
    gap = gaps["session"][names[0]]
    outcome = ("A and B cannot be told apart", "A is better than B", "B is better than A")[favours(gap, names[0])]
    common, *totals = (each.position.nunique() for each in (rows[0], scored(a.rows), scored(b.rows)))
    sentences = [
        f"{outcome}: per session, the paired difference in {TITLES[names[0]]} is {show(gap, signed=True)}.",
        f"Compared on {common} recordings of {rows[0].speaker.nunique()} unheard speakers, with 95% intervals.",
    ]
    if max(totals) > common:
        sentences.append(f"A has {totals[0]} recordings and B has {totals[1]}; those that only one has are left out.")
    return tables, sentences + [SYNTHETIC] * (a.synthetic or b.synthetic)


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
        raise InputError(f"{first} and {second} share no labelled test recording of an unheard speaker.")
    one, other = (rows.groupby(["path", "speaker"]).truth.mean() for rows in (a, b))
    if (differ := ~np.isclose(one, other, atol=1e-4)).any():
        raise InputError(
            f"{first} and {second} differ in the truth of {one.index[differ][0][0]}; compare on the same labels."
        )
