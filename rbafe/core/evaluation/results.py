"""The figures of a run, as metrics.json holds them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from rbafe.core.checks.covariates import subgroups
from rbafe.core.evaluation.baselines import Baseline, baseline_predictions
from rbafe.core.evaluation.intervals import measure
from rbafe.core.evaluation.metrics import metric_names
from rbafe.core.evaluation.predictions import held_out_rows, per_session, unnamed_sessions, with_sessions
from rbafe.core.evaluation.verdict import verdict_record
from rbafe.core.runs.job import Job


def results(rows: pd.DataFrame, job: Job, metrics: Sequence[str] | None = None) -> dict[str, Any]:
    """`results` and `tested`, on held-out speakers; and `challenge_protocol`, if any test speaker was heard."""
    task, vote = job.audit.task, job.settings.pooling == "vote"
    record: dict[str, Any] = {
        "results": {
            "recording": measure(rows, task, metrics),
            "session": measure(rows, task, metrics, per="session", vote=vote),
        },
        "tested": _counts(held_out_rows(rows), job),
    }
    if rows.heard[rows.truth.notna()].any():
        everyone = held_out_rows(rows.assign(heard=False, truth=rows.own_truth))
        record["challenge_protocol"] = {"results": measure(everyone, task, metrics), **_counts(everyone, job)}
    return record


def baselines_and_verdict(
    rows: pd.DataFrame, job: Job, baselines: Sequence[Baseline], metrics: Sequence[str], *, trained_here: bool = True
) -> dict[str, Any]:
    """`groups`, `controls` and `verdict`, on a few metrics of which the first decides."""
    task, vote, rows = job.audit.task, job.settings.pooling == "vote", with_sessions(held_out_rows(rows))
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
        **verdict_record(
            rows,
            {baseline: baseline_predictions(baseline, job, rows) for baseline in baselines},
            task,
            metrics,
            cross_validated=cross_validated and trained_here,
            baselines_cross_validated=cross_validated,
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
