"""Measures of the participant's words."""

import re
import unicodedata
from itertools import pairwise

import numpy as np

WINDOW = 50  # words, for MATTR
# A Chinese or Japanese character counts as a word, since no spaces divide them.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+")
FILLERS = {
    "en": "uh+|u+m+|uhm+|er+m?|ah+|eh+|hm+|mm+",
    "de": "äh+m?|öh+m?|eh+m|hm+|mm+",
    "es": "eh+|em+|ehm+|hm+|mm+",
    "fr": "h?euh+|heu|hum+|hm+|mm+",
    "it": "eh+m?|uhm+|hm+|mm+",
    "nl": "eh+m?|uh+m?|hm+|mm+",
    "pt": "ah+n?|eh+|éh+|éé+|hã+|ãh+|h?uhm+|hum+|hm+|mm+",
    "zh": "嗯|呃",
}
FIRST_PERSON = {
    "en": "i('m|'ve|'d|'ll)?|me|my|mine|myself",
    "de": "ich|mich|mir|mein(e[mnrs]?)?",
    "es": "yo|me|mis?|mí|mí[oa]s?|conmigo",
    "fr": "je|[jm]'.*|me|moi|mon|ma|mes|mien(ne)?s?",
    "it": "io|me|mi|mi[oae]|miei",
    "nl": "ik|me|mij|mijn|m'n|mezelf|mijzelf",
    "pt": "eu|me|mim|meus?|minhas?|comigo",
    "zh": "我",
}


def word_measures(text: str, language: str) -> dict[str, float]:
    words = list(
        filter(None, map(_bare, _WORD.findall(unicodedata.normalize("NFC", text).casefold().replace("’", "'"))))
    )
    found: dict[str, float] = {"word_count": len(words)}
    if len(words) >= WINDOW:
        found["mattr"] = (
            float(np.mean([len(set(words[at : at + WINDOW])) for at in range(len(words) - WINDOW + 1)])) / WINDOW
        )
    if words:
        found["repetition_share"] = sum(first == second for first, second in pairwise(words)) / len(words)
    for name, patterns in (("filler_share", FILLERS), ("first_person_share", FIRST_PERSON)):
        if words and language in patterns:
            found[name] = sum(re.fullmatch(patterns[language], word) is not None for word in words) / len(words)
    return found


def _bare(word: str) -> str:
    """Without the punctuation at its ends."""
    kept = [at for at, character in enumerate(word) if unicodedata.category(character)[0] in "LMN"]
    return word[kept[0] : kept[-1] + 1] if kept else ""
