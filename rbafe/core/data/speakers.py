"""When two ids may be one person."""

import re
import unicodedata
from dataclasses import replace

from rbafe.core.data.recording import Recording
from rbafe.core.utils import cells


def normalised_id(speaker: str) -> tuple[str, ...]:
    """What is left of an id that a spreadsheet or a typist respelled: 007, 7 and 7.0 are alike, as are p-7 and P07."""
    text = re.sub(r"\.0+$", "", cells.folded(speaker))
    if not any(map(str.isalnum, text)):
        return (text,)
    return tuple("".join(filter(_is_telling, part)).lstrip("0") for part in re.split(r"(\d+)", text))


def _is_telling(character: str) -> bool:
    """A letter, a digit, or a mark such as a vowel in Devanagari."""
    return unicodedata.category(character)[0] in "LMN"


def one_spelling_per_speaker(recordings: list[Recording]) -> tuple[list[Recording], list[str]]:
    """Ids that differ only in case or spacing are one person, under the first spelling."""
    spellings: dict[str, str] = {}
    first = {
        speaker: spellings.setdefault(cells.folded(speaker).replace(" ", ""), speaker)
        for speaker in dict.fromkeys(each.speaker for each in recordings)
    }
    notes = [f'Speaker "{other}" is read as "{name}".' for other, name in first.items() if other != name]
    return [replace(each, speaker=first[each.speaker]) for each in recordings], notes
