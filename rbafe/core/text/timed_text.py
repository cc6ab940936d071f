"""Transcripts with times: WebVTT, SRT, ELAN's files and tab export, and Whisper's JSON and TSV."""

import html
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import webvtt
from pympi.Elan import Eaf
from webvtt.errors import MalformedCaptionError, MalformedFileError

from rbafe.core.data.roles import is_diarizer_label, is_role
from rbafe.core.text.chat import language_code
from rbafe.core.text.plain_text import spoken_words
from rbafe.core.text.transcript import Transcript, Utterance
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError

_VOICE = re.compile(r"<v(?:\.[\w.]+)?\s+([^<>]+)>")
_NAME = re.compile(r"^[-\s]*\[?([^:：\[\]<>]{1,60})\]?[:：](?:\s+|$|(?<=：))")
_WHISPER_HEADER = re.compile(r"\s*start\tend\ttext[ \t]*\n(?!\s*\d+[.,:])", re.IGNORECASE)
_ELAN_TIMES = (r"\d\d:\d\d:\d\d[.,]\d{3}", r"\d+[.,]\d{1,3}", r"\d+")  # in the order of its columns
_ELAN_TIME = "|".join(_ELAN_TIMES)
_ELAN_LINE = re.compile(rf"([^\t\d][^\t]*)\t(?:((?!(?:{_ELAN_TIME})\t)[^\t]*)\t)?((?:(?:{_ELAN_TIME})\t){{2,}})(.*)")


def parser_for(suffix: str, text: str) -> Callable[[str, Path], Transcript] | None:
    """None if the file is in none of these formats."""
    by_suffix = {".vtt": _subtitles, ".srt": _subtitles, ".eaf": _elan, ".json": _whisper_json}
    if suffix in by_suffix:
        return by_suffix[suffix]
    if _WHISPER_HEADER.match(text):
        return _whisper_table
    lines = _elan_lines(text)
    if lines and lines[0].startswith("Begin Time"):
        return _elan_columns
    return _elan_rows if lines and all(map(_ELAN_LINE.fullmatch, lines)) else None


def _subtitles(text: str, path: Path) -> Transcript:
    """Teams names a speaker in a voice tag, and Zoom and WhisperX before a colon."""
    kind = "WebVTT" if text.lstrip().startswith("WEBVTT") else "SRT"
    tidy = re.sub(r"[ \t]+$", "", text.strip(), flags=re.MULTILINE)
    # Some programs write fewer digits, or the other format's decimal mark.
    tidy = re.sub(r"^.*-->.*$", lambda line: _in_full(line[0], "." if kind == "WebVTT" else ","), tidy, flags=re.M)
    tidy = re.sub(r"^.*-->.*(?=\n\n|\Z)", r"\g<0>\n.", tidy, flags=re.MULTILINE)  # An empty cue is no fault.
    try:
        cues = webvtt.from_buffer(io.StringIO(tidy), "vtt" if kind == "WebVTT" else "srt").captions
    except MalformedFileError, MalformedCaptionError:
        cues = []
    if len(cues) != text.count("-->") or (text.strip() and kind == "SRT" and not cues):
        raise InputError(f"{path} has cues that cannot be read as {kind}; export it again.")
    names = Counter(match[1] for cue in cues if (match := _NAME.match(cue.text)))
    # A colon within a sentence makes no dialogue.
    has_names = names.total() > len(cues) / 2 or any(
        is_role(name) or is_diarizer_label(name) for name in names if not name.isdigit()
    )
    utterances: list[Utterance] = []
    speaker = ""
    for cue in cues:
        start, end = (cells.seconds(each, "a time") for each in (cue.start, cue.end))
        parts = []
        for number, line in enumerate(_VOICE.sub(r"\n\g<0>", "\n".join(cue.lines)).split("\n")):
            if label := _VOICE.match(line):
                speaker, line = html.unescape(label[1]).strip(), line[label.end() :]
            elif has_names and (label := _NAME.match(line)) and (not number or label[1] in names or is_role(label[1])):
                speaker, line = label[1].strip(), line[label.end() :]
            if words := spoken_words(html.unescape(re.sub(r"<[^<>]*>", "", line))):
                parts.append((speaker, words))
        utterances += _sharing(parts, start, end)
    return _transcript(path, kind, utterances)


def _in_full(line: str, mark: str) -> str:
    def time(found: re.Match[str]) -> str:
        return f"{int(found[1] or 0):02}:{int(found[2]):02}:{int(found[3]):02}{mark}{int(found[4]):03}"

    return re.sub(r"(?:(\d+):)?(\d+):(\d+)[.,](\d{1,3})", time, line)


def _sharing(parts: list[tuple[str, str]], start: float, end: float) -> Iterator[Utterance]:
    """The lines of one cue share its time by their lengths."""
    per_character = (end - start) / max(sum(len(words) for _, words in parts), 1)
    for speaker, words in parts:
        yield Utterance(speaker, words, (start, start := start + per_character * len(words)))


