"""The exact solver behind `ExactTransport`: SciPy's in training, and one in graph ops for prediction and export."""

import keras
import numpy as np
from scipy.optimize import linear_sum_assignment

from rbafe.core.backend.loops import Tensor, is_portable


def cheapest_assignment(costs: Tensor) -> Tensor:
    """For float32 costs (batch, n, n), the column that the cheapest permutation gives each row: int32 (batch, n).

    Rows of zeros cost the same wherever they go, so they take the columns that the others leave, in order.
    """
    if keras.backend.backend() == "jax":
        import jax

        return jax.pure_callback(_on_the_host, jax.ShapeDtypeStruct(costs.shape[:2], np.int32), costs)

    import tensorflow as tf

    from dementia.layers.augmenting_paths import assign

    columns = assign(costs) if is_portable() else tf.numpy_function(_on_the_host, [costs], tf.int32, stateful=False)
    return tf.ensure_shape(columns, costs.shape[:2])


def _on_the_host(costs: np.ndarray) -> np.ndarray:
    # A half-precision step may overflow. Its loss is discarded, but the solver must still come back.
    costs = np.nan_to_num(np.asarray(costs, np.float64), posinf=0.0, neginf=0.0)
    columns = np.empty(costs.shape[:2], np.int32)
    for cost, chosen in zip(costs, columns, strict=True):
        matters = cost.any(axis=1)
        chosen[matters] = linear_sum_assignment(cost[matters])[1]
        chosen[~matters] = np.setdiff1d(np.arange(len(cost)), chosen[matters])
    return columns
