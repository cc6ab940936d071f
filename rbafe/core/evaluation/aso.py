"""The Almost Stochastic Order test (del Barrio et al., 2018; Dror et al., 2019)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from rbafe.core.utils.errors import InputError


def aso(
    a: ArrayLike, b: ArrayLike, *, confidence: float = 0.95, comparisons: int = 1, resamples: int = 1000, seed: int = 0
) -> float:
    """ε_min for "a is better than b", from each run's score, higher being better: negate RMSE or ECE.

    0 means that a dominates, and under 0.5 that it almost does. With a handful of runs that happens often by chance.
    Bonferroni's adjustment for h `comparisons` raises the confidence to 1 - (1 - confidence) / h.
    """
    one, other = np.asarray(a, float), np.asarray(b, float)
    if not all(scores.ndim == 1 and len(scores) > 1 and np.isfinite(scores).all() for scores in (one, other)):
        raise InputError("The ASO test needs two or more finite scores on each side; raise `repeats`.")
    if not 0 < confidence < 1 or comparisons < 1:
        raise InputError("The ASO test needs a confidence between 0 and 1, and at least one comparison.")
    random = np.random.default_rng(seed)
    spread = violation_ratio(*(random.choice(scores, (resamples, len(scores))) for scores in (one, other))).std()
    return float(np.clip(violation_ratio(one, other) + spread * ndtri(1 - (1 - confidence) / comparisons), 0, 1))


def violation_ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The proportion of the squared distance between the quantile functions where b is ahead, along the last axis."""
    n, k = a.shape[-1], b.shape[-1]
    steps = np.union1d(np.arange(n + 1) * k, np.arange(k + 1) * n)  # where either function jumps, in units of 1/nk
    ahead = np.sort(b)[..., steps[:-1] // n] - np.sort(a)[..., steps[:-1] // k]
    violation, total = (np.square(part) @ np.diff(steps) for part in (np.maximum(ahead, 0), ahead))
    return np.divide(violation, total, out=np.full_like(total, 0.5), where=total > 0)
