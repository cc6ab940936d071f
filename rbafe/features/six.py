"""MFCC, its two deltas, CQT, pitch and jitter: the six features of RBA-FE."""

from typing import Any

import keras
import numpy as np
from keras import ops
from scipy.fft import dct

from rbafe.core.backend.loops import Tensor
from rbafe.core.signal.framing import Chunk, Speech, map_chunks
from rbafe.core.signal.spectrum import DELTA_REACH, LogMel, SignalLayer, decibels, mel_edges, with_deltas
from rbafe.features.harmonics import LOWEST_HZ, ConstantQ, LowBand
from rbafe.features.voice import Voice

FRAME = 1024  # samples, and the hop between the frames that a network reads: the paper's do not overlap
BINS = 64
MEL_BANDS = 128
MAINS_HZ = 50
ENVELOPE_STEPS = 4  # per frame; pauses and syllables need finer time than frames have
FLOOR_DB = -35.0  # with active speech at an RMS of 1; about the rounding noise of a quiet 16-bit file

# A frame is stored as one row, and spread into its six channels only when a window is read.
MFCC, DELTA, DELTA2, CQT = (slice(index * BINS, (index + 1) * BINS) for index in range(4))
PITCH, JITTER, PERIODICITY = range(4 * BINS, 4 * BINS + 3)
ENVELOPE = slice(PERIODICITY + 1, PERIODICITY + 1 + ENVELOPE_STEPS)
COLUMNS = ENVELOPE.stop
ACTIVE = COLUMNS  # one more, where a detector has said which frames are speech


@keras.saving.register_keras_serializable(package="rbafe")
class SixFeatures(SignalLayer):
    def __init__(
        self, *, sample_rate: int, hop: int = FRAME, noise_floor_db: float | None = None, **kwargs: Any
    ) -> None:
        """Both spectra are floored at the power of hiss and of mains hum `noise_floor_db` below the speech."""
        super().__init__(sample_rate=sample_rate, hop=hop, noise_floor_db=noise_floor_db, **kwargs)
        self.hop, noise = hop, 0 if noise_floor_db is None else 10 ** (-noise_floor_db / 10)
        # White noise has 3/8 of its power per sample under a Hann window. Hum's harmonics fall by 6 dB an octave.
        hertz = np.maximum(mel_edges(sample_rate, MEL_BANDS)[1:-1], MAINS_HZ)
        mel_floor = _floor(noise * 3 / 8 * FRAME**2 / sample_rate * (1 + (12 * MAINS_HZ / hertz) ** 2))
        self.log_mel = LogMel(sample_rate=sample_rate, window=FRAME, bands=MEL_BANDS, floor_db=10 * np.log10(mel_floor))
        self.cosines = self.store("cosines", dct(np.eye(MEL_BANDS), norm="ortho")[:, :BINS])
        self.low_band = LowBand(sample_rate=sample_rate)
        self.constant_q = ConstantQ(rate=self.low_band.rate, factor=self.low_band.factor, bins=BINS)
        self.cqt_floor = _floor(noise * (1.5 + (15 * MAINS_HZ / self.constant_q.frequencies) ** 3))
        self.voice = Voice(rate=self.low_band.rate)

    def analyse(self, speech: Speech, dtype: str = "float32") -> Tensor:
        """(frames, COLUMNS), and the column ACTIVE if `speech` has its activity."""
        length = FRAME // self.low_band.factor
        total = speech.frame_count(self.hop)

        def rows(chunk: Chunk, first: Tensor) -> Tensor:
            mfcc = ops.matmul(self.log_mel.analyse(chunk.widened(2 * DELTA_REACH)), self.cosines)
            low_band = self.low_band.analyse(chunk)
            steps = ops.reshape(low_band.frames(length), (-1, ENVELOPE_STEPS, length // ENVELOPE_STEPS))
            columns = [
                *with_deltas(mfcc, first, total),
                decibels(self.constant_q.analyse(low_band), self.cqt_floor),
                ops.stack(self.voice.analyse(low_band), axis=1),
                decibels(ops.var(steps, axis=2), 1e-6),
            ]
            if speech.active is not None:
                columns.append(speech.activity(first * self.hop, chunk.count, self.hop)[:, None])
            return ops.concatenate(columns, axis=1)

        return map_chunks(rows, speech, hop=self.hop, margin=2 * DELTA_REACH * FRAME + FRAME // 2, dtype=dtype)


def channels(rows: Tensor) -> Tensor:
    """(..., COLUMNS) to (..., BINS, 6), with pitch and jitter spread over the bins."""
    spread = [ops.zeros_like(rows[..., MFCC]) + rows[..., column : column + 1] for column in (PITCH, JITTER)]
    # Stacking on the last axis would copy one number at a time.
    stacked = ops.stack([rows[..., part] for part in (MFCC, DELTA, DELTA2, CQT)] + spread, axis=-2)
    return ops.swapaxes(stacked, -1, -2)


def semitones(pitch: Tensor) -> Tensor:
    """Above the lowest constant-Q bin, so that they also number the bins."""
    return 12 * ops.log2(ops.maximum(pitch, LOWEST_HZ) / LOWEST_HZ)


def above_pitch(cqt: Tensor, pitch: Tensor, intervals: tuple[int, ...]) -> list[Tensor]:
    """The level at each of these semitones above the pitch, which is (..., 1) like the results."""
    bins = ops.minimum(ops.cast(ops.round(semitones(pitch) + np.array(intervals, "float32")), "int32"), BINS - 1)
    return ops.split(ops.cast(ops.take_along_axis(cqt, bins, axis=-1), "float32"), len(intervals), axis=-1)


def _floor(noise: np.ndarray) -> np.ndarray:
    return np.maximum(noise, 10 ** (FLOOR_DB / 10)).astype("float32")
