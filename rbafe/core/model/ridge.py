"""Ridge regression on many statistics from few speakers, averaged over a few views of them.

Which statistics matter differs from corpus to corpus, and a hundred speakers cannot rank them all. They can
rank a handful of views, and leaving out each speaker in turn has a closed form.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.utils.class_weight import compute_sample_weight

from rbafe.core.model.calibration import fit_calibration

PENALTIES = 10 ** np.arange(-2.5, 2.1, 0.5)
INTERCEPT_VARIANCE = 100.0  # so large that the intercept is free
# A speaker's recordings share part of their error, and an augmented copy adds to its recording's. Both variances are
# relative to that of a recording's own error.
SPEAKER_VARIANCE, COPY_VARIANCE = 1.0, 10.0
SHARPNESS = 30  # a view's weight falls as its held-out loss to this power
LOGIT_SCALE = 4.0  # brings the outputs within the range of temperatures


class Columns(NamedTuple):
    start: int
    stop: int


View = dict[Columns, float]  # the weight of each group of columns, whatever its size


def fit_ridge_ensemble(
    inputs: np.ndarray,
    targets: np.ndarray,
    *,
    speakers: np.ndarray,
    recordings: np.ndarray,
    classes: int,
    views: Sequence[View],
) -> tuple[np.ndarray, np.ndarray]:
    """The kernel and bias that take standardised `inputs` to a score, or to logits under equal class priors.

    Of the rows that share a number in `recordings`, the first is the recording and the others are its copies.
    """
    wanted = np.eye(classes)[targets.astype(int)] if classes else targets[:, None]
    weights = compute_sample_weight("balanced" if classes else None, targets)
    centre = np.average(wanted, axis=0, weights=weights)
    is_copy = np.tril(_same(recordings), -1).any(axis=1)
    errors = COPY_VARIANCE * np.diag(is_copy) + _same(recordings) + SPEAKER_VARIANCE * _same(speakers)
    errors /= np.sqrt(np.outer(weights, weights))
    groups = {columns: inputs[:, slice(*columns)] for view in views for columns in view}
    grams = {columns: (group @ group.T).astype(float) / group.shape[1] for columns, group in groups.items()}

    # The recordings as they are count for as much as all their copies.
    ridge = _Ridge(wanted - centre, weights * compute_sample_weight("balanced", is_copy), errors, speakers)
    fits = [ridge.fit(np.sum([grams[columns] * weight for columns, weight in view.items()], 0)) for view in views]
    shares = softmax(-SHARPNESS * np.log([fit.loss for fit in fits]))
    kernel, bias = np.zeros((inputs.shape[1], wanted.shape[1])), centre
    for view, fit, share in zip(views, fits, shares, strict=True):
        bias = bias + share * INTERCEPT_VARIANCE * fit.duals.sum(axis=0)
        for columns, weight in view.items():
            group = groups[columns]
            kernel[slice(*columns)] += share * weight / group.shape[1] * (group.T @ fit.duals.astype(group.dtype))
    if not classes:
        return kernel, bias
    held_out = np.tensordot(shares, [fit.held_out for fit in fits], 1)
    temperature, _ = fit_calibration(softmax(LOGIT_SCALE * held_out, axis=1), targets, balanced=True)
    return kernel * LOGIT_SCALE / temperature, bias * LOGIT_SCALE / temperature


class _Fit(NamedTuple):
    loss: float
    held_out: np.ndarray  # each row's output from the model that lacks its speaker
    duals: np.ndarray


class _Ridge:
    """Generalised least squares in its dual form: duals = inverse(gram + penalty * errors) @ wanted."""

    def __init__(self, wanted: np.ndarray, weights: np.ndarray, errors: np.ndarray, speakers: np.ndarray) -> None:
        self.wanted, self.weights = wanted, weights
        self.members = [np.flatnonzero(speakers == speaker) for speaker in np.unique(speakers)]
        self.whitening = np.linalg.inv(np.linalg.cholesky(errors))

    def fit(self, gram: np.ndarray) -> _Fit:
        """With the penalty that predicts held-out speakers best."""
        values, vectors = np.linalg.eigh(self.whitening @ (gram + INTERCEPT_VARIANCE) @ self.whitening.T)
        vectors = self.whitening.T @ vectors
        return min((self._fit(vectors, vectors / (values + each)) for each in PENALTIES), key=lambda fit: fit.loss)

    def _fit(self, vectors: np.ndarray, shrunk: np.ndarray) -> _Fit:
        duals = shrunk @ (vectors.T @ self.wanted)
        residuals = np.empty_like(duals)
        for rows in self.members:
            residuals[rows] = np.linalg.solve(shrunk[rows] @ vectors[rows].T, duals[rows])
        return _Fit(float(self.weights @ np.sum(residuals**2, axis=1)) + 1e-12, self.wanted - residuals, duals)


def _same(names: np.ndarray) -> np.ndarray:
    return names[:, None] == names
