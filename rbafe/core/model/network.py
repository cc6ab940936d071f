"""The part of a model that is trained."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, ClassVar, Self

import keras
import numpy as np
from keras import ops

from rbafe.core.cache import Entry
from rbafe.core.loops import Tensor, map_in_batches
from rbafe.core.model.examples import Examples
from rbafe.core.model.linear_path import BlendedPath, LinearPath, Part
from rbafe.core.settings import Settings
from rbafe.core.task import Task


class Network(keras.Model):
    """`call` takes a batch of windows and gives logits, or a standardised score. The rest works on one recording."""

    settings_type: ClassVar[type[Settings]]
    windows_at_once: ClassVar[int]

    def __init__(
        self,
        settings: Settings,
        task: Task,
        statistics: Mapping[str, int],
        views: Sequence[Mapping[Part, float]] = (),
        **kwargs: Any,
    ) -> None:
        """`statistics` are the names and sizes of the features that a linear path would read, through any `views`."""
        super().__init__(**kwargs)
        self.settings: Any = settings
        self.task = task
        self.linear_path: LinearPath | BlendedPath | None = None
        if settings.linear_share:
            self.linear_path = BlendedPath(task, statistics, views) if views else LinearPath(task, statistics)
        self.centre, self.spread = self.fitted("centre", (), 0.0), self.fitted("spread", (), 1.0)
        self.score_range = self.fitted("score_range", (2,), 0.0)
        self.temperature = self.fitted("temperature", (), 1.0)
        self.prior = self.fitted("prior", (task.outputs,), 1 / task.outputs)

    def fitted(self, name: str, shape: tuple[int, ...], start: float) -> Tensor:
        """A float32 weight that is set from the data, not by gradients."""
        initializer = keras.initializers.Constant(start)
        return self.add_weight(shape, initializer, "float32", trainable=False, autocast=False, name=name)

    def crop(self, entry: Entry, random: np.random.Generator) -> dict[str, np.ndarray]:
        """One random window for training."""
        raise NotImplementedError

    def window_count(self, features: dict[str, Tensor]) -> Tensor:
        raise NotImplementedError

    def windows(self, features: dict[str, Tensor], numbers: Tensor) -> dict[str, Tensor]:
        """The batch of the windows with these numbers."""
        raise NotImplementedError

    def adapt(self, train: Examples) -> None:
        """Fit what needs no gradients, on the training speakers alone."""
        if not self.task.classes:
            self.centre.assign(train.targets.mean())
            self.spread.assign(train.targets.std() or 1.0)
            self.score_range.assign(self.task.score_range or (train.targets.min(), train.targets.max()))

    def output_layer(self) -> keras.layers.Layer:
        raise NotImplementedError

    def inherit(self, trained: "Network") -> None:
        """Start from another network's layers, with its last only if it answers the same question."""
        same_question = (self.task.target, *self.task.classes) == (trained.task.target, *trained.task.classes)
        for own, other in zip(self._learnt(same_question), trained._learnt(same_question), strict=True):
            own.assign(other)

    def _learnt(self, with_output: bool) -> list[Tensor]:
        left_out = set() if with_output else set(map(id, self.output_layer().weights))
        layers = [layer for layer in self.layers if layer is not self.linear_path]
        return [weight for layer in layers for weight in layer.weights if id(weight) not in left_out]

    def sample(self, examples: Examples, count: int) -> dict[str, np.ndarray]:
        """A batch of crops from all over the examples, the same every time."""
        random = np.random.default_rng(0)
        positions = np.resize(random.permutation(len(examples.entries)), count)
        crops = [self.crop(examples.entries[position], random) for position in positions.tolist()]
        return {name: np.stack([crop[name] for crop in crops]) for name in crops[0]}

    def fit_linear_path(self, examples: Examples, trained: "Network | None" = None) -> None:
        if self.linear_path:
            self.linear_path.fit(examples, trained.linear_path if trained else None)

    def after_epoch(self) -> dict[str, float]:
        """Figures to follow through training, beside the losses."""
        return {}

    def inspect(self, validation: Examples) -> dict[str, Any]:
        """Figures about the trained network, for the run's record."""
        return {}

    def score(self, features: dict[str, Tensor]) -> Tensor:
        """(outputs,): uncalibrated probabilities or the score."""
        pooled, share = self._pooled_windows(features), self.settings.linear_share
        if not self.linear_path:
            return pooled
        if self.task.classes:
            return ops.softmax((1 - share) * _log(pooled) + share * self.linear_path.score(features))
        return (1 - share) * pooled + share * self.linear_path.score(features)

    def _pooled_windows(self, features: dict[str, Tensor]) -> Tensor:
        outputs = self.map_windows(lambda windows: self(windows, training=False), features)
        if not self.task.classes:
            return ops.mean(outputs, axis=0) * self.spread + self.centre
        mean = ops.mean(ops.softmax(outputs), axis=0)
        if self.settings.pooling == "mean":
            return mean
        # The mean counts as one more vote, which breaks ties and can never overturn a majority.
        votes = ops.sum(ops.one_hot(ops.argmax(outputs, axis=1), self.task.outputs), axis=0)
        return (votes + mean) / (ops.sum(votes) + 1)

    def map_windows(self, function: Callable[[dict[str, Tensor]], Tensor], features: dict[str, Tensor]) -> Tensor:
        """A row for each window of a recording, from a function of a batch of them."""
        total = self.window_count(features)

        def batch(first: Tensor, count: Tensor) -> Tensor:
            return function(self.windows(features, ops.minimum(first + ops.arange(count, dtype="int32"), total - 1)))

        return map_in_batches(batch, total, limit=self.windows_at_once)

    def calibrated(self, raw: Tensor) -> Tensor:
        """What `score` gave, as calibrated probabilities or as a score within its scale."""
        if not self.task.classes:
            return ops.clip(raw, self.score_range[0], self.score_range[1])
        return ops.softmax(_log(raw) / self.temperature + ops.log(self.prior))

    def get_config(self) -> dict[str, Any]:
        # A model may be shared, so it does not say where its owner keeps the data.
        settings = self.settings.model_dump(mode="json", exclude={"dataset", "data", "init"})
        return {"name": self.name, "settings": settings, "task": asdict(self.task)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        parts = keras.saving.deserialize_keras_object({key: config[key] for key in config if key != "settings"})
        return cls(cls.settings_type(**config["settings"]), Task.from_record(parts.pop("task")), **parts)


def _log(probabilities: Tensor) -> Tensor:
    return ops.log(ops.maximum(probabilities, 1e-12))
