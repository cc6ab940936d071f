"""The linear model over whole-recording statistics that stands beside the network."""

import keras
import numpy as np
from keras import ops

from rbafe.core.linear import OUTLIER, fit_linear
from rbafe.core.loops import Tensor
from rbafe.core.network import Examples
from rbafe.core.task import Task
from rbafe.features import summary


class LinearPath(keras.layers.Layer):
    """(batch, summary.SIZE) to logits or a score. It is fitted on its own, not by gradients."""

    def __init__(self, task: Task) -> None:
        super().__init__(dtype="float32", trainable=False)
        self.classes = len(task.classes)
        self.mean = self.add_weight((summary.SIZE,), "zeros", name="mean")
        self.scale = self.add_weight((summary.SIZE,), "ones", name="scale")
        self.kernel = self.add_weight((summary.SIZE, task.outputs), "zeros", name="kernel")
        self.bias = self.add_weight((task.outputs,), "zeros", name="bias")
        self.built = True

    def call(self, statistics: Tensor) -> Tensor:
        return ops.matmul(ops.clip((statistics - self.mean) / self.scale, -OUTLIER, OUTLIER), self.kernel) + self.bias

    def fit(self, train: Examples) -> None:
        statistics = np.concatenate([entry.array("summary") for entry in train.entries])
        linear = fit_linear(statistics, train.targets, train.speakers, classes=self.classes)
        for name in ("mean", "scale", "kernel", "bias"):
            getattr(self, name).assign(getattr(linear, name))
