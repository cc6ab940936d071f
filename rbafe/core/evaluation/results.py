"""The figures of a run, as metrics.json holds them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from rbafe.core.checks.covariates import subgroups
from rbafe.core.evaluation.baselines import Baseline, baseline_predictions
from rbafe.core.evaluation.change import change_record
from rbafe.core.evaluation.incremental import HeldOutAnswers, incremental_value
from rbafe.core.evaluation.intervals import gap_between, measure
from rbafe.core.evaluation.metrics import metric_names
from rbafe.core.evaluation.predictions import held_out_rows, per_session, unnamed_sessions, with_sessions
from rbafe.core.evaluation.verdict import further_reasons, verdict_record
from rbafe.core.runs.job import Job


def results(rows: pd.DataFrame, job: Job, metrics: Sequence[str] | None = None) -> dict[str, Any]:
    """`results` and `tested`, on held-out speakers; and `challenge_protocol`, if any test speaker was heard."""
    task, vote = job.audit.task, job.settings.pooling == "vote"
    tested, by_recording = _counts(held_out_rows(rows), job), measure(rows, task, metrics)
    pools = tested["sessions"] < tested["recordings"]
    by_session = measure(rows, task, metrics, per="session", vote=vote) if pools else by_recording
    record: dict[str, Any] = {"results": {"recording": by_recording, "session": by_session}, "tested": tested}
    if "low" in rows and len(bounded := held_out_rows(rows).dropna(subset="low")):
        covered = bounded.truth.between(bounded.low, bounded.high).groupby(bounded.speaker).mean()
        record["interval"] = {"coverage": covered.mean(), "width": (bounded.high - bounded.low).mean()}
    if rows.heard[rows.truth.notna()].any():
        everyone = held_out_rows(rows.assign(heard=False, truth=rows.own_truth))
        record["challenge_protocol"] = {"results": measure(everyone, task, metrics), **_counts(everyone, job)}
    return record


def baselines_and_verdict(
    rows: pd.DataFrame,
    job: Job,
    baselines: Sequence[Baseline],
    metrics: Sequence[str],
    *,
    held_out: Sequence[HeldOutAnswers] | None = None,
    trained_here: bool = True,
) -> dict[str, Any]:
    """`controls`, `verdict`, `groups` and the analyses that the data allow, on a few metrics. The first decides."""
    task, vote, rows = job.audit.task, job.settings.pooling == "vote", with_sessions(held_out_rows(rows))
    cross_validated = len({fold.test.tobytes() for fold in job.plan.folds}) > 1
    with threadpool_limits(1):  # The problems are so small that threads only get in each other's way.
        record = verdict_record(
            rows,
            {baseline: baseline_predictions(baseline, job, rows) for baseline in baselines},
            task,
            metrics,
            cross_validated=cross_validated and trained_here,
            baselines_cross_validated=cross_validated,
            vote=vote,
        )
        if held_out or not trained_here:
            record |= incremental_value(rows, job, metrics[0], held_out)
        record |= change_record(rows, task) | {"groups": _groups(rows, job, metrics)}
    record["verdict"]["reasons"] += further_reasons(record)
    return record


def _groups(rows: pd.DataFrame, job: Job, metrics: Sequence[str]) -> dict[str, Any]:
    """Each group's results and, where the others of its column hold anyone, its `gap` to them."""
    task, vote, settings = job.audit.task, job.settings.pooling == "vote", job.settings
    metrics = [*metrics, *("recall", "specificity") * ("uar" in metrics and len(task.classes) == 2)]
    named = [*settings.groups, *filter(None, [settings.fold_by]), *["task"] * bool(job.speech_tasks)]
    found = {}
    for column, groups in subgroups(job.audit, rows.position.unique(), named).items():
        for name, members in groups.items():
            inside = rows.position.isin(members)
            found[name] = {
                "column": column,
                "speakers": rows.speaker[inside].nunique(),
                "results": measure(rows[inside], task, metrics, per="session", vote=vote),
                **({} if inside.all() else {"gap": gap_between(rows[inside], rows[~inside], task, metrics, vote=vote)}),
            }
    return found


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
