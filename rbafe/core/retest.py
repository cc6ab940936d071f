"""Scoring a trained run on another corpus, with nothing refitted."""

from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from rbafe.core.evaluation.controls import controls_for
from rbafe.core.evaluation.predictions import for_export, prediction_rows
from rbafe.core.evaluation.results import main_metrics, results, scrutiny
from rbafe.core.evaluation.transfer import Transfer, in_own_terms
from rbafe.core.model.saved import SavedRun
from rbafe.core.model.scorer import on_features, stacked
from rbafe.core.model.trained import TrainedModel
from rbafe.core.report.run_report import write_report
from rbafe.core.training.corpus_features import control_inputs, corpus_features
from rbafe.core.training.job import Job
from rbafe.core.training.runner import describe, write_results


def retest(saved: SavedRun, job: Job, transfer: Transfer, folder: Path) -> dict[str, Any]:
    """Write a run's files, less the model, and return what metrics.json holds. The job's folds are for controls."""
    scorer, task = TrainedModel(saved).scorer, job.audit.task
    entries = corpus_features(scorer.front_end, job)
    answer = on_features(scorer, entries[0].read())
    given = stacked(answer(entry.read()) for entry in tqdm(entries, "Scoring", disable=None, leave=False))
    everyone = np.arange(len(entries))
    rows = prediction_rows(
        job.audit, job.targets, everyone, transfer.answers(given), fold="all", seed=job.settings.seed
    )

    metrics = ["auc" if task.classes else "spearman"] if transfer.ranks_only else None
    controls = controls_for(job, *control_inputs(entries))[: None if job.plan.folds else 1]
    record = {
        **describe(job),
        "synthetic": saved.about["synthetic"] or job.audit.corpus.synthetic,
        "protocol": f"every new speaker of this corpus, after training on {saved.about['corpus']}",
        "model": f"that of the run {saved.model.absolute().parent.name}",
        "ranks_only": transfer.ranks_only,
        **results(rows, job, metrics),
        **scrutiny(rows, job, controls, metrics or main_metrics(job), trained_here=False),
        "folds": [],
    }
    if set(record["text_sources"]) - set(known := saved.about["text_sources"]):
        sources = " and ".join(record["text_sources"])
        record["warnings"].append(f"The words come from {sources}, but in training from {' and '.join(known)}.")
    table = for_export(rows, task)

    write_report(folder, record, rows, job)
    write_results(folder, job, in_own_terms(table, given, transfer.trained) if metrics else table, record)
    return record
