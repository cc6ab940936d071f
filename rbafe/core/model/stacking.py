"""One ridge regression for each source of statistics, and weights that join them, from held-out speakers.

No one source suits every corpus. A hundred speakers can weigh a dozen sources, though not their thousands of columns.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize, nnls
from scipy.special import softmax

from rbafe.core.model.calibration import fit_calibration
from rbafe.core.model.ridge import Ridge

SHRINKAGE = 15.0  # of the weights towards their prior, in speakers
LOGIT_SCALE = 4.0  # brings the outputs within the range of temperatures
LEAST_TASK_WEIGHT = 1e-3  # so that a visit with that task alone has an answer


class Stack(NamedTuple):
    """Scores, or logits under equal class priors. Held-out answers are for the recordings, not their copies."""

    kernel: np.ndarray
    bias: np.ndarray
    held_out: np.ndarray
    weights: np.ndarray  # of the sources
    alone: np.ndarray  # (sources, recordings, outputs): each one's held-out answers


def fit_stack(
    sources: Sequence[np.ndarray],
    targets: np.ndarray,
    *,
    speakers: np.ndarray,
    classes: int,
    recordings: np.ndarray | None = None,
    prior: Sequence[float] = (1.0,),
) -> Stack:
    """Each source is (rows, columns). `prior` holds their weights before any data, and `recordings` is as in Ridge."""
    ridge = Ridge(targets, speakers, np.arange(len(targets)) if recordings is None else recordings, classes)
    fits, expected = list(map(ridge.fit, sources)), np.divide(prior, sum(prior))
    alone, root = np.array([fit.held_out for fit in fits]), np.sqrt(ridge.weights)[:, None]
    loss = min(fit.loss for fit in fits) + 1e-12
    pull = np.sqrt(SHRINKAGE / ridge.speakers * loss / (expected * len(fits)))
    design = np.vstack([(alone * root).reshape(len(fits), -1).T, np.diag(pull)])
    weights = nnls(design, np.concatenate([(ridge.wanted * root).ravel(), pull * expected]))[0]

    alone, targets = alone[:, ridge.is_original], targets[ridge.is_original]
    held_out, scale, centre = np.tensordot(weights, alone, 1), 1.0, ridge.centre
    if classes:
        temperature, _ = fit_calibration(softmax(LOGIT_SCALE * held_out, axis=1), targets, balanced=True)
        scale, centre = LOGIT_SCALE / temperature, np.zeros(classes)
    kernel = np.concatenate([weight * fit.kernel for weight, fit in zip(weights, fits, strict=True)])
    bias = weights @ [fit.bias for fit in fits]
    return Stack(scale * kernel, scale * bias + centre, scale * held_out + centre, weights, alone + ridge.centre)


def fit_task_weights(
    answers: np.ndarray, wanted: np.ndarray, visits: np.ndarray, tasks: np.ndarray, count: int
) -> np.ndarray:
    """Each task's weight in a visit's answer, from each recording's held-out score or probabilities."""
    by_task = pd.DataFrame(answers - wanted).groupby([visits, tasks]).mean()
    visit, task = (by_task.index.get_level_values(level) for level in range(2))
    errors, present = np.zeros((visit.max() + 1, count, answers.shape[1])), np.zeros((visit.max() + 1, count, 1))
    errors[visit, task], present[visit, task] = by_task, 1
    errors, present = errors[np.unique(visit)], present[np.unique(visit)]

    def loss(weights: np.ndarray) -> float:
        """Each visit is one observation, and the second term keeps the weights even until they say otherwise."""
        fused = (weights @ errors) / (weights @ present)
        return len(fused) / 2 * np.log(np.mean(fused**2) + 1e-12) + count * np.sum((weights - 1 / count) ** 2)

    even = np.full(count, 1 / count)
    weights = minimize(loss, even, bounds=[(LEAST_TASK_WEIGHT, 1)] * count, method="L-BFGS-B").x
    return weights / weights.sum()
