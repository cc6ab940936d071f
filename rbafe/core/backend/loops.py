"""Graphs that can be exported: loops that stay inside them, and no callbacks into Python."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras
from keras import ops

Tensor = Any  # of whichever backend Keras runs on
Shape = tuple[Any, ...]
STATIC_SHAPES = keras.backend.backend() == "jax"  # where no shape may depend on a value
_PORTABLE = ContextVar("portable", default=False)


def map_in_batches(
    rows: Callable[[Tensor, Tensor], Tensor], total: Tensor, *, limit: int, dtype: str = "float32"
) -> Tensor:
    """Join `rows(first, count)` over `total` items, with at most `limit` in memory at once.

    Batches have equal sizes, so the last may run a few items past the end; those rows are dropped.
    """
    (stacked,) = stack_batches(lambda first, count: [rows(first, count)], total, limit=limit, dtypes=[dtype])
    return ops.reshape(stacked, (-1, *stacked.shape[2:]))[:total]


def stack_batches(
    outputs: Callable[[Tensor, Tensor], Sequence[Tensor]], total: Tensor, *, limit: int, dtypes: Sequence[str]
) -> list[Tensor]:
    """Each of `outputs(first, count)`, stacked over equal batches that cover `total` items, one batch at a time."""
    import tensorflow as tf

    batches = (total + limit - 1) // limit
    count = (total + batches - 1) // batches
    return tf.map_fn(
        lambda first: [ops.cast(each, dtype) for each, dtype in zip(outputs(first, count), dtypes, strict=True)],
        tf.range(batches) * count,
        fn_output_signature=list(map(tf.as_dtype, dtypes)),
        parallel_iterations=1,
    )


def scan(step: Callable[[Any, Any], tuple[Any, Tensor]], state: Any, sequences: Any) -> tuple[Any, Tensor]:
    """`keras.ops.scan` for a float32 output. On TensorFlow, Keras's own requires the output to be the whole state."""
    if keras.backend.backend() != "tensorflow":
        return ops.scan(step, state, sequences)
    import tensorflow as tf

    steps = ops.shape(keras.tree.flatten(sequences)[0])[0]
    inputs = keras.tree.map_structure(
        lambda sequence: tf.TensorArray(sequence.dtype, steps, element_shape=sequence.shape[1:]).unstack(sequence),
        sequences,
    )

    def advance(time: Tensor, state: Any, outputs: Any) -> tuple[Tensor, Any, Any]:
        state, output = step(state, keras.tree.map_structure(lambda array: array.read(time), inputs))
        return time + 1, state, outputs.write(time, output)

    _, state, outputs = tf.while_loop(
        lambda time, *_: time < steps, advance, (0, state, tf.TensorArray(tf.float32, steps)), maximum_iterations=steps
    )
    return state, outputs.stack()


@contextmanager
def portable() -> Iterator[None]:
    """Inside the block, a layer that has a faster way through Python keeps to TensorFlow's own ops."""
    token = _PORTABLE.set(True)
    try:
        yield
    finally:
        _PORTABLE.reset(token)


def is_portable() -> bool:
    return _PORTABLE.get()
