"""What is fitted on held-out answers: temperature, prior, the linear probe's weight, a threshold and an interval."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.utils.class_weight import compute_sample_weight

LEAST_SPEAKERS = 20
LEAST_SPEAKERS_PER_CLASS = 5
TEMPERATURES = (0.25, 20.0)
COVERAGE = 0.9
SHARES = np.linspace(0.025, 0.975, 20)


def enough_to_calibrate(targets: np.ndarray, speakers: np.ndarray, classes: int) -> bool:
    per_class = [len(set(speakers[targets == index])) for index in range(classes)]
    return len(set(speakers)) >= LEAST_SPEAKERS and min(per_class) >= LEAST_SPEAKERS_PER_CLASS


def fit_calibration(
    probabilities: np.ndarray, targets: np.ndarray, *, balanced: bool, doubt: float = np.inf
) -> tuple[float, np.ndarray]:
    """The temperature and prior for softmax(log p / temperature + log prior).

    A network trained with `balanced` classes takes them to be equally common, so the prior puts their proportions back.
    `doubt` is the standard deviation of the temperature's logarithm around 0, before any data.
    """
    classes = probabilities.shape[1]
    labels = np.eye(classes)[targets.astype(int)]
    prior = labels.mean(axis=0) if balanced else np.full(classes, 1 / classes)
    # Platt's softened labels: a small validation set with no errors is no reason for certainty.
    counts = labels @ labels.sum(axis=0)[:, None]
    softened = (labels * counts + 1) / (counts + classes)
    logits = np.log(np.maximum(probabilities, 1e-12))

    def loss(log_temperature: float) -> float:
        likelihood = np.sum(softened * log_softmax(logits / np.exp(log_temperature) + np.log(prior), axis=1))
        return (log_temperature / doubt) ** 2 / 2 - likelihood

    return float(np.exp(minimize_scalar(loss, bounds=np.log(TEMPERATURES), method="bounded").x)), prior


def fit_rescaling(scores: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The slope and intercept that take scores to their targets. It never shrinks them, and at most doubles them."""
    slope = float(np.clip(np.cov(scores, targets, ddof=0)[0, 1] / (scores.var() + 1e-12), 1, 2))
    return slope, float(targets.mean() - slope * scores.mean())


def fit_mixing_weight(
    network: np.ndarray, linear: np.ndarray, targets: np.ndarray, speakers: np.ndarray, sources: int = 3
) -> float:
    """The proportion's posterior mean, from each recording's logits or score.

    The best share on a few speakers is mostly luck. So each speaker counts as one observation, and until they say
    otherwise, a beta prior has the network count for as much as three of the probe's `sources`.
    """
    is_score, count = network.shape[1] == 1, len(np.unique(speakers))
    by_class = compute_sample_weight(None if is_score else "balanced", targets)
    each = [per_row_losses((1 - share) * network + share * linear, targets) for share in SHARES]
    losses = np.average(each, axis=1, weights=by_class * compute_sample_weight("balanced", speakers))
    log_likelihoods = -count * (np.log(losses + 1e-12) / 2 if is_score else losses)
    return round(
        float(SHARES @ softmax(log_likelihoods + np.log(SHARES ** (max(sources, 3) * 2 / 3 - 1) * (1 - SHARES)))), 3
    )


def per_row_losses(outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each row's squared error, or the cross-entropy of its logits."""
    if outputs.shape[1] == 1:
        return (outputs[:, 0] - targets) ** 2
    return -log_softmax(outputs, axis=1)[np.arange(len(targets)), targets.astype(int)]


def conformal_quantile(values: np.ndarray, speakers: np.ndarray, level: float) -> float:
    """What a new speaker's value stays within, with this probability. Infinite if the speakers are too few to say."""
    count = len(np.unique(speakers))
    if level * (count + 1) > count + 1e-9:
        return np.inf
    weights = compute_sample_weight("balanced", speakers)
    return float(
        np.quantile(values, min(level * (count + 1) / count, 1) - 1e-9, method="inverted_cdf", weights=weights)
    )


def fit_threshold(
    probabilities: np.ndarray,
    targets: np.ndarray,
    speakers: np.ndarray,
    *,
    specificity: float | None,
    sensitivity: float | None,
) -> float:
    """The positive class's probability above which it is predicted. With too few speakers, none of them is missed."""
    level, sign, members = (specificity, 1, targets == 0) if specificity else (sensitivity or 0, -1, targets == 1)
    values = sign * probabilities[members]
    return sign * (min(conformal_quantile(values, speakers[members], level), values.max()) + 1e-6)
