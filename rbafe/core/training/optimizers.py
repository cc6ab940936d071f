"""The loss and the optimiser, where Keras's own would be wrong on several devices."""

import keras
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.backend.replicas import sum_over_replicas


class SharedLossScale(keras.optimizers.LossScaleOptimizer):
    """Skips a step that overflowed on any device. Keras looks at one device's gradients, before they are summed."""

    def check_finite(self, grads: list[Tensor]) -> Tensor:
        return sum_over_replicas(1 - ops.cast(super().check_finite(grads), "float32")) == 0


def optimizer_for(precision: str, weight_decay: float) -> keras.optimizers.Optimizer:
    """Only float16 needs its loss scaled: bfloat16 has the range of float32."""
    optimizer = keras.optimizers.Adam(weight_decay=weight_decay or None)
    return SharedLossScale(optimizer) if precision == "mixed_float16" else optimizer


class RootMeanSquaredError(keras.losses.MeanSquaredError):
    """The root is taken after the mean over the batch; taken before, it would be the absolute error."""

    def __call__(self, truth: Tensor, prediction: Tensor, sample_weight: Tensor = None) -> Tensor:
        # On several devices Keras gives each its proportion of the mean, and adds up their losses and their gradients.
        share = super().__call__(truth, prediction, sample_weight)
        root, devices = ops.sqrt(sum_over_replicas(share) + 1e-12), sum_over_replicas(ops.ones(()))
        return root / devices + (share - ops.stop_gradient(share)) / (2 * root)
