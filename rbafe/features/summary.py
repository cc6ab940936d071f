"""Statistics over a whole recording's speech, which no window can see. None of them grows with its length."""

from collections.abc import Mapping
from itertools import accumulate, pairwise, starmap

import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.signal.flags import dilate, flag
from rbafe.features import six
from rbafe.features.statistics import (
    LARGEST_STEP,
    columns,
    frame_level,
    harmonicity,
    joined,
    loudness,
    moments,
    quantiles,
    rhythm,
    timbre_and_voice,
)
from rbafe.features.timing import timing

LOUD_DB = -8.0  # Above it, a frame stands clear of most noise.
TEMPO_LAGS = (1, 2, 4, 8)  # frames
QUARTILES = (0.25, 0.5, 0.75)


def layout_of(**sizes: int) -> dict[str, slice]:
    return dict(zip(sizes, starmap(slice, pairwise(accumulate([0, *sizes.values()]))), strict=True))


LAYOUT = layout_of(
    pitch=5, glide=8, jitter=2, loud_jitter=3, periodicity=3, loud_periodicity=4, harmonics=8,
    tempo=4, rhythm=7, timing=12,
    mfcc=40, delta=20, shape=16, ripple=2, delta_flux=5, delta2_flux=5, loudness=8,
)  # fmt: skip
SIZE = LAYOUT["loudness"].stop
VOICE = slice(LAYOUT["pitch"].start, LAYOUT["harmonics"].stop)
PACE = slice(LAYOUT["tempo"].start, LAYOUT["timing"].stop)
TIMBRE = slice(LAYOUT["mfcc"].start, SIZE)


def summarise(rows: Tensor, sample_rate: int, hop: int) -> Tensor:
    """Frames with the column six.ACTIVE, to (SIZE,)."""
    spoken = columns(rows, six.ACTIVE)
    pitch, loud = columns(rows, six.PITCH) * spoken, spoken * ops.sigmoid((frame_level(rows) - LOUD_DB) / 2)
    # Each frame gives the steps of the envelope around its centre, up to the next frame's.
    steps = six.ENVELOPE_STEPS * hop // six.FRAME
    envelope = joined(columns(rows, six.ENVELOPE.start + (six.ENVELOPE_STEPS - steps) // 2, steps))
    sounding, steps_per_second = ops.repeat(spoken[:, 0], steps), sample_rate * steps / hop
    in_phrases = ops.take(envelope, ops.nonzero(dilate(sounding, 4) + flag(ops.max(sounding) == 0))[0])
    statistics = {
        **timbre_and_voice(rows, spoken, pitch),
        **_voice_quality(rows, pitch, loud),
        **_flux(rows, loud),
        "tempo": _tempo(columns(rows, six.MFCC.start + 1, 12), loud),
        "rhythm": rhythm(in_phrases, steps_per_second),
        "timing": timing(envelope, sounding, steps_per_second),
        "loudness": loudness(envelope, sounding),
    }
    return concatenate_statistics(statistics, LAYOUT)


def readable(statistics: np.ndarray) -> dict[str, float]:
    (median, above, below, *_), pace = statistics[LAYOUT["pitch"]].tolist(), statistics[LAYOUT["timing"]].tolist()
    return {
        "Speech rate (syllables a second)": pace[0],
        "Articulation rate (syllables a second)": pace[1],
        "Time in pauses (%)": 100 * pace[4],
        "Pauses a minute": 60 * pace[5],
        "Median pitch (Hz)": six.LOWEST_HZ * 2 ** (median / 12) if median else np.nan,
        "Pitch range (semitones)": float(np.expm1(above) + np.expm1(below)) if median else np.nan,
    }


def concatenate_statistics(statistics: Mapping[str, Tensor], layout: Mapping[str, slice]) -> Tensor:
    return ops.concatenate([ops.reshape(statistics[name], (part.stop - part.start,)) for name, part in layout.items()])


def _voice_quality(rows: Tensor, pitch: Tensor, loud: Tensor) -> dict[str, Tensor]:
    """How steadily the pitch moves, and how clear the voice is where noise matters least."""
    voiced, semitones, clear = flag(pitch > 0), six.semitones(pitch), flag(loud > 0.5)
    steps, both = semitones[1:] - semitones[:-1], voiced[1:] * voiced[:-1]
    turns = ops.minimum(ops.abs(steps[1:] - steps[:-1]), LARGEST_STEP)
    unsteadiness = quantiles(ops.abs(steps), both, QUARTILES), quantiles(turns, both[1:] * both[:-1], QUARTILES)
    strays = flag(ops.abs(semitones - quantiles(semitones, voiced, (0.5,))) > 8)
    return {
        "glide": joined(
            ops.log(0.02 + joined(*unsteadiness)), moments(flag(steps > 0.1), both)[0], moments(strays, voiced)[0]
        ),
        "loud_jitter": ops.log(1e-3 + quantiles(columns(rows, six.JITTER), voiced * clear, (0.2, 0.5, 0.8))),
        "loud_periodicity": joined(quantiles(harmonicity(rows), clear, (0.1, 0.5, 0.9)), moments(voiced, loud)[0]),
    }


def _flux(rows: Tensor, loud: Tensor) -> dict[str, Tensor]:
    """The size of the cepstra that hold the harmonics, and of both deltas from the level up to the finest detail."""

    def sizes(feature: slice, edges: tuple[int, ...]) -> Tensor:
        bands = [columns(rows, feature.start + first, last - first) for first, last in pairwise(edges)]
        rms = ops.sqrt(ops.stack([ops.mean(ops.square(band), axis=1) for band in bands], axis=1))
        return ops.log(1e-2 + moments(rms, loud)[0])

    edges = (0, 1, 6, 14, 26, six.BINS)
    return {
        "ripple": sizes(six.MFCC, (20, 40, six.BINS)),
        "delta_flux": sizes(six.DELTA, edges),
        "delta2_flux": sizes(six.DELTA2, edges),
    }


def _tempo(cepstra: Tensor, loud: Tensor) -> Tensor:
    """How far the spectrum moves in a few frames, against how far it ever does: slow speech lingers."""
    spread = 2 * ops.sum(ops.square(moments(cepstra, loud)[1])) + 1e-3
    moves = [ops.sum(ops.square(cepstra[lag:] - cepstra[:-lag]), axis=1, keepdims=True) / spread for lag in TEMPO_LAGS]
    means = [
        moments(ops.minimum(move, 4.0), loud[lag:] * loud[:-lag])[0]
        for lag, move in zip(TEMPO_LAGS, moves, strict=True)
    ]
    return ops.log(1e-3 + joined(*means))
