"""A user's own file of turns: RTTM, Praat TextGrid, Audacity labels or a table."""

import difflib
import functools
import os
import re
from pathlib import Path

from praatio.utilities.errors import PraatioException
from praatio.utilities.textgrid_io import parseTextgridStr

from rbafe.core.corpora import cells
from rbafe.core.corpora.tables import MissingColumnError, Names, parse_grid, parse_table, read_bytes
from rbafe.core.corpora.tree import AUDIO
from rbafe.core.corpora.turns import EVERYTHING, Turns, split_turns, without
from rbafe.core.errors import InputError
from rbafe.core.files import decode_text
from rbafe.core.limits import MAX_ROWS
from rbafe.core.memo import file_state
from rbafe.core.recording import Span

PARTICIPANTS = {"participant", "par", "patient", "subject", "interviewee", "client"}
INTERVIEWERS = {"interviewer", "inv", "investigator", "ellie", "clinician", "doctor", "therapist", "examiner"}
NOT_SPEECH = {"silent", "silence", "sil", "sp", "pause", "noise"}
COLUMNS: Names = {
    "start": ("start_time", "begin", "begin_time", "onset", "from", "tmin", "start_s", "start_sec", "start_seconds"),
    "end": ("end_time", "stop", "stop_time", "offset", "to", "tmax", "end_s", "end_sec", "end_seconds"),
    "duration": ("dur", "duration_s"),
    "speaker": ("role", "who", "speaker_id", "speaker_name", "speaker_label", "spk", "talker", "tier", "label", "name"),
    "path": ("file", "filename", "file_id", "recording", "audio"),
}

Entry = tuple[str, str, Span]  # the recording (empty if not stated), the speaker, the span


def read_segments(path: Path, *, audio: Path, participant: str | None, speaker: str = "") -> Turns:
    """The turns of `audio`. The participant is the one so named, else `speaker`, else the one with a usual name."""
    wanted = [cells.column_name(participant)] if participant else [cells.column_name(speaker), *PARTICIPANTS]
    roles = frozenset({*wanted, *INTERVIEWERS} - {""} if path.suffix.lower() == ".textgrid" else ())
    recordings = _by_recording(path, os.path.isfile(path) and file_state(path), roles)  # noqa: PTH113
    if len(recordings) == 1:
        (spoken,) = recordings.values()
    else:
        spoken = recordings.get(audio.stem, [])
    if not spoken:
        raise InputError(f"{path.name} has no turns for {audio.name}; add them, or clear the segments cell.")
    names = {name for name, _ in spoken}
    found = names & set(wanted) - {""}
    if not found and not participant:
        found = names - INTERVIEWERS
        if not found:  # Only the interviewer is marked, so the rest is the participant's.
            interviewer = split_turns(spoken, "").interviewer
            return Turns(without(EVERYTHING, interviewer), interviewer)
    if len(found) != 1:
        listed = ", ".join(f'"{name[:30]}"' for name in sorted(names)[:6])
        raise InputError(
            f"{path.name}: cannot tell which of {listed} is the participant; "
            "name one with --set participant=NAME, or in a segments_speaker column."
        )
    (chosen,) = found
    if chosen in PARTICIPANTS and (typos := difflib.get_close_matches(chosen, names - found, cutoff=0.8)):
        raise InputError(f'{path.name}: is "{typos[0]}" also "{chosen}"? Use one spelling, or clearly different names.')
    return split_turns(spoken, chosen)


@functools.lru_cache(maxsize=16)  # One file may serve every row of a manifest.
def _by_recording(path: Path, state: object, roles: frozenset[str]) -> dict[str, list[tuple[str, Span]]]:
    entries = _entries(path, roles)
    if len(entries) > MAX_ROWS:
        raise InputError(f"{path.name} has over {MAX_ROWS:,} turns, the limit; split it.")
    recordings: dict[str, list[tuple[str, Span]]] = {}
    for recording, who, span in entries:
        stem = re.sub(rf"^.*[/\\]|{AUDIO}$", "", recording, flags=re.IGNORECASE)
        if (name := cells.column_name(who)) not in NOT_SPEECH:
            recordings.setdefault(stem, []).append((name, span))
    return recordings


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
    return span


