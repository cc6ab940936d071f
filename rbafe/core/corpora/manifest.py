"""A user's own corpus: a table with one row per recording."""

import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rbafe.core.corpora import cells
from rbafe.core.corpora.segments import read_segments, span_of
from rbafe.core.corpora.speakers import lookalike_speakers, one_spelling_per_speaker
from rbafe.core.corpora.tables import Names, Row, read_table
from rbafe.core.corpora.turns import EVERYTHING, Spans, Turns, chat_turns, merged, within
from rbafe.core.errors import InputError
from rbafe.core.recording import Corpus, Recording, Source, Split
from rbafe.core.settings import DataSettings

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
    "relative_to": (),  # the folder that the row's paths start from, if not the manifest's own
}
VALUES: Names = {"label": ("labels",), "score": ("scores",), "sex": ("gender",), "age": ("age_years",)}
SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "devel", "develop", "development", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}
CHANNELS = {"left": 0, "l": 0, "right": 1, "r": 1}


def read_manifest(path: str | os.PathLike[str], settings: DataSettings, *, for_training: bool = True) -> Corpus:
    """Read a manifest. A row whose audio or turns cannot be found out keeps its place, with its `problem` set.

    For training, faults of speaker, split or fold go to the corpus's `problems`; otherwise they do not matter.
    """
    path = Path(path)
    table = read_table(path, {**STRUCTURE, **VALUES}, need=["path"])
    if not table.rows:
        raise InputError(f"{path.name} has a header but no rows; add one row per recording.")
    if for_training and "speaker" not in table.columns and not settings.one_recording_per_speaker:
        raise InputError(
            f'{path.name} has no "speaker" column, so one person could be in both training and test. Add it or, '
            "if every row is a different person, pass --set one_recording_per_speaker=true."
        )
    recordings = [_recording(row, path.absolute().parent, settings) for row in table.rows]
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
        problems += lookalike_speakers(recordings) if "speaker" in table.columns else []
    unmarked = [each for each in recordings if _is_chat(each.transcript) and each.audio.turns is None]
    if unmarked and settings.participant_only:
        notes.append(f"{len(unmarked)} CHAT transcripts give no times for the participant, so all their audio is used.")
    return Corpus(path.name, tuple(_sessions_per_speaker(recordings)), tuple(notes), tuple(problems))


def _recording(row: Row, folder: Path, settings: DataSettings) -> Recording:
    name, folder = row.cells.get("path", ""), folder / row.cells.get("relative_to", "")
    recording = Recording(
        name,
        Source(folder),
        origin=row.origin,
        speaker=row.cells.get("speaker", ""),
        session=_identifier(row.cells.get("session")),
        split=SPLITS.get(cells.folded(row.cells.get("split", ""))),
        fold=_identifier(row.cells.get("fold")),
        values={column: cell for column, cell in row.cells.items() if column not in STRUCTURE},
    )
    try:
        if row.problem or not name:
            raise InputError(row.problem or "the path is empty; fill it in, or delete the row")
        recording = replace(recording, audio=Source(_file(name, folder), row.cells.get("member")))
        if "transcript" in row.cells:
            recording = replace(recording, transcript=_file(row.cells["transcript"], folder))
        turns = _turns(row.cells, recording, folder, settings)
        kept = turns.participant if settings.participant_only else None
        if window := _window(row.cells):
            kept = within(EVERYTHING if kept is None else kept, window)
        audio = replace(recording.audio, channel=_channel(row.cells.get("channel")), turns=kept)
        return replace(recording, audio=audio, interviewer_turns=within(turns.interviewer, window or EVERYTHING))
    except InputError as error:
        return replace(recording, problem=str(error).removesuffix("."))


def _file(cell: str, folder: Path) -> Path:
    if re.match(r"[A-Za-z][\w+.-]+://", cell):
        raise InputError("it is a URL, and only files are read; download it and give its path")
    # Windows copies a path with quotes and backslashes, and macOS may store its accents apart from their letters.
    text = cell.strip('"').replace("\\", "/")
    forms = [text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)]
    paths = [folder / os.path.expanduser(form) for form in dict.fromkeys(forms)]  # noqa: PTH111 (Path's can raise)
    return next(filter(os.path.exists, paths), paths[0])


def _identifier(cell: str | None) -> str | None:
    """A session or a fold under one spelling: 1, 01 and 1.0 are the same."""
    if cell is None:
        return None
    whole = re.fullmatch(r"0*(\d+?)(?:\.0+)?", cell)
    return whole[1] if whole else cells.folded(cell)


def _is_chat(transcript: Path | None) -> bool:
    return transcript is not None and transcript.suffix.lower() == ".cha"


def _turns(row: Mapping[str, str], recording: Recording, folder: Path, settings: DataSettings) -> Turns:
    participant = row.get("segments_speaker", settings.participant)
    if "turns" in row or "interviewer_turns" in row:
        kept = _listed_spans(row["turns"]) if "turns" in row else None
        return Turns(kept, _listed_spans(row.get("interviewer_turns", "")))
    if not settings.participant_only:
        return Turns()
    if "segments" in row:
        path = _file(row["segments"], folder)
        return read_segments(path, audio=recording.audio.path, participant=participant, speaker=recording.speaker)
    if recording.transcript and _is_chat(recording.transcript):
        return chat_turns(recording.transcript, participant or "PAR")
    return Turns()


def _listed_spans(cell: str) -> Spans:
    """Turns as `check --manifest` writes them: "1.5-4 7-9.25", where the last may have no end."""
    spans = []
    for turn in cell.split():
        start, _, end = turn.partition("-")
        begins, ends = span_of(start, end or start, "turns")
        spans.append((begins, ends if end or not turn.endswith("-") else math.inf))
    return merged(spans)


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
