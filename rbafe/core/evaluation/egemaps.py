"""The field's usual baseline: openSMILE's eGeMAPS functionals, and a support vector machine."""

import importlib.metadata
import importlib.util
import warnings
from functools import cache
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from rbafe.core.checks.audit import Audit
from rbafe.core.data.recording import Recording
from rbafe.core.data.splits import stratified_group_folds
from rbafe.core.runs.feature_cache import Extraction, Features, cached_features
from rbafe.core.runs.job import Job
from rbafe.core.utils.progress import map_in_threads

RATE = 16000
COSTS = (0.1, 0.3, 1, 3, 10, 30, 100)
INNER_FOLDS = 4


def is_installed() -> bool:
    return importlib.util.find_spec("opensmile") is not None


def functionals(audit: Audit) -> np.ndarray:
    extraction = Extraction(f"eGeMAPSv02 {importlib.metadata.version('opensmile')}", _extract)

    def row(recording: Recording) -> np.ndarray:
        return cached_features([extraction], recording, RATE)[0].array("functionals")

    return np.concatenate(map_in_threads(row, audit.corpus.recordings, description="eGeMAPS"))


def svm_outputs(inputs: np.ndarray, known: np.ndarray, job: Job) -> np.ndarray:
    """Margins or scores. The cost is chosen on folds of training speakers."""
    classes, targets = job.audit.task.classes, job.targets[known]
    centre, spread = (0, 1) if classes else (targets.mean(), targets.std() or 1)
    folds = stratified_group_folds(job.speakers[known], targets, INNER_FOLDS, np.random.default_rng(0))
    machine = SVC(class_weight="balanced") if classes else SVR()
    search = GridSearchCV(
        machine, {"C": COSTS}, scoring="balanced_accuracy" if classes else "r2", cv=PredefinedSplit(folds)
    )
    model = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), search)
    with warnings.catch_warnings(action="ignore"):  # A small corpus can leave an inner fold without a class.
        model.fit(inputs[known], (targets - centre) / spread)
    if not classes:
        return model.predict(inputs)[:, None] * spread + centre
    margins = model.decision_function(inputs)
    return np.column_stack([-margins, margins]) if len(classes) == 2 else margins


def _extract(signal: np.ndarray) -> Features:
    peak = max(float(np.abs(signal).max()) * 1.001, 1.0)  # openSMILE takes 16-bit samples.
    return {"functionals": np.ascontiguousarray(_smile().process_signal(signal / peak, RATE).to_numpy())}


@cache
def _smile() -> Any:
    import opensmile

    return opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
