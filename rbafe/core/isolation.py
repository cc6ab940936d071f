"""What a command sets for its whole process, the API sets for one call and then puts back."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@contextmanager
def isolated() -> Iterator[None]:
    with _full_float32(), _seeds_kept():
        yield


@contextmanager
def _full_float32() -> Iterator[None]:
    """Recent GPUs would round float32 products to 10 bits, enough to change the features and flip spikes."""
    import tensorflow as tf

    rounds = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(rounds)


@contextmanager
def _seeds_kept() -> Iterator[None]:
    """Training calls `keras.utils.set_random_seed`, and every new layer draws from `random`. This undoes both."""
    # Neither library has a public way to read its seed.
    from keras.src.backend.common import global_state
    from keras.src.random.seed_generator import GLOBAL_SEED_GENERATOR
    from keras.src.utils.rng_utils import GLOBAL_RANDOM_SEED
    from tensorflow.python.eager.context import context

    of_python, of_numpy = random.getstate(), np.random.get_state()
    of_keras = {name: global_state.get_global_attribute(name) for name in (GLOBAL_RANDOM_SEED, GLOBAL_SEED_GENERATOR)}
    of_tensorflow = {name: value for name, value in vars(context()).items() if name in ("_seed", "_rng")}
    try:
        yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)
        for name, value in of_keras.items():
            global_state.set_global_attribute(name, value)
        vars(context()).update(of_tensorflow)
