"""The stacked linear model over whole-recording statistics, which stands beside a network or alone."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import keras
import numpy as np
from keras import ops
from scipy.special import softmax

from rbafe.core.backend.loops import Tensor
from rbafe.core.data.splits import stratified_group_folds
from rbafe.core.data.task import Task
from rbafe.core.model.examples import Examples
from rbafe.core.model.linear_model import OUTLIER, standardised
from rbafe.core.model.scaling import scaled
from rbafe.core.model.stacking import fit_stack, fit_task_weights
from rbafe.core.model.standardisation import mean_and_scale

SHARD_ROWS = 2500  # A fit's cost grows as the cube of its rows.
LEAST_TASK_SPEAKERS = 6  # A task with fewer is learnt together with the others.
STARTING_RUN = "the starting run"


class FeatureGroup(NamedTuple):
    """A source of the linear probe: some columns of one of the front end's features, which has one row."""

    title: str
    feature: str
    start: int
    stop: int
    counts: bool = False  # of words, which are sparse, and so are not standardised


class ProbeFit(NamedTuple):
    """For each recording that it was fitted on, with answers from the model that lacks its speaker."""

    held_out: np.ndarray  # (recordings, outputs)
    alone: np.ndarray  # (recordings, sources, outputs)
    weights: np.ndarray  # (recordings, sources), which differ by task


class StackedProbe(keras.layers.Layer):
    """Logits or a score, fitted without gradients. Each of several `speech_tasks` has weights of its own."""

    def __init__(self, task: Task, sources: Sequence[FeatureGroup], speech_tasks: int) -> None:
        super().__init__(dtype="float32", trainable=False)
        # Keras would wrap a sequence of them, and search it for layers.
        self.sources = lambda: sources
        self.classes, self.count = len(task.classes), max(speech_tasks, 1)
        self.sizes = tuple({each.feature: each.stop for each in sources}.items())
        total = sum(size for _, size in self.sizes)
        self.mean = self.add_weight((self.count, total), "zeros", name="mean")
        self.scale = self.add_weight((self.count, total), "ones", name="scale")
        self.kernel = self.add_weight((self.count, total, task.outputs), "zeros", name="kernel")
        self.bias = self.add_weight((self.count, task.outputs), "zeros", name="bias")
        self.task_weights = self.add_weight((self.count,), "ones", name="task_weights")
        self.built = True

    def score(self, features: dict[str, Tensor]) -> Tensor:
        task = self.task_of(features)
        inputs = scaled(self._statistics(features), self.mean[task], self.scale[task], OUTLIER)
        return ops.matmul(inputs, self.kernel[task])[0] + self.bias[task]

    def task_of(self, features: dict[str, Tensor]) -> Tensor:
        """The number in `task` or, if that is negative or absent, that of the task which the recording is most like."""
        if self.count == 1:
            return 0
        standard = scaled(self._statistics(features), self.mean, self.scale, OUTLIER)
        nearest = ops.argmin(ops.sum(ops.square(standard) / 2 + ops.log(self.scale), axis=1))
        return ops.where(features["task"][0] >= 0, features["task"][0], nearest) if "task" in features else nearest

    def means(self, task: int) -> np.ndarray:
        return self.mean.numpy()[task]

    def _statistics(self, features: dict[str, Tensor]) -> Tensor:
        return ops.concatenate([features[name] for name, _ in self.sizes], axis=1)

    def fit(self, known: Examples, trained: "StackedProbe | None" = None) -> ProbeFit:
        """A `trained` probe's answer is one more source."""
        rows, tasks, outputs = len(known.targets), known.tasks(), self.bias.shape[1]
        sources = len(self.sources()) + bool(trained)
        fit = ProbeFit(np.zeros((rows, outputs)), np.zeros((rows, sources, outputs)), np.zeros((rows, sources)))
        for task in range(self.count):
            own = np.flatnonzero(tasks == task) if self.count > 1 else np.arange(rows)
            members = own if self._can_learn(known.at(own), LEAST_TASK_SPEAKERS) else np.arange(rows)
            for whole, part in zip(fit, self._fit_task(task, known.at(members), trained), strict=True):
                whole[own] = part[np.isin(members, own)]
        if self.count > 1:
            answers = softmax(fit.held_out, axis=1) if self.classes else fit.held_out
            wanted = np.eye(outputs)[known.targets.astype(int)] if self.classes else known.targets[:, None]
            self.task_weights.assign(fit_task_weights(answers, wanted, known.visits(), tasks, self.count))
        return fit

    def _can_learn(self, examples: Examples, speakers: int) -> bool:
        return len(set(examples.speakers)) >= speakers and len(set(examples.targets)) >= self.classes

    def _fit_task(self, task: int, known: Examples, trained: "StackedProbe | None") -> list[np.ndarray]:
        """A large corpus is fitted in shards of speakers, which are averaged."""
        count = -(-len(known.with_copies()[1]) // SHARD_ROWS)
        numbers = stratified_group_folds(known.speakers, known.targets, count, np.random.default_rng(0))
        shards = [np.flatnonzero(numbers == number) for number in range(count)]
        if not all(self._can_learn(known.at(shard), LEAST_TASK_SPEAKERS) for shard in shards):
            shards = [np.arange(len(numbers))]
        kernels: list[np.ndarray] = []
        biases, parts = [], []
        for positions in shards:
            shard, recordings = known.at(positions).with_copies()
            statistics = np.block([[entry.array(name) for name, _ in self.sizes] for entry in shard.entries])
            if not kernels:
                mean, scale = self._scaling(statistics)
            inputs = standardised(statistics, mean, scale)
            sources, prior = np.split(inputs, self._edges(), axis=1), self._prior()
            if trained:
                row = min(task, trained.count - 1)
                inherited = trained.kernel.numpy()[row] * (scale / trained.scale.numpy()[row])[:, None]
                sources, prior = [*sources, inputs @ inherited], [*prior, 2 * sum(prior)]
            stack = fit_stack(
                sources,
                shard.targets,
                speakers=shard.speakers,
                classes=self.classes,
                recordings=recordings,
                prior=prior,
            )
            own, of_answers = np.split(stack.kernel, [len(mean)])
            kernels.append(own + inherited @ of_answers if trained else own)
            biases.append(stack.bias)
            parts.append((stack.held_out, stack.alone.transpose(1, 0, 2), np.tile(stack.weights, (len(positions), 1))))
        values = mean, scale, np.mean(kernels, axis=0), np.mean(biases, axis=0)
        for weight, value in zip((self.mean, self.scale, self.kernel, self.bias), values, strict=True):
            weight.assign(np.concatenate([weight.numpy()[:task], [value], weight.numpy()[task + 1 :]]))
        return [np.concatenate(each)[np.argsort(np.concatenate(shards))] for each in zip(*parts, strict=True)]

    def _edges(self) -> np.ndarray:
        return np.cumsum([each.stop - each.start for each in self.sources()])[:-1]

    def _scaling(self, statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, scale = (each.astype("float32") for each in mean_and_scale(statistics))
        counts = np.concatenate([np.full(each.stop - each.start, each.counts) for each in self.sources()])
        inverse_frequency = 1 + np.log((1 + len(statistics)) / (1 + np.count_nonzero(statistics[:, counts], axis=0)))
        scale[counts] = inverse_frequency**-0.5
        return mean, scale

    def _prior(self) -> list[float]:
        """The layers of one encoder say much the same, so each counts for less."""
        siblings = Counter(each.feature for each in self.sources())
        return [siblings[each.feature] ** -0.5 for each in self.sources()]
