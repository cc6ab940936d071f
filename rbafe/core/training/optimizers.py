"""Keras's Adam and loss scaling, each with one thing mended."""

import keras
from keras import ops

from rbafe.core.loops import Tensor
from rbafe.core.training.replicas import sum_over_replicas


class FusedAdam(keras.optimizers.Adam):
    """The same update in TensorFlow's one kernel, where Keras's makes a dozen passes over every weight."""

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        import tensorflow as tf

        index, step = self._get_variable_index(variable), ops.cast(self.iterations + 1, "float32")
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=tf.pow(self.beta_1, step),
            beta2_power=tf.pow(self.beta_2, step),
            lr=ops.cast(learning_rate, "float32"),
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=tf.convert_to_tensor(gradient),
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
