"""The figures of a run."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from tabulate import tabulate

from rbafe.core.evaluation.predictions import per_class, per_session
from rbafe.core.task import Task


def measure(rows: pd.DataFrame, task: Task) -> dict[str, float]:
    if not task.classes:
        return {
            "rmse": metrics.root_mean_squared_error(rows.truth, rows.prediction),
            "mae": metrics.mean_absolute_error(rows.truth, rows.prediction),
        }
    probabilities = per_class(rows, "probabilities", task)
    return {
        "uar": metrics.balanced_accuracy_score(rows.truth, rows.prediction),
        "auc": float(np.mean([metrics.roc_auc_score(rows.truth == k, p) for k, p in enumerate(probabilities.T)])),
    }


def evaluate(rows: pd.DataFrame, task: Task, *, vote: bool) -> dict[str, Any]:
    unheard = rows[rows.truth.notna() & ~rows.heard]
    views = {"recording": unheard, "session": per_session(unheard, task, vote=vote)}
    return {
        name: pd.DataFrame([measure(part, task) for _, part in view.groupby("seed")]).mean().to_dict()
        for name, view in views.items()
    }


def results_table(record: dict[str, Any]) -> str:
    return tabulate(pd.DataFrame(record["results"]), "keys", floatfmt=".3f")
