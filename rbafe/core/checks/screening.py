"""Whether a recording is speech, and whether it is like the training data in length, noise and bandwidth."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from rbafe.core.checks.sound import bandwidth, excerpt, measure_sound
from rbafe.core.checks.speech import NOT_SPEECH, SoundKind, hears_speech, kind_of, may_be_a_person
from rbafe.core.utils.errors import AudioError

VERSION = 2  # Raise it with any change to what `measure` gives, since that is cached.

RANGE = (0.02, 0.98)  # the quantiles of the training data that count as usual
FAMILIAR_SHARE = 0.1  # of the training data: a kind of sound that the model knows
TYPICAL_SHARE = 0.5  # a kind that the model was made for, whatever we take it to be
LENGTH_FACTOR = 2.0
BANDWIDTH_FACTOR = 1.25
CLEAN_DB, NOISY_DB = 25.0, 15.0  # margins that never get a note, and that do where the training data are unknown
CLEANER_DB = 12.0


def measure(signal: np.ndarray, sample_rate: int) -> np.ndarray:
    """(1, 4): the kind of sound, its seconds, its margin over the background in dB, and its bandwidth in Hz."""
    samples = excerpt(signal, sample_rate)
    sound = measure_sound(samples, sample_rate)
    kind = kind_of(sound)
    if kind == SoundKind.DOUBTFUL and not may_be_a_person(sound) and not hears_speech(samples, sample_rate):
        kind = SoundKind.NOISE
    return np.array([[kind, len(signal) / sample_rate, sound.margin, bandwidth(samples, sample_rate)]], "f4")


def training_ranges(measures: np.ndarray) -> dict[str, Any]:
    """Aggregates of the training recordings' measures, for a model's `about`."""
    kinds = {kind.name.lower(): round(float(np.mean(measures[:, 0] == kind)), 2) for kind in SoundKind}
    ranges = np.quantile(measures[:, 1:].astype("float64"), RANGE, axis=0).T.round(1).tolist()
    return {"kinds": kinds, **dict(zip(("seconds", "margin", "bandwidth"), ranges, strict=True))}


def screen(signal: np.ndarray, sample_rate: int, about: Mapping[str, Any]) -> list[str]:
    """Notes for a recording's row. Raises AudioError if it is plainly not speech."""
    number, seconds, margin, hertz = measure(signal, sample_rate)[0].tolist()
    kind, known = SoundKind(int(number)), about.get("usual", {})
    notes = list(_on_kind(kind, known.get("kinds")))
    if "kinds" in known:
        notes += _on_length(seconds, *known["seconds"])
        notes += _on_noise(margin, *known["margin"])
        notes += _on_bandwidth(hertz, *known["bandwidth"])
    elif kind != SoundKind.VOWEL and margin < NOISY_DB:
        notes.append(f"much noise: the sound is only {margin:.0f} dB above its background")
    return notes


def _on_kind(kind: SoundKind, shares: Mapping[str, float] | None) -> Iterator[str]:
    # Models of 0.3.0 and before counted noise as doubtful.
    share = shares.get(kind.name.lower(), shares["doubtful"]) if shares else float(kind == SoundKind.SPEECH)
    if share >= (FAMILIAR_SHARE if kind in (SoundKind.SPEECH, SoundKind.VOWEL) else TYPICAL_SHARE):
        return
    if kind in NOT_SPEECH and share < FAMILIAR_SHARE:
        raise AudioError(f"the recording is not speech: {NOT_SPEECH[kind]}")
    if kind == SoundKind.SPEECH:
        yield "this is running speech, but the training recordings were not"
    elif kind == SoundKind.VOWEL:
        yield "this is not running speech, but one held vowel or note"
    else:
        yield "possibly not speech, or whispered, or under noise: no clear voice is heard, so do not rely on the answer"


def _on_length(seconds: float, low: float, high: float) -> Iterator[str]:
    if not low / LENGTH_FACTOR <= seconds <= high * LENGTH_FACTOR:
        way = "shorter" if seconds < low else "longer"
        yield f"length: {seconds:.0f} s is much {way} than in training ({_span(low, high, 0)} s)"


def _on_noise(margin: float, low: float, high: float) -> Iterator[str]:
    noisier = margin < min(CLEAN_DB, low - max(2, low / 4))
    if noisier or margin > high + CLEANER_DB:
        way = "more" if noisier else "less"
        yield f"much {way} noise than in training: {margin:.0f} dB above the background, against {_span(low, high, 0)}"


def _on_bandwidth(hertz: float, low: float, high: float) -> Iterator[str]:
    if not low / BANDWIDTH_FACTOR <= hertz <= high * BANDWIDTH_FACTOR:
        way = "narrower" if hertz < low else "wider"
        yield f"bandwidth: {hertz / 1000:.1f} kHz is {way} than in training ({_span(low / 1000, high / 1000, 1)} kHz)"


def _span(low: float, high: float, decimals: int) -> str:
    return "-".join(dict.fromkeys(f"{end:.{decimals}f}" for end in (low, high)))
