"""Scoring a trained run on another corpus, with nothing refitted."""

from pathlib import Path
from typing import Any

import numpy as np

from rbafe.core.corpora.load import public_name
from rbafe.core.evaluation.controls import controls_for
from rbafe.core.evaluation.predictions import for_export, prediction_rows
from rbafe.core.evaluation.results import main_metrics, results, scrutiny
from rbafe.core.evaluation.transfer import Transfer, in_own_terms
from rbafe.core.model.saved import SavedRun, other_sources
from rbafe.core.model.scorer import load_scorer
from rbafe.core.model.tracing import answers_for, on_features
from rbafe.core.report.run_report import write_report
from rbafe.core.training.corpus_features import corpus_features
from rbafe.core.training.job import Job
from rbafe.core.training.record import describe, write_results


def retest(saved: SavedRun, job: Job, transfer: Transfer, folder: Path) -> dict[str, Any]:
    """Write a run's files, less the model, and return what metrics.json holds. The job's folds are for controls."""
    scorer, task = load_scorer(saved), job.audit.task
    features = corpus_features(scorer.front_end, job)
    given = answers_for(on_features(scorer.answer), features.examples.entries)
    everyone = np.arange(len(job.targets))
    rows = prediction_rows(
        job.audit, job.targets, everyone, transfer.answers(given), fold="all", seed=job.settings.seed
    )

    metrics = ["auc" if task.classes else "spearman"] if transfer.ranks_only else None
    controls = controls_for(job, *features.control_inputs())[: None if job.plan.folds else 1]
    record = {
        **describe(job),
        "synthetic": saved.about["synthetic"] or job.audit.corpus.synthetic,
        "protocol": f"every new speaker of this corpus, after training on {public_name(saved.about['corpus'])}",
        "model": f"that of the run {saved.model.absolute().parent.name}",
        "ranks_only": transfer.ranks_only,
        **results(rows, job, metrics),
        **scrutiny(rows, job, controls, metrics or main_metrics(job), trained_here=False),
        "folds": [],
    }
    if mismatch := other_sources(record["text_sources"], saved.about):
        record["warnings"].append(f"The {mismatch}.")
    table = for_export(rows, task)

    write_report(folder, record, rows, job)
    write_results(folder, job, in_own_terms(table, given, transfer.trained) if metrics else table, record)
    return record
