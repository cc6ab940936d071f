"""Paths with fields, such as {record_id}/{visit}/{task}.wav."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from rbafe.core.data.speakers import normalised_id
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError

_FIELD = re.compile(r"\{([^{}]*)\}")
MOST_SAMPLED = 500  # files, for a suggestion


def join_key(text: str) -> tuple[str, ...]:
    """What a file's name and a sheet's cell have in common: 007 and 7, or baseline and REDCap's baseline_arm_1."""
    return normalised_id(re.sub(r"_arm_\d+$", "", text))


class PathPattern:
    """`known` has the sheet's values by column. They settle where a field ends, if its own value holds a separator."""

    def __init__(self, text: str, known: Mapping[str, Collection[str]]) -> None:
        self._parts = _FIELD.split(cells.clean(text).replace("\\", "/").removeprefix("./"))
        self._parts[1::2] = map(cells.column_name, self._parts[1::2])
        self.fields = list(dict.fromkeys(self._parts[1::2]))
        if not self.fields or not all(self.fields) or re.search("[{}]", "".join(self._parts[::2])):
            raise InputError(f'The pattern "{text}" needs named fields in braces, as in {{record_id}}/{{task}}.wav.')
        listed = {
            field: "|".join(map(re.escape, sorted(known[field], key=len, reverse=True)))
            for field in self.fields
            if known.get(field)
        }
        self._regexes = self._compiled(listed), self._compiled({})

    def match(self, path: str) -> dict[str, str] | None:
        found = next(
            filter(None, (regex.fullmatch(unicodedata.normalize("NFC", path)) for regex in self._regexes)), None
        )
        return dict(zip(self.fields, found.groups(), strict=True)) if found else None

    def _compiled(self, listed: Mapping[str, str]) -> re.Pattern[str]:
        pieces: list[str] = []
        seen: list[str] = []
        for number, part in enumerate(self._parts):
            if number % 2 == 0:
                pieces.append(re.escape(part).replace(r"\*", "[^/]*"))
            else:
                pieces.append(f"(?:\\{seen.index(part) + 1})" if part in seen else f"({listed.get(part, '[^/]+?')})")
                seen += [part] * (part not in seen)
        return re.compile("".join(pieces), re.IGNORECASE)


def suggest_pattern(paths: Sequence[str], known: Mapping[str, Collection[str]]) -> str | None:
    """The commonest layout in which the first of the `known` columns is named."""
    keys = {column: set(map(join_key, values)) for column, values in known.items()}
    field = "{" + next(iter(known)) + "}"
    layouts = [_layout(path, keys) for path in paths[:: 1 + len(paths) // MOST_SAMPLED]]
    layouts = [parts for parts in layouts if field in parts]
    if not layouts:
        return None
    shapes = [tuple(part if part[0] in "{/" else "" for part in parts) for parts in layouts]
    commonest = Counter(shapes).most_common(1)[0][0]
    alike = [parts for parts, shape in zip(layouts, shapes, strict=True) if shape == commonest]
    *places, suffixes = (set(place) for place in zip(*alike, strict=True))
    varying = [number for number, place in enumerate(places) if len(place) > 1]
    names = {
        number: "{task}" if number == varying[-1] else f"{{part{count}}}" for count, number in enumerate(varying, 1)
    }
    stem = "".join(
        _field_in(place, names[number]) if number in names else min(place) for number, place in enumerate(places)
    )
    return stem + (min(suffixes) if len(suffixes) == 1 else ".*")


def _field_in(texts: set[str], field: str) -> str:
    """With the separators that all the texts start and end with."""
    before, after = ({re.findall(edge, text)[0] for text in texts} for edge in (r"^[\W_]*", r"[\W_]*$"))
    return min(before) * (len(before) == 1) + field + min(after) * (len(after) == 1)


def _layout(path: str, keys: Mapping[str, set[tuple[str, ...]]]) -> list[str]:
    """The path in pieces, with a field wherever some of its words are a value of that column."""
    stem, dot, suffix = path.rpartition(".")
    parts: list[str] = []
    placed: dict[str, tuple[str, ...]] = {}
    for name in stem.split("/"):
        tokens, start, literal = re.split(r"([\W_]+)", name), 0, ""
        while start < len(tokens):
            spans = ((end, join_key("".join(tokens[start:end]))) for end in range(len(tokens), start, -2))
            hits = (
                (end, column, key)
                for end, key in spans
                for column in keys
                if start % 2 == 0 and key in keys[column] and placed.get(column, key) == key
            )
            if hit := next(hits, None):
                start, column, placed[column] = hit
                parts, literal = [*parts, *filter(None, [literal]), f"{{{column}}}"], ""
            else:
                start, literal = start + 1, literal + tokens[start]
        parts += [*filter(None, [literal]), "/"]
    return [*parts[:-1], dot + suffix]
