"""The one reader of tables: manifests, files of turns and every corpus's label files, as people save them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rbafe.core.audio.formats import MEDIA
from rbafe.core.config.limits import MAX_TABLE_BYTES
from rbafe.core.corpora.readings import Line, TableReading, head, non_empty_rows, table_readings
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError

Names = Mapping[str, Sequence[str]]  # our name for a column -> its other usual names, the likeliest first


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
        (reading, number, canonical_columns(header, names))
        for reading in table_readings(data, where)
        for number, header in head(reading)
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
    lines = list(non_empty_rows(reading, where))
    header = next(line for number, line in lines if number == start)
    body = [(n, line) for n, line in lines if n > start and line != header and not _is_remark(line, len(header))]
    columns = _numbered(columns)
    return Table(tuple(filter(None, columns)), tuple(_rows(body, columns, reading.delimiter, where)))


def parse_grid(data: bytes, where: str) -> list[Line]:
    """The rows of a table with no header, with decimal commas turned into points."""

    def rank(reading: TableReading) -> tuple[int, int]:
        # Where both split as many rows, the commas are decimal ones.
        return sum(len(line) > 1 for _, line in head(reading)), reading.delimiter != ","

    lines = non_empty_rows(max(table_readings(data, where), key=rank), where)
    return [
        (number, [cells.with_decimal_point(cell) if cells.has_decimal_comma(cell) else cell for cell in line])
        for number, line in lines
        if not line[0].startswith("#")
    ]


def canonical_columns(header: list[str], names: Names) -> list[str]:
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


def _is_remark(line: list[str], columns: int) -> bool:
    """A line that fills the columns as a row does is one, even if its id starts with "#"."""
    filled_cells = sum(map(bool, line))
    return line[0].startswith("#") and (filled_cells == 1 or filled_cells <= columns / 2) and not _names_a_file(line)


def _names_a_file(line: list[str]) -> bool:
    return any(re.search(rf"{MEDIA}$", cell, re.IGNORECASE) for cell in line)


def _rows(body: list[Line], columns: list[str], delimiter: str, where: str) -> Iterator[Row]:
    with_commas = {
        index
        for _, line in body
        for index, cell in enumerate(line)
        if cells.has_decimal_comma(cell) and not cells.may_be_thousands(cell)
    }
    with_plus = {index for _, line in body for index, cell in enumerate(line) if cell and not cell.strip("+")}
    header, some_marked = tuple(columns), not all(line[0].startswith("# ") for _, line in body)
    commas_are_decimal = delimiter == ";" or bool(with_commas)
    for number, line in body:
        problem = None
        if delimiter and any(line[len(columns) :]):
            problem = f'it has more cells than the header; put quotes around any cell that holds "{delimiter}"'
        elif some_marked and line[0].startswith("# "):
            problem = 'it starts with "# ", so it may be data or a comment; delete the row, or the "#"'
        values = {}
        for index, (name, cell) in enumerate(zip(columns, line, strict=False)):
            if commas_are_decimal and cells.has_decimal_comma(cell):
                cell = cells.with_decimal_point(cell)
            elif index in with_commas and cells.may_be_thousands(cell):
                problem = f'{name} "{cell}" could be a decimal or thousands among decimal commas; use one style'
            if name and index in with_plus and cell in ("-", "–", "—", "−"):
                values[name] = "-"  # Beside "+" it is a result, and no missing value.
            elif name and cell.lower() not in cells.MISSING:
                values[name] = cell
        if values or problem:
            yield Row(f"{where}, row {number}", values, header, problem)
