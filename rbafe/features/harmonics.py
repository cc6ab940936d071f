"""The low band that pitch and harmonics live in, and its constant-Q transform."""

import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.signal.framing import Chunk, hann
from rbafe.core.signal.spectrum import SignalLayer

LOWEST_HZ = 55.0
BINS_PER_OCTAVE = 12
LOW_BAND_RATE = 5400  # at least; the top constant-Q filter reaches 2.35 kHz


class LowBand(SignalLayer):
    """Low-pass and keep every `factor`-th sample, which divides the cost of all that follows."""

    BLOCK = 32  # output samples per row of the matrix product
    REACH = 16  # of the filter on either side, in output samples

    def __init__(self, *, sample_rate: int) -> None:
        super().__init__()
        self.factor = 2 ** int(np.log2(sample_rate / LOW_BAND_RATE))
        self.rate = sample_rate / self.factor
        reach = self.REACH * self.factor
        taps = np.sinc(np.arange(-reach, reach + 1) / self.factor) * np.kaiser(2 * reach + 1, 7.0)
        matrix = np.zeros((self.BLOCK * self.factor + 2 * reach, self.BLOCK))
        for column in range(self.BLOCK):
            matrix[column * self.factor :][: len(taps), column] = taps / taps.sum()
        self.matrix = self.store("matrix", matrix)

    def analyse(self, chunk: Chunk) -> Chunk:
        rows = ops.extract_sequences(chunk.samples, self.matrix.shape[0], self.BLOCK * self.factor)
        samples = ops.reshape(ops.matmul(rows, self.matrix), (-1,))
        return Chunk(samples, chunk.count, chunk.hop // self.factor, chunk.margin // self.factor - self.REACH)


class ConstantQ(SignalLayer):
    """The squared magnitude of `librosa.cqt`, as products of the low band with Hann-windowed sinusoids."""

    GROUP = 2 * BINS_PER_OCTAVE  # bins that share a frame length; higher ones need shorter frames

    def __init__(self, *, rate: float, factor: int, bins: int) -> None:
        super().__init__()
        self.frequencies = frequencies = LOWEST_HZ * 2 ** (np.arange(bins) / BINS_PER_OCTAVE)
        self.banks = [
            self.store(f"bank_{first}", _wavelets(frequencies[first : first + self.GROUP], rate, factor))
            for first in range(0, bins, self.GROUP)
        ]

    def analyse(self, low_band: Chunk) -> Tensor:
        powers = []
        for bank in self.banks:
            real, imaginary = ops.split(ops.square(ops.matmul(low_band.frames(bank.shape[0]), bank)), 2, axis=1)
            powers.append(real + imaginary)
        return ops.concatenate(powers, axis=1)


def _wavelets(frequencies: np.ndarray, rate: float, factor: int) -> np.ndarray:
    """(frame length, real parts then imaginary parts)"""
    ratio = 2 ** (2 / BINS_PER_OCTAVE)
    lengths = (ratio + 1) / (ratio - 1) * rate / frequencies
    frame = 128 * int(np.ceil(lengths.max() / 128))
    bank = np.zeros((frame, len(frequencies)), complex)
    for column, (frequency, length) in enumerate(zip(frequencies, lengths, strict=True)):
        time = np.arange(-round(length / 2), round(length / 2))
        wavelet = hann(len(time)) * np.exp(2j * np.pi * frequency * time / rate)
        bank[frame // 2 + time, column] = wavelet / np.abs(wavelet).sum() * np.sqrt(length * factor)
    return np.concatenate([bank.real, bank.imag], axis=1)
