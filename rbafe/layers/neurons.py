"""What can drive an LSTM gate, one time step at a time. Times are in steps, and the last axis is one gate's units."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor

State = tuple[Tensor, ...]

SURROGATE_SLOPE = 4.0


def spike(excess: Tensor) -> Tensor:
    """The unit step going forward, and the slope of sigmoid(4 * excess) going backward."""
    smooth = ops.sigmoid(SURROGATE_SLOPE * excess)
    return ops.cast(excess >= 0, "float32") + (smooth - ops.stop_gradient(smooth))


@dataclass(frozen=True)
class Neuron:
    """Every state starts at zero, which is what Keras's `reset_state` restores."""

    tau_mem: float = 10.0
    tau_adapt: float = 1000.0
    target_rate: float = 0.6
    active_rate: float = 0.99
    rest_rate: float = 0.01
    alpha: float = 0.6
    beta: float = 0.4
    resistance: float = 1.0
    # At zero or below, eq. 8's comparison would always hold, and a neuron at rest would fire unprompted.
    lowest_threshold: float | None = 0.01

    states: ClassVar[int] = 0  # none if it does not spike
    adaptive: ClassVar[bool] = False  # if so, the last state is how far the threshold has drifted

    def __post_init__(self) -> None:
        if self.tau_mem < 1 or self.tau_adapt <= 0:
            raise ValueError(f"Expected tau_mem >= 1 and tau_adapt > 0, got {self.tau_mem} and {self.tau_adapt}.")

    def step(self, current: Tensor, state: State, threshold: Tensor) -> tuple[Tensor, State]:
        """The gate's value, and the next state."""
        raise NotImplementedError


class Sigmoid(Neuron):
    """The ordinary LSTM gate."""

    def step(self, current: Tensor, state: State, threshold: Tensor) -> tuple[Tensor, State]:
        return ops.sigmoid(current), state


class SoftThreshold(Neuron):
    """sign(x) * max(|x| - threshold, 0), kept within -1 and 1 because a larger forget gate overflows the cell."""

    def step(self, current: Tensor, state: State, threshold: Tensor) -> tuple[Tensor, State]:
        return ops.clip(ops.sign(current) * ops.relu(ops.abs(current) - threshold), -1.0, 1.0), state


class LIF(Neuron):
    """u = v + (R x - v) / tau_mem;  s = [u >= threshold];  v = u, or 0 after a spike (the paper's eqs. 2 and 3)."""

    states = 1

    def step(self, current: Tensor, state: State, threshold: Tensor) -> tuple[Tensor, State]:
        potential = state[0] + (self.resistance * current - state[0]) / self.tau_mem
        spikes = spike(potential - threshold)
        return spikes, (_reset(potential, spikes),)


class ARSLIF(LIF):
    """A LIF neuron whose threshold moves by (alpha * (r - f) + beta * (r - f_adapt)) / tau_adapt (eqs. 4 to 8).

    r is the proportion of the gate's units that fire, in this example alone. f is `target_rate`, and f_adapt is
    `active_rate` where |x| reaches the threshold, else `rest_rate`. It stops at `lowest_threshold`.
    """

    states = 2
    adaptive = True

    def step(self, current: Tensor, state: State, threshold: Tensor) -> tuple[Tensor, State]:
        drifted = threshold + state[1]
        spikes, (potential,) = super().step(current, state, drifted)
        rate = ops.mean(spikes, axis=-1, keepdims=True)
        drift = state[1] + self.rate_error(rate, current, drifted) / self.tau_adapt
        if self.lowest_threshold is not None:
            drift = ops.maximum(drift, self.lowest_threshold - threshold)
        return spikes, (potential, ops.stop_gradient(drift))

    def rate_error(self, rate: Tensor, current: Tensor, threshold: Tensor) -> Tensor:
        adaptive_rate = ops.where(ops.abs(current) >= threshold, self.active_rate, self.rest_rate)
        return self.alpha * (rate - self.target_rate) + self.beta * (rate - adaptive_rate)


class TargetRateLIF(ARSLIF):
    """ARSLIF with the rate error r - f alone (the paper's section IV-E4)."""

    def rate_error(self, rate: Tensor, current: Tensor, threshold: Tensor) -> Tensor:
        return rate - self.target_rate


class AdEx(Neuron):
    """Adaptive exponential integrate-and-fire (Brette and Gerstner 2005), with an adaptation current w.

    u = v + (R x - v + D exp((v - threshold) / D) - w) / tau_mem;  w += (a v - w) / tau_w + b s;  reset as LIF.
    """

    states = 2
    SHARPNESS, TAU_W, COUPLING, JUMP = 0.5, 500.0, 4.0, 0.02

    def step(self, current: Tensor, state: State, threshold: Tensor) -> tuple[Tensor, State]:
        potential, adaptation = state
        upswing = self.SHARPNESS * ops.exp(ops.minimum((potential - threshold) / self.SHARPNESS, 5.0))
        raised = potential + (self.resistance * current - potential + upswing - adaptation) / self.tau_mem
        spikes = spike(raised - threshold)
        adaptation += (self.COUPLING * potential - adaptation) / self.TAU_W + self.JUMP * ops.stop_gradient(spikes)
        return spikes, (_reset(raised, spikes), adaptation)


class SRM(Neuron):
    """The spike response model SRM0: input filtered by exp(-t / tau_mem) - exp(-4 t / tau_mem), at a gain of R,
    less an after-potential from the latest spike."""

    states = 3

    def step(self, current: Tensor, state: State, threshold: Tensor) -> tuple[Tensor, State]:
        slow_decay, fast_decay = float(np.exp(-1 / self.tau_mem)), float(np.exp(-4 / self.tau_mem))
        gain = self.resistance / (1 / (1 - slow_decay) - 1 / (1 - fast_decay))
        slow, fast = state[0] * slow_decay + current, state[1] * fast_decay + current
        refractory = state[2] * slow_decay
        spikes = spike(gain * (slow - fast) - threshold * refractory - threshold)
        return spikes, (slow, fast, _reset(refractory, spikes) + ops.stop_gradient(spikes))


class MAT(Neuron):
    """The multi-timescale adaptive threshold (Kobayashi et al. 2009). The potential is never reset; a spike raises
    the threshold on two time scales, and silences the next step."""

    states = 4
    FAST_JUMP, SLOW_JUMP = 1.95, 0.105  # in resting thresholds
    FAST_TAU, SLOW_TAU = 2.0, 40.0  # in membrane time constants

    def step(self, current: Tensor, state: State, threshold: Tensor) -> tuple[Tensor, State]:
        potential, fast, slow, just_fired = state
        potential += float(1 - np.exp(-1 / self.tau_mem)) * (self.resistance * current - potential)
        fast *= float(np.exp(-1 / (self.FAST_TAU * self.tau_mem)))
        slow *= float(np.exp(-1 / (self.SLOW_TAU * self.tau_mem)))
        spikes = spike(potential - threshold - fast - slow) * (1 - just_fired)
        fired = ops.stop_gradient(spikes)
        jump = threshold * fired
        return spikes, (potential, fast + self.FAST_JUMP * jump, slow + self.SLOW_JUMP * jump, fired)


def _reset(value: Tensor, spikes: Tensor) -> Tensor:
    return value * (1 - ops.stop_gradient(spikes))


NEURONS: dict[str, type[Neuron]] = {
    "arslif": ARSLIF,
    "sigmoid": Sigmoid,
    "soft_threshold": SoftThreshold,
    "lif": LIF,
    "target_rate_lif": TargetRateLIF,
    "adex": AdEx,
    "srm": SRM,
    "mat": MAT,
}
