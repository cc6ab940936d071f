"""What the speech detector measures at each step of a recording: level, pitch, and whether a machine made the sound."""

from typing import NamedTuple

import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.signal.flags import flag
from rbafe.core.signal.framing import Chunk, Speech, hann, map_chunks
from rbafe.core.signal.spectrum import decibels

RATE = 5400  # at least, after decimation
HOP, FRAME_SECONDS = 64, 0.046
HERTZ = np.arange(90, 2000, 15.0)  # above rumble and the mains
PITCH_HZ = (60, 600)
OCTAVE_COST = 0.03  # every multiple of the period is a peak too, so longer lags must do better
TONE_SHARE, TONE_HZ = 0.99, 60  # So much of a beep's power lies so near its peak.
STEADY, STEADY_TONE = 0.002, 0.006  # The shape of a machine's spectrum changes by less in a step.
SILENCE = 1e-30


class Steps(NamedTuple):
    power: Tensor
    level: Tensor  # in dB, over HERTZ
    periodicity: Tensor
    semitones: Tensor  # above 1 Hz
    artificial: Tensor


def step_length(sample_rate: int) -> int:
    """In samples: 6 to 12 ms."""
    return HOP * 2 ** int(np.log2(sample_rate / RATE))


def measure_steps(whole: Speech, sample_rate: int) -> Steps:
    step = step_length(sample_rate)
    factor = step // HOP
    rate = sample_rate / factor
    length = HOP * round(FRAME_SECONDS * rate / HOP)
    angles = 2 * np.pi / rate * np.outer(np.arange(length), HERTZ)
    waves = (hann(length)[:, None] * np.hstack([np.cos(angles), np.sin(angles)])).astype("float32")

    def rows(chunk: Chunk, _first: Tensor) -> Tensor:
        wide = chunk.widened(1)
        decimated = ops.matmul(ops.reshape(wide.samples, (-1, factor)), np.full((factor, 1), 1 / factor, "float32"))
        frames = Chunk(decimated[:, 0], wide.count, HOP, wide.margin // factor).frames(length)
        real, imaginary = ops.split(ops.square(ops.matmul(frames - ops.mean(frames, 1, True), waves)), 2, axis=1)
        spectra = real + imaginary + SILENCE
        columns = [
            ops.var(chunk.frames(2 * step), axis=1),
            decibels(ops.sum(spectra[1:-1], axis=1), SILENCE),
            *_pitch(ops.sqrt(spectra[1:-1]), rate, length),
            _artificial(spectra / ops.sum(spectra, axis=1, keepdims=True)),
        ]
        return ops.stack(columns, axis=1)

    measures = map_chunks(rows, whole, hop=step, margin=(HOP + length // 2) * factor)
    return Steps(*ops.unstack(measures, len(Steps._fields), axis=1))


def _pitch(magnitudes: Tensor, rate: float, length: int) -> tuple[Tensor, Tensor]:
    """Periodicity and semitones. From magnitudes and not powers, so that one formant does not pass for a pitch."""
    lags = np.arange(int(rate / PITCH_HZ[1]) - 1, int(rate / PITCH_HZ[0]) + 2)
    overlap = np.correlate(hann(length), hann(length), "full")[length - 1 :]
    weights = 1 / (1 + (HERTZ[:, None] / 1200) ** 4)
    cosines = weights * np.cos(2 * np.pi / rate * np.outer(HERTZ, lags)) / (overlap[lags] / overlap[0]) ** 0.35
    correlation = ops.matmul(magnitudes, cosines.astype("float32")) / ops.matmul(magnitudes, weights.astype("float32"))
    before, at, after = correlation[:, :-2], correlation[:, 1:-1], correlation[:, 2:]
    peaks, octaves = at * flag(at >= ops.maximum(before, after)), np.log2(rate / lags[1:-1], dtype="float32")
    return ops.max(peaks, axis=1), ops.take(12 * octaves, ops.argmax(peaks + OCTAVE_COST * octaves, axis=1))


def _artificial(shares: Tensor) -> Tensor:
    """Beeps and hum are steadier than any voice. `shares` of the power have a step to spare on either side."""
    near = (np.abs(HERTZ[:, None] - HERTZ) <= TONE_HZ).astype("float32")
    tone = ops.sum(shares[1:-1] * ops.take(near, ops.argmax(shares[1:-1], axis=1), axis=0), axis=1) > TONE_SHARE
    shapes = ops.sqrt(shares)
    changes = ops.sum(ops.square(shapes[1:] - shapes[:-1]), axis=1)
    return flag(ops.maximum(changes[1:], changes[:-1]) < ops.where(tone, STEADY_TONE**2, STEADY**2))
