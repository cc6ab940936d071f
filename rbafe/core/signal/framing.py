"""Cutting a waveform into frames, a bounded number at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor, map_in_batches

CHUNK_SAMPLES = 2**19


class Speech(NamedTuple):
    """The samples `waveform[start:end] * gain`, described and not copied: hours of audio take gigabytes."""

    waveform: Tensor
    start: Tensor
    end: Tensor
    gain: Tensor
    active: Tensor = None  # 1 for each step of the waveform that is speech, where a detector has said
    step: int = 1  # samples

    @classmethod
    def whole(cls, waveform: Tensor) -> "Speech":
        return cls(waveform, ops.convert_to_tensor(0), ops.shape(waveform)[0], 1.0)

    def activity(self, offset: Tensor, count: Tensor, hop: int) -> Tensor:
        """`active` at every `hop` samples from `offset` on. Where no detector has said, all is speech."""
        if self.active is None:
            return ops.ones((count,), "float32")
        samples = self.start + offset + hop * ops.arange(count, dtype="int32")
        return ops.take(self.active, ops.clip((samples + self.step // 2) // self.step, 0, ops.size(self.active) - 1))

    def frame_count(self, hop: int) -> Tensor:
        """Frame t is centred on sample t * hop, as in librosa."""
        return 1 + (self.end - self.start) // hop

    def excerpt(self, offset: Tensor, length: Tensor) -> Tensor:
        """`length` samples from `offset` on, with zeros beyond either end."""
        first = self.start + offset
        low = ops.clip(first, self.start, self.end)
        high = ops.clip(first + length, self.start, self.end)
        before = ops.clip(low - first, 0, length)
        return ops.pad(
            ops.cast(self.waveform[low:high], "float32") * self.gain, [[before, length - before - (high - low)]]
        )

    def chunk(self, first: Tensor, count: Tensor, *, hop: int, margin: int) -> "Chunk":
        return Chunk(self.excerpt(first * hop - margin, (count - 1) * hop + 2 * margin), count, hop, margin)


class Chunk(NamedTuple):
    """The samples around `count` frames: frame t is centred on `samples[margin + t * hop]`."""

    samples: Tensor
    count: Tensor
    hop: int
    margin: int

    def frames(self, length: int) -> Tensor:
        """(count, length)"""
        first = self.margin - length // 2
        samples = self.samples[first : first + (self.count - 1) * self.hop + length]
        frames = samples if length == self.hop else ops.extract_sequences(samples, length, self.hop)
        return ops.reshape(frames, (-1, length))

    def widened(self, frames: int) -> "Chunk":
        """The same samples, with more frames on either side taken out of the margin."""
        return Chunk(self.samples, self.count + 2 * frames, self.hop, self.margin - frames * self.hop)


def map_chunks(
    analyse: Callable[[Chunk, Tensor], Tensor], speech: Speech, *, hop: int, margin: int, dtype: str = "float32"
) -> Tensor:
    """One row per frame, from `analyse(chunk, index of its first frame)`."""

    def rows(first: Tensor, count: Tensor) -> Tensor:
        return analyse(speech.chunk(first, count, hop=hop, margin=margin), first)

    return map_in_batches(rows, speech.frame_count(hop), limit=CHUNK_SAMPLES // hop, dtype=dtype)


def hann(length: int) -> np.ndarray:
    """The periodic Hann window."""
    return np.hanning(length + 1)[:-1]
