"""The participant's words, from a CHAT or plain-text transcript."""

import os
from pathlib import Path

from rbafe.core.chat import is_chat, parse_chat, read_text
from rbafe.core.errors import InputError

SUFFIXES = (".cha", ".txt")


def read_transcript(path: str | os.PathLike[str], speaker: str = "PAR") -> str:
    """The words of `speaker` as spoken, with fillers and repetitions and no markup; empty if there are none.

    Plain text has no speakers, and is returned whole. CHAT is recognised under either suffix, since its headers
    hold the diagnosis and must never reach a model.
    """
    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a transcript; give a CHAT (.cha) or plain-text (.txt) file.")
    text = read_text(path)
    if not text.strip() or (path.suffix.lower() == ".txt" and not is_chat(text)):
        return " ".join(text.split())
    utterances = parse_chat(text, str(path)).utterances
    return " ".join(line.words for line in utterances if line.words and line.speaker.upper() == speaker.upper())
