"""The figures of a run, as metrics.json holds them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from rbafe.core.evaluation.controls import Control, control_rows
from rbafe.core.evaluation.covariates import subgroups
from rbafe.core.evaluation.intervals import measure
from rbafe.core.evaluation.metrics import metric_names
from rbafe.core.evaluation.predictions import per_session, scored, unnamed_sessions, with_sessions
from rbafe.core.evaluation.verdict import judge
from rbafe.core.training.job import Job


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
    task, vote, rows = job.audit.task, job.settings.pooling == "vote", with_sessions(scored(rows))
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


def _counts(rows: pd.DataFrame, job: Job) -> dict[str, Any]:
    once = rows.drop_duplicates("position").assign(seed=0)
    return {
        "speakers": once.speaker.nunique(),
        "sessions": len(per_session(once, job.audit.task, vote=False)),
        "recordings": len(once),
        "seeds": rows.seed.nunique(),
        "unnamed_sessions": unnamed_sessions(rows),
    }
