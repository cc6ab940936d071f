"""A study's codes for missing values: those that it declares, and those that it may have forgotten to."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rbafe.core.data.recording import Corpus
from rbafe.core.utils import cells

MISSING_WORDS = re.compile(
    r"unk(nown|own|n)?|miss(ing)?(_data|_value)?|blank|empty|nil|nd|nk|n/[dkr]|n\.[adk]|dk|dnk|ni|nask|asku|navu|tb[acd]"
    r"|pending|refused|declined|skipped|excluded?|withdr[ae]wn?|drop_?out|lost(_to_.*)?|incomplete|invalid|error|void"
    r"|un(clear|certain|sure|decided|defined|determined|available|labell?ed|rated|specified)|indeterminate|xx+|\?+|\.+"
    r"|no_(data|answer|response|info.*|value)|don['’]?t_know|prefer_not.*|sysmis|\.[a-z]|#[a-z/\d_]+[!?]?"
    r"|not_(known|available|applicable|assessed|done|recorded|reported|collected|given|stated|tested|asked|rated|sure)"
)
_NUMERIC_CODE = re.compile(r"(9+[6-9]|8{2,}|7{2,}|6{2,}|5{3,}|9)(\.9+)?")
MOST_CODES = 4  # different ones on one side of a scale


def without_missing_codes(corpus: Corpus, codes: Collection[str]) -> Corpus:
    """The codes hold in every column of values, such as the target, age and sex."""
    if not (keys := set(map(cells.class_key, codes))):
        return corpus
    recordings = (
        replace(each, values={name: text for name, text in each.values.items() if cells.class_key(text) not in keys})
        for each in corpus.recordings
    )
    return replace(corpus, recordings=tuple(recordings))


def suspect_numbers(numbers: np.ndarray) -> set[float]:
    """Those that lie apart from the rest as codes such as -9 and 999 do."""
    values = np.unique(numbers)
    negative, rest = values[values < 0], values[values >= 0]
    suspects = set()
    is_few = len(negative) <= MOST_CODES and len(rest) > 1 and not np.any(negative % 1)
    if is_few and len(negative) and (np.mean(numbers < 0) < 0.25 or (negative[-1] <= -7 and -negative[-1] > rest[0])):
        suspects, values = set(negative), rest
    return {*suspects, *_far_above(values, numbers), *(-each for each in _far_above(-values[::-1], -numbers))}


def _far_above(values: np.ndarray, numbers: np.ndarray) -> list[float]:
    for cut in range(max(2, len(values) - MOST_CODES), len(values)):
        tail, gap = values[cut:], (values[cut] - values[cut - 1]) / (values[cut - 1] - values[0])
        are_codes = tail[0] > 0 and all(_NUMERIC_CODE.fullmatch(cells.plain(each)) for each in tail)
        is_stray = tail[0] >= 100 and np.isin(numbers, tail).mean() <= 0.25
        if (are_codes and gap > (0.4 if tail[0] > 9 else 1)) or (is_stray and gap > 3):
            return tail.tolist()
    return []
