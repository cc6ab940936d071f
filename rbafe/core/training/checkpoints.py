"""A network's progress through training, kept on disk so that an interrupted run goes on."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from rbafe.core.backend.loops import Tensor
from rbafe.core.model.network import Network
from rbafe.core.utils.files import atomic_write

History = list[dict[str, float]]
CHECKPOINT_VALUES = 60_000_000  # Each so many put a minute between checkpoints, so that writing them stays cheap.
WRITING_SHARE = 0.01  # of the time, at most


class CheckpointManager:
    """A network's epochs so far and its best weights, taken up from `folder` and kept there."""

    def __init__(self, network: Network, folder: Path) -> None:
        self._network, self._state = network, [*network.variables, *network.optimizer.variables]
        self._checkpoint, self._best_file = folder / "checkpoint.npz", folder / "best.npz"
        self.history: History = load_variables(self._checkpoint, self._state) if self._checkpoint.exists() else []
        self._unwritten_best: list[np.ndarray] = []
        self._interval = 60 * (sum(math.prod(variable.shape) for variable in self._state) // CHECKPOINT_VALUES)
        self._due = monotonic() + self._interval

    def add_epoch(self, figures: dict[str, float]) -> None:
        self.history.append(figures)
        if best_epoch(self.history, self._network) == len(self.history):
            self._unwritten_best.clear()
            self._unwritten_best += [variable.numpy() for variable in self._network.variables]
        if (start := monotonic()) >= self._due:
            if self._unwritten_best:
                save_variables(self._best_file, self._unwritten_best)
            save_variables(self._checkpoint, self._state, self.history)
            self._unwritten_best = []
            self._due = monotonic() + max(self._interval, (monotonic() - start) / WRITING_SHARE)

    def restore_best(self) -> None:
        if not self._unwritten_best:
            load_variables(self._best_file, self._network.variables)
            return
        for variable, value in zip(self._network.variables, self._unwritten_best, strict=True):
            variable.assign(value)


def best_epoch(history: History, network: Network) -> int:
    """Counted from 1; 0 until one is fit to keep. Without early stopping, it is the last such."""
    sound = [number for number, epoch in enumerate(history, 1) if not network.epoch_problem(epoch)]
    if sound and network.settings.patience and "validation_loss" in history[0]:
        return min(sound, key=lambda number: history[number - 1]["validation_loss"])
    return max(sound, default=0)


def copy_variables(source: Network, target: Network) -> None:
    for own, other in zip(target.variables, source.variables, strict=True):
        own.assign(other)


def save_variables(path: Path, variables: Sequence[Tensor], record: Any = None) -> None:
    with atomic_write(path) as partial:
        np.savez(partial, *variables, record=json.dumps(record))


def load_variables(path: Path, variables: Sequence[Tensor]) -> Any:
    """Returns the record that was saved with them."""
    with np.load(path) as stored:
        for number, variable in enumerate(variables):
            variable.assign(stored[f"arr_{number}"])
        return json.loads(stored["record"].item())
