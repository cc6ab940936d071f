"""`recurrence.recur` for training on TensorFlow, which would work out the weights' gradient anew at every step."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import tensorflow as tf

from rbafe.core.backend.loops import Tensor
from rbafe.layers.recurrence import Extras, State, Step

# XLA saves the overhead of many small ops. It takes a second to compile, and on large steps its arithmetic is slower.
FEWEST_COMPILED_STEPS = 32
MOST_COMPILED_CURRENTS = 2**16  # per step


def recur(
    step: Step, state: State, currents: Tensor, recurrent: Tensor, constant: Tensor, extras: Extras
) -> tuple[State, Tensor]:
    run = _traced(step) if tf.inside_function() else partial(_recur, step)
    return run(state, currents, recurrent, constant, extras)


@cache
def _traced(step: Step) -> Callable[..., Any]:
    """Shared by all networks: TensorFlow never frees a graph that defines a gradient, nor what XLA has compiled."""
    return tf.function(partial(_recur, step), autograph=False)


def _recur(step: Step, state: State, currents: Tensor, recurrent: Tensor, constant: Tensor, extras: Extras) -> Any:
    directions, units, columns = recurrent.shape
    compiled = _worth_compiling(currents.shape)

    def step_at(time: Tensor, state: State, total: Tensor) -> tuple[State, Tensor]:
        return step(state, total, constant, _at(time, extras))

    def prepared(loop: Callable[..., Any]) -> Callable[..., Any]:
        bound = partial(loop, step_at)
        return tf.function(bound, jit_compile=True, autograph=False) if compiled else bound

    @tf.custom_gradient
    def run(currents: Tensor, recurrent: Tensor) -> Any:
        last, outputs, trail = prepared(partial(_forward, stacked=compiled))(state, currents, recurrent)

        def gradients(*upstream: Tensor) -> tuple[Tensor, Tensor]:
            dense = [tf.convert_to_tensor(each) for each in upstream]
            by_last, by_outputs = tf.nest.pack_sequence_as((last, outputs), dense)
            by_currents = prepared(_backward)(by_last, by_outputs, recurrent, trail)
            (hidden, *_), _ = trail
            hidden = tf.transpose(hidden if compiled else hidden.stack(), (1, 0, 2, 3))
            hidden = tf.reshape(hidden, (directions, -1, units))
            by_recurrent = tf.matmul(hidden, tf.reshape(by_currents, (directions, -1, columns)), transpose_a=True)
            return tf.reshape(by_currents, tf.shape(currents)), by_recurrent

        return (last, outputs), gradients

    return run(currents, recurrent)


def _worth_compiling(shape: tf.TensorShape) -> bool:
    if not (tf.inside_function() and shape.is_fully_defined() and tf.test.is_built_with_xla()):
        return False
    return shape[1] >= FEWEST_COMPILED_STEPS and shape.num_elements() <= shape[1] * MOST_COMPILED_CURRENTS


def _forward(step_at: Callable, state: State, currents: Tensor, recurrent: Tensor, *, stacked: bool) -> Any:
    """The last state, the outputs, and a trail of the state and the total currents that each step began with.

    Only a `stacked` trail can leave XLA. Elsewhere stacking would copy it for nothing.
    """
    steps = tf.shape(currents)[1]

    def advance(time: Tensor, state: State, kept: Any) -> tuple[Tensor, State, Any]:
        total = currents[:, time] + state[0] @ recurrent
        following, output = step_at(time, state, total)
        kept = tf.nest.map_structure(lambda array, value: array.write(time, value), kept, (output, (state, total)))
        return time + 1, following, kept

    kept = tf.nest.map_structure(
        lambda _: tf.TensorArray(tf.float32, steps, clear_after_read=False), (0, (state, currents))
    )
    _, state, kept = tf.while_loop(lambda time, *_: time < steps, advance, (0, state, kept), maximum_iterations=steps)
    outputs, trail = kept
    return state, outputs.stack(), tf.nest.map_structure(tf.TensorArray.stack, trail) if stacked else trail


def _backward(step_at: Callable, by_state: State, by_outputs: Tensor, recurrent: Tensor, trail: Any) -> Tensor:
    """The gradient by the currents, as (direction * steps, batch, columns).

    Each step is run again and differentiated, so that its equations need no hand-written derivatives.
    """
    steps, transposed = tf.shape(by_outputs)[0], tf.linalg.matrix_transpose(recurrent)

    def retreat(time: Tensor, by_state: State, by_currents: Any) -> tuple[Tensor, State, Any]:
        before = _at(time, trail)
        with tf.GradientTape() as tape:
            tape.watch(before)
            after = step_at(time, *before)
        by_state, by_total = tape.gradient(after, before, (by_state, by_outputs[time]), unconnected_gradients="zero")
        for direction, rows in enumerate(tf.unstack(by_total, recurrent.shape[0])):
            by_currents = by_currents.write(direction * steps + time, rows)
        return time - 1, (by_state[0] + by_total @ transposed, *by_state[1:]), by_currents

    start = steps - 1, by_state, tf.TensorArray(tf.float32, recurrent.shape[0] * steps)
    return tf.while_loop(lambda time, *_: time >= 0, retreat, start, maximum_iterations=steps)[-1].stack()


def _at(time: Tensor, sequences: Any) -> Any:
    return tf.nest.map_structure(
        lambda each: each.read(time) if isinstance(each, tf.TensorArray) else each[time], sequences
    )
