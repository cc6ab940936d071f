"""A ridge regression or classifier on one table of inputs, as the baselines use it."""

from dataclasses import dataclass

import numpy as np

from rbafe.core.model.stacking import Stack, fit_stack
from rbafe.core.model.standardisation import mean_and_scale

OUTLIER = 4.0  # standard deviations; beyond it an input has no further effect


@dataclass(frozen=True)
class LinearModel:
    """Logits under equal class priors, or a score."""

    mean: np.ndarray
    scale: np.ndarray
    stack: Stack

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return standardised(inputs, self.mean, self.scale) @ self.stack.kernel + self.stack.bias


def standardised(inputs: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return np.clip((inputs - mean) / scale, -OUTLIER, OUTLIER)


def fit_linear(
    inputs: np.ndarray, targets: np.ndarray, speakers: np.ndarray, *, classes: int, standardise: bool = True
) -> LinearModel:
    """`classes` is 0 for a score. The penalty is chosen on held-out training speakers."""
    mean, scale = mean_and_scale(inputs)
    scale = scale if standardise else np.ones_like(scale)
    return LinearModel(
        mean, scale, fit_stack([standardised(inputs, mean, scale)], targets, speakers=speakers, classes=classes)
    )
