"""The one reader of tables: manifests, files of turns and every corpus's label files, as people save them."""

import csv
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbafe.core.audio.archives import ARCHIVE_ERRORS
from rbafe.core.corpora import cells
from rbafe.core.errors import InputError
from rbafe.core.files import decode_text
from rbafe.core.limits import MAX_COLUMNS, MAX_ROWS, MAX_TABLE_BYTES, MAX_WORKBOOK_BYTES

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # rows; titles and notes may come first
SHEET_ROWS = 2**20  # all that Excel can show
END_MARK = "\ue000"  # A last line of our own, which an unclosed quote would swallow.

Names = Mapping[str, Sequence[str]]  # our name for a column -> its other usual names, the likeliest first
Line = tuple[int, list[str]]  # the row's number as a spreadsheet shows it, and its cells


class MissingColumnError(InputError):
    """A table without a column that the caller needs, which may just be some other table."""


@dataclass(frozen=True)
class Row:
    origin: str  # such as "manifest.csv, row 12"
    cells: Mapping[str, str]  # by column name; a missing value has no key
    columns: tuple[str, ...]
    problem: str | None = None


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Reading:
    """One way to read a file: a sheet of a workbook, or text split at one delimiter."""

    lines: Callable[[], Iterator[Line]]
    delimiter: str = ""
    sheet: str = ""


def read_bytes(path: Path) -> bytes:
    """A table's or a segments file's content, within the size limit."""
    try:
        if not path.is_file():
            raise InputError(f"{path} is {'not a file' if path.exists() else 'missing'}; check the path.")
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path} is over {MAX_TABLE_BYTES // 2**20} MiB, the limit for a table; split it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}).") from None


def read_table(path: Path, names: Names, *, need: Sequence[str]) -> Table:
    return parse_table(read_bytes(path), path.name, names, need=need)


def parse_table(data: bytes, where: str, names: Names, *, need: Sequence[str]) -> Table:
    """Read the table under the row that has most of `names`, which also settles the delimiter or the sheet."""
    candidates = [
        (reading, number, named(header, names))
        for reading in _readings(data, where)
        for number, header in _head(reading)
    ]
    if not candidates:
        raise MissingColumnError(f"{where} is empty; it needs a header row with {', '.join(need)}.")

    def merit(columns: list[str]) -> tuple[bool, int]:
        return all(name in columns for name in need), len(names.keys() & set(columns))

    best = max(merit(columns) for _, _, columns in candidates)
    tied = [candidate for candidate in candidates if merit(candidate[2]) == best]
    reading, start, columns = max(tied, key=lambda candidate: sum(map(bool, candidate[2])) if best[1] else 0)
    for name in need:
        if name not in columns:
            others = f" (or {', '.join(names[name][:4])})" if names[name] else ""
            raise MissingColumnError(f'{where} has no "{name}" column{others}; name the columns in a header row.')
    if len(sheets := dict.fromkeys(other.sheet for other, _, header in tied if header == columns)) > 1:
        raise InputError(f"{where} has this table on several sheets ({', '.join(sheets)}); keep one.")
    for name in names:
        if columns.count(name) > 1:
            raise InputError(f'{where}, row {start}: there are two "{name}" columns; rename or delete one.')
    lines = list(_filled(reading, where))
    header = next(line for number, line in lines if number == start)
    body = [(n, line) for n, line in lines if n > start and line != header and not _is_remark(line)]
    columns = _numbered(columns)
    return Table(tuple(filter(None, columns)), tuple(_rows(body, columns, reading.delimiter, where)))


def parse_grid(data: bytes, where: str) -> list[Line]:
    """The rows of a table with no header, with decimal commas turned into points."""

    def rank(reading: Reading) -> tuple[int, int]:
        # Where both split as many rows, the commas are decimal ones.
        return sum(len(line) > 1 for _, line in _head(reading)), reading.delimiter != ","

    lines = _filled(max(_readings(data, where), key=rank), where)
    return [
        (number, [cells.with_decimal_point(cell) if cells.has_decimal_comma(cell) else cell for cell in line])
        for number, line in lines
        if not _is_remark(line)
    ]


def _head(reading: Reading) -> list[Line]:
    lines = itertools.islice(reading.lines(), HEADER_WITHIN)
    head = []
    try:
        for number, line in lines:
            if any(line) and END_MARK not in line:
                head.append((number, [cells.clean(cell) for cell in line[: MAX_COLUMNS + 1]]))
    except csv.Error:  # Under the wrong delimiter, quotes mean nothing. Under the right one, `_filled` reports it.
        pass
    return head


def named(header: list[str], names: Names) -> list[str]:
    """The header under our names. Where two columns could be the same one, the likelier name wins."""
    columns = [cells.column_name(cell) for cell in header]
    squeezed = [column.replace("_", "") for column in columns]
    for name, others in names.items():
        found = next((key for other in (name, *others) if (key := other.replace("_", "")) in squeezed), None)
        columns = [name if key == found else column for column, key in zip(columns, squeezed, strict=True)]
    return columns


def _numbered(columns: list[str]) -> list[str]:
    """Tell apart columns of one name, as notes and notes_2."""
    counts: dict[str, int] = {}
    numbered = []
    for name in columns:
        counts[name] = counts.get(name, 0) + 1
        numbered.append(f"{name}_{counts[name]}" if name and counts[name] > 1 else name)
    return numbered


def _is_remark(line: list[str]) -> bool:
    return line[0].startswith("# ") or (line[0].startswith("#") and not any(line[1:]))


def _filled(reading: Reading, where: str) -> Iterator[Line]:
    """The rows that hold anything, cleaned, within the limits."""
    number = count = 0
    try:
        for number, line in reading.lines():
            if len(line) > MAX_COLUMNS and any(line[MAX_COLUMNS:]):
                raise InputError(f"{where}, row {number} has over {MAX_COLUMNS:,} columns, the limit; delete some.")
            if line == [END_MARK]:
                return
            if line and line[-1].endswith(END_MARK):
                raise InputError(f'{where}, row {number}: a quotation mark (") is never closed; close or delete it.')
            if any(line) and any(line := [cells.clean(cell) for cell in line]):
                if (count := count + 1) > MAX_ROWS + 1:
                    raise InputError(f"{where} has over {MAX_ROWS:,} rows, the limit; split it.")
                yield number, line
    except csv.Error:
        raise InputError(f'{where}, row {number + 1}: a cell is too long; is a quotation mark (") unclosed?') from None


def _rows(body: list[Line], columns: list[str], delimiter: str, where: str) -> Iterator[Row]:
    with_commas = {
        index
        for _, line in body
        for index, cell in enumerate(line)
        if cells.has_decimal_comma(cell) and not cells.may_be_thousands(cell)
    }
    header = tuple(columns)
    commas_are_decimal = delimiter == ";" or bool(with_commas)
    for number, line in body:
        problem = None
        if delimiter and any(line[len(columns) :]):
            problem = f'it has more cells than the header; put quotes around any cell that holds "{delimiter}"'
        values = {}
        for index, (name, cell) in enumerate(zip(columns, line, strict=False)):
            if commas_are_decimal and cells.has_decimal_comma(cell):
                cell = cells.with_decimal_point(cell)
            elif index in with_commas and cells.may_be_thousands(cell):
                problem = f'{name} "{cell}" could be a decimal or thousands among decimal commas; use one style'
            if name and cell.lower() not in cells.MISSING:
                values[name] = cell
        if values or problem:
            yield Row(f"{where}, row {number}", values, header, problem)


def _readings(data: bytes, where: str) -> list[Reading]:
    if data.startswith(b"PK\x03\x04"):
        return _sheets(data, where)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{where} is an old or password-protected Excel file; save it as plain .xlsx or CSV.")
    text = f"{decode_text(data, where)}\n{END_MARK}"

    def split_at(delimiter: str) -> Reading:
        def lines() -> Iterator[Line]:
            return enumerate(csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True), 1)

        return Reading(lines, delimiter)

    return [split_at(delimiter) for delimiter in DELIMITERS]


