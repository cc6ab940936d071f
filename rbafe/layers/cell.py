"""The ARSLIF neuron as a Keras RNN cell."""

from dataclasses import asdict, fields
from typing import Any, Self

import keras
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.layers.neurons import ARSLIF, Neuron

FORMER_CONSTANTS: dict[str, Any] = {"lowest_threshold": None}  # what a saved layer means by lacking one


def take_neuron_constants(arguments: dict[str, Any]) -> dict[str, float]:
    """Remove the neuron's constants from a layer's keyword arguments, and return them."""
    return {field.name: arguments.pop(field.name) for field in fields(Neuron) if field.name in arguments}


@keras.saving.register_keras_serializable(package="rbafe")
class ARSLIFCell(keras.layers.Layer):
    """Currents (batch, units) in, spikes out: eqs. 3 to 8 of the RBA-FE paper. It has no weights.

    The states are the membrane potential and the threshold's drift from `threshold`. Under a mixed policy, wrap it
    as `RNN(cell, dtype="float32")`, or the RNN rounds the states at every step.

    Args:
        units: The number of neurons, which share one firing rate.
        threshold: The threshold at the start of a sequence.
        **kwargs: `target_rate`, `tau_mem`, `tau_adapt`, `alpha`, `beta`, `active_rate` and `rest_rate`, which default
            to the paper's values; `resistance` (1) and `lowest_threshold` (0.01, or None for no limit); and the
            arguments of any Keras layer.
    """

    def __init__(self, units: int, *, threshold: float = 0.8, **kwargs: Any) -> None:
        neuron = ARSLIF(**take_neuron_constants(kwargs))
        super().__init__(**{**kwargs, "dtype": "float32"})
        if units < 1:
            raise ValueError(f"Expected `units` to be a positive integer, got {units}.")
        self.units = self.output_size = units
        self.state_size = [units] * neuron.states
        self.threshold = threshold
        self.neuron = neuron

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        if input_shape[-1] != self.units:
            raise ValueError(
                f"ARSLIFCell takes one current per neuron: expected {self.units}, got {input_shape[-1]}. "
                f"Put Dense({self.units}) before it."
            )

    def __call__(self, inputs: Tensor, states: list[Tensor], **kwargs: Any) -> tuple[Tensor, list[Tensor]]:
        # A half-precision RNN needs its states back in the type it gave them.
        spikes, following = super().__call__(inputs, states, **kwargs)
        dtype = keras.backend.standardize_dtype(states[0].dtype)
        return ops.cast(spikes, dtype), [ops.cast(state, dtype) for state in following]

    def call(self, inputs: Tensor, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        spikes, following = self.neuron.step(inputs, tuple(states), self.threshold)
        return spikes, list(following)

    def get_initial_state(self, batch_size: int) -> list[Tensor]:
        return [ops.zeros((batch_size, size), "float32") for size in self.state_size]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "threshold": self.threshold, **asdict(self.neuron)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**FORMER_CONSTANTS | config)
