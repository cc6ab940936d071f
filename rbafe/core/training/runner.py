"""From a prepared job to a finished run folder."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbafe.core.configuration import to_yaml
from rbafe.core.evaluation.controls import controls_for
from rbafe.core.evaluation.overlap import heard_record
from rbafe.core.evaluation.predictions import for_export, pooled, prediction_rows
from rbafe.core.evaluation.results import main_metrics, results, scrutiny
from rbafe.core.files import written_whole
from rbafe.core.model.scorer import Scorer
from rbafe.core.progress import tell
from rbafe.core.report.page import remove_page
from rbafe.core.report.run_report import write_report
from rbafe.core.training import run_folder
from rbafe.core.training.devices import device_and_precision
from rbafe.core.training.folds import FoldRunner
from rbafe.core.training.inputs import Inputs, load_inputs
from rbafe.core.training.job import Job
from rbafe.core.training.record import about_model, describe, what_is_saved, write_results
from rbafe.core.training.splits import Fold
from rbafe.core.training.start import require_same_model


@contextmanager
def _collecting() -> Iterator[None]:
    """Networks and their graphs refer to each other, so a finished run's would linger beside the next one's."""
    yield
    gc.collect()


@_collecting()
def run(
    job: Job,
    folder: Path,
    *,
    lean: bool = False,
    after_fold: Callable[[FoldRunner, Fold], dict[str, Any]] | None = None,
    inputs: Inputs | None = None,
) -> dict[str, Any]:
    """Train and score every fold, write the run's files, and return what metrics.json holds.

    A `lean` run, one of a study's many, has no saved model, controls, verdict or report. Runs with the same
    features can share their `inputs`.
    """
    started, settings, task = time.monotonic(), job.settings, job.audit.task
    with run_folder.workspace(folder, to_yaml(settings), job.fingerprint()) as state:
        device, precision = device_and_precision(settings)
        tell(f"Training on {device} in {precision}; testing on {job.plan.protocol}.")
        inputs = inputs or load_inputs(job)
        recipes = job.fold_settings or (settings,) * len(job.plan.folds)
        runner_for = lru_cache(1)(
            lambda recipe: new_fold_runner(replace(job, settings=recipe), precision, state, inputs)
        )
        kept = [number for number, fold in enumerate(job.plan.folds) if fold.seed == settings.seed and not lean]
        folds, tables = [], []
        for number, fold in enumerate(job.plan.folds):
            title = f"Model {number + 1} of {len(job.plan.folds)} (fold {fold.name}, seed {fold.seed})"
            runner = runner_for(recipes[number])
            result = runner.run(
                number, fold, job.plan.unlabelled, keep=number in kept, title=title, after_fold=after_fold
            )
            tables.append(_rows(job, fold, result.pop("answers")))
            folds.append({"fold": fold.name, "seed": fold.seed, "speakers": _speakers(job, fold), **result})
        rows = _in_corpus_order(pd.concat(tables), job)

        record = {
            **describe(job),
            "model": what_is_saved(len(kept), settings),
            "device": device,
            "precision": precision,
            **results(rows, job),
            "folds": folds,
        }
        if lean:
            (folder / run_folder.MODEL).unlink(missing_ok=True)
            remove_page(folder)
        else:
            tell("Fitting the controls and writing the report.")
            record |= scrutiny(rows, job, controls_for(job, *inputs.features.control_inputs()), main_metrics(job))
            heard = {
                name for number in kept for part in ("train", "validation") for name in folds[number]["speakers"][part]
            }
            record |= heard_record(job.audit, heard, job.start.record if job.start else None)
            write_report(folder, record, rows, job)
            learnt_from = np.flatnonzero(np.isin(job.speakers, list(heard)))
            about = about_model(job) | {"usual": inputs.features.usual_conditions(learnt_from)}
            networks = [runner_for(recipes[number]).kept_network(number) for number in kept]
            scorer = Scorer(runner.front_end, networks, about)
            with written_whole(folder / run_folder.MODEL) as partial_model:
                scorer.save(partial_model)
        record["seconds"] = round(time.monotonic() - started, 1)
        write_results(folder, job, for_export(rows, task), record)
    return record


def new_fold_runner(job: Job, precision: str, state: Path, inputs: Inputs | None = None) -> FoldRunner:
    if job.start:
        require_same_model(job.start.saved, job.settings)  # A study or a search changes settings after the job is made.
    inputs = inputs or load_inputs(job)
    examples = replace(inputs.features.examples, targets=job.targets)  # A search hides some.
    return FoldRunner(inputs.front_end, partial(inputs.build_network, job), examples, precision, state, inputs.trained)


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


def _in_corpus_order(rows: pd.DataFrame, job: Job) -> pd.DataFrame:
    """An ensemble's members test the same recordings, and every fold the unlabelled ones, so answers are averaged."""
    rows = pooled(rows, ["seed", "position"], job.audit.task)
    rows.loc[rows.truth.isna(), "fold"] = "test"
    return rows.sort_values(["seed", "position"], ignore_index=True)


def _speakers(job: Job, fold: Fold) -> dict[str, list[str]]:
    return {part: np.unique(job.speakers[getattr(fold, part)]).tolist() for part in ("train", "validation", "test")}
