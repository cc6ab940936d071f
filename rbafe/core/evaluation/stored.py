"""Reading a finished run back."""

from pathlib import Path

import numpy as np
import pandas as pd

from rbafe.core.data.task import Task
from rbafe.core.evaluation.predictions import INTERVAL, exported_names, with_predictions
from rbafe.core.runs.folder import PREDICTIONS, read_record
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.spreadsheet import unescape


def read_predictions(folder: Path) -> tuple[pd.DataFrame, Task]:
    """A run's predictions.csv as the table that `measure` and `difference` take, and what it predicts."""
    record, path = read_record(folder), folder / PREDICTIONS
    if record.get("ranks_only"):
        raise InputError(f"{folder} holds answers on another scale than its truth, so only its own report scores them.")
    task = Task.from_record(record["task"])
    try:
        return _rows(pd.read_csv(path, dtype=str, na_filter=False).map(unescape), task), task
    except ValueError, KeyError:
        raise InputError(f"{path} is not as the run wrote it; copy it again or train again.") from None


def _rows(cells: pd.DataFrame, task: Task) -> pd.DataFrame:
    def numbers(column: str) -> pd.Series:
        indices = {"": np.nan, **{name: index for index, name in enumerate(task.classes)}}
        return cells[column].map(indices.__getitem__ if task.classes else lambda text: text or np.nan).astype(float)

    def per_class(name: str, otherwise: np.ndarray | None = None) -> np.ndarray:
        columns = exported_names(name, task)
        if otherwise is not None and columns[0] not in cells:
            return otherwise
        values = cells[columns].to_numpy(float)
        return np.column_stack([1 - values, values]) if len(columns) == 1 else values

    cells = cells.rename(columns={"transcript": "path"})
    rows = cells[["path", "speaker", "fold"]].assign(
        seed=cells["seed"].astype(int),
        session=cells.get("session", ""),
        heard=cells.get("heard", "") == "True",
        truth=numbers("truth"),
        own_truth=numbers("own_truth" if "own_truth" in cells else "truth"),
    )
    cut = rows.groupby(["seed", "path", "speaker"]).cumcount()  # Several rows may be cut from one file.
    rows["position"] = rows.groupby(["path", "speaker", cut], sort=False).ngroup()
    if task.classes:
        final = per_class("probabilities")
        prior = per_class("prior", np.full_like(final, 1 / task.outputs))
        rows = with_predictions(rows, task, final, raw=per_class("raw", final), prior=prior)
    further = {name: cells[name].replace("", "nan").astype(float) for name in (*INTERVAL, "weight") if name in cells}
    further |= {"task": cells["task"]} if "task" in cells else {}
    return rows.assign(prediction=numbers("prediction"), **further)
