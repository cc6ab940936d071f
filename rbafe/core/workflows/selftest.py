"""A short run on the synthetic demo, which shows whether this computer's devices train and score as they should."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from rbafe.core.audio.reading import read_source
from rbafe.core.backend.devices import unseen_gpu
from rbafe.core.backend.tracing import trace_on_waveforms
from rbafe.core.config.loading import resolve_settings
from rbafe.core.config.model_spec import ModelSpec
from rbafe.core.data.splits import Fold
from rbafe.core.model.scorer import CLOSE, Scorer, agree
from rbafe.core.runs.job import Job, prepare
from rbafe.core.training.folds import FoldRunner
from rbafe.core.workflows.train import run

LEARNT = 0.5  # a validation loss that guessing, at 0.69, does not reach


class Check(NamedTuple):
    passed: bool
    finding: str


def checks(spec: ModelSpec, settings: Mapping[str, object]) -> list[Check]:
    job = prepare(spec, resolve_settings(spec, None, {"dataset": "demo", "linear_share": 0, **settings}))
    has_gpu, unseen = bool(tf.config.get_visible_devices("GPU")), unseen_gpu()

    def compare(runner: FoldRunner, fold: Fold) -> dict[str, Any]:
        return {"gaps": gaps_to_cpu(job, runner, fold) if has_gpu else []}

    with tempfile.TemporaryDirectory() as folder:
        record = run(job, Path(folder) / "run", lean=True, after_fold=compare)
    fold = record["folds"][0]
    loss = min(epoch["validation_loss"] for epoch in fold["history"])
    device = f"Ran on {record['device']} in {record['precision']}"
    found = [
        Check(not unseen, f"{device}; TensorFlow cannot see the {unseen}." if unseen else f"{device}."),
        Check(loss < LEARNT, f"Training brought the validation loss to {loss:.3f}; it should be below {LEARNT}."),
    ]
    return [*found, agreement(fold["gaps"])] if has_gpu else found


def gaps_to_cpu(job: Job, runner: FoldRunner, fold: Fold) -> list[float]:
    """How far each test recording's probabilities, from the waveform on, lie from those that the CPU computes."""
    scorer, recordings, texts = Scorer(runner.front_end, [runner.network], {}), job.audit.corpus.recordings, job.texts
    inputs = [(read_source(recordings[number].audio, job.settings.sample_rate), texts[number]) for number in fold.test]

    def probabilities() -> np.ndarray:
        score = trace_on_waveforms(scorer, reads_text=runner.front_end.reads_text)
        return np.array([score(*each)["probabilities"] for each in inputs])

    with tf.device("CPU"):
        on_cpu = probabilities()
    return np.abs(probabilities() - on_cpu).max(axis=1).tolist()


def agreement(gaps: list[float]) -> Check:
    share, largest = np.mean(np.less_equal(gaps, CLOSE)), np.max(gaps)
    return Check(
        agree(gaps),
        f"The GPU's answers are within {CLOSE} of the CPU's on {share:.0%} of recordings, at worst {largest:.1g}.",
    )
