"""From a prepared job to a finished run folder."""

import gc
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbafe.core.backend.devices import device_and_precision
from rbafe.core.checks.leakage_guard import seen_speakers_record
from rbafe.core.config.loading import to_yaml
from rbafe.core.data.splits import Fold
from rbafe.core.evaluation.baselines import baselines_for
from rbafe.core.evaluation.modalities import modality_record
from rbafe.core.evaluation.predictions import aggregate, for_export, prediction_rows
from rbafe.core.evaluation.results import baselines_and_verdict, main_metrics, results
from rbafe.core.model.scorer import Scorer
from rbafe.core.report.page import remove_page
from rbafe.core.report.run_report import write_report
from rbafe.core.runs import folder as run_folder
from rbafe.core.runs.job import Job
from rbafe.core.training.cross_validation import train_folds
from rbafe.core.training.folds import MODALITIES, AfterFold
from rbafe.core.training.resources import Resources, load_resources
from rbafe.core.utils.files import atomic_write
from rbafe.core.utils.progress import log
from rbafe.core.workflows.record import about_model, describe, saved_model_summary, write_results


@contextmanager
def _garbage_collected() -> Iterator[None]:
    """Networks and their graphs refer to each other, so a finished run's would linger beside the next one's."""
    yield
    gc.collect()


@_garbage_collected()
def run(
    job: Job,
    folder: Path,
    *,
    lean: bool = False,
    after_fold: AfterFold | None = None,
    resources: Resources | None = None,
) -> dict[str, Any]:
    """Train and score every fold, write the run's files, and return what metrics.json holds.

    A `lean` run, one of a study's many, has no saved model, baselines, verdict or report. Runs with the same
    features can share their `resources`.
    """
    started, settings, task = time.monotonic(), job.settings, job.audit.task
    with run_folder.workspace(folder, to_yaml(settings), job.fingerprint()) as state:
        device, precision = device_and_precision(settings)
        log(f"Training on {device} in {precision}; testing on {job.plan.protocol}.")
        resources = resources or load_resources(job)
        trained, networks = train_folds(job, precision, state, resources, keep=not lean, after_fold=after_fold)
        rows, held_out = (
            _table(job, [each.pop("answers") for each in trained]),
            [each.pop("held_out") for each in trained],
        )
        alone = {name: _table(job, [each.pop(name) for each in trained]) for name in MODALITIES if name in trained[0]}
        folds = [
            {"fold": fold.name, "seed": fold.seed, "speakers": _speakers(job, fold), **result}
            for fold, result in zip(job.plan.folds, trained, strict=True)
        ]
        record = {
            **describe(job),
            "model": saved_model_summary(len(networks), settings),
            "device": device,
            "precision": precision,
            **results(rows, job),
            "folds": folds,
        }
        if lean:
            (folder / run_folder.MODEL).unlink(missing_ok=True)
            remove_page(folder)
        else:
            log("Fitting the baselines and writing the report.")
            baselines = baselines_for(job, resources.features.baseline_inputs(resources.front_end, settings))
            record |= baselines_and_verdict(rows, job, baselines, main_metrics(job), held_out=held_out)
            record |= modality_record(job, rows, alone, main_metrics(job)[0]) if alone else {}
            first_seed = [fold for fold in job.plan.folds if fold.seed == settings.seed]
            learnt_from = np.unique([each for fold in first_seed for each in (*fold.train, *fold.validation)])
            record |= seen_speakers_record(
                job.audit, set(job.speakers[learnt_from].tolist()), job.warm_start.record if job.warm_start else None
            )
            write_report(folder, record, rows, job)
            about = about_model(job) | {"usual": resources.features.training_ranges(learnt_from, resources.front_end)}
            with atomic_write(folder / run_folder.MODEL) as partial_model:
                Scorer(resources.front_end, networks, about).save(partial_model)
        record["seconds"] = round(time.monotonic() - started, 1)
        write_results(folder, job, for_export(rows, task, has_sound=job.audit.corpus.has_sound), record)
    return record


def _rows(job: Job, fold: Fold, answers: dict[str, np.ndarray]) -> pd.DataFrame:
    return prediction_rows(
        job.audit,
        job.targets,
        np.concatenate([fold.test, job.plan.unlabelled]),
        answers,
        fold=fold.name,
        seed=fold.seed,
        heard=set(job.speakers[np.concatenate([fold.train, fold.validation])]),
        by_speaker=job.settings.speaker_mean,
    )


def _table(job: Job, answers: Sequence[dict[str, np.ndarray]]) -> pd.DataFrame:
    """An ensemble's members test the same recordings, and every fold the unlabelled ones, so answers are averaged."""
    rows = pd.concat([_rows(job, *pair) for pair in zip(job.plan.folds, answers, strict=True)], ignore_index=True)
    rows = aggregate(rows, ["seed", "position"], job.audit.task)
    rows.loc[rows.truth.isna(), "fold"] = "test"
    return rows.sort_values(["seed", "position"], ignore_index=True)


def _speakers(job: Job, fold: Fold) -> dict[str, list[str]]:
    return {part: np.unique(job.speakers[getattr(fold, part)]).tolist() for part in ("train", "validation", "test")}
