"""Starting TensorFlow, and choosing where and how precisely it computes."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rbafe.core.settings import Settings

ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "1",  # faster convolutions, which TensorFlow leaves off on many processors
    "TF_CPU_ALLOCATOR_USE_BFC": "true",  # reuse memory; asking the system for every tensor takes a third of a step
}
TENSOR_CORES = (7, 0)  # the compute capability from which half precision pays


def start_quietly() -> None:
    """Import Keras for a command, which owns its process. TensorFlow's banner ignores its own log level."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    os.environ["KERAS_BACKEND"] = "tensorflow"
    sys.stderr.flush()
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            importlib.import_module("keras")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    importlib.import_module("tensorflow").get_logger().setLevel("ERROR")


def device_and_precision(settings: Settings) -> tuple[str, str]:
    import tensorflow as tf

    gpus = tf.config.list_physical_devices("GPU")
    details = tf.config.experimental.get_device_details(gpus[0]) if gpus else {}
    device = f"GPU ({details.get('device_name', 'unknown')})" if gpus else f"CPU ({os.cpu_count()} cores)"
    best = "mixed_float16" if details.get("compute_capability", (0, 0)) >= TENSOR_CORES else "float32"
    return device, best if settings.precision == "auto" else settings.precision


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
