"""From a prepared job to a finished run folder."""

import json
import time
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbafe import __version__
from rbafe.core import run_folder
from rbafe.core.backend import device_and_precision, dtype_policy
from rbafe.core.cache import cached_features
from rbafe.core.configuration import to_yaml
from rbafe.core.evaluation.predictions import for_export, pooled, prediction_rows
from rbafe.core.evaluation.results import evaluate
from rbafe.core.files import write_text, written_whole
from rbafe.core.folds import FoldRunner
from rbafe.core.job import Job
from rbafe.core.network import Examples
from rbafe.core.progress import tell
from rbafe.core.scorer import Scorer, on_waveforms
from rbafe.core.splits import Fold
from rbafe.core.spreadsheet import to_csv


def run(job: Job, folder: Path) -> dict[str, Any]:
    """Train and score every fold, write the run's files, and return what metrics.json holds."""
    started, settings, task = time.monotonic(), job.settings, job.audit.task
    config = to_yaml(settings)
    with run_folder.workspace(folder, config, job.fingerprint()) as state:
        device, precision = device_and_precision(settings)
        tell(f"Training on {device} in {precision}; testing on {job.plan.protocol}.")
        runner = _fold_runner(job, precision, state)
        kept = [number for number, fold in enumerate(job.plan.folds) if fold.seed == settings.seed]
        folds, tables = [], []
        for number, fold in enumerate(job.plan.folds):
            title = f"Model {number + 1} of {len(job.plan.folds)} (fold {fold.name}, seed {fold.seed})"
            result = runner.run(number, fold, job.plan.unlabelled, keep=number in kept, title=title)
            tables.append(_rows(job, fold, result.pop("answers")))
            folds.append({"fold": fold.name, "seed": fold.seed, "speakers": _speakers(job, fold), **result})
        rows = _in_corpus_order(pd.concat(tables), job)

        scorer = Scorer(runner.front_end, [runner.kept_network(number) for number in kept], _about(job))
        with written_whole(folder / run_folder.MODEL) as partial_model:
            scorer.save(partial_model)
        record = {
            "format": run_folder.RUN_FORMAT,
            **_about(job),
            "task": asdict(task),
            "protocol": job.plan.protocol,
            "model": _what_is_saved(len(kept), settings.seed),
            "device": device,
            "precision": precision,
            "versions": {"rbafe": __version__, **{name: version(name) for name in ("keras", "numpy")}},
            "notes": [*job.audit.corpus.notes, *job.plan.notices],
            "warnings": list(job.audit.warnings),
            "results": evaluate(rows, task, vote=settings.pooling == "vote"),
            "folds": folds,
            "seconds": round(time.monotonic() - started, 1),
        }
        write_text(folder / run_folder.CONFIG, config)
        write_text(folder / run_folder.PREDICTIONS, to_csv(for_export(rows, task)))
        write_text(folder / run_folder.METRICS, json.dumps(record, indent=1, allow_nan=False))
    return record


def _fold_runner(job: Job, precision: str, state: Path) -> FoldRunner:
    model, settings = job.family.model(), job.settings
    with dtype_policy("float32"):
        front_end = model.build_front_end(settings)
    extract = on_waveforms(front_end, reads_text=front_end.reads_text)
    recordings = job.audit.corpus.recordings
    entries = cached_features(extract, front_end.identity(), recordings, job.texts, settings.sample_rate)
    build_network = partial(model.build_network, settings, job.audit.task, front_end)
    return FoldRunner(front_end, build_network, Examples(entries, job.targets, job.speakers), precision, state)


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
    """Every fold predicts the unlabelled recordings, so those answers are averaged."""
    rows = pooled(rows, ["seed", "position"], job.audit.task)
    rows.loc[rows.truth.isna(), "fold"] = "test"
    return rows.sort_values(["seed", "position"], ignore_index=True)


def _speakers(job: Job, fold: Fold) -> dict[str, list[str]]:
    return {part: np.unique(job.speakers[getattr(fold, part)]).tolist() for part in ("train", "validation", "test")}


def _about(job: Job) -> dict[str, Any]:
    return {
        "family": job.family.name,
        "corpus": job.audit.corpus.name,
        "synthetic": job.audit.corpus.synthetic,
        "text_sources": sorted({words.source for words in job.words if words}),
    }


def _what_is_saved(networks: int, seed: int) -> str:
    if networks == 1:
        return f"the network of seed {seed}"
    return f"the ensemble of the {networks} folds' networks of seed {seed}, which has heard every speaker"
