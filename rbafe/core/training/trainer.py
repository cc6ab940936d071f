"""Training one network: early stopping on validation speakers, and checkpoints between epochs."""

import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic
from typing import Any, Self

import keras
import numpy as np
from keras import ops
from tqdm import tqdm

from rbafe.core.errors import InputError
from rbafe.core.files import written_whole
from rbafe.core.loops import Tensor
from rbafe.core.model.network import Examples, Network
from rbafe.core.training.batches import Batches
from rbafe.core.training.optimizers import optimizer_for
from rbafe.core.training.replicas import strategy_for, sum_over_replicas

History = list[dict[str, float]]

CHECKPOINT_VALUES = 60_000_000  # Each so many put a minute between checkpoints, so that writing them stays cheap.


class RootMeanSquaredError(keras.losses.MeanSquaredError):
    """The root is taken after the mean over the batch; taken before, it would be the absolute error."""

    def __call__(self, truth: Tensor, prediction: Tensor, sample_weight: Tensor = None) -> Tensor:
        # On several devices Keras gives each its share of the mean, and adds up their losses and their gradients.
        share = super().__call__(truth, prediction, sample_weight)
        root, devices = ops.sqrt(sum_over_replicas(share) + 1e-12), sum_over_replicas(ops.ones(()))
        return root / devices + (share - ops.stop_gradient(share)) / (2 * root)


class Trainer:
    """Trains every fold in one compiled network, so that only the first pays for tracing."""

    def __init__(self, network: Network) -> None:
        self.network, settings = network, network.settings
        self.loss = (
            keras.losses.CategoricalCrossentropy(True, settings.label_smoothing, dtype="float32")
            if network.task.classes
            else RootMeanSquaredError(dtype="float32")
        )
        network.compile(optimizer_for(network.dtype_policy.name, settings.weight_decay), self.loss)
        network.optimizer.build(network.trainable_variables)
        # Moments start at zero. Of the scalars, the loss scale does not.
        self._optimizer_start = [0 if variable.ndim else variable.numpy() for variable in network.optimizer.variables]

    @classmethod
    def for_devices(cls, network: Network, precision: str, build: Callable[[str], Network]) -> Self:
        """Trains the float32 `network` itself or, in half precision or on several devices, a twin from `build`."""
        strategy = strategy_for(network.settings.batch_size)
        if precision == "float32" and strategy.num_replicas_in_sync == 1:
            return cls(network)
        with strategy.scope():
            twin = build(precision)
            # It is built already. Keras would build it on the mean of the devices' batches, and fail on a mask.
            twin._maybe_symbolic_build = lambda **_: None
            return cls(twin)

    def start_from(self, untrained: Network) -> None:
        copy_variables(untrained, self.network)
        for variable, start in zip(self.network.optimizer.variables, self._optimizer_start, strict=True):
            variable.assign(ops.full(variable.shape, start, variable.dtype))

    def fit(self, train: Examples, validation: Examples, *, seed: int, folder: Path, title: str) -> History:
        """Go on from the checkpoint in `folder`, if there is one, and end with the best epoch's weights."""
        network, settings = self.network, self.network.settings
        progress = Progress(network, folder)
        history = progress.history
        batches, held_out = Batches(network, train, seed), Batches(network, validation, seed)

        def finished() -> bool:
            return len(history) >= min(settings.epochs, best_epoch(history) + settings.patience)

        def end_epoch(epoch: int, logs: dict[str, float]) -> None:
            losses = {"loss": logs["loss"], "validation_loss": self._validation_loss(held_out)}
            figures = losses | network.after_epoch()
            if not all(map(math.isfinite, figures.values())):
                raise InputError(
                    f"Training diverged in epoch {epoch + 1}; lower learning_rate or set precision=float32."
                )
            progress.add_epoch(figures)
            bar.set_postfix(losses)
            network.stop_training = finished()

        if not finished():
            total, done = settings.epochs * batches.steps, len(history) * batches.steps
            with tqdm(desc=title, total=total, initial=done, disable=None, leave=False) as bar:
                network.fit(
                    batches.dataset(range(len(history), settings.epochs)),
                    initial_epoch=len(history),
                    epochs=settings.epochs,
                    steps_per_epoch=batches.steps,
                    shuffle=False,
                    verbose=0,
                    callbacks=[
                        keras.callbacks.LearningRateScheduler(lambda epoch, _: self.learning_rate(epoch)),
                        keras.callbacks.LambdaCallback(on_epoch_end=end_epoch),
                        keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: bar.update()),
                    ],
                )
        progress.restore_best()
        return history

    def learning_rate(self, epoch: int) -> float:
        settings = self.network.settings
        return settings.learning_rate * settings.decay ** (epoch // settings.decay_every)

    def _validation_loss(self, batches: Batches) -> float:
        """On the same crops every time, averaged per recording."""
        labels = batches.labels()
        sums, counts = np.zeros_like(labels), np.zeros_like(labels)
        for windows, positions in batches.epoch(0):
            # Several devices each answer for the whole batch. The first holds the weights that are kept.
            np.add.at(sums, positions, self.network.predict_on_batch(windows)[: len(positions)])
            np.add.at(counts, positions, 1)
        return float(self.loss(labels, sums / counts, batches.weights()))


class Progress:
    """A network's epochs so far and its best weights, taken up from `folder` and kept there."""

    def __init__(self, network: Network, folder: Path) -> None:
        self._network, self._state = network, [*network.variables, *network.optimizer.variables]
        self._checkpoint, self._best_file = folder / "checkpoint.npz", folder / "best.npz"
        self.history: History = load_variables(self._checkpoint, self._state) if self._checkpoint.exists() else []
        self._unwritten_best: list[np.ndarray] = []
        self._interval = 60 * (sum(math.prod(variable.shape) for variable in self._state) // CHECKPOINT_VALUES)
        self._written = monotonic()

    def add_epoch(self, figures: dict[str, float]) -> None:
        self.history.append(figures)
        if best_epoch(self.history) == len(self.history):
            self._unwritten_best.clear()
            self._unwritten_best += [variable.numpy() for variable in self._network.variables]
        if monotonic() - self._written >= self._interval:
            if self._unwritten_best:
                save_variables(self._best_file, self._unwritten_best)
            save_variables(self._checkpoint, self._state, self.history)
            self._unwritten_best, self._written = [], monotonic()

    def restore_best(self) -> None:
        if not self._unwritten_best:
            load_variables(self._best_file, self._network.variables)
            return
        for variable, value in zip(self._network.variables, self._unwritten_best, strict=True):
            variable.assign(value)


def best_epoch(history: History) -> int:
    """Counted from 1; 0 before the first."""
    return 1 + int(np.argmin([epoch["validation_loss"] for epoch in history])) if history else 0


def copy_variables(source: Network, target: Network) -> None:
    for own, other in zip(target.variables, source.variables, strict=True):
        own.assign(other)


def save_variables(path: Path, variables: Sequence[Tensor], record: Any = None) -> None:
    with written_whole(path) as partial:
        np.savez(partial, *variables, record=json.dumps(record))


def load_variables(path: Path, variables: Sequence[Tensor]) -> Any:
    """Returns the record that was saved with them."""
    with np.load(path) as stored:
        for number, variable in enumerate(variables):
            variable.assign(stored[f"arr_{number}"])
        return json.loads(stored["record"].item())
