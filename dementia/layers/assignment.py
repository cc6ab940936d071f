"""The exact solver behind `ExactTransport`. It runs on the host, so no SavedModel or XLA program can hold it."""

import keras
import numpy as np
from scipy.optimize import linear_sum_assignment

from dementia.layers.common import Tensor


def cheapest_assignment(costs: Tensor) -> Tensor:
    """For float32 costs (batch, n, n), the column that the cheapest permutation gives each row: int32 (batch, n)."""
    if keras.backend.backend() == "jax":
        import jax

        return jax.pure_callback(_augmenting_paths, jax.ShapeDtypeStruct(costs.shape[:2], np.int32), costs)

    import tensorflow as tf

    columns = tf.numpy_function(_augmenting_paths, [costs], tf.int32, stateful=False)
    return tf.ensure_shape(columns, costs.shape[:2])


def _augmenting_paths(costs: np.ndarray) -> np.ndarray:
    """The plan of POT's network simplex, in a quarter of its time."""
    # A half-precision step may overflow. Its loss is discarded, but the solver must still come back.
    costs = np.nan_to_num(np.asarray(costs, np.float64), posinf=0.0, neginf=0.0)
    return np.array([linear_sum_assignment(cost)[1] for cost in costs], np.int32)
