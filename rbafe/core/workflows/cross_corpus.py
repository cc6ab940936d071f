"""Scoring a trained run on another corpus, with nothing refitted."""

from pathlib import Path
from typing import Any

import numpy as np

from rbafe.core.backend.tracing import predict_entries, trace_on_features
from rbafe.core.corpora.load import public_name
from rbafe.core.evaluation.baselines import baselines_for
from rbafe.core.evaluation.predictions import for_export, prediction_rows
from rbafe.core.evaluation.results import baselines_and_verdict, main_metrics, results
from rbafe.core.evaluation.task_mapping import TaskMapping, on_model_scale
from rbafe.core.model.scorer import load_scorer
from rbafe.core.report.run_report import write_report
from rbafe.core.runs.job import Job
from rbafe.core.runs.saved import SavedRun, other_sources
from rbafe.core.training.resources import corpus_features
from rbafe.core.workflows.record import describe, write_results


def cross_corpus(saved: SavedRun, job: Job, transfer: TaskMapping, folder: Path) -> dict[str, Any]:
    """Write a run's files, less the model, and return what metrics.json holds. The job's folds are for baselines."""
    scorer, task = load_scorer(saved), job.audit.task
    features = corpus_features(scorer.front_end, job, scorer.speech_tasks)
    given = predict_entries(trace_on_features(scorer.answer), features.examples.entries)
    everyone = np.arange(len(job.targets))
    rows = prediction_rows(
        job.audit, job.targets, everyone, transfer.answers(given), fold="all", seed=job.settings.seed
    )

    metrics = ["auc" if task.classes else "spearman"] if transfer.ranks_only else None
    baselines = baselines_for(job, features.baseline_inputs(scorer.front_end, job.settings))[
        : None if job.plan.folds else 1
    ]
    record = {
        **describe(job),
        "synthetic": saved.about["synthetic"] or job.audit.corpus.synthetic,
        "protocol": f"every new speaker of this corpus, after training on {public_name(saved.about['corpus'])}",
        "model": f"that of the run {saved.model.absolute().parent.name}",
        "speech_tasks": list(scorer.speech_tasks),
        "ranks_only": transfer.ranks_only,
        **results(rows, job, metrics),
        **baselines_and_verdict(rows, job, baselines, metrics or main_metrics(job), trained_here=False),
        "folds": [],
    }
    if mismatch := other_sources(record["text_sources"], saved.about):
        record["warnings"].append(f"The {mismatch}.")
    table = for_export(rows, task, has_sound=job.audit.corpus.has_sound)

    write_report(folder, record, rows, job)
    write_results(folder, job, on_model_scale(table, given, transfer.trained) if metrics else table, record)
    return record