def _entries(path: Path, roles: frozenset[str]) -> list[Entry]:
    data, suffix = read_bytes(path), path.suffix.lower()
    if suffix == ".rttm":
        return _rttm(decode_text(data, path.name), path.name)
    if suffix == ".textgrid":
        return _textgrid(decode_text(data, path.name), path.name, roles)
    try:
        table = parse_table(data, path.name, COLUMNS, need=["start"])
    except MissingColumnError:
        return _labels(data, path.name)
    if "speaker" not in table.columns and (others := set(table.columns) - {*COLUMNS, "text", "confidence"}):
        raise InputError(f'{path.name} has no "speaker" column; rename one of {", ".join(sorted(others))}, or drop it.')
    if "speaker" in table.columns and table.rows and not any("speaker" in row.cells for row in table.rows):
        raise InputError(f"{path.name} names no speaker; fill the column in, or delete it to keep every turn.")
    entries = []
    for row in table.rows:
        if row.problem:
            raise InputError(f"{row.origin}: {row.problem}.")
        start = row.cells.get("start", "")
        if "end" in table.columns:
            span = span_of(start, row.cells.get("end", ""), row.origin)
        else:
            span = _span_lasting(start, row.cells.get("duration", ""), row.origin)
        entries.append((row.cells.get("path", ""), row.cells.get("speaker", ""), span))
    return entries


def _span_lasting(start: str, duration: str, where: str) -> Span:
    begins = span_of(start, start, where)[0]
    return begins, begins + span_of("0", duration, where)[1]


def _rttm(text: str, where: str) -> list[Entry]:
    entries = []
    for number, line in enumerate(text.splitlines(), 1):
        fields = cells.clean(line).split()
        if fields and fields[0].upper() == "SPEAKER":
            if len(fields) < 8:
                raise InputError(f"{where}, line {number}: an RTTM line needs at least 8 fields; export it again.")
            start, duration = (field.replace(",", ".") for field in fields[3:5])
            entries.append((fields[1], fields[7], _span_lasting(start, duration, f"{where}, line {number}")))
    return entries


def _textgrid(text: str, where: str, roles: frozenset[str]) -> list[Entry]:
    """Either each speaker has a tier, or one tier's labels name the speakers."""
    try:
        grid = parseTextgridStr(re.sub(r"\r\n?", "\n", text), includeEmptyIntervals=False)
        marks = [
            (tier["name"], label, (float(start), float(end)))
            for tier in grid["tiers"]
            if tier["class"] == "IntervalTier"
            for start, end, label in tier["entries"]
            if cells.column_name(label) not in {"", *NOT_SPEECH}
        ]
    except (PraatioException, ValueError, IndexError, KeyError, TypeError):
        raise InputError(f"{where} cannot be read as a TextGrid; save it from Praat as a text file.") from None
    tiers = {tier for tier, _, _ in marks}
    if not any(cells.column_name(tier) in roles for tier in tiers):
        naming = {tier for tier, label, _ in marks if cells.column_name(label) in roles}
        if naming or len(tiers) == 1:
            return [("", label, span) for tier, label, span in marks if tier in (naming or tiers)]
    return [("", tier, span) for tier, _, span in marks]


def _labels(data: bytes, where: str) -> list[Entry]:
    """Audacity's start, end and label, with no header. A line that starts with a backslash is a frequency range."""
    lines = [(number, [*line, "", ""]) for number, line in parse_grid(data, where) if line[0] != "\\"]
    if lines and not lines[0][1][0][:1].isdigit():
        raise InputError(f'{where} has no "start" column; name the columns start, end (in seconds) and speaker.')
    return [("", line[2], span_of(line[0], line[1], f"{where}, row {number}")) for number, line in lines]
