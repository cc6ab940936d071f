"""Letting go of a finished run's graphs, which TensorFlow would keep for as long as the process lives."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from tensorflow.python.eager.context import context
from tensorflow.python.framework.ops import gradient_registry


@contextmanager
def graphs_released() -> Iterator[None]:
    """No graph that was traced inside the block may be trained after it.

    TensorFlow registers every traced custom gradient for good, and each holds its graph. There is no public way to
    take them back: `clear_session` leaves them, and resets the caller's Keras.
    """
    gradients = gradient_registry._registry
    earlier = set(gradients)
    try:
        yield
    finally:
        for name in gradients.keys() - earlier:
            if name.startswith("CustomGradient-"):
                del gradients[name]
        context().clear_kernel_cache()
        gc.collect()
