"""A second task in training: telling a recording's voice and pace statistics from one window."""

from contextvars import ContextVar
from typing import Any

import keras
import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.backend.replicas import sum_over_replicas
from rbafe.core.model.scaling import fit_scaling, scaled

OUTLIER = 3.0  # standard deviations
# Each device has a thread of its own. With `add_loss` they would share one list, and take each other's losses.
_PENDING: ContextVar[Tensor] = ContextVar("auxiliary_loss", default=None)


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
        _PENDING.set(loss)
        self.tracker.update_state(loss)
        return loss

    def take_loss(self) -> Tensor:
        """This device's part of the loss from the call just made, if one was."""
        loss = _PENDING.get()
        _PENDING.set(None)
        return 0.0 if loss is None else loss / sum_over_replicas(ops.ones(()))
