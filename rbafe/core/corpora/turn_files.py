"""The formats of a file of turns: RTTM, Praat TextGrid, Audacity labels, a table, or a transcript with times."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from praatio.utilities.errors import PraatioException
from praatio.utilities.textgrid_io import parseTextgridStr

from rbafe.core.config.limits import MAX_HOURS, MAX_ROWS
from rbafe.core.corpora.tables import MissingColumnError, Names, parse_grid, parse_table, read_bytes
from rbafe.core.data.recording import Span
from rbafe.core.data.roles import NOT_SPEECH, is_role, role_key
from rbafe.core.text.reading import load_timed
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.files import decode_text

COLUMNS: Names = {
    "start": ("start_time", "begin", "begin_time", "onset", "from", "tmin", "start_s", "start_sec", "start_seconds"),
    "end": ("end_time", "stop", "stop_time", "offset", "to", "tmax", "end_s", "end_sec", "end_seconds"),
    "duration": ("dur", "duration_s"),
    "speaker": ("role", "who", "speaker_id", "speaker_name", "speaker_label", "spk", "talker", "tier", "label", "name"),
    "path": ("file", "filename", "file_id", "recording", "audio"),
}
TIER_OF_WORDS = re.compile(r"(words?|phones?|phonemes?|syllables?|ort(ho.*)?|text|transcript(ion)?|tokens?)")


class Turn(NamedTuple):
    recording: str  # empty if not stated, like the speaker
    speaker: str
    span: Span
    where: str


def read_turn_file(path: Path, names: Collection[str]) -> list[Turn]:
    """`names` may be the participant's, which helps to find a TextGrid's speakers."""
    data, suffix = read_bytes(path), path.suffix.lower()
    if suffix == ".rttm":
        turns = _rttm(decode_text(data, path.name), path.name)
    elif suffix == ".textgrid":
        turns = _textgrid(decode_text(data, path.name), path.name, names)
    elif transcript := load_timed(path):
        turns = [Turn("", line.speaker, line.span, path.name) for line in transcript.utterances if line.span]
    else:
        turns = _table(data, path.name)
    if len(turns) > MAX_ROWS:
        raise InputError(f"{path.name} has over {MAX_ROWS:,} turns, the limit; split it.")
    return turns


def times_of(start: str, end: str, where: str) -> Span:
    """A turn's times as written. A corpus's own files may have a few in the wrong order, which `merged` drops."""
    try:
        return cells.seconds(start, "start"), cells.seconds(end, "end")
    except InputError as error:
        raise InputError(f"{where}: {error}.") from None


def span_of(start: str, end: str, where: str) -> Span:
    """A turn's times, which must be in order."""
    span = times_of(start, end, where)
    if not 0 <= span[0] <= span[1]:
        raise InputError(f"{where}: the turn runs from {start} to {end}; it must start at 0 or later, then end.")
    if span[1] > MAX_HOURS * 3600:
        raise InputError(f"{where}: {end} lies over {MAX_HOURS} hours in; give times in seconds, not milliseconds.")
    return span


def _table(data: bytes, where: str) -> list[Turn]:
    try:
        table = parse_table(data, where, COLUMNS, need=["start"])
    except MissingColumnError:
        return _labels(data, where)
    if "speaker" not in table.columns and (others := set(table.columns) - {*COLUMNS, "text", "confidence"}):
        raise InputError(f'{where} has no "speaker" column; rename one of {", ".join(sorted(others))}, or drop it.')
    if "speaker" in table.columns and table.rows and not any("speaker" in row.cells for row in table.rows):
        raise InputError(f"{where} names no speaker; fill the column in, or delete it to keep every turn.")
    turns = []
    for row in table.rows:
        if row.problem:
            raise InputError(f"{row.origin}: {row.problem}.")
        start = row.cells.get("start", "")
        if "end" in table.columns:
            span = span_of(start, row.cells.get("end", ""), row.origin)
        else:
            span = _span_lasting(start, row.cells.get("duration", ""), row.origin)
        turns.append(Turn(row.cells.get("path", ""), row.cells.get("speaker", ""), span, row.origin))
    return turns


def _span_lasting(start: str, duration: str, where: str) -> Span:
    begins = span_of(start, start, where)[0]
    return begins, begins + span_of("0", duration, where)[1]


def _rttm(text: str, name: str) -> list[Turn]:
    turns = []
    for number, line in enumerate(text.splitlines(), 1):
        fields, where = cells.clean(line).replace("<NA>", "-").split(), f"{name}, line {number}"
        if fields and fields[0].upper() == "SPEAKER":
            if len(fields) < 8:
                raise InputError(f"{where}: an RTTM line needs at least 8 fields; export it again.")
            start, duration = (field.replace(",", ".") for field in fields[3:5])
            turns.append(Turn(fields[1].strip("-"), fields[7], _span_lasting(start, duration, where), where))
    return turns


def _textgrid(text: str, where: str, names: Collection[str]) -> list[Turn]:
    """Either each speaker has a tier, or one tier's labels name the speakers."""

    def is_speaker(name: str) -> bool:
        return is_role(name) or role_key(name) in names

    try:
        # praatio drops the last interval of a short TextGrid unless a line end follows it.
        grid = parseTextgridStr(re.sub(r"\r\n?", "\n", text) + "\n", includeEmptyIntervals=False)
        marks = [
            (tier["name"], label, (float(start), float(end)))
            for tier in grid["tiers"]
            if tier["class"] == "IntervalTier"
            for start, end, label in tier["entries"]
            if role_key(label) and not NOT_SPEECH.fullmatch(role_key(label))
        ]
    except PraatioException, ValueError, IndexError, KeyError, TypeError:
        raise InputError(f"{where} cannot be read as a TextGrid; save it from Praat as a text file.") from None
    tiers = {tier for tier, _, _ in marks}
    if not any(map(is_speaker, tiers)):
        may_name = {tier for tier in tiers if not TIER_OF_WORDS.fullmatch(role_key(tier))}
        naming = {tier for tier, label, _ in marks if tier in may_name and is_speaker(label)}
        if naming := naming or (may_name if len(tiers) == 1 else set()):
            return [Turn("", label, span, where) for tier, label, span in marks if tier in naming]
    return [Turn("", tier, span, where) for tier, _, span in marks]


def _labels(data: bytes, name: str) -> list[Turn]:
    """Audacity's start, end and label, with no header. A line that starts with a backslash is a frequency range."""
    lines = [(f"{name}, row {number}", [*line, "", ""]) for number, line in parse_grid(data, name) if line[0] != "\\"]
    if lines and not lines[0][1][0][:1].isdigit():
        raise InputError(f'{name} has no "start" column; name the columns start, end (in seconds) and speaker.')
    return [Turn("", line[2], span_of(line[0], line[1], where), where) for where, line in lines]
