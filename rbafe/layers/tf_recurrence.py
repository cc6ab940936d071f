"""`recurrence.recur` for training on TensorFlow, which would work out the weights' gradient anew at every step."""

from typing import Any

import tensorflow as tf

from rbafe.core.loops import Tensor
from rbafe.layers.recurrence import State, Step


def recur(step: Step, state: State, currents: Tensor, recurrent: Tensor, extras: Any) -> tuple[State, Tensor]:
    directions, units, columns = recurrent.shape

    @tf.custom_gradient
    def run(currents: Tensor, recurrent: Tensor) -> Any:
        last, outputs, trail = _forward(step, state, currents, recurrent, extras)

        def gradients(*upstream: Tensor) -> tuple[Tensor, Tensor]:
            dense = [tf.convert_to_tensor(each) for each in upstream]
            by_last, by_outputs = tf.nest.pack_sequence_as((last, outputs), dense)
            by_currents = _backward(step, by_last, by_outputs, recurrent, extras, trail)
            (hidden, *_), _ = trail
            hidden = tf.reshape(tf.transpose(hidden.stack(), (1, 0, 2, 3)), (directions, -1, units))
            by_recurrent = tf.matmul(hidden, tf.reshape(by_currents, (directions, -1, columns)), transpose_a=True)
            return tf.reshape(by_currents, tf.shape(currents)), by_recurrent

        return (last, outputs), gradients

    return run(currents, recurrent)


def _forward(step: Step, state: State, currents: Tensor, recurrent: Tensor, extras: Any) -> tuple[State, Tensor, Any]:
    """The last state, the outputs, and a trail of the state and the total currents that each step began with."""
    steps = tf.shape(currents)[1]

    def advance(time: Tensor, state: State, outputs: Any, trail: Any) -> tuple[Tensor, State, Any, Any]:
        total = currents[:, time] + state[0] @ recurrent
        following, output = step(state, total, _at(time, extras))
        trail = tf.nest.map_structure(lambda array, value: array.write(time, value), trail, (state, total))
        return time + 1, following, outputs.write(time, output), trail

    outputs, trail = tf.nest.map_structure(
        lambda _: tf.TensorArray(tf.float32, steps, clear_after_read=False), (0, (state, currents))
    )
    _, state, outputs, trail = tf.while_loop(
        lambda time, *_: time < steps, advance, (0, state, outputs, trail), maximum_iterations=steps
    )
    return state, outputs.stack(), trail


def _backward(step: Step, by_state: State, by_outputs: Tensor, recurrent: Tensor, extras: Any, trail: Any) -> Tensor:
    """The gradient by the currents, as (direction * steps, batch, columns).

    Each step is run again and differentiated, so that its equations need no hand-written derivatives.
    """
    steps, transposed = tf.shape(by_outputs)[0], tf.linalg.matrix_transpose(recurrent)

    def retreat(time: Tensor, by_state: State, by_currents: Any) -> tuple[Tensor, State, Any]:
        before = tf.nest.map_structure(lambda array: array.read(time), trail)
        with tf.GradientTape() as tape:
            tape.watch(before)
            after = step(*before, _at(time, extras))
        by_state, by_total = tape.gradient(after, before, (by_state, by_outputs[time]), unconnected_gradients="zero")
        for direction, rows in enumerate(tf.unstack(by_total, recurrent.shape[0])):
            by_currents = by_currents.write(direction * steps + time, rows)
        return time - 1, (by_state[0] + by_total @ transposed, *by_state[1:]), by_currents

    start = steps - 1, by_state, tf.TensorArray(tf.float32, recurrent.shape[0] * steps)
    return tf.while_loop(lambda time, *_: time >= 0, retreat, start, maximum_iterations=steps)[-1].stack()


def _at(time: Tensor, sequences: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: sequence[time] for name, sequence in sequences.items()}
