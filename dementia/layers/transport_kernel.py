"""The Optimal Transport Kernel embedding (Mialon et al. 2021)."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from rbafe.core.backend.layers import ConfigurableLayer
from rbafe.core.backend.loops import Shape, Tensor

KMEANS_ROUNDS = 100


@keras.saving.register_keras_serializable(package="dementia")
class TransportKernel(ConfigurableLayer):
    """Pools (batch, T, width) into (batch, references, width) along an entropic transport plan.

    The plan links the input rows to trainable reference rows by cosine similarity, with uniform masses on both
    sides. Each output row is a weighted mean of input rows, so it keeps their scale.

    Args:
        references: the number of output rows.
        epsilon: the weight of the plan's entropy; smaller gives a sharper plan.
        iterations: Sinkhorn rounds, run in the log domain and in float32.
    """

    def __init__(self, references: int, *, epsilon: float = 0.1, iterations: int = 10, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if min(references, epsilon, iterations) <= 0:
            raise ValueError(f"Every argument must be positive; received {references=}, {epsilon=}, {iterations=}.")
        self.references = references
        self.epsilon = epsilon
        self.iterations = iterations

    def build(self, rows_shape: Shape) -> None:
        limit = 1 / math.sqrt(self.references)
        self.reference = self.add_weight(
            name="reference",
            shape=(self.references, rows_shape[-1]),
            initializer=keras.initializers.RandomUniform(-limit, limit),
            autocast=False,
        )

    def adapt(self, rows: np.ndarray) -> None:
        """Start the references at the centres of spherical k-means on training rows, (..., width).

        Random ones resemble no row, so all gather much the same mean, and they hardly move at a fine-tuning rate.
        """
        random, rows = np.random.default_rng(0), normalize(rows.reshape(-1, rows.shape[-1]).astype("float32"))
        # The noise keeps centres apart where rows are repeated, or fewer than the references.
        seeds = np.resize(random.permutation(rows), self.reference.shape)
        centres, members = normalize(seeds + random.normal(0, 0.01 * rows.std(), seeds.shape).astype("float32")), None
        for _ in range(KMEANS_ROUNDS):
            members, previous = (rows @ centres.T).argmax(axis=1), members
            if np.array_equal(members, previous):
                break
            sums = (
                csr_array((np.ones(len(rows), "float32"), (members, np.arange(len(rows)))), (len(centres), len(rows)))
                @ rows
            )
            centres = normalize(np.where(sums.any(axis=1, keepdims=True), sums, centres))
        self.reference.assign(centres)

    def call(self, rows: Tensor) -> Tensor:
        directions = ops.normalize(ops.cast(rows, "float32"))
        scores = ops.matmul(directions, ops.transpose(ops.normalize(self.reference))) / self.epsilon
        # Uniform masses only shift the logarithms by constants, which the next normalisation removes.
        log_plan = scores
        for _ in range(self.iterations):
            log_plan = ops.log_softmax(ops.log_softmax(log_plan, axis=2), axis=1)
        weights = ops.transpose(ops.exp(log_plan), (0, 2, 1))
        return ops.matmul(ops.cast(weights, rows.dtype), rows)

    def compute_output_shape(self, rows_shape: Shape) -> Shape:
        return (rows_shape[0], self.references, rows_shape[-1])
