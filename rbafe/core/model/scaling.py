"""Standardising a network's inputs by their means and deviations in training."""

import numpy as np
from keras import ops

from rbafe.core.loops import Tensor

OUTLIER = 6.0  # standard deviations


def fit_scaling(sample: np.ndarray, mean: Tensor, scale: Tensor) -> None:
    """Set the two weights, whose shape is that of the sample's last axes. The sample is not copied."""
    rows = sample.reshape(-1, *mean.shape)
    means = rows.mean(axis=0, dtype="float64")
    variances = np.einsum("i...,i...->...", rows, rows, dtype="float64") / len(rows) - means**2
    mean.assign(means)
    scale.assign(np.sqrt(np.maximum(variances, 1e-6)))


def scaled(values: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
    return ops.clip((ops.cast(values, "float32") - mean) / scale, -OUTLIER, OUTLIER)
