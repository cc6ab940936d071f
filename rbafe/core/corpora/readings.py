"""A file's bytes as lines of cells, in each way that they could be read."""

import csv
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from rbafe.core.audio.archives import ARCHIVE_ERRORS
from rbafe.core.config.limits import MAX_COLUMNS, MAX_ROWS, MAX_WORKBOOK_BYTES
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.files import decode_text

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # rows; titles and notes may come first
SHEET_ROWS = 2**20  # all that Excel can show
END_MARK = "\ue000"  # A last line of our own, which an unclosed quote would swallow.
Line = tuple[int, list[str]]  # the row's number as a spreadsheet shows it, and its cells


@dataclass(frozen=True)
class TableReading:
    """One way to read a file: a sheet of a workbook, or text split at one delimiter."""

    lines: Callable[[], Iterator[Line]]
    delimiter: str = ""
    sheet: str = ""


def head(reading: TableReading) -> list[Line]:
    lines = itertools.islice(reading.lines(), HEADER_WITHIN)
    rows = []
    try:
        for number, line in lines:
            if any(line) and END_MARK not in line:
                rows.append((number, [cells.clean(cell) for cell in line[: MAX_COLUMNS + 1]]))
    except (
        csv.Error
    ):  # Under the wrong delimiter, quotes mean nothing. Under the right one, `non_empty_rows` reports it.
        pass
    return rows


def non_empty_rows(reading: TableReading, where: str) -> Iterator[Line]:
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


def table_readings(data: bytes, where: str) -> list[TableReading]:
    if data.startswith(b"PK\x03\x04"):
        return _sheets(data, where)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{where} is an old or password-protected Excel file; save it as plain .xlsx or CSV.")
    text = f"{decode_text(data, where)}\n{END_MARK}"

    def split_at(delimiter: str) -> TableReading:
        def lines() -> Iterator[Line]:
            return enumerate(csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True), 1)

        return TableReading(lines, delimiter)

    return [split_at(delimiter) for delimiter in DELIMITERS]


def _sheets(data: bytes, where: str) -> list[TableReading]:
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
    return [TableReading(lines.__iter__, sheet=title) for title, lines in sheets.items()] or [TableReading([].__iter__)]


def _sheet_lines(sheet: Any) -> list[Line]:
    sheet.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
    lines = []
    for number, row in enumerate(itertools.islice(sheet.iter_rows(), SHEET_ROWS), 1):
        if any(line := [_cell_text(cell) for cell in row]):
            lines.append((number, line if any(line[MAX_COLUMNS:]) else line[:MAX_COLUMNS]))
            if len(lines) > MAX_ROWS + 1 or len(lines[-1][1]) > MAX_COLUMNS:
                break  # Enough for `non_empty_rows` to refuse it, if this is the sheet with the table.
    return lines


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    shown = cell.number_format
    # An id that the sheet shows as 007 is stored as 7.
    return cells.plain(value).zfill(len(shown) if re.fullmatch("0+", shown) else 0)