def _sheets(data: bytes, where: str) -> list[Reading]:
    import openpyxl  # Here, since it takes longer to import than most tables take to read.

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_WORKBOOK_BYTES:
            raise InputError(f"{where} unpacks to over {MAX_WORKBOOK_BYTES // 2**20} MiB, the limit; save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions that we do not use.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {sheet.title: _sheet_lines(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    except InputError:
        raise
    except (*ARCHIVE_ERRORS, KeyError, IndexError, ValueError, TypeError, SyntaxError):
        raise InputError(f"{where} cannot be read as an .xlsx workbook; save it again as .xlsx or CSV.") from None
    return [Reading(lines.__iter__, sheet=title) for title, lines in sheets.items()] or [Reading([].__iter__)]


def _sheet_lines(sheet: Any) -> list[Line]:
    sheet.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
    lines = []
    for number, row in enumerate(itertools.islice(sheet.iter_rows(), SHEET_ROWS), 1):
        if any(line := [_cell_text(cell) for cell in row]):
            lines.append((number, line if any(line[MAX_COLUMNS:]) else line[:MAX_COLUMNS]))
            if len(lines) > MAX_ROWS + 1 or len(lines[-1][1]) > MAX_COLUMNS:
                break  # Enough for `_filled` to refuse it, if this is the sheet with the table.
    return lines


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    shown = cell.number_format
    # An id that the sheet shows as 007 is stored as 7.
    return cells.plain(value).zfill(len(shown) if re.fullmatch("0+", shown) else 0)
