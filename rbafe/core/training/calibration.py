"""Making probabilities and scores mean what they say."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

LEAST_SPEAKERS = 20
LEAST_SPEAKERS_PER_CLASS = 5
TEMPERATURES = (0.25, 20.0)


def enough_to_calibrate(targets: np.ndarray, speakers: np.ndarray, classes: int) -> bool:
    per_class = [len(set(speakers[targets == index])) for index in range(classes)]
    return len(set(speakers)) >= LEAST_SPEAKERS and min(per_class) >= LEAST_SPEAKERS_PER_CLASS


def fit_calibration(probabilities: np.ndarray, targets: np.ndarray, *, balanced: bool) -> tuple[float, np.ndarray]:
    """The temperature and prior for softmax(log p / temperature + log prior).

    A network trained with `balanced` classes takes them to be equally common, so the prior puts their shares back.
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


def fit_stretch(scores: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The slope and intercept that take scores to their targets. It never shrinks them, and at most doubles them."""
    slope = float(np.clip(np.cov(scores, targets, ddof=0)[0, 1] / (scores.var() + 1e-12), 1, 2))
    return slope, float(targets.mean() - slope * scores.mean())
