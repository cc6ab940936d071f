"""Which parts of each recording a manifest marks as the participant's."""

import math
import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rbafe.core.config.settings import DataSettings
from rbafe.core.corpora.chat_turns import timed_turns
from rbafe.core.corpora.segments import SegmentsFiles
from rbafe.core.corpora.tables import Row
from rbafe.core.corpora.turn_files import span_of
from rbafe.core.data.recording import Recording
from rbafe.core.data.roles import is_diarizer_label
from rbafe.core.data.turns import Spans, Turns, merge_spans
from rbafe.core.text.reading import load_timed
from rbafe.core.utils.errors import InputError

WHOLE = "whole"  # in place of turns: all of the recording is the participant's
MARKS = ("segments", "turns")


class TurnMarks:
    """A row's `turns`, else its `segments` file, else its transcript's time marks."""

    def __init__(self, rows: Sequence[Row], folder: Path, settings: DataSettings) -> None:
        self._rows, self._folder, self._settings = rows, folder, settings
        users = []
        for row in rows:
            with suppress(InputError, KeyError):
                users.append((self._file(row, "segments"), self._file(row, "path")))
        self._segments = SegmentsFiles(users)
        unnamed = {row.cells.get("path") for row in rows if "segments_speaker" not in row.cells}
        if settings.participant_only and is_diarizer_label(settings.participant or "") and len(unnamed) > 1:
            raise InputError(
                f'"{settings.participant}" is a diarizer\'s label, which stands for someone else in each file; name '
                "each row's participant in a segments_speaker column, in place of the setting."
            )

    def folder_of(self, row: Row) -> Path:
        return self._folder / row.cells.get("relative_to", "")

    def turns(self, row: Row, recording: Recording) -> Turns:
        named = recording.participant or self._settings.participant
        interviewer = _listed_spans(row.cells.get("interviewer_turns", ""))
        if is_whole(row) or not self._settings.participant_only:
            return Turns(None, interviewer)
        if "turns" in row.cells:
            return Turns(_listed_spans(row.cells["turns"]), interviewer, "the listed turns")
        if "segments" in row.cells:
            path = self._file(row, "segments")
            return self._segments.turns(path, recording.audio.path, named=named, speaker=recording.speaker)
        chat = load_timed(recording.transcript)
        return timed_turns(chat, named, recording.speaker) if chat else Turns(None, interviewer)

    def flag_unmarked(self, recordings: Sequence[Recording]) -> list[Recording]:
        """Where some recordings are cut to the participant, one that is not has most likely been overlooked."""
        if not any(each.turns_of for each in recordings):
            return list(recordings)
        has_marks = any(row.cells.keys() & MARKS for row in self._rows)
        problem = (
            "nothing marks the participant's turns, though other rows have theirs; give a segments file or, if only "
            f'the participant speaks, write "{WHOLE}" in the segments column'
        )
        return [
            replace(each, problem=problem)
            if _is_uncut(row, each) and (has_marks or _is_untimed_dialogue(each))
            else each
            for row, each in zip(self._rows, recordings, strict=True)
        ]

    def notes(self, recordings: Sequence[Recording]) -> list[str]:
        pairs = zip(self._rows, recordings, strict=True)
        count = sum(_is_uncut(row, each) and _is_untimed_dialogue(each) for row, each in pairs)
        note = f"{count} CHAT transcripts give no times for the participant, so all their audio is used."
        return [note] if count and self._settings.participant_only else []

    def _file(self, row: Row, column: str) -> Path:
        return file_at(row.cells[column], self.folder_of(row))


def is_whole(row: Row) -> bool:
    return any(row.cells.get(column, "").lower() == WHOLE for column in MARKS)


def file_at(cell: str, folder: Path) -> Path:
    if re.match(r"[A-Za-z][\w+.-]+://", cell):
        raise InputError("it is a URL, and only files are read; download it and give its path")
    # Windows copies a path with quotes and backslashes, and macOS may store its accents apart from their letters.
    text = cell.strip('"').replace("\\", "/")
    forms = [text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)]
    paths = [folder / os.path.expanduser(form) for form in dict.fromkeys(forms)]  # noqa: PTH111 (Path's can raise)
    return next(filter(os.path.exists, paths), paths[0])


def _is_uncut(row: Row, recording: Recording) -> bool:
    source = recording.audio
    is_marked = source.turns is not None or source.channel is not None or row.cells.keys() & MARKS
    return source.has_sound and not (is_marked or recording.problem)


def _is_untimed_dialogue(recording: Recording) -> bool:
    with suppress(InputError):
        chat = load_timed(recording.transcript)
        return chat is not None and len(chat.speakers) > 1
    return False


def _listed_spans(cell: str) -> Spans:
    """Turns as `check --manifest` writes them: "1.5-4 7-9.25", where the last may have no end."""
    spans = []
    for turn in cell.split():
        start, _, end = turn.partition("-")
        begins, ends = span_of(start, end or start, "turns")
        spans.append((begins, ends if end or not turn.endswith("-") else math.inf))
    return merge_spans(spans)
