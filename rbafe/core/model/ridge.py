"""Ridge regression on recordings that share speakers, where leaving out each speaker in turn has a closed form."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from sklearn.utils.class_weight import compute_sample_weight

PENALTIES = 10 ** np.arange(-2.5, 2.1, 0.5)  # relative to a row's mean squared length
# A speaker's recordings share part of their error, and an augmented copy adds to its recording's. Both variances are
# relative to that of a recording's own error.
SPEAKER_VARIANCE, COPY_VARIANCE = 1.0, 10.0


class RidgeFit(NamedTuple):
    kernel: np.ndarray
    bias: np.ndarray
    held_out: np.ndarray  # each row's output from the model that lacks its speaker
    loss: float  # of those


class Ridge:
    """Generalised least squares towards scores, or towards one-hot classes that all count the same.

    Of the rows that share a number in `recordings`, the first is the recording and the others are its copies.
    """

    def __init__(self, targets: np.ndarray, speakers: np.ndarray, recordings: np.ndarray, classes: int) -> None:
        by_class = compute_sample_weight("balanced" if classes else None, targets)
        wanted = np.eye(classes)[targets.astype(int)] if classes else targets[:, None]
        self.centre = np.average(wanted, axis=0, weights=by_class)
        self.wanted = wanted - self.centre
        self.is_original = np.isin(np.arange(len(targets)), np.unique(recordings, return_index=True)[1])
        # The recordings as they are count for as much as all their copies.
        weights = by_class * compute_sample_weight("balanced", self.is_original)
        self.weights = weights / weights.sum()

        _, owners, sizes = np.unique(speakers, return_inverse=True, return_counts=True)
        members = np.split(np.argsort(owners, kind="stable"), np.cumsum(sizes)[:-1])
        self.speakers = len(members)
        # (speakers, rows) for each size of speaker, and a root of each one's covariance of errors.
        self._blocks = [np.array([rows for rows in members if len(rows) == size]) for size in np.unique(sizes)]
        self._roots = []
        for rows in self._blocks:
            own = recordings[rows][:, :, None] == recordings[rows][:, None]
            own = own + COPY_VARIANCE * np.eye(rows.shape[1]) * ~self.is_original[rows][:, None]
            shared = SPEAKER_VARIANCE / by_class[rows].mean(axis=1)[:, None, None]
            self._roots.append(np.linalg.cholesky((shared + own / by_class[rows][:, None]) / 2))

    def fit(self, inputs: np.ndarray) -> RidgeFit:
        """With the penalty that predicts held-out speakers best, and a free intercept."""
        ones, wanted, design = (self._whitened(each) for each in (np.ones((len(inputs), 1)), self.wanted, inputs))
        means, offset = ((ones.T @ each) / np.sum(ones**2) for each in (design, wanted))
        design, wanted = (design - ones * means).astype(inputs.dtype), wanted - ones * offset
        size = float(inputs.var(axis=0).sum()) or 1.0
        vectors, values = _principal_directions(design / np.sqrt(size, dtype=design.dtype))
        projected, basis = vectors.T @ wanted, np.hstack([vectors, ones / np.linalg.norm(ones)]).astype(design.dtype)
        blocks = [basis[rows] for rows in self._blocks]

        def held_out_errors(penalty: float) -> np.ndarray:
            kept = np.append(values / (values + penalty), 1).astype(design.dtype)
            residuals, errors = wanted - vectors @ (kept[:-1, None] * projected), np.empty_like(wanted)
            for rows, block, root in zip(self._blocks, blocks, self._roots, strict=True):
                leverage = (block * kept) @ block.transpose(0, 2, 1)
                errors[rows] = root @ np.linalg.solve((1 + 1e-9) * np.eye(rows.shape[1]) - leverage, residuals[rows])
            return errors

        errors = np.array(list(map(held_out_errors, PENALTIES)))
        # A speaker's further recordings count for less, so the intercept leans from a class whose speakers have many.
        leans = self.weights @ errors * (wanted.shape[1] > 1)
        errors -= leans[:, None]
        best = int(np.argmin(losses := [self.weights @ np.sum(each**2, axis=1) for each in errors]))
        kernel = design.T @ (vectors @ (projected / (values + PENALTIES[best])[:, None])).astype(design.dtype) / size
        return RidgeFit(
            kernel, (offset - means @ kernel)[0] + leans[best], self.wanted - errors[best], float(losses[best])
        )

    def _whitened(self, table: np.ndarray) -> np.ndarray:
        whitened = np.empty_like(table)
        for rows, root in zip(self._blocks, self._roots, strict=True):
            whitened[rows] = np.linalg.inv(root).astype(table.dtype) @ table[rows]
        return whitened


def _principal_directions(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The left singular vectors and the squared singular values, from the smaller of the two products."""
    is_wide = design.shape[1] >= len(design)
    values, vectors = eigh(design @ design.T if is_wide else design.T @ design, driver="evd", check_finite=False)
    real = values > 1e-6 * values.max(initial=1e-6)
    values, vectors = values[real], vectors[:, real]
    return vectors if is_wide else design @ vectors / np.sqrt(values), values
