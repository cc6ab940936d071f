"""Choosing where and how precisely training computes."""

import os
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from rbafe.core.config.settings import Settings
from rbafe.core.utils.progress import MOST_THREADS, log

# By the least compute capability. bfloat16 needs no loss scaling, which slowed the dementia model below float32.
GPU_PRECISIONS = {(8, 0): "mixed_bfloat16", (7, 0): "mixed_float16", (0, 0): "float32"}
CPU_INFO, BFLOAT16_FLAGS = Path("/proc/cpuinfo"), frozenset({"avx512_bf16", "amx_bf16"})


def device_and_precision(settings: Settings) -> tuple[str, str]:
    import tensorflow as tf

    from rbafe.core.backend.replicas import devices_for

    gpus, count = tf.config.get_visible_devices("GPU"), len(devices_for(settings.batch_size))
    if gpus:
        details = [tf.config.experimental.get_device_details(gpu) for gpu in gpus[:count]]
        device = f"GPU ({details[0].get('device_name', 'unknown')})"
        oldest = min(each.get("compute_capability", (0, 0)) for each in details)
        best = next(precision for least, precision in GPU_PRECISIONS.items() if oldest >= least)
    else:
        _tell_of_unseen_gpu()
        device = f"CPU ({os.process_cpu_count()} cores)"
        best = "mixed_bfloat16" if settings.gains_from_bfloat16 and cpu_has_bfloat16() else "float32"
    return f"{count} x {device}" if count > 1 else device, best if settings.precision == "auto" else settings.precision


def uses_cpu() -> bool:
    import tensorflow as tf

    return not tf.config.get_visible_devices("GPU")


def keep_ops_on_few_cores() -> None:
    """For a command whose threads each take a recording or a fold, with ops too small to be worth splitting."""
    import tensorflow as tf

    if "TF_NUM_INTRAOP_THREADS" not in os.environ:
        with suppress(RuntimeError):  # TensorFlow has already started.
            tf.config.threading.set_intra_op_parallelism_threads(max((os.process_cpu_count() or 1) // MOST_THREADS, 1))


def unseen_gpu() -> str | None:
    """The name of an NVIDIA GPU that the driver lists, when TensorFlow has none and the user did not hide them."""
    import tensorflow as tf

    if tf.config.list_physical_devices("GPU") or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    try:
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        names = subprocess.run(query, capture_output=True, text=True, timeout=10, check=True).stdout
    except OSError, subprocess.SubprocessError:
        return None
    return names.partition("\n")[0].strip() or None


@cache
def _tell_of_unseen_gpu() -> None:
    if name := unseen_gpu():
        log(
            f"Warning: TensorFlow cannot see this computer's {name}, so the CPU is used. "
            "Install the extra `gpu` (on Windows, inside WSL2), and check with `python -m rbafe.selftest`."
        )


def cpu_has_bfloat16() -> bool:
    """TensorFlow reaches it through oneDNN alone, which people often turn off to silence its notice."""
    if os.environ.get("TF_ENABLE_ONEDNN_OPTS", "").lower() in ("0", "false"):
        return False
    return CPU_INFO.exists() and not BFLOAT16_FLAGS.isdisjoint(CPU_INFO.read_text("utf-8").split())
