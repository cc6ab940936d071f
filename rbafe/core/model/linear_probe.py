"""The linear model over whole-recording statistics that can stand beside a network.

It gives logits or a score, and is fitted on its own, not by gradients. Fitted from a `trained` path, it takes that
one's answer as one more input.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import keras
import numpy as np
from keras import ops
from scipy.linalg import block_diag

from rbafe.core.backend.loops import Tensor
from rbafe.core.data.task import Task
from rbafe.core.model import scaling
from rbafe.core.model.examples import Examples
from rbafe.core.model.linear_model import OUTLIER, fit_linear
from rbafe.core.model.ridge import Columns, fit_ridge_ensemble

USUAL_SIZE = 100  # of a group, for which the range of penalties was set
DISTANCE_SHARE = 0.1  # of its group's weight
SHARD_ROWS = 1500  # A blend's cost grows as the cube of its rows.


class FeatureGroup(NamedTuple):
    """A group of statistics, or some of its columns."""

    name: str
    start: int = 0
    stop: int | None = None


class _Probe(keras.layers.Layer):
    """`sizes` names the groups of statistics that it reads, each of shape (1, size)."""

    def __init__(self, task: Task, sizes: Mapping[str, int], further_inputs: int = 0) -> None:
        super().__init__(dtype="float32", trainable=False)
        self.classes, self.names = len(task.classes), sorted(sizes)
        total = sum(sizes.values()) + further_inputs
        self.mean = self.add_weight((total,), "zeros", name="mean")
        self.scale = self.add_weight((total,), "ones", name="scale")
        self.kernel = self.add_weight((total, task.outputs), "zeros", name="kernel")
        self.bias = self.add_weight((task.outputs,), "zeros", name="bias")
        self.built = True

    def score(self, features: dict[str, Tensor]) -> Tensor:
        inputs = self._inputs(ops.concatenate([features[name] for name in self.names], axis=1))
        return ops.matmul(scaling.scaled(inputs, self.mean, self.scale, OUTLIER), self.kernel)[0] + self.bias

    def _inputs(self, statistics: Tensor) -> Tensor:
        return statistics

    def _read(self, examples: Examples) -> np.ndarray:
        return np.block([[entry.array(name) for name in self.names] for entry in examples.entries])

    def _scaled(self, inputs: np.ndarray) -> np.ndarray:
        return np.clip((inputs - self.mean.numpy()) / self.scale.numpy(), -OUTLIER, OUTLIER)

    def _inherited(self, trained: "_Probe | None", scaled: np.ndarray) -> np.ndarray:
        """The kernel that takes our scaled inputs to the trained path's answers, with a deviation of 1."""
        if trained is None:
            return np.zeros((scaled.shape[1], 0), "float32")
        kernel = trained.kernel.numpy() * (self.scale.numpy() / trained.scale.numpy())[:, None]
        return kernel / ((scaled @ kernel).std() or 1.0)


class LinearProbe(_Probe):
    """Every group counts the same, whatever its size, and adds one input: how far it lies from the training mean,
    since speech can be odd in many directions."""

    def __init__(self, task: Task, sizes: Mapping[str, int]) -> None:
        super().__init__(task, sizes, len(sizes))
        # (statistics, groups): a product with it takes each group's mean.
        self.averaging = block_diag(*(np.full((sizes[name], 1), 1 / sizes[name], "float32") for name in self.names))

    def fit(self, train: Examples, trained: _Probe | None = None) -> None:
        train, _ = train.with_copies()
        statistics = self._read(train).astype("float64")
        scaling.fit_scaling(np.pad(statistics, [(0, 0), (0, len(self.names))]), self.mean, self.scale)
        inputs = np.asarray(self._inputs(statistics.astype("float32")), "float64")
        scaling.fit_scaling(inputs, self.mean, self.scale)
        inherited = self._inherited(trained, scaled := self._scaled(inputs))
        own, answers = inherited.shape
        shares = [*self.averaging.sum(axis=1), *[DISTANCE_SHARE] * len(self.names), *[1.0] * answers]
        linear = fit_linear(
            np.hstack([inputs, scaled @ inherited]),
            train.targets,
            train.speakers,
            classes=self.classes,
            feature_weights=np.sqrt(USUAL_SIZE * np.array(shares)),
        )
        of_answers = linear.kernel[own:] / linear.scale[own:, None]
        self.kernel.assign(linear.kernel[:own] + inherited @ of_answers)
        self.bias.assign(linear.bias - linear.mean[own:] @ of_answers)

    def _inputs(self, statistics: Tensor) -> Tensor:
        groups = len(self.names)
        scaled = scaling.scaled(statistics, self.mean[:-groups], self.scale[:-groups], OUTLIER)
        return ops.concatenate([statistics, ops.log(1e-3 + ops.matmul(ops.square(scaled), self.averaging))], axis=1)


class RidgeProbe(_Probe):
    """For statistics that fall into a few views; see `blend`. A large corpus is fitted in shards, averaged."""

    def __init__(self, task: Task, sizes: Mapping[str, int], views: Sequence[Mapping[FeatureGroup, float]]) -> None:
        super().__init__(task, sizes)
        first = dict(zip(self.names, np.cumsum([0, *map(sizes.get, self.names)]).tolist(), strict=False))

        def columns(part: FeatureGroup) -> Columns:
            return Columns(first[part.name] + part.start, first[part.name] + (part.stop or sizes[part.name]))

        self._views = lambda: [{columns(part): weight for part, weight in view.items()} for view in views]

    def fit(self, train: Examples, trained: _Probe | None = None) -> None:
        count = -(-len(train.with_copies()[1]) // SHARD_ROWS)
        if self.classes:  # Every shard needs every class.
            count = min(count, np.bincount(train.targets.astype(int)).min())
        order = np.argsort(train.targets, kind="stable")
        kernels, biases = [], []
        for number in range(count):
            shard, recordings = train.at(order[number::count]).with_copies()
            statistics = self._read(shard)
            if not number:
                scaling.fit_scaling(statistics, self.mean, self.scale)
            inherited = self._inherited(trained, scaled := self._scaled(statistics))
            own, answers = inherited.shape
            views, start = self._views(), {Columns(own, own + answers): 1.0}
            kernel, bias = fit_ridge_ensemble(
                np.hstack([scaled, scaled @ inherited]),
                shard.targets,
                speakers=shard.speakers,
                recordings=recordings,
                classes=self.classes,
                views=[start, *(view | start for view in views)] if answers else views,
            )
            kernels.append(kernel[:own] + inherited @ kernel[own:])
            biases.append(bias)
        self.kernel.assign(np.mean(kernels, axis=0))
        self.bias.assign(np.mean(biases, axis=0))
