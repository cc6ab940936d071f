"""A penalised linear model, with the penalty chosen on held-out training speakers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from rbafe.core.training.splits import deal_speakers

PENALTIES = 10 ** np.arange(4, -1.1, -0.5)
INNER_FOLDS = 5
OUTLIER = 4.0  # standard deviations; beyond it an input has no further effect


@dataclass(frozen=True)
class Linear:
    """Logits under equal class priors, or a score: clip((x - mean) / scale, ±OUTLIER) @ kernel + bias."""

    mean: np.ndarray
    scale: np.ndarray
    kernel: np.ndarray
    bias: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return np.clip((inputs - self.mean) / self.scale, -OUTLIER, OUTLIER) @ self.kernel + self.bias


def fit_linear(
    inputs: np.ndarray, targets: np.ndarray, speakers: np.ndarray, *, classes: int, emphasis: np.ndarray | float = 1.0
) -> Linear:
    """`classes` is 0 for a score. A column with a larger `emphasis` is penalised less."""
    inputs = np.asarray(inputs, "float64")
    weights = compute_sample_weight("balanced", targets) if classes else np.ones(len(targets))
    numbers = deal_speakers(speakers, targets, INNER_FOLDS, np.random.default_rng(0))
    losses = np.zeros(len(PENALTIES))
    with threadpool_limits(1):  # The problems are so small that threads only get in each other's way.
        for held_out in (numbers == number for number in np.unique(numbers)):
            if held_out.all() or (classes and len(np.unique(targets[~held_out])) < classes):
                continue
            path = _fit_path(inputs[~held_out], targets[~held_out], classes, emphasis, PENALTIES)
            losses += [weights[held_out] @ losses_of(model(inputs[held_out]), targets[held_out]) for model in path]
        return _fit_path(inputs, targets, classes, emphasis, PENALTIES[[losses.argmin()]])[0]


def standardisation(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's mean and scale, and whether it varies at all."""
    mean, deviation = inputs.mean(axis=0), inputs.std(axis=0)
    varies = deviation > 1e-6 * (1 + np.abs(mean))
    return mean, np.where(varies, deviation, 1.0), varies


def _fit_path(
    inputs: np.ndarray, targets: np.ndarray, classes: int, emphasis: np.ndarray | float, penalties: np.ndarray
) -> list[Linear]:
    mean, scale, varies = standardisation(inputs)
    emphasis = varies * emphasis
    scaled = np.clip((inputs - mean) / scale, -OUTLIER, OUTLIER) * emphasis
    classifier = LogisticRegression(class_weight="balanced", max_iter=1000, warm_start=True)
    models = []
    for penalty in penalties:
        model = (classifier.set_params(C=1 / penalty) if classes else Ridge(penalty)).fit(scaled, targets)
        kernel, bias = (np.atleast_2d(model.coef_) * emphasis).T, np.atleast_1d(model.intercept_).copy()
        if classes == 2:
            kernel, bias = kernel * [-0.5, 0.5], bias * [-0.5, 0.5]
        models.append(Linear(mean, scale, kernel, bias))
    return models


def losses_of(outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each row's squared error, or the cross-entropy of its logits."""
    if outputs.shape[1] == 1:
        return (outputs[:, 0] - targets) ** 2
    return -log_softmax(outputs, axis=1)[np.arange(len(targets)), targets.astype(int)]
