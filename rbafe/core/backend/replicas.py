"""Sharing each batch among several GPUs, with `tf.distribute.MirroredStrategy`."""

from functools import cache
from typing import Any

import keras

from rbafe.core.backend.loops import Tensor


def devices_for(batch_size: int) -> tuple[str, ...]:
    """As many devices as can take equal shares of a batch. Keras weighs every share alike, whatever its size."""
    import tensorflow as tf

    found = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    count = max(count for count in range(1, len(found) + 1) if batch_size % count == 0)
    return tuple(device.name for device in found[:count])


def strategy_for(batch_size: int) -> Any:
    import tensorflow as tf

    devices = devices_for(batch_size)
    return _mirrored(devices) if len(devices) > 1 else tf.distribute.get_strategy()


@cache
def _mirrored(devices: tuple[str, ...]) -> Any:
    import tensorflow as tf

    return tf.distribute.MirroredStrategy(list(devices))


def sum_over_replicas(value: Tensor) -> Tensor:
    """Within a training step, the sum of every device's value. No gradient passes through it."""
    value = keras.ops.stop_gradient(value)
    if keras.backend.backend() != "tensorflow":
        return value
    import tensorflow as tf

    replica = tf.distribute.get_replica_context()
    return replica.all_reduce("SUM", value) if replica and replica.num_replicas_in_sync > 1 else value
