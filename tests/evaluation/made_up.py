"""Small corpora on disk, and runs over them with given answers in place of a network's."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import soundfile

from rbafe.core.audio.reading import read_source
from rbafe.core.checks.background import background
from rbafe.core.evaluation.baselines import baselines_for
from rbafe.core.evaluation.predictions import for_export, prediction_rows, with_predictions
from rbafe.core.evaluation.results import baselines_and_verdict, main_metrics, results
from rbafe.core.runs.job import prepare
from rbafe.core.utils.spreadsheet import to_csv
from rbafe.settings import SPEC

RATE = 16_000


def corpus(folder, columns, *, seconds=None, hum=None, seed=0, **settings):
    """A job over one recording per row: bursts of noise, with pauses, in rooms of varied loudness."""
    random, frame = np.random.default_rng(seed), pd.DataFrame(columns)
    folder.mkdir(exist_ok=True)
    frame["path"] = [f"{number}.wav" for number in frame.index]
    if "speaker" not in frame:
        frame["speaker"] = [f"p{number}" for number in frame.index]
    for number, path in enumerate(frame.path):
        time = np.arange(int(RATE * (random.uniform(1.5, 2) if seconds is None else seconds[number]))) / RATE
        signal = random.normal(size=len(time)) * (0.1 * (time % 0.7 < 0.45) + random.uniform(0.001, 0.004))
        soundfile.write(folder / path, signal + (0 if hum is None else hum[number]) * np.sin(100 * np.pi * time), RATE)
    frame.to_csv(folder / "manifest.csv", index=False)
    return prepare(SPEC, SPEC.settings(dataset=str(folder / "manifest.csv"), **settings))


def answered(job, answers):
    """The table of predictions. `answers` holds each recording's score or probability of the positive class."""
    task, tables = job.audit.task, []
    answers = np.column_stack([1 - answers, answers]) if task.classes and answers.ndim == 1 else answers
    for fold in job.plan.folds:
        blank = {name: np.ones((len(fold.test), task.outputs)) for name in ("probabilities", "raw", "prior")}
        heard = set(job.speakers[[*fold.train, *fold.validation]])
        blank["prediction"] = np.zeros(len(fold.test))
        rows = prediction_rows(job.audit, job.targets, fold.test, blank, fold=fold.name, seed=fold.seed, heard=heard)
        tables.append(with_predictions(rows, task, answers[fold.test]))
    return pd.concat(tables, ignore_index=True)


def judged(job, rows):
    """What metrics.json would hold."""
    signals = [read_source(each.audio, RATE) for each in job.audit.corpus.recordings]
    backgrounds = np.concatenate([background(signal, RATE) for signal in signals])
    baselines = baselines_for(job, {"backgrounds": backgrounds, "summaries": np.zeros((len(signals), 1))})
    record = {"family": "rbafe", "corpus": "made up", "synthetic": False, "protocol": job.plan.protocol}
    record["task"] = asdict(job.audit.task)
    record |= {"notes": [], "warnings": list(job.audit.warnings), "versions": {}, "folds": []}
    record |= results(rows, job) | baselines_and_verdict(rows, job, baselines, main_metrics(job))
    return json.loads(json.dumps(record, allow_nan=False))


def stored(folder, rows, task):
    folder.mkdir()
    (folder / "metrics.json").write_text(json.dumps({"format": 1, "task": asdict(task), "synthetic": False}))
    (folder / "predictions.csv").write_text(to_csv(for_export(rows, task)), "utf-8")
    return folder
