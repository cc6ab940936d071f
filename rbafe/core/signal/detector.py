"""The speech activity detector behind trimming, level, pauses and pace.

Loudness alone takes a click or a door for speech. So speech is found from its vowels: segments with a gliding pitch,
near the speaker's usual pitch and level. Other sound counts only where it adjoins them, as consonants do.
"""

import math

from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.signal.flags import close_gaps, dilate, flag, smooth, sum_over_runs, weighted_quantile
from rbafe.core.signal.framing import Speech, map_chunks
from rbafe.core.signal.spectrum import decibels
from rbafe.core.signal.voicing import SILENCE, Steps, measure_steps, step_length

VERSION = 1  # Raise it with any change here or in `voicing`, since features are cached.

CLEAR, PERIODIC, ROUGH = 0.54, 0.27, 0.22  # periodicities; that of noise is about 0.15
GLIDE = 2.0  # the most semitones from one step to the next
SPEAKING_PITCH = 12 * math.log2(380)  # Cries and sneezes lie above it, and few voices do for long.

# In dB from the speaker's usual level. Between two limits, a threshold follows the background.
LOUD_DB, LOUDEST_DB, ROUGH_DB = -8.0, 16.0, -20.0
VOWEL_DB, CONSONANT_DB = (-25.0, LOUD_DB), (-24.0, -9.0)
ABOVE_BACKGROUND_DB = 5.0
LOUD_OVER_MEAN = 1.5  # the power of loud vowels over that of all speech
DIGITAL_SILENCE_DB = -200.0
BLOCK = 4096  # samples

CONSONANT_SECONDS, GAP_SECONDS, ROUGH_GAP_SECONDS = 0.15, 0.3, 0.4  # The gaps are the longest within a phrase.
WORD_SECONDS, PHRASE_SECONDS = 0.15, 0.6  # of vowels
WORD_VOICING, WORD_SEMITONES = 0.75, 9  # the proportion of a word's power in its vowels; how far its pitch may stray


def detect_speech(waveform: Tensor, *, sample_rate: int, trim_db: float | None, reach: float) -> Speech:
    """Mark where speech is, scale it to an RMS of about 1, and trim the ends unless `trim_db` is None.

    Beyond the outermost vowels, sound is kept for `reach` seconds at most, while within `trim_db` of the loudest vowel.
    """
    step = step_length(sample_rate)
    per_second, unpadded = sample_rate / step, _without_trailing_zeros(Speech.whole(waveform))
    steps = measure_steps(unpadded, sample_rate)
    vowels, usual_db = _vowels(steps, per_second)
    spoken = _with_rough_vowels(_in_phrases(vowels, steps, per_second), steps, usual_db, per_second)

    loud = spoken * (flag(steps.level > usual_db + LOUD_DB) + 1e-6)
    power = ops.maximum(ops.divide_no_nan(ops.sum(steps.power * loud), ops.sum(loud)) / LOUD_OVER_MEAN, SILENCE)
    loudest = ops.max(steps.power * spoken)
    natural = flag(steps.power <= loudest) * (1 - steps.artificial)
    level = decibels(steps.power / power, SILENCE)
    consonants = natural * flag(level > ops.clip(_background(level) + ABOVE_BACKGROUND_DB, *CONSONANT_DB))
    active = ops.maximum(spoken, consonants * dilate(ops.maximum(spoken, vowels), CONSONANT_SECONDS * per_second))
    speech = Speech.whole(waveform)._replace(gain=ops.rsqrt(power), active=ops.pad(active, [[0, 1]]), step=step)
    if trim_db is None:
        return speech

    audible = natural * flag(steps.power >= loudest * 10 ** (-trim_db / 10))
    near = ops.maximum(spoken, audible * dilate(spoken, reach * per_second))
    kept = _joined(near, spoken, CONSONANT_SECONDS * per_second)
    first, last = ops.argmax(kept), ops.size(kept) - 1 - ops.argmax(ops.flip(kept, 0))
    return speech._replace(start=ops.maximum(first - 1, 0) * step, end=ops.minimum((last + 1) * step, unpadded.end))


