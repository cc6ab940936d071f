"""The bidirectional LSTM whose gates are spiking neurons."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.utils.errors import suggest_names
from rbafe.layers.cell import FORMER_CONSTANTS, take_neuron_constants
from rbafe.layers.neurons import NEURONS, Neuron
from rbafe.layers.recurrence import Extras, State, recur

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
        start_open: Start all three gates with a bias of 1 and small input weights, so that the neurons fire from the
            first step, and their thresholds have to rise.
        **kwargs: The neuron's constants, as for `ARSLIFCell`, and the arguments of any Keras layer.
    """

    def __init__(
        self, units: int, *, gate: str = "arslif", threshold: float = 0.8, start_open: bool = False, **kwargs: Any
    ) -> None:
        constants = take_neuron_constants(kwargs)
        super().__init__(**kwargs)
        if units < 1:
            raise ValueError(f"Expected `units` to be a positive integer, got {units}.")
        if gate not in NEURONS:
            raise ValueError(f'Unknown gate "{gate}"; {suggest_names(gate, NEURONS)}')
        self.units, self.gate, self.threshold, self.start_open = units, gate, threshold, start_open
        self.neuron = NEURONS[gate](**constants)
        self.supports_masking = True

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        def for_gates(value: float, candidate: float) -> np.ndarray:
            return np.repeat(np.array([value, value, candidate, value], "float32"), self.units)

        def kernel(shape: tuple[int, int], dtype: str | None = None) -> Tensor:
            return keras.initializers.GlorotUniform()(shape, dtype) * for_gates(0.1 if self.start_open else 1, 1)

        def bias(shape: tuple[int], dtype: str | None = None) -> np.ndarray:
            return for_gates(1, 0) if self.start_open else np.repeat(np.array([0, 1, 0, 0], "float32"), self.units)

        self.kernels: list[Tensor] = []
        self.recurrent_kernels: list[Tensor] = []
        self.biases: list[Tensor] = []
        for direction in DIRECTIONS:
            for weights, name, rows, initializer in (
                (self.kernels, "kernel", input_shape[-1:], kernel),
                (self.recurrent_kernels, "recurrent_kernel", (self.units,), "orthogonal"),
                (self.biases, "bias", (), bias),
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
        hidden, neurons = self._run(sequences, mask, output="hidden", training=training)
        if training and self.trainable and self.neuron.adaptive:
            self.thresholds.assign_add(ops.mean(neurons[-1], axis=1))
        return ops.cast(ops.add(*_in_time_order(hidden)), self.compute_dtype)

    def gate_values(self, sequences: Tensor, mask: Tensor = None) -> Tensor:
        """The spikes, as (batch, steps, direction, gate, unit)."""
        gates, _ = self._run(sequences, mask, output="gates", training=False)
        return ops.stack(_in_time_order(gates), axis=2)

    def _run(self, sequences: Tensor, mask: Tensor, *, output: str, training: bool) -> tuple[Tensor, State]:
        """Both directions advance together, in float32."""
        thresholds = ops.expand_dims(self.thresholds, 1) if self.neuron.adaptive else self.threshold
        zeros = ops.zeros((len(DIRECTIONS), ops.shape(sequences)[0], self.units), "float32")
        rest = zeros, zeros[:, :, None], (ops.stack([zeros] * len(GATES), axis=2),) * self.neuron.states
        extras = {} if mask is None else {"real": ops.stack(_both_ways(mask), axis=1)}
        recurrent = self._gates_first(self.recurrent_kernels)
        step, currents = _Step(self.neuron, self.units, output), self._currents(sequences)
        (_, _, neurons), outputs = recur(step, rest, currents, recurrent, thresholds, extras, training=training)
        return outputs, neurons

    def _currents(self, sequences: Tensor) -> Tensor:
        """(direction, steps, batch, column). The bias joins the product, which saves a pass over it each way."""
        inputs = ops.stack(_both_ways(ops.concatenate([sequences, ops.ones_like(sequences[..., :1])], axis=2)))
        weights = ops.concatenate([self._gates_first(self.kernels), self._gates_first(self.biases)], axis=1)
        rows = ops.reshape(inputs, (len(DIRECTIONS), -1, weights.shape[1]))
        products = ops.matmul(rows, ops.cast(weights, sequences.dtype))
        return ops.reshape(ops.cast(products, "float32"), (*ops.shape(inputs)[:3], 4 * self.units))

    def _gates_first(self, matrices: list[Tensor]) -> Tensor:
        """(direction, row, column), with Keras's third block, the candidate, moved behind the three gates."""
        stacked = ops.concatenate([ops.reshape(matrix, (1, -1, 4 * self.units)) for matrix in matrices])
        input_gate, forget_gate, candidate, output_gate = ops.split(stacked, 4, axis=2)
        return ops.concatenate([input_gate, forget_gate, output_gate, candidate], axis=2)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape[:2], self.units)

    def get_config(self) -> dict[str, Any]:
        own = {"units": self.units, "gate": self.gate, "threshold": self.threshold, "start_open": self.start_open}
        return {**super().get_config(), **own, **asdict(self.neuron)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**FORMER_CONSTANTS | config)


@dataclass(frozen=True)
class _Step:
    """One time step, on axes (direction, batch, [gate,] unit). Layers with equal steps share their traced graphs."""

    neuron: Neuron
    units: int
    output: str

    def __call__(self, state: State, currents: Tensor, thresholds: Tensor, extras: Extras) -> tuple[State, Tensor]:
        _, cell, neurons = state
        blocks = ops.reshape(currents, (len(DIRECTIONS), -1, 4, self.units))
        currents, candidate = ops.split(blocks, [len(GATES)], axis=2)
        gates, neurons = self.neuron.step(currents, neurons, thresholds)
        input_gate, forget_gate, output_gate = ops.split(gates, len(GATES), axis=2)
        cell = forget_gate * cell + input_gate * ops.tanh(candidate)
        hidden = ops.squeeze(output_gate * ops.tanh(cell), 2)
        following, emitted = (hidden, cell, neurons), hidden if self.output == "hidden" else gates
        if "real" not in extras:
            return following, emitted

        def where_real(new: Tensor, old: Tensor = 0.0) -> Tensor:
            return ops.where(ops.expand_dims(extras["real"], tuple(range(2, len(new.shape)))), new, old)

        return keras.tree.map_structure(where_real, following, state), where_real(emitted)


def _both_ways(sequences: Tensor) -> list[Tensor]:
    """(batch, steps, ...) to each direction's (steps, batch, ...)"""
    by_time = ops.swapaxes(sequences, 0, 1)
    return [by_time, ops.flip(by_time, axis=0)]


def _in_time_order(outputs: Tensor) -> list[Tensor]:
    """(steps, direction, batch, ...) to each direction's (batch, steps, ...)"""
    forward, backward = ops.unstack(outputs, len(DIRECTIONS), axis=1)
    return [ops.swapaxes(each, 0, 1) for each in (forward, ops.flip(backward, axis=0))]
