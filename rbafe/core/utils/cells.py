"""The text of a table's cell, and the number or time in it."""

import math
import re
import unicodedata

from rbafe.core.utils.errors import InputError
from rbafe.core.utils.spreadsheet import unescape

MISSING = frozenset(["", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "#na", "-", "–", "—", "--", "?", "."])
SEXES = {"f": "female", "female": "female", "m": "male", "male": "male"}

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x1a\0"))
_DECIMAL = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[+\-−]?(?:\d*|\d{1,3}(?:[.\s']\d{3})+),\d+(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?\d{1,3}(?:(?:,\d{3})+\.\d+|(?:[\s']\d{3})+(?:\.\d+)?)")
_MAYBE_THOUSANDS = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")


def clean(text: str) -> str:
    """A cell without stray spaces, invisible marks, or the wrapping that keeps it text in a spreadsheet."""
    text = (text if text.isprintable() else text.translate(_INVISIBLE)).strip()
    return text[2:-1] if text.startswith('="') and text.endswith('"') else unescape(text)


def folded(text: str) -> str:
    """Text for comparing, whatever its case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def column_name(text: str) -> str:
    """A header as we refer to it: "Participant ID " becomes participant_id."""
    return re.sub(r"[\W_]+", "_", folded(text)).strip("_")


def has_decimal_comma(text: str) -> bool:
    return "," in text and _DECIMAL_COMMA.fullmatch(text) is not None


def may_be_thousands(text: str) -> bool:
    """Whether this reads like 1,234 or 1.234, which is about one in some countries and over a thousand in others."""
    return _MAYBE_THOUSANDS.fullmatch(text) is not None


def with_decimal_point(text: str) -> str:
    return re.sub(r"[.\s']", "", text).replace(",", ".").replace("−", "-")


def as_number(text: str) -> float | None:
    """The finite number that a cell holds, or None."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if _GROUPED.fullmatch(text):
        text = re.sub(r"[,\s']", "", text)
    return float(text) if _DECIMAL.fullmatch(text) and math.isfinite(float(text)) else None


def number(text: str, what: str) -> float:
    """The number that a cell must hold. The error leaves it to the caller to say where."""
    value = as_number(text)
    if value is None and may_be_thousands(text):
        raise InputError(f'{what} "{text}" could hold a decimal comma or thousands; write it with a decimal point')
    if value is None:
        raise InputError(
            f'{what} "{text[:40]}" is not a number; correct it' if text else f"{what} is empty; fill it in"
        )
    return value


def seconds(text: str, what: str) -> float:
    """A time given as seconds, m:ss or h:mm:ss."""
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    return number(text, what)


def class_key(text: str) -> str:
    """What spellings of one class have in common: 1 and 1.0, or "Not depressed" and not_depressed."""
    text = text.rstrip(".,;") or text
    value = as_number(text)
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "_", folded(text)) if value is None else plain(value)


def plain(value: float) -> str:
    """A number's shortest text: 17, not 17.0."""
    return f"{value:z.15g}"
