"""The figures of a run, as metrics.json holds them and as the terminal shows them."""

import textwrap
from collections.abc import Sequence
from typing import Any

import pandas as pd
from tabulate import tabulate

from rbafe.core.evaluation.controls import Control, control_rows
from rbafe.core.evaluation.covariates import subgroups
from rbafe.core.evaluation.intervals import measure, show
from rbafe.core.evaluation.metrics import TITLES, metric_names
from rbafe.core.evaluation.predictions import per_session, scored
from rbafe.core.evaluation.verdict import judge
from rbafe.core.training.job import Job

SYNTHETIC = "These voices are synthetic: the figures show that the software runs, and say nothing about real people."
ON_THE_TERMINAL = ("auc", "uar", "accuracy", "f1_macro", "rmse", "mae", "ccc", "spearman")
WIDTH = 100


def results(rows: pd.DataFrame, job: Job, metrics: Sequence[str] | None = None) -> dict[str, Any]:
    """`results` and `tested`, on unheard speakers; and `challenge_protocol`, if any test speaker was heard."""
    task, vote = job.audit.task, job.settings.pooling == "vote"
    record: dict[str, Any] = {
        "results": {
            "recording": measure(rows, task, metrics),
            "session": measure(rows, task, metrics, per="session", vote=vote),
        },
        "tested": _counts(scored(rows), job),
    }
    if rows.heard[rows.truth.notna()].any():
        everyone = scored(rows.assign(heard=False, truth=rows.own_truth))
        record["challenge_protocol"] = {"results": measure(everyone, task, metrics), **_counts(everyone, job)}
    return record


def scrutiny(
    rows: pd.DataFrame, job: Job, controls: Sequence[Control], metrics: Sequence[str], *, trained_here: bool = True
) -> dict[str, Any]:
    """`groups`, `controls` and `verdict`, on a few metrics of which the first decides."""
    task, vote, rows = job.audit.task, job.settings.pooling == "vote", scored(rows)
    groups = {
        name: rows[rows.position.isin(members)]
        for name, members in subgroups(job.audit, rows.position.unique()).items()
    }
    cross_validated = len({fold.test.tobytes() for fold in job.plan.folds}) > 1
    return {
        "groups": {
            name: {
                "speakers": part.speaker.nunique(),
                "results": measure(part, task, metrics, per="session", vote=vote),
            }
            for name, part in groups.items()
        },
        **judge(
            rows,
            {control: control_rows(control, job, rows) for control in controls},
            task,
            metrics,
            cross_validated=cross_validated and trained_here,
            controls_cross_validated=cross_validated,
            vote=vote,
        ),
    }


def main_metrics(job: Job) -> list[str]:
    return metric_names(job.audit.task)[:2]


def metrics_table(record: dict[str, Any], names: Sequence[str] = tuple(TITLES)) -> pd.DataFrame:
    """A row for each metric that the record has, as text."""
    columns = {f"Per {unit}": estimates for unit, estimates in record["results"].items()}
    if "challenge_protocol" in record:
        columns["Challenge protocol"] = record["challenge_protocol"]["results"]
    names = [name for name in names if name in record["results"]["recording"]]
    table = {"Metric": [TITLES[name] for name in names]}
    for heading, estimates in columns.items():
        spreads = ["" if (sd := estimates[name]["sd"]) is None else f", SD {sd:.3f}" for name in names]
        table[heading] = [show(estimates[name]) + spread for name, spread in zip(names, spreads, strict=True)]
    return pd.DataFrame(table)


def who_was_tested(record: dict[str, Any]) -> str:
    text = "{speakers} unheard speakers, {sessions} sessions, {recordings} recordings; ".format(**record["tested"])
    text += "95% intervals in brackets."
    if (seeds := record["tested"]["seeds"]) > 1:
        text += f" Means over {seeds} seeds, with their standard deviation (SD)."
    if challenge := record.get("challenge_protocol"):
        text += (
            f" The challenge protocol scores all {challenge['recordings']} test recordings against their own scores, "
            "including those of speakers heard in training, so it flatters the model."
        )
    return text


def results_table(record: dict[str, Any]) -> str:
    table = metrics_table(record, ON_THE_TERMINAL)
    parts = [_wrapped(who_was_tested(record)), tabulate(table, "keys", showindex=False, disable_numparse=True)]
    if verdict := record.get("verdict"):
        reasons = [_wrapped(reason, "- ") for reason in verdict["reasons"]]
        parts.append("\n".join([_wrapped(f"Verdict: {verdict['headline']}"), *reasons]))
    return "\n\n".join([*parts, *[_wrapped(SYNTHETIC)] * record["synthetic"]])


def _wrapped(text: str, bullet: str = "") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=bullet, subsequent_indent=" " * len(bullet))


def _counts(rows: pd.DataFrame, job: Job) -> dict[str, int]:
    once = rows.drop_duplicates("position").assign(seed=0)
    return {
        "speakers": once.speaker.nunique(),
        "sessions": len(per_session(once, job.audit.task, vote=False)),
        "recordings": len(once),
        "seeds": rows.seed.nunique(),
    }
