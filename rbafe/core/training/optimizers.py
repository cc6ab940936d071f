"""Keras's Adam and loss scaling, each with one thing mended."""

from typing import Any

import keras
from keras import ops

from rbafe.core.loops import Tensor
from rbafe.core.training.replicas import sum_over_replicas


class FusedAdam(keras.optimizers.Adam):
    """The same update in TensorFlow's one kernel, where Keras's makes a dozen passes over every weight."""

    def _distributed_tf_update_step(self, distribution: Any, grads_and_vars: Any, learning_rate: Tensor) -> None:
        """The kernel's scalars take the learning rate's place. Made for each weight, they take seconds to trace."""
        step = ops.cast(self.iterations + 1, "float32")
        scalars = {"lr": learning_rate, "beta1": self.beta_1, "beta2": self.beta_2, "epsilon": self.epsilon}
        scalars = {name: ops.convert_to_tensor(value, "float32") for name, value in scalars.items()}
        scalars |= {f"{name}_power": scalars[name] ** step for name in ("beta1", "beta2")}
        super()._distributed_tf_update_step(distribution, grads_and_vars, scalars)

    def update_step(self, gradient: Tensor, variable: Tensor, scalars: dict[str, Tensor]) -> None:
        import tensorflow as tf

        index = self._get_variable_index(variable)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            grad=tf.convert_to_tensor(gradient),
            **scalars,
        )


class SharedLossScale(keras.optimizers.LossScaleOptimizer):
    """Skips a step that overflowed on any device. Keras looks at one device's gradients, before they are summed."""

    def check_finite(self, grads: list[Tensor]) -> Tensor:
        return sum_over_replicas(1 - ops.cast(super().check_finite(grads), "float32")) == 0


def optimizer_for(precision: str, weight_decay: float) -> keras.optimizers.Optimizer:
    """Only float16 needs its loss scaled: bfloat16 has the range of float32."""
    adam = FusedAdam if keras.backend.backend() == "tensorflow" else keras.optimizers.Adam
    optimizer = adam(weight_decay=weight_decay or None)
    return SharedLossScale(optimizer) if precision == "mixed_float16" else optimizer
