"""Keeping the spiking gates alive, and alike in training and prediction."""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.utils.disk_cache import Arrays
from rbafe.layers.lstm import GATES, ARSLIFBiLSTM

LIVE_RATES = (0.05, 0.95)  # Beyond them a gate is shut or stuck open.
REESTIMATES = 8


class GateMonitor:
    """`inputs_of` gives the Bi-LSTM's input, (batch, steps, features), for a batch of windows."""

    def __init__(self, lstm: ARSLIFBiLSTM, inputs_of: Callable[[dict[str, Tensor]], Tensor]) -> None:
        self._lstm, self._inputs_of = lstm, inputs_of

    def firing(self, windows: Arrays) -> dict[str, float]:
        rates = self._rates(self._inputs(windows)["inputs"])
        return dict(zip(GATES, rates.mean(axis=(0, 2)).tolist(), strict=True))

    def match_firing(self, inputs: Tensor, in_training: Tensor) -> None:
        """Move each threshold until its neuron fires as often on `inputs` as it now does on those `in_training`."""
        wanted, thresholds = self._rates(in_training), self._lstm.thresholds
        for _ in range(REESTIMATES):
            moved = thresholds.numpy() + self._rates(inputs) - wanted
            thresholds.assign(moved.clip(self._lstm.neuron.lowest_threshold, np.inf))

    def _rates(self, inputs: Tensor) -> np.ndarray:
        """(direction, gate, unit)"""
        return self._spikes({"inputs": inputs})["rates"]

    @cached_property
    def _inputs(self) -> Callable[[Arrays], Arrays]:
        return _traced(lambda windows: {"inputs": self._inputs_of(windows)})

    @cached_property
    def _spikes(self) -> Callable[[Arrays], Arrays]:
        return _traced(lambda given: {"rates": ops.mean(ops.abs(self._lstm.gate_values(given["inputs"])), (0, 1))})


def _traced(function: Callable[[dict[str, Tensor]], dict[str, Tensor]]) -> Callable[[Arrays], Arrays]:
    from rbafe.core.backend import tracing  # It needs TensorFlow, and the network runs on any backend.

    return tracing.trace_on_features(function)


def dead_gate(rates: Mapping[str, float]) -> str | None:
    """What is wrong with the first gate that is shut or stuck open, and the cure."""
    for gate, rate in rates.items():
        if not LIVE_RATES[0] <= rate <= LIVE_RATES[1]:
            state, way = ("shut", "lower") if rate < LIVE_RATES[0] else ("stuck open", "raise")
            return f"the {gate} gate is {state}, firing on {rate:.1%} of steps; {way} `threshold` or add `epochs`"
    return None
