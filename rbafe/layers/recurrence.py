"""A recurrent layer's loop over time, for several directions at once."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from rbafe.core.loops import Tensor, scan

State = tuple[Any, ...]  # the hidden state first
Step = Callable[[State, Tensor, dict[str, Tensor]], tuple[State, Tensor]]


def recur(
    step: Step, state: State, currents: Tensor, recurrent: Tensor, extras: dict[str, Tensor], *, training: bool
) -> tuple[State, Tensor]:
    """The last state, and the output at each t of `step(state, currents[:, t] + hidden @ recurrent, extras at t)`.

    `currents` is (direction, steps, batch, columns) and `recurrent` is (direction, units, columns). Nothing else that
    `step` reads may need a gradient.
    """
    if training and keras.backend.backend() == "tensorflow":
        from rbafe.layers import tf_recurrence

        return tf_recurrence.recur(step, state, currents, recurrent, extras)

    def advance(state: State, now: tuple[Tensor, dict[str, Tensor]]) -> tuple[State, Tensor]:
        return step(state, now[0] + ops.matmul(state[0], recurrent), now[1])

    return scan(advance, state, (ops.swapaxes(currents, 0, 1), extras))
