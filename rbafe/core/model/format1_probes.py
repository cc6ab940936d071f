"""The linear probes of models of format 1, which are scored and never fitted. Stored weights go by these names."""

from collections.abc import Mapping

import keras
import numpy as np
from keras import ops
from scipy.linalg import block_diag

from rbafe.core.backend.loops import Tensor
from rbafe.core.model.linear_model import OUTLIER
from rbafe.core.model.scaling import scaled


class BlendedPath(keras.layers.Layer):
    """`sizes` names the features that it reads, each of shape (1, size)."""

    def __init__(self, outputs: int, sizes: Mapping[str, int], further_inputs: int = 0) -> None:
        super().__init__(dtype="float32", trainable=False)
        self.sizes, total = tuple(sorted(sizes.items())), sum(sizes.values()) + further_inputs
        self.mean = self.add_weight((total,), "zeros", name="mean")
        self.scale = self.add_weight((total,), "ones", name="scale")
        self.kernel = self.add_weight((total, outputs), "zeros", name="kernel")
        self.bias = self.add_weight((outputs,), "zeros", name="bias")
        self.built = True

    def score(self, features: dict[str, Tensor]) -> Tensor:
        inputs = self._inputs(ops.concatenate([features[name] for name, _ in self.sizes], axis=1))
        return ops.matmul(scaled(inputs, self.mean, self.scale, OUTLIER), self.kernel)[0] + self.bias

    def means(self, _task: int) -> np.ndarray:
        return self.mean.numpy()

    def _inputs(self, statistics: Tensor) -> Tensor:
        return statistics


class LinearPath(BlendedPath):
    """Each feature adds one input: how far it lies from the training mean."""

    def __init__(self, outputs: int, sizes: Mapping[str, int]) -> None:
        super().__init__(outputs, sizes, len(sizes))

    def _inputs(self, statistics: Tensor) -> Tensor:
        groups = len(self.sizes)
        averaging = block_diag(*(np.full((size, 1), 1 / size, "float32") for _, size in self.sizes))
        standard = scaled(statistics, self.mean[:-groups], self.scale[:-groups], OUTLIER)
        return ops.concatenate([statistics, ops.log(1e-3 + ops.matmul(ops.square(standard), averaging))], axis=1)
