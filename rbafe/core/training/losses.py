"""The loss for a score."""

import keras
from keras import ops

from rbafe.core.loops import Tensor
from rbafe.core.training.replicas import sum_over_replicas


class RootMeanSquaredError(keras.losses.MeanSquaredError):
    """The root is taken after the mean over the batch; taken before, it would be the absolute error."""

    def __call__(self, truth: Tensor, prediction: Tensor, sample_weight: Tensor = None) -> Tensor:
        # On several devices Keras gives each its share of the mean, and adds up their losses and their gradients.
        share = super().__call__(truth, prediction, sample_weight)
        root, devices = ops.sqrt(sum_over_replicas(share) + 1e-12), sum_over_replicas(ops.ones(()))
        return root / devices + (share - ops.stop_gradient(share)) / (2 * root)
