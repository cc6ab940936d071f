"""Starting TensorFlow, and choosing where and how precisely it computes."""

import importlib
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from rbafe.core.progress import tell
from rbafe.core.settings import Settings

ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "1",  # faster convolutions, which TensorFlow leaves off on many processors
    "TF_CPU_ALLOCATOR_USE_BFC": "true",  # reuse memory; asking the system for every tensor takes a third of a step
}
TENSOR_CORES = (7, 0)  # the compute capability from which half precision pays
CPU_INFO, BFLOAT16_FLAGS = Path("/proc/cpuinfo"), frozenset({"avx512_bf16", "amx_bf16"})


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
    tf = importlib.import_module("tensorflow")
    tf.get_logger().setLevel("ERROR")
    # Recent GPUs would round float32 products to 10 bits, enough to change the features and flip spikes.
    tf.config.experimental.enable_tensor_float_32_execution(False)


def device_and_precision(settings: Settings) -> tuple[str, str]:
    import tensorflow as tf

    from rbafe.core.training.replicas import devices_for

    gpus, count = tf.config.get_visible_devices("GPU"), len(devices_for(settings.batch_size))
    if gpus:
        details = [tf.config.experimental.get_device_details(gpu) for gpu in gpus[:count]]
        device = f"GPU ({details[0].get('device_name', 'unknown')})"
        half = all(each.get("compute_capability", (0, 0)) >= TENSOR_CORES for each in details)
        best = "mixed_float16" if half else "float32"
    else:
        _tell_of_unseen_gpu()
        device = f"CPU ({os.cpu_count()} cores)"
        # On a CPU, bfloat16 speeds up a Transformer's large products, and not the T-CNN's convolutions.
        best = "mixed_bfloat16" if getattr(settings, "fine_tune", False) and cpu_has_bfloat16() else "float32"
    return f"{count} x {device}" if count > 1 else device, best if settings.precision == "auto" else settings.precision


def unseen_gpu() -> str | None:
    """The name of an NVIDIA GPU that the driver lists, when TensorFlow has none and the user did not hide them."""
    import tensorflow as tf

    if tf.config.list_physical_devices("GPU") or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    try:
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        names = subprocess.run(query, capture_output=True, text=True, timeout=10, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    return names.partition("\n")[0].strip() or None


@cache
def _tell_of_unseen_gpu() -> None:
    if name := unseen_gpu():
        tell(
            f"Warning: TensorFlow cannot see this computer's {name}, so the CPU is used. "
            "Install the extra `gpu` (on Windows, inside WSL2), and check with `python -m rbafe.selftest`."
        )


def cpu_has_bfloat16() -> bool:
    return CPU_INFO.exists() and not BFLOAT16_FLAGS.isdisjoint(CPU_INFO.read_text("utf-8").split())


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
