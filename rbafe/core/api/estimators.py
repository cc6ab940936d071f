"""Either model as a scikit-learn classifier or regressor."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from rbafe.core.api.toolkit import plain_values
from rbafe.core.backend.startup import import_keras, preserve_global_state
from rbafe.core.checks.leakage_guard import LeakageGuard
from rbafe.core.checks.shared_groups import SharedGroups
from rbafe.core.config.loading import resolve_settings
from rbafe.core.config.model_spec import ModelSpec
from rbafe.core.config.settings import Settings
from rbafe.core.corpora.dataframes import sample_manifest, sample_recordings, temporary_manifest
from rbafe.core.data.recording import Recording
from rbafe.core.runs.job import prepare, run_settings
from rbafe.core.utils.errors import InputError
from rbafe.core.workflows import fit as fitted

# These say what the data are and who is tested, which here is up to X, y and scikit-learn.
NOT_FOR_ESTIMATORS = (
    *(
        "dataset",
        "data",
        "subset",
        "target",
        "positive",
        "cutoff",
        "missing",
        "classes",
        "skip_unreadable",
        "covariates",
        "groups",
    ),
    *("repeats", "folds", "fold_by", "test_share", "score_on"),
)


class TakesRecordings(BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = tags.input_tags.string = True
        return tags


class SpeechEstimator(TakesRecordings):
    """X holds a path or a mono waveform for each recording, or is a pandas table with a manifest's columns.

    Args:
        config: A recipe's name or a YAML file.
        input_rate: The sample rate of waveforms in X.
        allow_heard: Answer for new recordings of speakers who were heard in `fit`.
        **settings: Any setting of the model or its training, such as `epochs` or `seed`.
    """

    spec: ClassVar[ModelSpec]
    __metadata_request__fit: ClassVar = {"groups": True}
    _shared: SharedGroups | None = None

    def __init__(
        self,
        *,
        config: str | os.PathLike[str] | None = None,
        input_rate: int | None = None,
        allow_heard: bool = False,
        **settings: Any,
    ) -> None:
        self.config, self.input_rate, self.allow_heard, self.settings = config, input_rate, allow_heard, settings

    def __sklearn_clone__(self) -> Self:
        clone = super().__sklearn_clone__()
        clone._shared = self._shared = self._shared or SharedGroups()
        return clone

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | self.settings

    def set_params(self, **params: Any) -> Self:
        own = super().get_params(deep=False)
        self.settings = self.settings | {key: value for key, value in params.items() if key not in own}
        return super().set_params(**{key: value for key, value in params.items() if key in own})

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train, with some speakers set aside to validate. They come from `groups`, or from X's `speaker` column."""
        check_consistent_length(X, y, groups)
        y = column_or_1d(y)
        assert_all_finite(y, input_name="y")
        truth, of_task = self._truth(y)
        if unfit := [key for key in NOT_FOR_ESTIMATORS if key in self.settings]:
            raise InputError(f'An estimator has no use for "{unfit[0]}": X, y and cv= settle that. Leave it out.')
        defaults = {key: Settings.model_fields[key].default for key in NOT_FOR_ESTIMATORS}
        chosen = plain_values(self.settings) | defaults | of_task
        with sample_manifest(X, self.input_rate) as table:
            # Groups may be coarser than speakers, such as clinics. Then they are for the outer split alone.
            if from_groups := groups is not None and "speaker" not in table:
                table = table.assign(speaker=column_or_1d(groups))
            if (
                not resolve_settings(self.spec, self.config, chosen).one_recording_per_speaker
                and "speaker" not in table
            ):
                raise InputError(
                    "fit needs to know who speaks, or one person could both train and validate. Make X a pandas "
                    'table with "path" and "speaker", and split it with cv=GroupKFold(), groups=X.speaker; or '
                    "pass groups= to fit. If no person has two recordings, set one_recording_per_speaker=True."
                )
            import_keras()
            with temporary_manifest(table.assign(**truth)) as path, preserve_global_state():
                settings = run_settings(self.spec, self.config, chosen | {"dataset": str(path)})
                job = prepare(self.spec, settings, with_test=False)
                guard = LeakageGuard(
                    job.warm_start.record if job.warm_start else None, different_people=settings.different_people
                )
                guard.add_fitted(job.audit.corpus.recordings, self._shared if from_groups else None)
                self.model_ = fitted.fit(job, guard)
        self.validation_speakers_ = self.model_.validation_speakers
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _truth(self, y: np.ndarray) -> tuple[dict[str, Any], dict[str, Any]]:
        """The manifest's column for y, and the settings that go with it."""
        raise NotImplementedError

    @contextmanager
    def _new_recordings(self, X: Any) -> Iterator[tuple[Recording, ...]]:
        check_is_fitted(self)
        with sample_recordings(X, self.input_rate, self.model_.scorer.settings) as recordings, preserve_global_state():
            if not self.allow_heard:
                self.model_.guard.refuse(recordings)
            yield recordings

    def _answers(self, X: Any) -> dict[str, np.ndarray]:
        with self._new_recordings(X) as recordings:
            return self.model_.predict(recordings)


class SpeechClassifier(ClassifierMixin, SpeechEstimator):
    def predict(self, X: Any) -> np.ndarray:
        """The class whose probability is highest relative to how common it is, as in every run."""
        indices = self._answers(X)["prediction"]
        return self.classes_[indices]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._answers(X)["probabilities"].astype(float)

    def _truth(self, y: np.ndarray) -> tuple[dict[str, Any], dict[str, Any]]:
        check_classification_targets(y)
        self.classes_, indices = np.unique(y, return_inverse=True)
        # The number keeps scikit-learn's order, and keeps apart names that a manifest would take for one.
        names = np.array([f"{index:04}: {name}" for index, name in enumerate(self.classes_)])
        return {"label": names[indices]}, {"positive": str(names[-1]), "classes": names.tolist()}


class SpeechRegressor(RegressorMixin, SpeechEstimator):
    def predict(self, X: Any) -> np.ndarray:
        return self._answers(X)["prediction"].astype(float)

    def _truth(self, y: np.ndarray) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"score": y.astype(float)}, {}
