"""CHAT transcripts (.cha), read through PyLangAcq: who said which words, and when."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pylangacq

from rbafe.core.errors import InputError
from rbafe.core.files import decode_text
from rbafe.core.recording import Span

_CHAT_LINE = re.compile(r"^[ \t]*(?:@(?:UTF8|Begin)\s*$|@(?:ID|Participants|Languages):|\*\w+:)", re.MULTILINE)
_INDENT_OF_NEW_LINE = re.compile(r"^[ \t]+(?=@\w|[*%]\w+:\s)", re.MULTILINE)
_UNINDENTED_CONTINUATION = re.compile(r"^(?=[^@*%\s])", re.MULTILINE)
_TIME_MARK = re.compile(r"[\x15•](?:[^\x15•]*_)?(\d+)_(\d+)-?[\x15•]")
# What PyLangAcq would pass on as words: codes it does not know, events, and another speaker's interjections.
_NOT_SPOKEN = re.compile(r"\[(?!x \d{1,3}\])[^\[\]]*\]|&[=*{}][^\s<>\[\]]*|[\x15•][^\x15•]*[\x15•]|\x02[\x01\x02]")
_NOT_A_WORD = re.compile(r"xxx?|yyy?|www|0.*", re.IGNORECASE)


@dataclass(frozen=True)
class Utterance:
    speaker: str
    words: str  # as spoken, with fillers and repetitions; may be empty
    span: Span | None


@dataclass(frozen=True)
class Participant:
    """The fields of an @ID header as CHAT writes them (an age reads "72;"), empty where absent."""

    age: str
    sex: str
    group: str
    education: str  # the Pitt corpus keeps the MMSE score here


@dataclass(frozen=True)
class Chat:
    utterances: tuple[Utterance, ...]
    participants: Mapping[str, Participant]


def read_chat(path: Path) -> Chat:
    return parse_chat(read_text(path), str(path))


def read_text(path: Path) -> str:
    """A transcript file's text, with plain line ends."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}); check the transcript's path.") from None
    return re.sub(r"\r\n?", "\n", decode_text(data, str(path))).removeprefix("\ufeff")


def is_chat(text: str) -> bool:
    return _CHAT_LINE.search(text) is not None


def parse_chat(text: str, where: str) -> Chat:
    """Messages name `where` and never quote the text, which is a patient's."""
    if not is_chat(text):
        raise InputError(f"{where} has no CHAT header or speaker line; save plain text as .txt.")
    # Editors move indents, and an indented header would be read as more words of the line above.
    text = _UNINDENTED_CONTINUATION.sub("\t", _INDENT_OF_NEW_LINE.sub("", text))
    # With %mor left unread there is no mismatch to warn about, and that warning prints the words.
    chat = pylangacq.CHAT.from_strs([text], parallel=False, strict=False, mor_tier=None, gra_tier=None)
    lines = [(line.participant, line.annotated or "") for line in chat.utterances() if line.participant]
    utterances = tuple(
        Utterance(speaker, _spoken_words(line, f"{where}, utterance {number}"), _span(line))
        for number, (speaker, line) in enumerate(lines, start=1)
    )
    participants = {
        person.code: Participant(str(person.age or ""), person.sex or "", person.group or "", person.education or "")
        for person in chat.participants()
    }
    return Chat(utterances, participants)


def _span(line: str) -> Span | None:
    """From the first time mark's start to the last one's end; PyLangAcq reports the first mark alone."""
    marks = _TIME_MARK.findall(line)
    return (int(marks[0][0]) / 1000, int(marks[-1][1]) / 1000) if marks else None


def _spoken_words(line: str, where: str) -> str:
    line = _NOT_SPOKEN.sub(lambda match: "" if match[0].startswith("\x02") else " ", line)
    if not line.count("[") == line.count("]") == line.count("[x "):
        raise InputError(f"{where}: a square bracket has no partner, so codes cannot be told from words; add it.")
    audible = pylangacq.Utterance(participant="PAR", tokens=[], tiers={"PAR": line}).audible or ""
    words = "".join(map(_as_written, audible.replace("’", "'"))).split()
    words = [word.strip("-") for word in words if any(map(str.isalnum, word))]
    return " ".join(word for word in words if not _NOT_A_WORD.fullmatch(word))


def _as_written(character: str) -> str:
    """Letters stay, compounds come apart, and prosodic marks go."""
    if character.isalnum() or character in "'-" or unicodedata.category(character).startswith("M"):
        return character
    return " " if character.isspace() or character in "_+,.?!;" else ""
