"""The part of a model that is trained."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, ClassVar, Self

import keras
import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor, map_in_batches
from rbafe.core.config.settings import Settings
from rbafe.core.data.task import Task
from rbafe.core.model.decision import Decision
from rbafe.core.model.examples import Examples
from rbafe.core.model.format1_probes import BlendedPath
from rbafe.core.model.linear_probe import FeatureGroup, ProbeFit, StackedProbe
from rbafe.core.utils.disk_cache import CacheEntry


class Network(keras.Model):
    """`call` takes a batch of windows and gives logits, or a standardised score. The rest works on one recording."""

    settings_type: ClassVar[type[Settings]]
    windows_at_once: ClassVar[int]

    def __init__(
        self,
        settings: Settings,
        task: Task,
        *,
        sources: Sequence[Sequence[Any]] = (),
        speech_tasks: Sequence[str] = (),
        format_1_probe: Callable[[], BlendedPath] | None = None,
        **kwargs: Any,
    ) -> None:
        """`sources` are the FeatureGroups that a linear probe would read. Models of format 1 make another probe."""
        super().__init__(**kwargs)
        self.settings: Any = settings
        self.task, self.speech_tasks, self.format_1 = task, tuple(speech_tasks), format_1_probe is not None
        groups = [FeatureGroup(*each) for each in sources]
        self._sources = lambda: groups
        self.linear_path: Any = None
        if settings.linear_share or settings.probe_only:
            self.linear_path = format_1_probe() if format_1_probe else StackedProbe(task, groups, len(speech_tasks))
        self.decision: Any = None if self.format_1 else Decision(len(speech_tasks))
        self.centre, self.spread = self.fitted("centre", (), 0.0), self.fitted("spread", (), 1.0)
        self.score_range = self.fitted("score_range", (2,), 0.0)
        self.temperature = self.fitted("temperature", (), 1.0)
        self.prior = self.fitted("prior", (task.outputs,), 1 / task.outputs)
        given = settings.linear_share
        self.linear_share: Tensor = self.fitted("share", (), 0.5) if given == "auto" else given

    def fitted(self, name: str, shape: tuple[int, ...], start: float) -> Tensor:
        """A float32 weight that is set from the data, not by gradients."""
        initializer = keras.initializers.Constant(start)
        return self.add_weight(shape, initializer, "float32", trainable=False, autocast=False, name=name)

    def crop(self, entry: CacheEntry, random: np.random.Generator) -> dict[str, np.ndarray]:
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

    def initialise(self, train: Examples) -> None:
        """Start from the data any weights that should not start at random. It follows `adapt`."""

    def reestimate(self, train: Examples) -> None:
        """After training, fit anew without dropout whatever was fitted with it."""

    def output_layer(self) -> keras.layers.Layer:
        raise NotImplementedError

    def rescale(self, slope: float, intercept: float) -> None:
        """Change the last layer, so that the network's own score becomes slope * score + intercept."""
        layer = self.output_layer()
        layer.kernel.assign(slope * layer.kernel)
        layer.bias.assign(slope * layer.bias + ((slope - 1) * self.centre + intercept) / self.spread)

    def inherit(self, trained: "Network") -> None:
        """Start from another network's layers, with its last only if it answers the same question."""
        same_question = (self.task.target, *self.task.classes) == (trained.task.target, *trained.task.classes)
        for own, other in zip(
            self._transferable_weights(same_question), trained._transferable_weights(same_question), strict=True
        ):
            own.assign(other)

    def _transferable_weights(self, with_output: bool) -> list[Tensor]:
        left_out = set() if with_output else set(map(id, self.output_layer().weights))
        layers = [layer for layer in self.layers if layer not in (self.linear_path, self.decision)]
        return [weight for layer in layers for weight in layer.weights if id(weight) not in left_out]

    def sample(self, examples: Examples, count: int) -> dict[str, np.ndarray]:
        """A batch of crops from all over the examples, the same every time."""
        random = np.random.default_rng(0)
        positions = np.resize(random.permutation(len(examples.entries)), count)
        crops = [self.crop(examples.entries[position], random) for position in positions.tolist()]
        return {name: np.stack([crop[name] for crop in crops]) for name in crops[0]}

    def fit_linear_probe(self, known: Examples, trained: "Network | None" = None) -> ProbeFit:
        """From the `trained` network's probe, unless that read other statistics, as one of format 1 does."""
        fits = trained and not trained.format_1 and trained.linear_path and trained._sources() == self._sources()
        return self.linear_path.fit(known, trained.linear_path if trained and fits else None)

    def after_epoch(self, train: Examples) -> dict[str, float]:
        """Figures to follow through training, beside the losses."""
        return {}

    def epoch_problem(self, epoch: dict[str, float]) -> str | None:
        """Why an epoch with these figures must not be kept, and what to do about it."""
        return None

    def inspect(self, validation: Examples) -> dict[str, Any]:
        """Figures about the trained network, for the run's record."""
        return {}

    def score(self, features: dict[str, Tensor]) -> Tensor:
        """(outputs,): uncalibrated probabilities or the score."""
        if not self.linear_path:
            return self._pooled_windows(features)
        mixed = self.linear_path.score(features)
        if not self.settings.probe_only:
            mixed = (1 - self.linear_share) * self.parts(features)["network"] + self.linear_share * mixed
        return ops.softmax(mixed) if self.task.classes else mixed

    def task_of(self, features: dict[str, Tensor]) -> Tensor:
        return self.linear_path.task_of(features) if self.speech_tasks else 0

    def decision_prior(self) -> Tensor:
        """The class whose probability is highest relative to this is predicted."""
        if self.settings.specificity or self.settings.sensitivity:
            return ops.stack([1 - self.decision.threshold.value, self.decision.threshold.value])
        return self.prior.value

    def parts(self, features: dict[str, Tensor]) -> dict[str, Tensor]:
        """The logits or score of the `network` and of any `linear` path, before they are mixed."""
        pooled = self._pooled_windows(features)
        linear = {"linear": self.linear_path.score(features)} if self.linear_path else {}
        return {"network": _log(pooled) if self.task.classes else pooled, **linear}

    def window_weights(self, windows: dict[str, Tensor]) -> Tensor:
        """(batch, 1): how much each counts towards its recording's answer."""
        return ops.ones((ops.shape(next(iter(windows.values())))[0], 1), "float32")

    def _pooled_windows(self, features: dict[str, Tensor]) -> Tensor:
        outputs, weights = self.weighted_windows(lambda windows: self(windows, training=False), features)
        if not self.task.classes:
            return weighted_mean(outputs, weights) * self.spread + self.centre
        mean = weighted_mean(ops.softmax(outputs), weights)
        if self.settings.pooling == "mean":
            return mean
        # The mean counts as one more vote, which breaks ties and can never overturn a majority.
        votes = ops.sum(ops.one_hot(ops.argmax(outputs, axis=1), self.task.outputs) * weights, axis=0)
        return (votes + mean) / (ops.sum(votes) + 1)

    def weighted_windows(
        self, function: Callable[[dict[str, Tensor]], Tensor], features: dict[str, Tensor]
    ) -> tuple[Tensor, Tensor]:
        """A row for each window of a recording, from a function of a batch of them, and each window's weight."""
        total = self.window_count(features)

        def batch(first: Tensor, count: Tensor) -> Tensor:
            windows = self.windows(features, ops.minimum(first + ops.arange(count, dtype="int32"), total - 1))
            return ops.concatenate([function(windows), self.window_weights(windows)], axis=1)

        rows = map_in_batches(batch, total, limit=self.windows_at_once)
        return rows[:, :-1], rows[:, -1:]

    def calibrated(self, raw: Tensor) -> Tensor:
        """What `score` gave, as calibrated probabilities or as a score within its scale."""
        if not self.task.classes:
            return ops.clip(raw, self.score_range[0], self.score_range[1])
        return ops.softmax(_log(raw) / self.temperature + ops.log(self.prior))

    def get_config(self) -> dict[str, Any]:
        config = {"name": self.name, "settings": self.settings.shareable(), "task": asdict(self.task)}
        own = {"sources": list(map(list, self._sources())), "speech_tasks": list(self.speech_tasks)}
        return config | ({} if self.format_1 else own)

    @classmethod
    def from_config(cls, config: dict[str, Any], **further: Any) -> Self:
        parts = keras.saving.deserialize_keras_object({key: config[key] for key in config if key != "settings"})
        settings = cls.settings_type(**cls.settings_type.in_format_1 | config["settings"])
        return cls(settings, Task.from_record(parts.pop("task")), **parts, **further)


def weighted_mean(rows: Tensor, weights: Tensor) -> Tensor:
    return ops.sum(rows * weights, axis=0) / ops.sum(weights)


def _log(probabilities: Tensor) -> Tensor:
    return ops.log(ops.maximum(probabilities, 1e-12))
