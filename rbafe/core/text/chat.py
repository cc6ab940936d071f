"""CHAT transcripts (.cha), read through PyLangAcq: who said which words, and when."""

import re
import unicodedata
from dataclasses import fields

import langcodes
import pylangacq

from rbafe.core.data.recording import Span
from rbafe.core.text.transcript import Participant, Transcript, Utterance
from rbafe.core.utils.errors import InputError

_CHAT_LINE = re.compile(r"^[ \t]*(?:@(?:UTF8|Begin)\s*$|@(?:ID|Participants|Languages):|\*\w+:(?!\*))", re.MULTILINE)
_LANGUAGE = re.compile(r"^@(?:Languages|ID):\s*([a-z]{2,3})\b", re.MULTILINE)
_INDENT_OF_NEW_LINE = re.compile(r"^[ \t]+(?=@\w|[*%]\w+:\s)", re.MULTILINE)
_UNINDENTED_CONTINUATION = re.compile(r"^(?=[^@*%\s])", re.MULTILINE)
_TIME_MARK = re.compile(r"[\x15•](?:[^\x15•]*_)?(\d+)_(\d+)-?[\x15•]")
# What PyLangAcq would pass on as words: codes it does not know, events, and another speaker's interjections.
_NOT_SPOKEN = re.compile(r"\[(?!x \d{1,3}\])[^\[\]]*\]|&[=*{}][^\s<>\[\]]*|[\x15•][^\x15•]*[\x15•]|\x02[\x01\x02]")
_NOT_A_WORD = re.compile(r"xxx?|yyy?|www|0.*", re.IGNORECASE)


def is_chat(text: str) -> bool:
    return _CHAT_LINE.search(text) is not None


def parse_chat(text: str, where: str) -> Transcript:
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
        person.code: Participant(*(str(getattr(person, each.name) or "") for each in fields(Participant)))
        for person in chat.participants()
    }
    language = _LANGUAGE.search(text)
    return Transcript(where, "CHAT", utterances, participants, language_code(language[1]) if language else None)


def language_code(tag: str) -> str | None:
    """The shortest code, which is Whisper's: CHAT's "spa" is "es", and "cmn" is "zh"."""
    return langcodes.get(tag).prefer_macrolanguage().language if langcodes.tag_is_valid(tag) else None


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
