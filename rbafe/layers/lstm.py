"""The bidirectional LSTM whose gates are spiking neurons."""

from dataclasses import asdict
from typing import Any

import keras
from keras import ops

from rbafe.core.errors import nearest
from rbafe.core.loops import Tensor, scan
from rbafe.layers.cell import take_neuron_constants
from rbafe.layers.neurons import NEURONS

DIRECTIONS = ("forward", "backward")
GATES = ("input", "forget", "output")


@keras.saving.register_keras_serializable(package="rbafe")
class ARSLIFBiLSTM(keras.layers.Layer):
    """(batch, steps, features) to (batch, steps, units), the two directions summed: eq. 14 of the RBA-FE paper.

    The weights are those of `Bidirectional(LSTM(units))`, in the same order. Adaptive neurons add `thresholds`,
    (direction, gate, unit), from which every sequence starts. A training batch adds its mean drift to them, because
    within one sequence eq. 6 moves a threshold too little to matter. Masked steps are skipped and give zeros.

    Args:
        units: The width of each direction.
        gate: What drives the input, forget and output gates; a key of `rbafe.layers.neurons.NEURONS`.
        threshold: The thresholds before training.
        **kwargs: The neuron's constants, as for `ARSLIFCell`, and the arguments of any Keras layer.
    """

    def __init__(self, units: int, *, gate: str = "arslif", threshold: float = 0.8, **kwargs: Any) -> None:
        constants = take_neuron_constants(kwargs)
        super().__init__(**kwargs)
        if units < 1:
            raise ValueError(f"Expected `units` to be a positive integer, got {units}.")
        if gate not in NEURONS:
            raise ValueError(f'Unknown gate "{gate}"; {nearest(gate, NEURONS)}')
        self.units, self.gate, self.threshold = units, gate, threshold
        self.neuron = NEURONS[gate](**constants)
        self.supports_masking = True

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        def unit_forget_bias(shape: tuple[int], dtype: str | None = None) -> Tensor:
            return ops.repeat(ops.convert_to_tensor([0.0, 1.0, 0.0, 0.0], dtype), self.units)

        self.kernels: list[Tensor] = []
        self.recurrent_kernels: list[Tensor] = []
        self.biases: list[Tensor] = []
        for direction in DIRECTIONS:
            for weights, name, rows, initializer in (
                (self.kernels, "kernel", input_shape[-1:], "glorot_uniform"),
                (self.recurrent_kernels, "recurrent_kernel", (self.units,), "orthogonal"),
                (self.biases, "bias", (), unit_forget_bias),
            ):
                shape = (*rows, 4 * self.units)
                weights.append(self.add_weight(shape, initializer, name=f"{direction}_{name}", autocast=False))
        if self.neuron.adaptive:
            self.thresholds = self.add_weight(
                (len(DIRECTIONS), len(GATES), self.units),
                keras.initializers.Constant(self.threshold),
                name="thresholds",
                trainable=False,
                autocast=False,
                aggregation="mean",
            )

    def call(self, sequences: Tensor, mask: Tensor = None, training: bool = False) -> Tensor:
        hidden, neurons = self._run(sequences, mask, output="hidden")
        if training and self.trainable and self.neuron.adaptive:
            self.thresholds.assign_add(ops.transpose(ops.mean(neurons[-1], axis=2), (1, 0, 2)))
        summed = hidden[:, 0] + ops.flip(hidden[:, 1], axis=0)
        return ops.cast(ops.transpose(summed, (1, 0, 2)), self.compute_dtype)

    def gate_values(self, sequences: Tensor, mask: Tensor = None) -> Tensor:
        """The spikes, as (batch, steps, direction, gate, unit)."""
        gates, _ = self._run(sequences, mask, output="gates")
        return ops.transpose(ops.stack([gates[:, :, 0], ops.flip(gates[:, :, 1], axis=0)]), (3, 1, 0, 2, 4))

    def _run(self, sequences: Tensor, mask: Tensor, *, output: str) -> tuple[Tensor, tuple[Tensor, ...]]:
        """Both directions advance together, in float32. Within a step, axes are ([gate,] direction, batch, unit)."""
        recurrent = self._by_gate(self.recurrent_kernels)
        thresholds = ops.transpose(self.thresholds, (1, 0, 2))[:, :, None] if self.neuron.adaptive else self.threshold

        def step(state: Any, inputs: dict[str, Tensor]) -> tuple[Any, Tensor]:
            hidden, cell, neurons = state
            currents, candidate = ops.split(inputs["currents"] + ops.matmul(hidden, recurrent), [len(GATES)])
            gates, neurons = self.neuron.step(currents, neurons, thresholds)
            input_gate, forget_gate, output_gate = ops.unstack(gates, num=len(GATES))
            cell = forget_gate * cell + input_gate * ops.tanh(ops.squeeze(candidate, 0))
            hidden = output_gate * ops.tanh(cell)
            following, emitted = (hidden, cell, neurons), hidden if output == "hidden" else gates
            if "real" not in inputs:
                return following, emitted
            following = keras.tree.map_structure(lambda new, old: ops.where(inputs["real"], new, old), following, state)
            return following, ops.where(inputs["real"], emitted, 0.0)

        projected = ops.einsum(
            "tdbi,gdiu->tgdbu", _both_ways(sequences), ops.cast(self._by_gate(self.kernels), sequences.dtype)
        )
        inputs = {"currents": ops.cast(projected, "float32") + self._by_gate(self.biases)}
        if mask is not None:
            inputs["real"] = _both_ways(mask[:, :, None])
        zeros = ops.zeros((len(DIRECTIONS), ops.shape(sequences)[0], self.units), "float32")
        rest = (ops.stack([zeros] * len(GATES)),) * self.neuron.states
        (_, _, neurons), outputs = scan(step, (zeros, zeros, rest), inputs)
        return outputs, neurons

    def _by_gate(self, matrices: list[Tensor]) -> Tensor:
        """(gate, direction, row, unit), with Keras's third block, the candidate, moved behind the three gates."""
        stacked = ops.concatenate([ops.reshape(matrix, (1, -1, 4 * self.units)) for matrix in matrices])
        input_gate, forget_gate, candidate, output_gate = ops.split(stacked, 4, axis=2)
        return ops.stack([input_gate, forget_gate, output_gate, candidate])

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape[:2], self.units)

    def get_config(self) -> dict[str, Any]:
        own = {"units": self.units, "gate": self.gate, "threshold": self.threshold}
        return {**super().get_config(), **own, **asdict(self.neuron)}


def _both_ways(sequences: Tensor) -> Tensor:
    """(batch, steps, features) to (steps, direction, batch, features)"""
    by_time = ops.transpose(sequences, (1, 0, 2))
    return ops.stack([by_time, ops.flip(by_time, axis=0)], axis=1)
