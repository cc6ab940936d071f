"""Each column's mean and scale, for the networks, the linear probes and the baselines alike."""

import numpy as np


def mean_and_scale(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over the first axis, in float64. A column that does not vary keeps a scale of 1."""
    mean, deviation = rows.mean(axis=0, dtype="float64"), rows.std(axis=0, dtype="float64")
    return mean, np.where(deviation > 1e-6 * (1 + np.abs(mean)), deviation, 1.0)
