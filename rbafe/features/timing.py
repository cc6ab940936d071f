"""Syllables and pauses, from the envelope in dB and the flags of speech, both (steps,)."""

from typing import NamedTuple

from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.signal.flags import close_gaps, dilate, flag, smooth, sum_over_runs
from rbafe.features.statistics import joined

PAUSE_SECONDS = (0.2, 0.6)  # both longer than the silence put between joined turns
LONGEST_HESITATION_SECONDS = 1.0
SYLLABLE_SECONDS = 0.13
SYLLABLE_DB = 2.0  # how far a syllable's peak stands above the dip beside it


class Pauses(NamedTuple):
    count: Tensor
    share: Tensor  # of the time


def timing(envelope: Tensor, sounding: Tensor, steps_per_second: float) -> Tensor:
    """Rates and proportions alone, so that the same speech for twice as long gives the same."""
    seconds = ops.cast(ops.size(envelope), "float32") / steps_per_second
    speaking = (ops.sum(sounding) + 1) / steps_per_second
    syllables = count_syllables(envelope, sounding, steps_per_second) + 0.1
    gaps = sum_over_runs(1 - sounding, 1 - sounding) / steps_per_second
    hesitating = ops.sum((1 - sounding) * flag(gaps < LONGEST_HESITATION_SECONDS)) / steps_per_second
    talking = speaking + hesitating
    statistics = [syllables / seconds, syllables / speaking, syllables / talking, hesitating / talking]
    for shortest in PAUSE_SECONDS:
        count, share = find_pauses(sounding, shortest * steps_per_second)
        statistics += [share, count / seconds, ops.log1p(ops.divide_no_nan(share * seconds, count)), count / syllables]
    return joined(*statistics)


def count_syllables(envelope: Tensor, sounding: Tensor, steps_per_second: float) -> Tensor:
    level, steps = smooth(envelope, 2), SYLLABLE_SECONDS * steps_per_second
    peaks = flag(level >= dilate(level, steps / 2)) * flag(level + dilate(-level, steps) > SYLLABLE_DB)
    return ops.sum(peaks * sounding)


def find_pauses(sounding: Tensor, shortest_steps: float) -> Pauses:
    paused = 1 - close_gaps(sounding, shortest_steps)
    return Pauses(ops.sum(ops.relu(paused[1:] - paused[:-1])), ops.mean(paused))
