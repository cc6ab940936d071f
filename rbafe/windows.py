"""Which of a recording's frames make up each window."""

from dataclasses import dataclass

import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.features import six
from rbafe.settings import RbafeSettings


@dataclass(frozen=True)
class Windowing:
    """Windows overlap by half, and the last ends with the recording.

    A recording too short for `min_windows` of them is read as a loop, from that many starts. `length` is always a
    recording's number of frames.
    """

    settings: RbafeSettings

    @property
    def stride(self) -> int:
        """Frames that overlap give as many ways to read a window."""
        return six.FRAME // self.settings.hop

    @property
    def span(self) -> int:
        return self.settings.window * self.stride

    @property
    def offsets(self) -> np.ndarray:
        return np.arange(0, self.span, self.stride, dtype="int32")

    def random(self, length: int, random: np.random.Generator) -> np.ndarray:
        loops = length < self.span or self._count_in_line(length) < self.settings.min_windows
        return (random.integers(length if loops else length - self.span + 1) + self.offsets) % length

    def count(self, length: Tensor) -> Tensor:
        return ops.maximum(self._count_in_line(length), self.settings.min_windows)

    def positions(self, length: Tensor, numbers: Tensor) -> Tensor:
        """(windows, frames)"""
        in_line = ops.minimum(numbers * (self.span // 2) + numbers % self.stride, ops.maximum(length - self.span, 0))
        in_loop = numbers * length // (self.settings.min_windows * self.stride) * self.stride + numbers % self.stride
        loops = ops.maximum(self._count_in_line(length), 1) < self.settings.min_windows
        return (ops.where(loops, in_loop, in_line)[:, None] + self.offsets) % length

    def _count_in_line(self, length: Tensor) -> Tensor:
        half = self.span // 2
        return 1 + (length - self.span + half - 1) // half
