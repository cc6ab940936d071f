"""A second task in training: telling a recording's voice and pace statistics from one window."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.model.scaling import fit_scaling, scaled

OUTLIER = 3.0  # standard deviations


class AuxiliaryHead(keras.layers.Layer):
    """One label per speaker teaches little. Dozens of statistics teach what a voice is like, and need no labels."""

    def __init__(self, width: int, statistics: int, weight: float, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.weight, self.tracker = weight, keras.metrics.Mean(name="auxiliary_loss")
        self.mean = self.add_weight((statistics,), "zeros", trainable=False, name="mean")
        self.scale = self.add_weight((statistics,), "ones", trainable=False, name="scale")
        self.kernel = self.add_weight((width, statistics), "zeros", name="kernel")
        self.bias = self.add_weight((statistics,), "zeros", name="bias")
        self.built = True

    def adapt(self, sample: np.ndarray) -> None:
        fit_scaling(sample, self.mean, self.scale)

    def call(self, pooled: Tensor, statistics: Tensor) -> Tensor:
        wanted = scaled(statistics, self.mean, self.scale, OUTLIER)
        loss = self.weight * ops.mean(ops.square(ops.matmul(pooled, self.kernel) + self.bias - wanted))
        self.add_loss(loss)
        self.tracker.update_state(loss)
        return loss
