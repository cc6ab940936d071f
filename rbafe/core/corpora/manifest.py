"""A user's own corpus: a table with one row per recording."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rbafe.core.config.settings import DataSettings
from rbafe.core.corpora.manifest_turns import TurnMarks, file_at, is_whole
from rbafe.core.corpora.speaker_checks import repeated_people, suspect_ids
from rbafe.core.corpora.tables import MissingColumnError, Names, Row, Table, read_table
from rbafe.core.data.recording import Corpus, Recording, Source, Split
from rbafe.core.data.speakers import one_spelling_per_speaker
from rbafe.core.data.turns import EVERYTHING, Spans, intersect_spans
from rbafe.core.text.chat import language_code
from rbafe.core.text.reading import load_timed
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError

# A bare "id" is no name for the speaker: it often numbers the rows, and would then leak people across splits.
STRUCTURE: Names = {
    "path": ("file", "file_path", "audio_path", "wav_path", "audio_file", "wav_file", "file_name", "audio", "wav"),
    "speaker": (
        *("speaker_id", "participant_id", "participant", "subject_id", "subject"),
        *("patient_id", "person_id", "person", "spk_id", "spk"),
    ),
    "session": ("session_id", "visit", "visit_id"),
    "split": ("partition", "set", "subset"),
    "fold": ("cv_fold",),
    "transcript": ("transcript_path", "transcript_file"),
    "segments": ("segments_path", "segments_file"),
    "segments_speaker": (),
    "channel": (),
    "start": ("start_s", "start_sec", "start_seconds", "start_time"),
    "end": ("end_s", "end_sec", "end_seconds", "end_time", "stop", "stop_time"),
    "turns": (),
    "interviewer_turns": (),
    "member": (),
    "spoken_language": (),
    "problem_to_mend": (),  # what `check` found wrong with the row, so that its table does not pass either
    "relative_to": (),  # the folder that the row's paths start from, if not the manifest's own
}
VALUES: Names = {"label": ("labels",), "score": ("scores",), "sex": ("gender",), "age": ("age_years",)}
SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "devel", "develop", "development", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}
PASSED_ON = ("session", "split", "fold", "transcript", "segments", "channel", "start", "end")
MEND = " (once that is mended, empty the row's problem_to_mend cell)"
CHANNELS = {"left": 0, "l": 0, "right": 1, "r": 1}


def read_manifest(path: str | os.PathLike[str], settings: DataSettings, *, for_training: bool = True) -> Corpus:
    """Read a manifest. A row whose audio or turns cannot be found out keeps its place, with its `problem` set.

    For training, faults of speaker, split or fold go to the corpus's `problems`; otherwise they do not matter.
    """
    path = Path(path)
    table = manifest_table(path)
    if not table.rows:
        raise InputError(f"{path.name} has a header but no rows; add one row per recording.")
    if for_training and "speaker" not in table.columns and not settings.one_recording_per_speaker:
        raise InputError(
            f'{path.name} has no "speaker" column, so one person could be in both training and test. Add it or, '
            "if every row is a different person, pass --set one_recording_per_speaker=true."
        )
    marks = TurnMarks(table.rows, path.absolute().parent, settings)
    words_alone = holds_words_alone(table)
    recordings = [_recording(row, marks, words_alone=words_alone) for row in table.rows]
    if "speaker" not in table.columns and settings.one_recording_per_speaker:
        recordings = [replace(each, speaker=each.name.replace("\\", "/")) for each in recordings]
        notes: list[str] = []
    else:
        recordings, notes = one_spelling_per_speaker(recordings)
    problems = []
    if for_training:
        filled = {column for row in table.rows for column in row.cells}
        notes += [f'The "{column}" column is empty.' for column in table.columns if column not in filled]
        problems = _row_problems(table.rows, recordings)
        problems += (
            suspect_ids(recordings, settings) if "speaker" in table.columns else repeated_people(recordings, settings)
        )
        recordings = marks.flag_unmarked(recordings)
        notes += marks.notes(recordings)
    return Corpus(path.name, tuple(_sessions_per_speaker(recordings)), tuple(notes), tuple(problems))


def manifest_table(path: Path) -> Table:
    try:
        return read_table(path, {**STRUCTURE, **VALUES}, need=["path"])
    except MissingColumnError:
        with suppress(MissingColumnError):
            return read_table(path, {**STRUCTURE, **VALUES}, need=["transcript"])
        raise


def holds_words_alone(table: Table) -> bool:
    return "transcript" in table.columns and not any("path" in row.cells for row in table.rows)


def _recording(row: Row, marks: TurnMarks, *, words_alone: bool) -> Recording:
    column = "transcript" if words_alone else "path"
    name, folder = row.cells.get(column, ""), marks.folder_of(row)
    recording = Recording(
        name,
        Source(folder, has_sound=not words_alone),
        origin=row.origin,
        speaker=row.cells.get("speaker", ""),
        session=_identifier(row.cells.get("session")),
        split=SPLITS.get(cells.folded(row.cells.get("split", ""))),
        fold=_identifier(row.cells.get("fold")),
        values={column: cell for column, cell in row.cells.items() if column not in STRUCTURE},
        participant=row.cells.get("segments_speaker"),
        as_written={column: row.cells[column] for column in PASSED_ON if column in row.cells},
        speaks_alone=is_whole(row),
    )
    try:
        if row.problem or not name:
            raise InputError(row.problem or f"the {column} is empty; fill it in, or delete the row")
        recording = replace(
            recording, audio=replace(recording.audio, path=file_at(name, folder), member=row.cells.get("member"))
        )
        if "transcript" in row.cells:
            recording = replace(recording, transcript=file_at(row.cells["transcript"], folder))
        elif "segments" in row.cells and load_timed(segments := file_at(row.cells["segments"], folder)):
            recording = replace(recording, transcript=segments)
        if problem := row.cells.get("problem_to_mend"):
            raise InputError(problem.removesuffix(MEND) + MEND)
        if words_alone:
            return replace(recording, language=_language(row.cells.get("spoken_language")))
        turns = marks.turns(row, recording)
        kept = turns.participant
        if window := _window(row.cells):
            kept = intersect_spans(EVERYTHING if kept is None else kept, window)
        audio = replace(recording.audio, channel=_channel(row.cells.get("channel")), turns=kept)
        interviewer, language = (
            intersect_spans(turns.interviewer, window or EVERYTHING),
            _language(row.cells.get("spoken_language")),
        )
        return replace(recording, audio=audio, interviewer_turns=interviewer, turns_of=turns.whose, language=language)
    except InputError as error:
        return replace(recording, problem=str(error).removesuffix("."))


def _identifier(cell: str | None) -> str | None:
    """A session or a fold under one spelling: 1, 01 and 1.0 are the same."""
    if cell is None:
        return None
    whole = re.fullmatch(r"0*(\d+?)(?:\.0+)?", cell)
    return whole[1] if whole else cells.folded(cell)


def _language(cell: str | None) -> str | None:
    if cell and not language_code(cell):
        raise InputError(f'spoken_language "{cell}" is not understood; give a code such as en, es or zh')
    return cell and language_code(cell)


def _window(row: Mapping[str, str]) -> Spans | None:
    if "start" not in row and "end" not in row:
        return None
    start = cells.seconds(row.get("start", "0"), "start")
    end = cells.seconds(row["end"], "end") if "end" in row else math.inf
    if not 0 <= start < end:
        raise InputError(f"start is {start:g} and end is {end:g}; give seconds from 0 up, with the start first")
    return ((start, end),)


def _channel(cell: str | None) -> int | None:
    if cell is None:
        return None
    channel = CHANNELS.get(cell.lower(), cells.as_number(cell))
    if channel is None or channel < 0 or channel != int(channel):
        raise InputError(f'channel "{cell}" is not understood; give left, right, or a number counted from 0')
    return int(channel)


def _row_problems(rows: Sequence[Row], recordings: Sequence[Recording]) -> list[str]:
    has_splits = any("split" in row.cells for row in rows)
    has_folds = any("fold" in row.cells for row in rows)
    problems = []
    for row, recording in zip(rows, recordings, strict=True):
        if row.problem:  # Its cells may have slipped, so skipping it as unreadable would hide a broken table.
            problems.append(f"{row.origin}: {row.problem}.")
        elif not recording.speaker:
            problems.append(f"{row.origin}: the speaker is empty; fill it in, or delete the row.")
        elif has_splits and recording.split is None:
            problems.append(f'{row.origin}: the split is "{row.cells.get("split", "")}"; use train, dev or test.')
        elif has_folds and not has_splits and recording.fold is None:
            problems.append(f"{row.origin}: the fold is empty; give every row one, or delete the column.")
    return problems


def _sessions_per_speaker(recordings: list[Recording]) -> list[Recording]:
    """Where speakers share session names, such as "baseline", each speaker's becomes a session of its own."""
    speakers = defaultdict(set)
    for each in recordings:
        speakers[each.session].add(each.speaker)
    if all(len(people) == 1 for session, people in speakers.items() if session is not None):
        return recordings
    return [replace(each, session=each.session and f"{each.speaker}/{each.session}") for each in recordings]
