"""Typed or exported transcripts: running text, or a dialogue in which each turn starts with its speaker's name."""

import re
from collections import Counter

from rbafe.core.data.roles import NOT_SPEECH, is_diarizer_label, is_role, role_key
from rbafe.core.text.transcript import Transcript, Utterance
from rbafe.core.utils.errors import InputError

_CLOCK = r"\d{1,3}(?::\d\d){1,2}(?:[.,-]\d+)?"
_TIMES = rf"[\[(#]?{_CLOCK}(?: *(?:-->|[-–,\t]) *{_CLOCK})?[\])#]?"
_NAME = r"[^\W_][\w.'’-]*(?: [\w.'’-]+){0,3}"

_OTHER_FORMATS = {
    "times and labels, as Audacity writes them": r"^[ \t]*\d+(?:[.,]\d+)?([\t,;|]|(?<=[.,]\d{6}) +)\d+(?:[.,]\d+)?\1",
    "a TextGrid": r"ooTextFile",
    "RTTM": r"^SPEAKER +\S+ +\d+ +\d",
    "JSON, RTF or HTML": r'\A\s*(?:\[\s*)?\{\s*"|\A\{\\rtf|\A\s*<(?:!DOCTYPE|html|\?xml)',
}
# The headers and cue numbers of SRT and WebVTT, and their lines of times.
_SUBTITLE_LINES = re.compile(rf"\AWEBVTT.*(?:\n.+)*|(?:(?:\A|(?<=\n\n))\S+\n)?^ *{_CLOCK} *--> *{_CLOCK}.*$", re.M)
_LEADING_TIMES = re.compile(rf"^(?:[\s>•-]|\* )*(?:{_TIMES}[\s:|–-]*)?")
_LABELS = [
    re.compile(pattern)
    for pattern in (
        rf"<v ({_NAME})>",
        rf"[*_]*({_NAME})[*_]* *(?:\([^()]{{1,30}}\)|\[[^\[\]]{{1,30}}\]|{_TIMES})? *[:：](?!\d|//)[*_]*",
        rf"({_NAME}) +{_TIMES}$",
        rf"[\[(<]({_NAME})[\])>] *[:：]",
    )
]
# These are also how events and plain sentences start, so they count only around the name of a role or a voice.
_WEAK_LABEL = re.compile(rf"[\[(<]({_NAME})[\])>]|({_NAME}?)(?:\t| +[-–—] |;|$)")
_LABEL_WITHIN_LINE = re.compile(r"(?<=\s)([A-Z][A-Za-z]+ ?\d*):")
_MARKUP = re.compile(
    rf"\[[^\[\]]*\]|\{{[^{{}}]*\}}|</?[^\W_][^<>]{{0,60}}>|\(\([^()]*\)\)|[(#]{_TIMES}|\b\d{{1,2}}:\d\d:\d\d(?:[.,]\d+)?"
    r"|\x15[^\x15]*\x15|&=\S+"
)
_ASIDE = re.compile(r"\(([^()]{0,40})\)|\*([^*]{1,40})\*")


def parse_plain_text(text: str, where: str) -> Transcript:
    text = re.sub(r"\x1b\[[\d;]*m|\0", "", text)  # a terminal's colours, and padding
    for what, pattern in _OTHER_FORMATS.items():
        if re.search(pattern, text, re.MULTILINE):
            raise InputError(
                f"{where} holds {what}, and is no transcript; save the words as plain text, and give a file of turns "
                "in a manifest's segments column."
            )
    lines = [_LEADING_TIMES.sub("", line).strip() for line in _SUBTITLE_LINES.sub("", text).split("\n")]
    lines = list(filter(None, lines))
    labelled = [_split_label(line) for line in lines]
    if not _is_dialogue([name for name, _ in labelled]):
        return Transcript(where, "plain text", (Utterance("", spoken_words(" ".join(lines))),))
    turns: list[tuple[str, list[str]]] = []
    for line in lines:
        for name, words in map(_split_label, _LABEL_WITHIN_LINE.sub(_on_own_line, line).split("\n")):
            if name:
                turns.append((name, []))
            if turns:  # What comes before the first name is a title.
                turns[-1][1].append(words)
    return Transcript(
        where, "plain text", tuple(Utterance(name, spoken_words(" ".join(parts))) for name, parts in turns)
    )


def _split_label(line: str) -> tuple[str, str]:
    """The speaker's name, if the line starts with one, and the rest."""
    for pattern in _LABELS:
        # "And then she said:" is no name.
        if (match := pattern.match(line)) and (_is_speaker(match[1]) or not re.search(r" [a-z]", match[1])):
            return match[1], _LEADING_TIMES.sub("", line[match.end() :])
    if (match := _WEAK_LABEL.match(line)) and _is_speaker(name := match[1] or match[2]) and _is_bare_name(name):
        return name, _LEADING_TIMES.sub("", line[match.end() :])
    return "", line


def _is_speaker(name: str) -> bool:
    return (is_role(name) and len(name.split()) <= 2) or (
        is_diarizer_label(name) and len(name) > 1 and name[0].isalpha()
    )


def _is_bare_name(name: str) -> bool:
    """As opposed to a word that someone says, such as "doctor" in a list of words, or "Mother." as an answer."""
    return (
        name[0].isupper()
        and re.match(r"(?i)(interviewe[er]|researcher|participant|in[tv]|par|.*\d)$", name) is not None
    )


def _is_dialogue(names: list[str]) -> bool:
    """One "Note:" in a text makes no dialogue."""
    counts = Counter(filter(None, names))
    return any(map(_is_speaker, counts)) or counts.total() >= max(2, len(names) / 2) or counts.total() > len(counts) + 1


def _on_own_line(label: re.Match[str]) -> str:
    return f"\n{label[0]}" if _is_speaker(label[1]) else label[0]


def spoken_words(text: str) -> str:
    text = _ASIDE.sub(lambda aside: " " if _is_event(aside[1] or aside[2] or "") else aside[0], _MARKUP.sub(" ", text))
    return " ".join(word.strip("*_") for word in text.split() if any(map(str.isalnum, word)))


def _is_event(aside: str) -> bool:
    """Such as (laughs), (long pause) or (2.5). Other words in round brackets are the speaker's."""
    words = [word for word in role_key(aside).split("_") if word.isalpha()]
    return not words or any(NOT_SPEECH.fullmatch(word) for word in (*words, "_".join(words)))
