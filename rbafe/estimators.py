"""RBA-FE as scikit-learn estimators."""

import os
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

import rbafe.model  # noqa: F401 (It registers the layers of a fitted estimator that comes from another process.)
from rbafe.api import load
from rbafe.core.api.estimators import SpeechClassifier, SpeechEstimator, SpeechRegressor, TakesRecordings
from rbafe.core.checks.leakage_guard import LeakageGuard
from rbafe.core.corpora.dataframes import sample_recordings
from rbafe.core.model.scorer import Scorer
from rbafe.core.runs.folder import read_record
from rbafe.embedding import embeddings
from rbafe.settings import SPEC


class _Rbafe(TransformerMixin, SpeechEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    spec = SPEC

    def transform(self, X: Any) -> np.ndarray:
        """Embeddings, for a pipeline that trains the extractor inside each fold."""
        with self._new_recordings(X) as recordings:
            return embeddings(self.model_.scorer, recordings)


class RbafeClassifier(SpeechClassifier, _Rbafe):
    """Classes from speech."""


class RbafeRegressor(SpeechRegressor, _Rbafe):
    """A score from speech."""


class RbafeEmbedder(TransformerMixin, TakesRecordings):
    """Recordings to the embeddings of a run that is already trained. `fit` changes nothing in it.

    Args:
        run: A run's folder, or what `train` returned.
        input_rate: The sample rate of waveforms in X.
        allow_heard: Transform recordings that were not in `fit` even if the run or `fit` knows their speaker.
        different_people: The run's speaker ids mean other people than the same ids in X.
    """

    def __init__(
        self,
        run: str | os.PathLike[str],
        *,
        input_rate: int | None = None,
        allow_heard: bool = False,
        different_people: bool = False,
    ):
        self.run, self.input_rate = run, input_rate
        self.allow_heard, self.different_people = allow_heard, different_people

    def fit(self, X: Any, y: Any = None) -> Self:
        model = load(self.run)
        self.scorer_: Scorer = model.scorer
        self.heard_: LeakageGuard | None = None
        if not self.allow_heard:
            folder = Path(self.run).parent if Path(self.run).is_file() else Path(self.run)
            with sample_recordings(X, self.input_rate, model.settings) as recordings:
                guard = LeakageGuard(read_record(folder), different_people=self.different_people)
                self.heard_ = guard.add_fitted(recordings)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        with sample_recordings(X, self.input_rate, self.scorer_.settings) as recordings:
            if self.heard_ and not self.allow_heard:
                self.heard_.refuse(recordings)
            return embeddings(self.scorer_, recordings)
