"""Training on a whole manifest with nobody held out for testing, and scoring with the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from rbafe.core.backend.devices import device_and_precision
from rbafe.core.backend.tracing import predict_entries, trace_on_features
from rbafe.core.checks.leakage_guard import LeakageGuard
from rbafe.core.data.columns import task_numbers
from rbafe.core.data.recording import Recording
from rbafe.core.model.scorer import Scorer
from rbafe.core.runs.feature_cache import Features
from rbafe.core.runs.job import Job
from rbafe.core.text.words import read_all_words
from rbafe.core.training.cross_validation import train_folds
from rbafe.core.training.extraction import Extractor
from rbafe.core.training.resources import load_resources
from rbafe.core.utils.progress import map_in_threads


@dataclass
class FittedModel:
    scorer: Scorer
    validation_speakers: list[str]
    guard: LeakageGuard

    def predict(self, recordings: Sequence[Recording]) -> dict[str, np.ndarray]:
        """Through the cache, so that a search over settings works out each recording's features once."""
        extract, answer = self._traced
        texts = [words and words.text for words in read_all_words(recordings, self.scorer.settings)]
        tasks = task_numbers(recordings, self.scorer.speech_tasks).tolist()
        found = map_in_threads(extract, recordings, texts, tasks, description="Features")
        return predict_entries(answer, [entries[0] for entries, _ in found])

    @cached_property
    def _traced(self) -> tuple[Extractor, Callable[[Features], Features]]:
        return Extractor(self.scorer.front_end, self.scorer.settings), trace_on_features(self.scorer.answer)

    def __getstate__(self) -> dict[str, Any]:
        """A traced graph cannot be sent to another process, as `n_jobs` does with a fitted estimator."""
        return {name: value for name, value in vars(self).items() if name != "_traced"}


def fit(job: Job, guard: LeakageGuard) -> FittedModel:
    resources = load_resources(job)
    with TemporaryDirectory() as state:
        _, networks = train_folds(job, device_and_precision(job.settings)[1], Path(state), resources, keep=True)
    validation_speakers = np.unique(job.speakers[job.plan.folds[0].validation]).tolist()
    return FittedModel(Scorer(resources.front_end, networks, {}), validation_speakers, guard)
