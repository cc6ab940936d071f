"""What is slow to get and the same for every fold, seed, arm and trial: the front end and a corpus's features."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from rbafe.core.backend.startup import dtype_policy
from rbafe.core.backend.tracing import trace_on_waveforms
from rbafe.core.checks import background, screening
from rbafe.core.model.examples import Examples
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.model.network import Network
from rbafe.core.model.scorer import load_scorer
from rbafe.core.pretrained.checkpoint import Checkpoints, caching_weights
from rbafe.core.runs.feature_cache import Extraction, Features, cached_features
from rbafe.core.runs.job import Job
from rbafe.core.signal import augmentation
from rbafe.core.utils.disk_cache import CacheEntry
from rbafe.core.utils.progress import map_in_threads

BACKGROUND, SCREENING = "background", "screening"


@dataclass(frozen=True)
class CorpusFeatures:
    examples: Examples
    conditions: list[CacheEntry]  # how each was recorded, which no network reads

    def baseline_inputs(self) -> tuple[np.ndarray, np.ndarray]:
        """The recordings' backgrounds and feature statistics."""
        summaries = np.concatenate([each.array("summary") for each in self.examples.entries])
        return np.concatenate([each.array(BACKGROUND) for each in self.conditions]), summaries

    def training_ranges(self, positions: np.ndarray) -> dict[str, Any]:
        """What is usual for these recordings, against which `predict` holds new ones."""
        return screening.training_ranges(np.concatenate([self.conditions[each].array(SCREENING) for each in positions]))


def corpus_features(front_end: FrontEnd, job: Job, *, copies: int = 0) -> CorpusFeatures:
    """Only the recordings that some fold learns from get `copies`."""
    features, identity = trace_on_waveforms(front_end, reads_text=front_end.reads_text), front_end.identity()
    recordings, texts, rate = job.audit.corpus.recordings, job.texts, job.settings.sample_rate
    learnt = {int(each) for fold in job.plan.folds for each in (*fold.train, *fold.validation)}

    def measure(signal: np.ndarray, _text: str | None) -> Features:
        return {BACKGROUND: background.background(signal, rate), SCREENING: screening.measure(signal, rate)}

    def augment(number: int, signal: np.ndarray, text: str | None) -> Features:
        return features(augmentation.augmented(signal, rate, number, harsh=bool(job.settings.speech_encoder)), text)

    plain = [
        Extraction(f"{BACKGROUND} {background.VERSION} {SCREENING} {screening.VERSION}", measure),
        Extraction(identity, features),
    ]
    augmented = [Extraction(f"{identity} copy {n} {augmentation.VERSION}", partial(augment, n)) for n in range(copies)]

    def entries_of(position: int) -> list[CacheEntry]:
        return cached_features(plain + augmented * (position in learnt), recordings[position], texts[position], rate)

    rows = map_in_threads(entries_of, range(len(recordings)), description="Features")
    copies_of = {entry: others for _, entry, *others in rows if others}
    examples = Examples([entry for _, entry, *_ in rows], job.targets, job.speakers, copies_of)
    return CorpusFeatures(examples, [conditions for conditions, *_ in rows])


@dataclass(frozen=True)
class Resources:
    front_end: FrontEnd
    features: CorpusFeatures
    trained: Network | None  # to start from
    checkpoints: Checkpoints = field(default_factory=dict)  # of encoders that every fold fine-tunes afresh

    def build_network(self, job: Job) -> Network:
        with caching_weights(self.checkpoints):
            return job.spec.module("model").build_network(job.settings, job.audit.task, self.front_end)


def load_resources(job: Job) -> Resources:
    """They also serve any job with the same recordings and features that learns from no others."""
    with dtype_policy("float32"):
        front_end = job.spec.module("model").build_front_end(job.settings)
    trained = load_scorer(job.warm_start.saved).networks[0] if job.warm_start else None
    return Resources(front_end, corpus_features(front_end, job, copies=job.settings.copies), trained)