def _elan(_text: str, path: Path) -> Transcript:
    """Each independent tier is a speaker. Dependent tiers hold glosses and translations, unless the parent is blank."""
    try:
        document = Eaf(str(path), suppress_version_warning=True)
        tiers = {}
        for tier in document.get_tier_names():
            if "PARENT_REF" not in (about := document.get_parameters_for_tier(tier)):
                own_or_child = map(document.get_annotation_data_for_tier, [tier, *document.get_child_tiers_for(tier)])
                filled = next((marks for marks in own_or_child if any(mark[2] for mark in marks)), None)
                marks = filled or document.get_annotation_data_for_tier(tier)
                tiers[tier, about.get("PARTICIPANT") or ""] = [(a / 1000, b / 1000, words) for a, b, words, *_ in marks]
    except Exception:  # pympi raises this very class.
        raise InputError(f"{path} cannot be read as an ELAN file; save it from ELAN again.") from None
    return _of_tiers(path, tiers)


def _elan_rows(text: str, path: Path) -> Transcript:
    tiers: dict[tuple[str, str], list[tuple[float, float, str]]] = {}
    for line in filter(None, map(_ELAN_LINE.fullmatch, _elan_lines(text))):
        tiers.setdefault((line[1], line[2] or ""), []).append(
            (*_elan_span(line[3].split(), path), line[4].split("\t")[0])
        )
    return _of_tiers(path, tiers)


def _elan_columns(text: str, path: Path) -> Transcript:
    header, *rows = (line.split("\t") for line in _elan_lines(text))
    times = sum(name.startswith(("Begin Time", "End Time", "Duration")) for name in header)
    tiers = {
        (tier, ""): [(*_elan_span(row[:times], path), row[column]) for row in rows if any(row[column : column + 1])]
        for column, tier in enumerate(header[times:], times)
    }
    return _of_tiers(path, tiers)


def _elan_lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip() and not line.lstrip('"').startswith("#")]


def _elan_span(times: list[str], path: Path) -> tuple[float, float]:
    """The start, the end and the duration each come in one or more forms. Whole numbers are milliseconds."""
    for form in _ELAN_TIMES:
        if len(found := [each.replace(",", ".") for each in times if re.fullmatch(form, each)]) > 1:
            start, end = (cells.seconds(each, "a time") / (1000 if each.isdigit() else 1) for each in found[:2])
            return start, end
    raise InputError(f"{path} has a row with no begin and end time; export it from ELAN with both.")


def _of_tiers(path: Path, tiers: dict[tuple[str, str], list[tuple[float, float, str]]]) -> Transcript:
    """By (tier, participant). One of a person's several tiers may hold gestures, so those keep their names."""
    owned = Counter(person for (_, person), marks in tiers.items() if marks)
    utterances = (
        Utterance(
            person if person and owned[person] == 1 and not is_role(tier) else tier, spoken_words(words), (start, end)
        )
        for (tier, person), marks in tiers.items()
        for start, end, words in marks
    )
    return _transcript(path, "ELAN", sorted(utterances, key=lambda each: each.span or (0, 0)))


def _whisper_json(text: str, path: Path) -> Transcript:
    """As Whisper and WhisperX write it. Words are taken one by one where all of a segment's have times."""
    try:
        document = json.loads(text)
        utterances = [
            Utterance(
                str(part.get("speaker") or segment.get("speaker") or ""),
                spoken_words(part["word" if "word" in part else "text"]),
                (float(part["start"]), float(part["end"])),
            )
            for segment in document["segments"]
            for part in _timed_words(segment) or [segment]
        ]
        language = language_code(document.get("language") or "")
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        raise InputError(
            f'{path} is not Whisper\'s JSON, with "segments" of start, end and text; export it again.'
        ) from None
    # WhisperX leaves the speaker out where it heard nobody, and those words are not known to be anyone's.
    named = [each for each in utterances if each.speaker]
    return _transcript(path, "Whisper", named or utterances, language)


def _timed_words(segment: dict[str, Any]) -> list[dict[str, Any]]:
    words = segment.get("words") or []
    return words if all("start" in each and "word" in each for each in words) else []


def _whisper_table(text: str, path: Path) -> Transcript:
    rows = [re.fullmatch(r"(\d+)\t(\d+)\t?(.*)", line) for line in text.strip().split("\n")[1:] if line.strip()]
    if not all(rows):
        raise InputError(f"{path} has a row without two times in milliseconds, as Whisper writes them; correct it.")
    spans = (Utterance("", spoken_words(row[3]), (int(row[1]) / 1000, int(row[2]) / 1000)) for row in rows if row)
    return _transcript(path, "Whisper", spans)


def _transcript(path: Path, kind: str, utterances: Iterable[Utterance], language: str | None = None) -> Transcript:
    lines = tuple(utterances)
    for number, line in enumerate(lines, 1):
        if line.span and not 0 <= line.span[0] <= line.span[1]:
            raise InputError(f"{path}, utterance {number} ends before it starts; correct its times.")
    return Transcript(str(path), kind, lines, language=language)
