"""From a CHAT or plain-text file to the participant's words."""

import functools
import os
import re
from pathlib import Path
from typing import NamedTuple

from rbafe.core.data.recording import Recording
from rbafe.core.data.roles import is_interviewer, is_participant
from rbafe.core.text.chat import is_chat, parse_chat
from rbafe.core.text.plain_text import parse_plain_text
from rbafe.core.text.transcript import Transcript
from rbafe.core.utils.disk_cache import file_state
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.files import decode_text

SUFFIXES = (".cha", ".txt")


class Words(NamedTuple):
    text: str
    source: str  # what wrote them down, such as "CHAT" or "Whisper"
    speaker: str = ""  # as the transcript names them
    language: str | None = None  # where the transcript declares it


def read_transcript(path: str | os.PathLike[str], speaker: str = "PAR") -> str:
    """The words of `speaker` as spoken, with fillers and repetitions and no markup; empty if there are none.

    "PAR" also finds the participant under another usual name, such as "Participant" or "PAR0". A text that names no
    speakers is returned whole.
    """
    transcript = load_transcript(Path(path))
    if transcript.has_speaker(speaker) or (transcript.speakers and not is_participant(speaker)):
        return transcript.words_of(speaker)
    # CHAT's codes are roles, so there the lack of a participant is no riddle.
    no_participant = all(map(is_interviewer, transcript.speakers)) or transcript.format == "CHAT"
    try:
        return transcript.words_of(transcript.participant())
    except InputError:
        if no_participant and not any(map(is_participant, transcript.speakers)):
            return ""
        raise


def participant_words(recording: Recording, path: Path, named: str | None) -> Words:
    """`named` is the participant's name in every file, which the recording's own row may replace."""
    transcript, named = load_transcript(path), recording.participant or named
    if named and recording.turns_of and not transcript.has_speaker(named):
        named = None  # It was their name in a file of turns.
    name = transcript.participant(named, recording.speaker)
    return Words(transcript.words_of(name), transcript.format, name, transcript.language)


def load_transcript(path: Path) -> Transcript:
    """CHAT is recognised under either suffix, since its headers hold the diagnosis and must never reach a model."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a transcript; give a CHAT (.cha) or plain-text (.txt) file.")
    if not os.path.isfile(path):  # noqa: PTH113 (Path's raises on an overlong name)
        raise InputError(f"{path} cannot be read, as it is missing; check the transcript's path.")
    return _parsed(path, file_state(path))


def load_chat(path: Path | None) -> Transcript | None:
    """None for any other file, whose faults matter only to a model that reads it."""
    if path is None or path.suffix.lower() not in SUFFIXES:
        return None
    if path.suffix.lower() == ".txt":
        try:
            if not is_chat(_read_text(path)):
                return None
        except InputError:
            return None
    return load_transcript(path)


@functools.lru_cache(maxsize=1024)  # Turns, language and words are each asked for in turn.
def _parsed(path: Path, state: object) -> Transcript:
    text = _read_text(path)
    is_plain = not text.strip() or (path.suffix.lower() == ".txt" and not is_chat(text))
    return (parse_plain_text if is_plain else parse_chat)(text, str(path))


def _read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}); check the transcript's path.") from None
    return re.sub(r"\r\n?", "\n", decode_text(data, str(path))).removeprefix("\ufeff")