def _without_trailing_zeros(whole: Speech) -> Speech:
    """So that padding a recording changes nothing."""
    peaks = map_chunks(lambda chunk, _: ops.max(ops.abs(chunk.frames(BLOCK)), 1), whole, hop=BLOCK, margin=BLOCK // 2)
    first = ops.max(ops.where(peaks > 0, ops.arange(ops.size(peaks), dtype="int32"), 0)) * BLOCK - BLOCK // 2
    ends = first + ops.arange(1, 2 * BLOCK + 1, dtype="int32")
    return whole._replace(end=ops.max(ops.where(whole.excerpt(first, 2 * BLOCK) != 0, ends, 0)))


def _vowels(steps: Steps, per_second: float) -> tuple[Tensor, Tensor]:
    """Which steps are the speaker's vowels, and their usual level. With no voice at all, the loud steps stand in."""
    periodic = flag(steps.periodicity > PERIODIC) * (1 - dilate(steps.artificial, 3))
    linked = periodic[1:] * periodic[:-1] * flag(ops.abs(steps.semitones[1:] - steps.semitones[:-1]) < GLIDE)
    voiced = dilate(1 - dilate(1 - ops.pad(linked, [[0, 1]]), 1), 2)  # Noise seldom keeps a pitch for four steps.
    seconds = sum_over_runs(voiced, close_gaps(voiced, GAP_SECONDS * per_second)) / per_second
    quietest = _background(steps.level) + ABOVE_BACKGROUND_DB
    # Each doubt lowers a step's weight and none rules it out, so that a whisper, a held vowel or a child is found too.
    weights = (
        (voiced * ops.minimum(seconds, 1.0) + 1e-3)
        * (flag(steps.level > quietest) + 0.02)
        * (flag(steps.semitones < SPEAKING_PITCH) + 0.05)
        * (flag(steps.level > DIGITAL_SILENCE_DB) + 1e-9)
    )
    usual_db = weighted_quantile(steps.level, weights, 0.7)
    highest_pitch = ops.maximum(weighted_quantile(steps.semitones, weights, 0.5) + 7, SPEAKING_PITCH)
    level = steps.level - usual_db
    within = flag(level >= ops.clip(quietest - usual_db, *VOWEL_DB)) * flag(level < LOUDEST_DB)
    vowels = voiced * within * flag(steps.semitones < highest_pitch)
    return ops.where(ops.sum(vowels) >= WORD_SECONDS * per_second, vowels, within * flag(level > -12)), usual_db


def _in_phrases(vowels: Tensor, steps: Steps, per_second: float) -> Tensor:
    """The vowels less those of sneezes, coughs and barks, which stand alone, and are brief, loud and mostly noise."""
    phrases = dilate(vowels, GAP_SECONDS / 2 * per_second)

    def mean(values: Tensor, weights: Tensor) -> Tensor:
        return ops.divide_no_nan(sum_over_runs(values * weights, phrases), sum_over_runs(weights, phrases))

    # Less the background's power, or noise would make every phrase seem unvoiced.
    background = 2 * 10 ** (_background(decibels(steps.power, SILENCE)) / 10)
    voicing = mean(vowels, ops.maximum(steps.power - background, 1e-3 * steps.power))
    seconds = sum_over_runs(vowels, phrases) / per_second
    long = flag(seconds * voicing >= ops.minimum(ops.max(seconds * voicing) / 2, PHRASE_SECONDS))
    pitch = mean(steps.semitones, vowels) - weighted_quantile(steps.semitones, vowels * long, 0.5)
    word = flag(seconds >= WORD_SECONDS) * flag(voicing > WORD_VOICING) * flag(ops.abs(pitch) < WORD_SEMITONES)
    return vowels * ops.maximum(long, word * flag(sum_over_runs(_too_loud(steps, vowels * long), phrases) == 0))


def _with_rough_vowels(spoken: Tensor, steps: Steps, usual_db: Tensor, per_second: float) -> Tensor:
    """Creak and breathy voice keep no pitch. They count where a phrase leads into them."""
    lowest = ops.maximum(usual_db + ROUGH_DB, _background(steps.level) + 2 * ABOVE_BACKGROUND_DB)
    cries = flag(steps.semitones > SPEAKING_PITCH) * flag(steps.periodicity > CLEAR)
    others = dilate(cries + steps.artificial, 3) + dilate(_too_loud(steps, spoken), GAP_SECONDS * per_second)
    rough = flag(smooth(steps.periodicity, 3) > ROUGH) * flag(steps.level > lowest) * flag(others == 0)
    return _joined(ops.maximum(spoken, rough), spoken, ROUGH_GAP_SECONDS * per_second)


def _joined(flags: Tensor, spoken: Tensor, gap: float) -> Tensor:
    """The flagged steps that lead to a spoken one across no longer gap."""
    return flags * flag(sum_over_runs(spoken, close_gaps(flags, gap)) > 0)


def _too_loud(steps: Steps, spoken: Tensor) -> Tensor:
    return flag(steps.power > 2 * ops.max(steps.power * spoken))


def _background(levels: Tensor) -> Tensor:
    """Digital silence pads files and joins turns, and would hide the room."""
    return weighted_quantile(levels, flag(levels > DIGITAL_SILENCE_DB) + 1e-9, 0.1)
