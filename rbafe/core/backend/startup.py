"""Starting TensorFlow and Keras, and leaving the caller's settings as they were."""

import gc
import importlib
import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from rbafe.core.utils.errors import InputError

ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "1",  # faster convolutions, which TensorFlow leaves off on many processors
    "TF_CPU_ALLOCATOR_USE_BFC": "true",  # reuse memory; asking the system for every tensor takes a third of a step
}


@cache
def import_keras_quietly() -> None:
    """Import Keras for a command, which owns its process. TensorFlow's banner ignores its own log level."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    os.environ["KERAS_BACKEND"] = "tensorflow"
    sys.stderr.flush()
    stderr = os.dup(2)
    gc.disable()  # What imports create lives as long as the process, so looking for garbage in it only takes time.
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            importlib.import_module("keras")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        gc.freeze()
        gc.enable()
    tf = importlib.import_module("tensorflow")
    tf.get_logger().setLevel("ERROR")
    # Recent GPUs would round float32 products to 10 bits, enough to change the features and flip spikes.
    tf.config.experimental.enable_tensor_float_32_execution(False)


@contextmanager
def dtype_policy(name: str) -> Iterator[None]:
    """Layers made inside the block take this policy, and the caller's own comes back after it."""
    import keras

    previous = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(previous)


def import_keras() -> None:
    """Import Keras as the caller has set it up."""
    if (backend := importlib.import_module("keras").backend.backend()) != "tensorflow":
        raise InputError(f"Keras is running on {backend}; set KERAS_BACKEND=tensorflow before it is imported.")


@contextmanager
def preserve_global_state() -> Iterator[None]:
    """Training seeds `random`, which every new layer draws from. TF32 would change the features and flip spikes."""
    import tensorflow as tf

    rounds, state = tf.config.experimental.tensor_float_32_execution_enabled(), random.getstate()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(rounds)
        random.setstate(state)
