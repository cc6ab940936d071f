"""Another program's predictions, laid over a run's own recordings and truths."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from rbafe.core.corpora.tables import Row, read_table
from rbafe.core.data.task import Task
from rbafe.core.evaluation.predictions import exported_names, with_predictions
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError

NAMES = {
    "path": ("file", "filename", "audio", "recording", "transcript"),
    "prediction": ("predicted", "pred", "y_pred"),
    "probability": ("prob", "proba"),
    "truth": ("y_true",),
    "seed": (),
}


def read_outside(path: Path, run: pd.DataFrame, task: Task) -> tuple[pd.DataFrame, bool]:
    """The file as a table of predictions, and whether it gave probabilities. Other recordings are passed over."""
    table = read_table(path, NAMES, need=["path"])
    columns = [cells.column_name(name) for name in exported_names("probabilities", task)] if task.classes else []
    has_probabilities = bool(columns) and all(name in table.columns for name in columns)
    if not has_probabilities and "prediction" not in table.columns:
        raise InputError(f'{path.name} has no "prediction" column; name the columns in a header row.')
    recordings = run.drop_duplicates("position").reset_index(drop=True)
    truths, finder = recordings.own_truth.to_numpy(), _Finder(recordings.path)
    found: dict[tuple[str, int], tuple[float, list[float]]] = {}
    for row in table.rows:
        try:
            if row.problem:
                raise InputError(row.problem)
            seed = row.cells.get("seed", "")
            if not (places := finder.places(row.cells.get("path", ""))):
                continue
            if (place := next((each for each in places if (seed, each) not in found), None)) is None:
                raise InputError("this recording has a prediction already; keep one, or add a seed column")
            if "truth" in row.cells and abs(_value(row, "truth", task) - truths[place]) > 1e-4:
                raise InputError(f"the truth, {row.cells['truth']}, is not the run's; compare on the same labels")
            found[seed, place] = _answer(row, task, columns if has_probabilities else [])
        except InputError as error:
            raise InputError(f"{row.origin}: {error}.") from None
    if not found:
        raise InputError(f'{path.name} names none of the run\'s recordings; write paths such as "{run.path.iloc[0]}".')
    seeds, order = zip(*found, strict=True)
    predictions, probabilities = (np.array(each) for each in zip(*found.values(), strict=True))
    rows = recordings.iloc[list(order)].assign(seed=pd.factorize(np.array(seeds))[0])
    rows = with_predictions(rows, task, probabilities) if task.classes else rows
    return rows.assign(prediction=predictions).reset_index(drop=True), has_probabilities


class _Finder:
    """Finds the run's recording whose path ends as the given one does, or the other way round."""

    def __init__(self, paths: pd.Series) -> None:
        self.by_name: dict[str, dict[tuple[str, ...], list[int]]] = defaultdict(lambda: defaultdict(list))
        for place, path in enumerate(paths):
            parts = _backwards(path)
            self.by_name[parts[0]][parts].append(place)

    def places(self, path: str) -> list[int]:
        """Several, where rows were cut from one file."""
        parts = _backwards(path)
        named = self.by_name[parts[0]]
        if parts in named:
            return named[parts]
        alike = [places for own, places in named.items() if own[: len(parts)] == parts[: len(own)]]
        if len(alike) > 1:
            raise InputError(f'"{path}" could be several of the run\'s recordings; give its folder too')
        return alike[0] if alike else []


def _backwards(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.replace("\\", "/")).parts[::-1] or ("",)


def _answer(row: Row, task: Task, columns: list[str]) -> tuple[float, list[float]]:
    """The prediction and the classes' probabilities, either made from the other if need be."""
    if not columns:
        prediction = _value(row, "prediction", task)
        return prediction, [float(index == prediction) for index in range(len(task.classes))]
    values = [cells.number(row.cells.get(name, ""), name) for name in columns]
    values = [1 - values[0], *values] if len(values) == 1 else values
    if min(values) < 0 or abs(sum(values) - 1) > 0.02:
        raise InputError("probabilities must lie between 0 and 1, and add up to 1 over the classes")
    return _value(row, "prediction", task) if "prediction" in row.columns else float(np.argmax(values)), values


def _value(row: Row, column: str, task: Task) -> float:
    text = row.cells.get(column, "")
    if not task.classes:
        return cells.number(text, column)
    keys = [cells.class_key(name) for name in task.classes]
    if cells.class_key(text) not in keys:
        raise InputError(f'{column} "{text[:40]}" is not a class of the run; use {", ".join(task.classes)}')
    return float(keys.index(cells.class_key(text)))
