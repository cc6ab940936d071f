"""Standardising a network's inputs by their means and deviations in training."""

import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.model.standardisation import mean_and_scale

OUTLIER = 6.0  # standard deviations


def fit_scaling(sample: np.ndarray, mean: Tensor, scale: Tensor) -> None:
    """Set the two weights, whose shape is that of the sample's last axes."""
    for weight, value in zip((mean, scale), mean_and_scale(sample.reshape(-1, *mean.shape)), strict=True):
        weight.assign(value)


def scaled(values: Tensor, mean: Tensor, scale: Tensor, limit: float = OUTLIER) -> Tensor:
    return ops.clip((ops.cast(values, "float32") - mean) / scale, -limit, limit)
