"""A recurrent layer's loop over time, for several directions at once."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from rbafe.core.backend.loops import Tensor, scan

State = tuple[Any, ...]  # the hidden state first
Extras = dict[str, Tensor]
Step = Callable[[State, Tensor, Tensor, Extras], tuple[State, Tensor]]


def recur(
    step: Step, state: State, currents: Tensor, recurrent: Tensor, constant: Tensor, extras: Extras, *, training: bool
) -> tuple[State, Tensor]:
    """The last state, and the outputs of `step(state, currents[:, t] + hidden @ recurrent, constant, extras at t)`.

    `currents` is (direction, steps, batch, columns) and `recurrent` is (direction, units, columns). In training,
    gradients may reach these two alone, and `step` must be hashable and hold no tensors.
    """
    if training and keras.backend.backend() == "tensorflow":
        from rbafe.layers.fast import recurrence as tf_recurrence

        return tf_recurrence.recur(step, state, currents, recurrent, constant, extras)

    def advance(state: State, now: tuple[Tensor, Extras]) -> tuple[State, Tensor]:
        return step(state, now[0] + ops.matmul(state[0], recurrent), constant, now[1])

    return scan(advance, state, (ops.swapaxes(currents, 0, 1), extras))
