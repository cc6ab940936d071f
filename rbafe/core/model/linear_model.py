"""A penalised linear model, with the penalty chosen on held-out training speakers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from rbafe.core.data.splits import stratified_group_folds
from rbafe.core.model.standardisation import mean_and_scale

PENALTIES = 10 ** np.arange(4, -1.1, -0.5)
INNER_FOLDS = 5
OUTLIER = 4.0  # standard deviations; beyond it an input has no further effect


@dataclass(frozen=True)
class LinearModel:
    """Logits under equal class priors, or a score: clip((x - mean) / scale, ±OUTLIER) @ kernel + bias."""

    mean: np.ndarray
    scale: np.ndarray
    kernel: np.ndarray
    bias: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return np.clip((inputs - self.mean) / self.scale, -OUTLIER, OUTLIER) @ self.kernel + self.bias


def fit_linear(
    inputs: np.ndarray,
    targets: np.ndarray,
    speakers: np.ndarray,
    *,
    classes: int,
    feature_weights: np.ndarray | float = 1.0,
) -> LinearModel:
    """`classes` is 0 for a score. A column with a larger `emphasis` is penalised less."""
    inputs = np.asarray(inputs, "float64")
    weights = compute_sample_weight("balanced", targets) if classes else np.ones(len(targets))
    numbers = stratified_group_folds(speakers, targets, INNER_FOLDS, np.random.default_rng(0))
    losses = np.zeros(len(PENALTIES))
    with threadpool_limits(1):  # The problems are so small that threads only get in each other's way.
        for held_out in (numbers == number for number in np.unique(numbers)):
            if held_out.all() or (classes and len(np.unique(targets[~held_out])) < classes):
                continue
            path = _fit_path(inputs[~held_out], targets[~held_out], classes, feature_weights, PENALTIES)
            losses += [weights[held_out] @ per_row_losses(model(inputs[held_out]), targets[held_out]) for model in path]
        return _fit_path(inputs, targets, classes, feature_weights, PENALTIES[[losses.argmin()]])[0]


def _fit_path(
    inputs: np.ndarray, targets: np.ndarray, classes: int, feature_weights: np.ndarray | float, penalties: np.ndarray
) -> list[LinearModel]:
    mean, scale = mean_and_scale(inputs)
    feature_weights = np.isclose(scale, inputs.std(axis=0)) * feature_weights  # A constant column has no effect.
    scaled = np.clip((inputs - mean) / scale, -OUTLIER, OUTLIER) * feature_weights
    classifier = LogisticRegression(class_weight="balanced", max_iter=1000, warm_start=True)
    models = []
    for penalty in penalties:
        model = (classifier.set_params(C=1 / penalty) if classes else Ridge(penalty)).fit(scaled, targets)
        kernel, bias = (np.atleast_2d(model.coef_) * feature_weights).T, np.atleast_1d(model.intercept_).copy()
        if classes == 2:
            kernel, bias = kernel * [-0.5, 0.5], bias * [-0.5, 0.5]
        models.append(LinearModel(mean, scale, kernel, bias))
    return models


def per_row_losses(outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each row's squared error, or the cross-entropy of its logits."""
    if outputs.shape[1] == 1:
        return (outputs[:, 0] - targets) ** 2
    return -log_softmax(outputs, axis=1)[np.arange(len(targets)), targets.astype(int)]
