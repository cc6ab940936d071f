"""What a run says about itself, in metrics.json and in its model."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd
import sklearn
import tensorflow as tf

from rbafe.core import __version__
from rbafe.core.config.loading import to_yaml
from rbafe.core.config.settings import Settings
from rbafe.core.corpora.load import public_name
from rbafe.core.data.recording import Recording
from rbafe.core.runs import folder as run_folder
from rbafe.core.runs.job import Job
from rbafe.core.utils.files import write_text
from rbafe.core.utils.hub import revision_of
from rbafe.core.utils.spreadsheet import to_csv


def describe(job: Job) -> dict[str, Any]:
    """The start of metrics.json."""
    libraries = {"keras": keras, "tensorflow": tf, "numpy": np, "scikit-learn": sklearn}
    return {
        "format": run_folder.RUN_FORMAT,
        **about_model(job),
        "corpus": job.audit.corpus.name,
        "encoder_revisions": {name: commit for name in job.settings.encoders if (commit := revision_of(name))},
        "task": asdict(job.audit.task),
        "protocol": job.plan.protocol,
        "pooling": job.settings.pooling,
        "versions": {"rbafe": __version__, **{name: library.__version__ for name, library in libraries.items()}},
        "notes": [*job.audit.corpus.notes, *job.plan.notices],
        "warnings": list(job.audit.warnings),
    }


def write_results(folder: Path, job: Job, predictions: pd.DataFrame, record: dict[str, Any]) -> None:
    write_text(folder / run_folder.CONFIG, to_yaml(job.settings))
    write_text(folder / run_folder.PREDICTIONS, to_csv(predictions))
    write_text(folder / run_folder.METRICS, json.dumps(record, indent=1, allow_nan=False))


def about_model(job: Job) -> dict[str, Any]:
    return {
        "family": job.spec.name,
        "corpus": public_name(job.audit.corpus.name),
        "synthetic": job.audit.corpus.synthetic,
        "participant_picked_out": any(_leaves_someone_out(each) for each in job.audit.corpus.recordings),
        "words_alone": not job.audit.corpus.has_sound,
        "speech_tasks": list(job.speech_tasks),
        "text_sources": sorted({words.source for words in job.words if words}),
    }


def _leaves_someone_out(recording: Recording) -> bool:
    source = recording.audio
    return source.channel is not None or bool(source.turns and recording.interviewer_turns)


def saved_model_summary(networks: int, settings: Settings) -> str:
    seed = settings.seed
    if not networks:
        return "not saved"
    if settings.probe_only:
        return f"the linear probe{f's of {networks} folds, averaged,' * (networks > 1)} of seed {seed}"
    if networks == 1:
        return f"the network of seed {seed}"
    if networks == settings.ensemble:
        return f"the ensemble of the {networks} networks of seed {seed}"
    folds = networks // settings.ensemble
    return f"the ensemble of the {folds} folds' networks of seed {seed}, which was trained on every speaker"
