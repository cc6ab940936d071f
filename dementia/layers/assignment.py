"""The exact solver behind `ExactTransport`. It runs on the host, so no SavedModel or XLA program can hold it."""

import keras
import numpy as np

from dementia.layers.common import Tensor


def cheapest_assignment(costs: Tensor) -> Tensor:
    """For float32 costs (batch, n, n), the column that the cheapest permutation gives each row: int32 (batch, n)."""
    if keras.backend.backend() == "jax":
        import jax

        return jax.pure_callback(_network_simplex, jax.ShapeDtypeStruct(costs.shape[:2], np.int32), costs)

    import tensorflow as tf

    columns = tf.numpy_function(_network_simplex, [costs], tf.int32, stateful=False)
    return tf.ensure_shape(columns, costs.shape[:2])


def _network_simplex(costs: np.ndarray) -> np.ndarray:
    import ot  # POT imports every array library that it finds, which takes seconds

    # A half-precision step may overflow. Its loss is discarded, but the solver must still come back.
    costs = np.nan_to_num(np.asarray(costs, np.float64), posinf=0.0, neginf=0.0)
    masses = np.ones(costs.shape[1])
    # POT's default limit on iterations can stop short of the optimum, and it calls negative costs infeasible.
    plans = [ot.emd(masses, masses, cost - cost.min(), numItermax=10**8) for cost in costs]
    return np.argmax(plans, axis=2).astype(np.int32)
