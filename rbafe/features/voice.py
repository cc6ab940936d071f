"""Pitch and cycle-to-cycle jitter, one value of each per frame. Both are 0 where there is no voice."""

import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.signal.framing import Chunk, hann
from rbafe.core.signal.spectrum import SignalLayer

LOWEST_PITCH = 60.0
HIGHEST_PITCH = 600.0
FRAME_SECONDS = 0.07  # four of the longest cycles, and less than the silence put between joined turns
VOICING = 0.6  # the least autocorrelation of a voiced frame
QUIETEST_VOICE_DB = -35.0  # relative to active speech
OCTAVE_COST = 0.06  # every multiple of the period is a peak too, so longer lags must do better
CYCLES = 3  # on either side of the frame's strongest pulse
PULSE_MATCH = 0.4  # the least likeness of a pulse to the strongest one
SEARCH = 0.15  # how far a pulse may be from its expected place, in periods


class Voice(SignalLayer):
    def __init__(self, *, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.length = 64 * round(FRAME_SECONDS * rate / 64)
        self.shortest, self.longest = int(rate / HIGHEST_PITCH), int(np.ceil(rate / LOWEST_PITCH))
        self.fft_length = 2 ** int(np.ceil(np.log2(self.length + self.longest + 2)))
        window = hann(self.length)
        overlap = np.correlate(window, window, "full")[self.length - 1 :][: self.longest + 2]
        frequencies = np.fft.rfftfreq(self.fft_length, 1 / rate)
        # Without high harmonics, correlation peaks are broad enough for a parabola to place them between samples.
        band = np.exp(-((frequencies / 1000) ** 2)) * (1 - np.exp(-((frequencies / 50) ** 4)))
        self.window = self.store("window", window)
        self.taper = self.store("taper", overlap / overlap[0])
        self.band = self.store("band", band)
        # The tilt keeps a strong first formant from passing for the pitch.
        self.tilted_band = self.store("tilted_band", band / np.sqrt(1 + (frequencies / 250) ** 2))

    def analyse(self, low_band: Chunk) -> tuple[Tensor, Tensor, Tensor]:
        """Pitch in Hz, jitter as a ratio, and periodicity from 0 to 1."""
        frames = low_band.frames(self.length)
        frames = frames - ops.mean(frames, axis=1, keepdims=True)
        windowed = frames * self.window
        period, periodicity = self._period(windowed)
        audible = ops.mean(ops.square(windowed), axis=1) > 3 / 8 * 10 ** (QUIETEST_VOICE_DB / 10)
        voiced = ops.cast(ops.logical_and(periodicity > VOICING, audible), "float32")
        jitter = _jitter(*self._pulses(frames, windowed, period))
        return voiced * self.rate / period, voiced * jitter, ops.clip(periodicity, 0, 1)

    def _period(self, windowed: Tensor) -> tuple[Tensor, Tensor]:
        """The best peak of the autocorrelation, divided by the window's own (Boersma 1993)."""
        real, imaginary = ops.rfft(windowed, self.fft_length)
        power = (real * real + imaginary * imaginary) * self.tilted_band
        correlation = ops.irfft((power, ops.zeros_like(power)), self.fft_length)[:, : self.longest + 2]
        correlation = correlation / (correlation[:, :1] + 1e-12) / self.taper
        before, at, after = (correlation[:, self.shortest + shift : self.longest + 1 + shift] for shift in (-1, 0, 1))
        shift, height = _vertex(before, at, after)
        lags = np.arange(self.shortest, self.longest + 1, dtype="float32")
        height = ops.where(ops.logical_and(at > before, at >= after), height, -1.0)
        best = ops.argmax(ops.minimum(height, 1.0) - OCTAVE_COST * np.log2(lags), axis=1)[:, None]
        return _pick(lags + shift, best)[:, 0], _pick(height, best)[:, 0]

    def _pulses(self, frames: Tensor, windowed: Tensor, period: Tensor) -> tuple[Tensor, Tensor]:
        """The times of the pulses around the strongest, found by matching its cycle, and which of them are real."""
        period = period[:, None]
        anchor = ops.cast(ops.argmax(ops.abs(windowed), axis=1), "float32")[:, None]
        distance = (np.arange(self.length, dtype="float32") - anchor) * (2 / period)
        cycle = frames * ops.maximum(1 - ops.square(distance), 0.0)
        (a, b), (c, d) = ops.rfft(frames, self.fft_length), ops.rfft(cycle, self.fft_length)
        match = ops.irfft(((a * c + b * d) * self.band, (b * c - a * d) * self.band), self.fft_length)

        expected = period * np.arange(-CYCLES, CYCLES + 1, dtype="float32")
        reach = int(SEARCH * self.longest) + 1
        offsets = np.arange(-reach, reach + 1, dtype="int32")
        nearest = ops.cast(ops.round(expected), "int32")
        nearby = self._at_lags(match, nearest[:, :, None] + offsets)
        allowed = np.abs(offsets).astype("float32") <= SEARCH * period[:, :, None] + 1
        lag = nearest + ops.argmax(ops.where(allowed, nearby, -np.inf), axis=2) - reach
        before, at, after = ops.unstack(self._at_lags(match, lag[:, :, None] + np.arange(-1, 2, dtype="int32")), axis=2)
        times = ops.cast(lag, "float32") + _vertex(before, at, after)[0]

        inside = ops.abs(anchor + times - self.length / 2) < (self.length - period) / 2
        peaked = at >= ops.maximum(ops.maximum(before, after), PULSE_MATCH * match[:, :1])
        return times, ops.cast(ops.logical_and(inside, peaked), "float32")

    def _at_lags(self, match: Tensor, lags: Tensor) -> Tensor:
        """Negative lags are at the end of a circular correlation."""
        flat = ops.reshape(lags, (-1, lags.shape[1] * lags.shape[2]))
        return ops.reshape(
            _pick(match, ops.clip(flat, 1 - self.fft_length, self.fft_length - 1)), (-1, *lags.shape[1:])
        )


def _jitter(times: Tensor, real: Tensor) -> Tensor:
    """Local jitter, mean |T(i) - T(i-1)| over the mean period, less the frame's steady glide."""
    periods = times[:, 1:] - times[:, :-1]
    changes = periods[:, 1:] - periods[:, :-1]
    counted = real[:, 2:] * real[:, 1:-1] * real[:, :-2]

    def mean(values: Tensor) -> Tensor:
        return ops.divide_no_nan(ops.sum(values * counted, 1, keepdims=True), ops.sum(counted, 1, keepdims=True))

    return ops.divide_no_nan(mean(ops.abs(changes - mean(changes))), mean(periods[:, 1:]))[:, 0]


def _vertex(before: Tensor, at: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
    """Where the parabola through three neighbouring values peaks, relative to the middle one, and how high."""
    slope = (after - before) / 2
    shift = ops.clip(ops.divide_no_nan(slope, 2 * at - before - after), -0.5, 0.5)
    return shift, at + slope * shift / 2


def _pick(rows: Tensor, columns: Tensor) -> Tensor:
    return ops.take_along_axis(rows, columns, axis=1)
