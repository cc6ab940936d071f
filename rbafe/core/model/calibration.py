"""What is fitted on validation speakers: temperature, prior, and the linear probe's weight in the answer."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.utils.class_weight import compute_sample_weight

from rbafe.core.model.linear_model import per_row_losses

LEAST_SPEAKERS = 20
LEAST_SPEAKERS_PER_CLASS = 5
TEMPERATURES = (0.25, 20.0)
SHARES = np.linspace(0.025, 0.975, 20)


def enough_to_calibrate(targets: np.ndarray, speakers: np.ndarray, classes: int) -> bool:
    per_class = [len(set(speakers[targets == index])) for index in range(classes)]
    return len(set(speakers)) >= LEAST_SPEAKERS and min(per_class) >= LEAST_SPEAKERS_PER_CLASS


def fit_calibration(probabilities: np.ndarray, targets: np.ndarray, *, balanced: bool) -> tuple[float, np.ndarray]:
    """The temperature and prior for softmax(log p / temperature + log prior).

    A network trained with `balanced` classes takes them to be equally common, so the prior puts their proportions back.
    """
    classes = probabilities.shape[1]
    labels = np.eye(classes)[targets.astype(int)]
    prior = labels.mean(axis=0) if balanced else np.full(classes, 1 / classes)
    # Platt's softened labels: a small validation set with no errors is no reason for certainty.
    counts = labels @ labels.sum(axis=0)[:, None]
    softened = (labels * counts + 1) / (counts + classes)
    logits = np.log(np.maximum(probabilities, 1e-12))

    def loss(log_temperature: float) -> float:
        return -np.sum(softened * log_softmax(logits / np.exp(log_temperature) + np.log(prior), axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=np.log(TEMPERATURES), method="bounded").x)), prior


def fit_rescaling(scores: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The slope and intercept that take scores to their targets. It never shrinks them, and at most doubles them."""
    slope = float(np.clip(np.cov(scores, targets, ddof=0)[0, 1] / (scores.var() + 1e-12), 1, 2))
    return slope, float(targets.mean() - slope * scores.mean())


def fit_mixing_weight(network: np.ndarray, linear: np.ndarray, targets: np.ndarray, speakers: np.ndarray) -> float:
    """The proportion's posterior mean, from each recording's logits or score.

    The best share on a few speakers is mostly luck. So each speaker counts as one observation, and a Beta(2, 2) prior
    keeps the proportion near a half until they say otherwise.
    """
    is_score, count = network.shape[1] == 1, len(np.unique(speakers))
    by_class = compute_sample_weight(None if is_score else "balanced", targets)
    each = [per_row_losses((1 - share) * network + share * linear, targets) for share in SHARES]
    losses = np.average(each, axis=1, weights=by_class * compute_sample_weight("balanced", speakers))
    log_likelihoods = -count * (np.log(losses + 1e-12) / 2 if is_score else losses)
    return round(float(SHARES @ softmax(log_likelihoods + np.log(SHARES * (1 - SHARES)))), 3)
