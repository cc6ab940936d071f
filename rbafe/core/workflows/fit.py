"""Training on a whole manifest with nobody held out for testing, and scoring with the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from rbafe.core.backend.devices import device_and_precision
from rbafe.core.backend.tracing import predict_entries, trace_on_features, trace_on_waveforms
from rbafe.core.checks.leakage_guard import LeakageGuard
from rbafe.core.data.recording import Recording
from rbafe.core.model.scorer import Scorer
from rbafe.core.runs.feature_cache import Extraction, Features, cached_features
from rbafe.core.runs.job import Job
from rbafe.core.text.reading import Words
from rbafe.core.text.words import read_all_words
from rbafe.core.training.folds import train_folds
from rbafe.core.training.resources import load_resources
from rbafe.core.utils.disk_cache import CacheEntry
from rbafe.core.utils.progress import map_in_threads


@dataclass
class FittedModel:
    scorer: Scorer
    validation_speakers: list[str]
    guard: LeakageGuard

    def predict(self, recordings: Sequence[Recording]) -> dict[str, np.ndarray]:
        """Through the cache, so that a search over settings works out each recording's features once."""
        settings, (extraction, answer) = self.scorer.settings, self._traced

        def entry_of(recording: Recording, words: Words | None) -> CacheEntry:
            return cached_features([extraction], recording, words.text if words else None, settings.sample_rate)[0]

        words = read_all_words(recordings, settings)
        return predict_entries(answer, map_in_threads(entry_of, recordings, words, description="Features"))

    @cached_property
    def _traced(self) -> tuple[Extraction, Callable[[Features], Features]]:
        front_end = self.scorer.front_end
        extract = trace_on_waveforms(front_end, reads_text=front_end.reads_text)
        return Extraction(front_end.identity(), extract), trace_on_features(self.scorer.answer)

    def __getstate__(self) -> dict[str, Any]:
        """A traced graph cannot be sent to another process, as `n_jobs` does with a fitted estimator."""
        return {name: value for name, value in vars(self).items() if name != "_traced"}


def fit(job: Job, guard: LeakageGuard) -> FittedModel:
    resources = load_resources(job)
    with TemporaryDirectory() as state:
        _, networks = train_folds(job, device_and_precision(job.settings)[1], Path(state), resources, keep=True)
    validation_speakers = np.unique(job.speakers[job.plan.folds[0].validation]).tolist()
    return FittedModel(Scorer(resources.front_end, networks, {}), validation_speakers, guard)
