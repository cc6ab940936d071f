"""A run's figures as text, for the terminal, reports and model cards."""

import textwrap
from collections.abc import Sequence
from typing import Any

import pandas as pd
from tabulate import tabulate

from rbafe.core.evaluation.intervals import EstimateCell
from rbafe.core.evaluation.metrics import TITLES

SYNTHETIC = "These voices are synthetic: the figures show that the software runs, and say nothing about real people."
MAIN_METRICS = ("auc", "uar", "accuracy", "f1_macro", "rmse", "mae", "ccc", "spearman")
WIDTH = 100


def metrics_table(record: dict[str, Any], names: Sequence[str] = tuple(TITLES)) -> pd.DataFrame:
    """A row for each metric that the record has."""
    columns = {f"Per {unit}": estimates for unit, estimates in record["results"].items()}
    if record["tested"]["sessions"] == record["tested"]["recordings"]:
        columns = {"Per recording": columns["Per recording"]}
    if "challenge_protocol" in record:
        columns["Challenge protocol"] = record["challenge_protocol"]["results"]
    names = [name for name in names if name in record["results"]["recording"]]
    table: dict[str, list[Any]] = {"Metric": [TITLES[name] for name in names]}
    for heading, estimates in columns.items():
        table[heading] = [EstimateCell(estimates[name], with_sd=True) for name in names]
    return pd.DataFrame(table)


def tested_summary(record: dict[str, Any]) -> str:
    text = "{speakers} held-out speakers, {sessions} sessions, {recordings} recordings; ".format(**record["tested"])
    text += "95% intervals in brackets."
    if (seeds := record["tested"]["seeds"]) > 1:
        text += f" Means over {seeds} seeds, with their standard deviation (SD)."
    if challenge := record.get("challenge_protocol"):
        text += (
            f" The challenge protocol scores all {challenge['recordings']} test recordings against their own scores, "
            "including those of speakers seen in training, so it flatters the model."
        )
    return text


def results_table(record: dict[str, Any]) -> str:
    table = metrics_table(record, MAIN_METRICS)
    parts = [_wrapped(tested_summary(record)), tabulate(table, "keys", showindex=False, disable_numparse=True)]
    if verdict := record.get("verdict"):
        reasons = [_wrapped(reason, "- ") for reason in verdict["reasons"]]
        parts.append("\n".join([_wrapped(f"Verdict: {verdict['headline']}"), *reasons]))
    return "\n\n".join([*parts, *[_wrapped(SYNTHETIC)] * record["synthetic"]])


def _wrapped(text: str, bullet: str = "") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=bullet, subsequent_indent=" " * len(bullet))
