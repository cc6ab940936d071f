"""From a folder of recordings and a study's sheet to a manifest."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rbafe.core.audio.formats import MEDIA
from rbafe.core.corpora.inputs import transcript_beside
from rbafe.core.corpora.manifest import STRUCTURE
from rbafe.core.corpora.path_patterns import PathPattern, join_key, suggest_pattern
from rbafe.core.corpora.tables import Row, canonical_columns, read_table
from rbafe.core.corpora.tree import FileTree
from rbafe.core.text.reading import SUFFIXES
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError, suggest_names

AS_MEANT = ("split", "fold", "channel", "spoken_language", "segments_speaker")  # under these very names

Key = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, repr=False)
class Prepared:
    """What `prepare` found.

    Attributes:
        table: The manifest, with absolute paths. `train` takes it as a dataset.
        per_person: The columns that were filled once for a person, and so hold for all their visits.
        files_without_row: Those that fit the pattern, and no row.
        files_off_pattern: Recordings that do not fit the pattern.
        rows_without_file: Each with its place in the sheet.
        renamed: Columns that a manifest would take for something else, and their new names.
    """

    table: pd.DataFrame
    per_person: list[str]
    files_without_row: list[str]
    files_off_pattern: list[str]
    rows_without_file: list[str]
    renamed: dict[str, str]

    def __repr__(self) -> str:
        lines = [f"{len(self.table)} recordings of {self.table.speaker.nunique()} speakers."]
        if self.per_person:
            lines.append(f"Filled once per person, and so used for all their visits: {', '.join(self.per_person)}.")
        lines += [f'"{old}" means something else in a manifest, so it is "{new}".' for old, new in self.renamed.items()]
        for title, items in (
            ("Left out, as they have no row", self.files_without_row),
            ("Left out, as they do not fit the pattern", self.files_off_pattern),
            ("Rows with no file", self.rows_without_file),
        ):
            lines += [f"{title} ({len(items)}):", *(f"  {item}" for item in items)] * bool(items)
        return "\n".join(lines)


def prepare(folder: Path, sheet: Path, pattern: str | None, speaker: str, session: str | None) -> Prepared:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the one that holds the recordings.")
    speaker, session = cells.column_name(speaker), session and cells.column_name(session)
    rows, tree = _read_sheet(sheet, speaker, session), FileTree(folder)
    columns = list(filter(None, rows[0].columns))
    known = {column: {row.cells[column] for row in rows if column in row.cells} for column in columns}
    media = [tree.name(path) for path in tree.files if re.fullmatch(MEDIA, path.suffix.lower())]
    texts = [tree.name(path) for path in tree.files if path.suffix.lower() in SUFFIXES and not path.samefile(sheet)]
    if not media + texts:
        raise InputError(f"{folder} holds no recordings or transcripts; give the folder that does.")

    def refusal(reason: str) -> InputError:
        found = suggest_pattern(media or texts, {name: known[name] for name in (speaker, session) if name in known})
        hint = f'Try --pattern "{found}".' if found else f'No path holds a {speaker}, such as "{min(known[speaker])}".'
        return InputError(f"{reason} The files are like {(media or texts)[0]}. {hint}")

    if not pattern:
        raise refusal("Give --pattern, a path with fields that name the sheet's columns.")
    layout = PathPattern(pattern, known)
    of_media, of_texts = ({name: found for name in names if (found := layout.match(name))} for names in (media, texts))
    matched, keys = of_media or of_texts, [field for field in layout.fields if field in columns]
    if not matched or not keys:
        raise refusal(
            f'No field of "{pattern}" is a column of {sheet.name}.' if matched else f'No file fits "{pattern}".'
        )
    if session and session not in (*columns, *layout.fields):
        raise InputError(f'--session "{session}" is neither a column nor a field; {suggest_names(session, columns)}')

    per_person = _filled_once(rows, speaker, [column for column in columns if column not in (speaker, session, *keys)])
    visits = _by_key(rows, keys, per_person, speaker)
    joined = {name: fields | visit for name, fields in matched.items() if (visit := visits.get(_key(fields, keys)))}
    if not joined:
        raise refusal(f"No file's {' and '.join(keys)} are those of a row of {sheet.name}.")
    used = {_key(matched[name], keys) for name in joined}
    table = pd.DataFrame(joined.values(), columns=list(dict.fromkeys([*layout.fields, *columns])), dtype=object)
    table, renamed = _as_manifest(table, [tree.root / name for name in joined], speaker, session, bool(of_media))
    return Prepared(
        table,
        per_person,
        [name for name in matched if name not in joined],
        [name for name in (media if of_media else texts) if name not in matched],
        [_named(row, [speaker, *keys]) for row in rows if _key(row.cells, keys) not in used],
        renamed,
    )


def _read_sheet(sheet: Path, speaker: str, session: str | None) -> Sequence[Row]:
    rows = read_table(sheet, dict.fromkeys(filter(None, [speaker, session]), ()), need=[speaker]).rows
    if not rows:
        raise InputError(f"{sheet.name} has a header but no rows; export it again.")
    spellings: dict[tuple[str, ...], Row] = {}
    for row in rows:
        if row.problem or speaker not in row.cells:
            raise InputError(f"{row.origin}: {row.problem or f'{speaker} is empty; fill it in, or delete the row'}.")
        first = spellings.setdefault(join_key(row.cells[speaker]), row)
        if cells.folded(first.cells[speaker]) != cells.folded(row.cells[speaker]):
            raise InputError(
                f'{row.origin}: "{row.cells[speaker]}" is much like "{first.cells[speaker]}" ({first.origin}); '
                "use one spelling for one person, or clearly different ids for two."
            )
    return rows


def _filled_once(rows: Sequence[Row], speaker: str, columns: Sequence[str]) -> list[str]:
    counts = Counter((column, join_key(row.cells[speaker])) for row in rows for column in row.cells)
    repeated, filled = {column for (column, _), count in counts.items() if count > 1}, {column for column, _ in counts}
    return [column for column in columns if column in filled - repeated] if speaker in repeated else []


def _key(values: Mapping[str, str], keys: Sequence[str]) -> Key:
    return tuple(join_key(values.get(key, "")) for key in keys)


def _by_key(
    rows: Sequence[Row], keys: Sequence[str], per_person: Sequence[str], speaker: str
) -> dict[Key, dict[str, str]]:
    """Rows that share a key are merged, as REDCap's repeating forms need, unless they disagree."""
    people: dict[Key, dict[str, str]] = defaultdict(dict)
    for row in rows:
        people[_key(row.cells, [speaker])] |= {
            column: row.cells[column] for column in per_person if column in row.cells
        }
    visits: dict[Key, dict[str, str]] = {}
    for row in filter(lambda row: all(key in row.cells for key in keys), rows):
        visit = visits.setdefault(_key(row.cells, keys), dict(people[_key(row.cells, [speaker])]))
        for column, value in row.cells.items():
            differs = cells.folded(visit.setdefault(column, value)) != cells.folded(value)
            if differs and not column.startswith("redcap_repeat"):
                raise InputError(
                    f'{_named(row, keys)}: {column} is "{value}" here, and "{visit[column]}" in an earlier row for the '
                    "same files. Put the visit's column in the pattern, or correct the sheet."
                )
    return visits


def _named(row: Row, columns: Sequence[str]) -> str:
    values = (f"{column} {row.cells.get(column, 'empty')}" for column in dict.fromkeys(columns))
    return f"{row.origin} ({', '.join(values)})"


def _as_manifest(
    table: pd.DataFrame, files: list[Path], speaker: str, session: str | None, has_audio: bool
) -> tuple[pd.DataFrame, dict[str, str]]:
    taken_for = {column: canonical_columns([column], STRUCTURE)[0] for column in table}
    session = session or next((column for column in table if taken_for[column] == "session"), None)
    own = {"path" if has_audio else "transcript": list(map(os.fspath, files)), "speaker": table[speaker]}
    own |= {"session": table[session]} if session else {}
    if has_audio and any(transcripts := list(map(transcript_beside, files))):
        own["transcript"] = [each and os.fspath(each) for each in transcripts]
    others = table.drop(columns=list(filter(None, [speaker, session])))
    renamed = {
        column: f"sheet_{column}" for column in others if taken_for[column] in STRUCTURE and column not in AS_MEANT
    }
    return pd.concat([pd.DataFrame(own), others.rename(columns=renamed)], axis="columns"), renamed
