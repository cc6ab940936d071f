"""What the names in a column of classes mean: which is the condition, and which may be no class at all."""

import difflib
import re
from collections import Counter

import numpy as np

from rbafe.core.data.missing import MISSING_WORDS, suspect_numbers
from rbafe.core.utils import cells

POSITIVE_WORDS = re.compile(
    r"yes|y|true|\+|pos|positive|case|cases|patients?|pt|ill|sick|pathological|impaired|abnormal|depressed|depression"
    r"|depressive|dep|mdd|sad|ad|probable_?ad|possible_?ad|alzheimer(_?s)?(_disease)?|dementia|demented|cd|mci"
)
NEGATIVE_WORDS = re.compile(
    r"0|no|n|false|-|neg|negative|controls?|ctrl|healthy(_controls?)?|hc|nc|cn|cc|normal|neutral|none|(no|not|non)_.+"
    rf"|(non|not|un)({POSITIVE_WORDS.pattern})"
)
OTHER_CONDITIONS = re.compile(
    r"(n?a|e|l)_?mci|scd|smc|sci|(bv)?ftd|ppa|dlb|lbd|vad|vascular.*|pdd?|parkinson.*|aphasia|stroke|memory|bipolar.*"
    r"|bd|anxi(ety|ous)|gad|ptsd|schizophreni[ac]|sz|psychosis|remi(ssion|tted)|subclinical|mild.*|moderate.*|severe.*"
)


def polarity(key: str) -> int:
    """1 for a usual name of the condition, -1 for a usual name of its absence, else 0."""
    word = key.replace("'", "").replace("’", "")
    return -1 if NEGATIVE_WORDS.fullmatch(word) else int(POSITIVE_WORDS.fullmatch(word) is not None)


def suspect_classes(counts: Counter[str], *, any_number: bool) -> dict[str, str]:
    """Why each may be a code or a slip, from the number of rows for each `class_key`."""
    numbers = {key: number for key in counts if (number := cells.as_number(key)) is not None}
    codes = set() if any_number else suspect_numbers(np.repeat(list(numbers.values()), [counts[k] for k in numbers]))
    codes |= set(numbers.values()) if len(numbers) == 1 and len(counts) > 2 else set()  # one number among words
    is_code = (key for key in counts if numbers.get(key) in codes or MISSING_WORDS.fullmatch(key))
    reasons = dict.fromkeys(is_code, "looks like a code for a missing value")
    commonest = [key for key, _ in counts.most_common() if key not in reasons]
    is_pair = sorted(polarity(key) or int(key == "1") for key in commonest[:2]) == [-1, 1]
    for place, key in enumerate(commonest if len(commonest) > 2 else ()):
        if polarity(key) or OTHER_CONDITIONS.fullmatch(key) or any(map(str.isdigit, key)):
            continue
        rivals = [other for other in commonest if other != key and (polarity(other) or other in commonest[:place])]
        if close := difflib.get_close_matches(key, rivals, n=1, cutoff=0.8):
            reasons[key] = f'looks like a misspelling of "{close[0]}"'
        elif len(numbers) == len(counts) - 1 or (is_pair and counts[key] < counts[commonest[1]]):
            reasons[key] = f'is a rare class beside "{commonest[0]}" and "{commonest[1]}"'
    return reasons
