"""Training one network, stopping early on validation speakers."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from threading import Event, Lock
from typing import Self

import keras
import numpy as np
from keras import ops
from tqdm import tqdm

from rbafe.core.backend.replicas import strategy_for
from rbafe.core.model.examples import Examples
from rbafe.core.model.network import Network
from rbafe.core.training.batches import Batches
from rbafe.core.training.checkpoints import CheckpointManager, History, best_epoch, copy_variables
from rbafe.core.training.optimizers import RootMeanSquaredError, optimizer_for
from rbafe.core.utils.errors import DivergedError

# Networks share the Bi-LSTM's traced loop, whose gradient TensorFlow cannot build for two threads at once.
_FIRST_STEP = Lock()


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
            return cls(build(precision))

    def start_from(self, untrained: Network) -> None:
        copy_variables(untrained, self.network)
        for variable, start in zip(self.network.optimizer.variables, self._optimizer_start, strict=True):
            variable.assign(ops.full(variable.shape, start, variable.dtype))

    def fit(
        self,
        train: Examples,
        validation: Examples | None,
        *,
        seed: int,
        folder: Path,
        title: str,
        stop: Event | None = None,
    ) -> History:
        """Go on from the checkpoint in `folder`, if there is one, and end with the best epoch's weights.

        With no `validation` it is the refit, which runs for `refit_epochs`.
        """
        network, settings = self.network, self.network.settings
        epochs, patience = (settings.epochs, settings.patience) if validation else (settings.refit_epochs, None)
        progress = CheckpointManager(network, folder)
        history, batches = progress.history, Batches(network, train, seed, settings.min_steps)

        def finished() -> bool:
            best = best_epoch(history, network)
            return len(history) >= (min(epochs, best + patience) if best and patience else epochs)

        def end_epoch(epoch: int, logs: dict[str, float]) -> None:
            losses = {"loss": logs["loss"] - logs.get("auxiliary_loss", 0.0)}
            if validation:
                losses["validation_loss"] = self._validation_loss(Batches(network, validation, seed))
            figures = losses | network.after_epoch(train)
            if not all(map(math.isfinite, figures.values())):
                raise DivergedError(
                    f"Training diverged in epoch {epoch + 1}; lower learning_rate or set precision=float32."
                )
            progress.add_epoch(figures)
            bar.set_postfix(losses)
            network.stop_training = finished()

        def end_step(step: int, logs: dict[str, float]) -> None:
            first_step.close()
            if stop and stop.is_set():
                raise KeyboardInterrupt
            bar.update()

        if not finished():
            total, done = epochs * batches.steps, len(history) * batches.steps
            with (
                tqdm(desc=title, total=total, initial=done, disable=None, leave=False) as bar,
                ExitStack() as first_step,
            ):
                first_step.enter_context(_FIRST_STEP)
                network.fit(
                    batches.dataset(range(len(history), epochs)),
                    initial_epoch=len(history),
                    epochs=epochs,
                    steps_per_epoch=batches.steps,
                    shuffle=False,
                    verbose=0,
                    callbacks=[
                        keras.callbacks.LearningRateScheduler(lambda epoch, _: self.learning_rate(epoch, epochs)),
                        keras.callbacks.LambdaCallback(on_epoch_end=end_epoch),
                        keras.callbacks.LambdaCallback(on_train_batch_end=end_step),
                    ],
                )
        if not best_epoch(history, network):
            raise DivergedError(f"No epoch is fit to keep. In the last, {network.epoch_problem(history[-1])}.")
        progress.restore_best()
        return history

    def learning_rate(self, epoch: int, epochs: int) -> float:
        settings = self.network.settings
        cosine = (1 + math.cos(math.pi * epoch / epochs)) / 2 if settings.schedule == "cosine" else 1
        return settings.learning_rate * cosine * settings.decay ** (epoch // settings.decay_every)

    def _validation_loss(self, batches: Batches) -> float:
        """On the same crops every time, averaged per recording."""
        labels = batches.labels()
        sums, counts = np.zeros_like(labels), np.zeros_like(labels)
        for windows, positions in batches.epoch(0):
            # Several devices each answer for the whole batch. The first holds the weights that are kept.
            np.add.at(sums, positions, self.network.predict_on_batch(windows)[: len(positions)])
            np.add.at(counts, positions, 1)
        return float(self.loss(labels, sums / counts, batches.weights()))
