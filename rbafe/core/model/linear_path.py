"""The linear model over whole-recording statistics that can stand beside a network."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import keras
import numpy as np
from keras import ops
from scipy.linalg import block_diag

from rbafe.core.loops import Tensor
from rbafe.core.model.linear import OUTLIER, fit_linear, standardisation
from rbafe.core.task import Task

if TYPE_CHECKING:
    from rbafe.core.model.network import Examples

USUAL_SIZE = 100  # of a group, for which the range of penalties was set
DISTANCE_SHARE = 0.1  # of its group's weight


class LinearPath(keras.layers.Layer):
    """A recording's features to logits or a score. It is fitted on its own, not by gradients.

    `sizes` names the groups of statistics that it reads, each of shape (1, size). Every group counts the same, whatever
    its size, and adds one input: how far it lies from the training mean, since speech can be odd in many directions.
    """

    def __init__(self, task: Task, sizes: Mapping[str, int]) -> None:
        super().__init__(dtype="float32", trainable=False)
        self.classes, self.names = len(task.classes), sorted(sizes)
        # (statistics, groups): a product with it takes each group's mean.
        self.averaging = block_diag(*(np.full((sizes[name], 1), 1 / sizes[name], "float32") for name in self.names))
        total = sum(self.averaging.shape)
        self.mean = self.add_weight((total,), "zeros", name="mean")
        self.scale = self.add_weight((total,), "ones", name="scale")
        self.kernel = self.add_weight((total, task.outputs), "zeros", name="kernel")
        self.bias = self.add_weight((task.outputs,), "zeros", name="bias")
        self.built = True

    def score(self, features: dict[str, Tensor]) -> Tensor:
        statistics = ops.concatenate([features[name] for name in self.names], axis=1)
        inputs = self._with_distances(statistics, self.mean[: -len(self.names)], self.scale[: -len(self.names)])
        return ops.matmul(_scaled(inputs, self.mean, self.scale), self.kernel)[0] + self.bias

    def fit(self, train: "Examples") -> None:
        statistics = np.block([[entry.array(name) for name in self.names] for entry in train.entries])
        mean, scale, _ = standardisation(statistics.astype("float64"))
        inputs = np.asarray(self._with_distances(statistics, mean.astype("float32"), scale.astype("float32")))
        shares = np.concatenate([self.averaging.sum(axis=1), np.full(len(self.names), DISTANCE_SHARE)])
        emphasis = np.sqrt(USUAL_SIZE * shares)
        linear = fit_linear(inputs, train.targets, train.speakers, classes=self.classes, emphasis=emphasis)
        for name in ("mean", "scale", "kernel", "bias"):
            getattr(self, name).assign(getattr(linear, name))

    def _with_distances(self, statistics: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
        distances = ops.log(1e-3 + ops.matmul(ops.square(_scaled(statistics, mean, scale)), self.averaging))
        return ops.concatenate([statistics, distances], axis=1)


def _scaled(inputs: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
    return ops.clip((inputs - mean) / scale, -OUTLIER, OUTLIER)
