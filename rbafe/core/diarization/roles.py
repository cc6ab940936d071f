"""Which voice is the participant's, from the evidence of a whole corpus."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rbafe.core.data.recording import Span
from rbafe.core.data.turns import Spans, merge_spans
from rbafe.core.diarization.pieces import Pieces
from rbafe.core.diarization.voices import DISTINCT, find_voices, voiceprints

PARTICIPANT, INTERVIEWER, OTHER = "participant", "interviewer", "other"
RECURRING = "recurs with other participants"
RECURS, LOOSE_MATCH = 0.88, 0.78  # similarities
ROUNDS = 3
MARGIN = 0.04  # by which one voice must be more like the interviewer's than the other is
TALKS_MORE = 2.0  # times as long


class Interview(NamedTuple):
    pieces: Pieces
    person: str  # the participant's id, or else the file's name
    questions: Sequence[Span] = ()  # where a transcript has them


class Roles(NamedTuple):
    labels: np.ndarray  # each piece's voice
    names: list[str]  # each voice's role, at our best guess
    evidence: str
    doubt: str = ""


def assign_roles(interviews: Sequence[Interview], samples: np.ndarray | None = None) -> list[Roles]:
    """`samples` are voiceprints of interviewers. Every interview must have some speech."""
    # Voices that are much alike come apart only once the interviewer's is known, and it is then known better.
    labels = [find_voices(each.pieces, distinct=np.inf) for each in interviews]
    found: list[Roles | None] = [None] * len(interviews)
    for _ in range(ROUNDS):
        found = _by_recurrence(interviews, labels, found)
        labels = [roles.labels if roles else own for roles, own in zip(found, labels, strict=True)]
    clear = [
        voiceprints(each.pieces, roles.labels)[roles.names.index(INTERVIEWER)]
        for each, roles in zip(interviews, found, strict=True)
        if roles and not roles.doubt
    ]
    # Where it is seldom heard beside another, a voice that recurs is only a type of voice, as among young children.
    has_interviewer = len(clear) >= max(2, len(interviews) / 4)

    def settled(interview: Interview, roles: Roles | None) -> Roles:
        by_sample = None if samples is None else _by_nearest(interview.pieces, samples, "matches the sample")
        by_corpus = (roles or _by_nearest(interview.pieces, np.array(clear), RECURRING)) if has_interviewer else None
        return by_sample or by_corpus or _by_talk(interview, find_voices(interview.pieces))

    return list(map(settled, interviews, found, strict=True))


def _by_recurrence(
    interviews: Sequence[Interview], labels: Sequence[np.ndarray], earlier: Sequence[Roles | None]
) -> list[Roles | None]:
    prints = [voiceprints(each.pieces, own) for each, own in zip(interviews, labels, strict=True)]
    candidates = [
        own[np.array(roles.names) == INTERVIEWER] if roles else own for own, roles in zip(prints, earlier, strict=True)
    ]
    recurrence = _Recurrence(candidates, [each.person for each in interviews])
    known = (recurrence.interviewers(own, each.person) for each, own in zip(interviews, prints, strict=True))
    return [
        _by_known_voice(each.pieces, voices[0], voices, RECURS, RECURRING) if len(voices) else None
        for each, voices in zip(interviews, known, strict=True)
    ]


def _by_nearest(pieces: Pieces, known: np.ndarray, how: str) -> Roles | None:
    """A looser match, for a sample or for someone who says little. So the other voice must be plainly another."""
    nearest = known[np.sort(pieces.embeddings @ known.T, axis=0)[-3:].sum(axis=0).argmax()]
    roles = _by_known_voice(pieces, nearest, nearest[None], LOOSE_MATCH, how)
    if roles and PARTICIPANT in roles.names:
        prints = voiceprints(pieces, roles.labels)
        gap = (prints[roles.names.index(INTERVIEWER)] - prints[roles.names.index(PARTICIPANT)]) @ nearest
        return roles if gap > 3 * MARGIN else None
    return roles if roles and voiceprints(pieces, roles.labels)[0] @ nearest >= RECURS else None


class _Recurrence:
    def __init__(self, prints: Sequence[np.ndarray], people: Sequence[str]) -> None:
        self._prints, self._people = np.concatenate(prints), np.repeat(people, [len(each) for each in prints])

    def interviewers(self, prints: np.ndarray, person: str) -> np.ndarray:
        """Those of a recording's voices that other participants' recordings hold too, as they sound there."""
        others = self._people != person
        matches = [self._best_matches(own, self._prints[others], self._people[others]) for own in prints]
        if len(matches[0]) < 2:
            return prints[:0]
        few, many = max(len(matches[0]) // 20, 2), max(len(matches[0]) // 3, 2)
        breadth = [(found[:many] @ own).mean() for own, found in zip(prints, matches, strict=True)]
        recurring = [n for n in np.argsort(breadth)[::-1] if matches[n][few - 1] @ prints[n] >= RECURS]
        # Without ids, a participant's other visits recur too, but fewer of them.
        widest = [n for n in recurring if breadth[n] > breadth[recurring[0]] - MARGIN / 2]
        if len(widest) == len(prints) > 1:
            return prints[:0]
        return np.array([matches[number][:few].mean(axis=0) for number in widest])

    @staticmethod
    def _best_matches(own: np.ndarray, prints: np.ndarray, people: np.ndarray) -> np.ndarray:
        """One for each person, the nearest first."""
        order = np.argsort(-prints @ own)
        return prints[order[np.sort(np.unique(people[order], return_index=True)[1])]]


def _by_known_voice(pieces: Pieces, nearest: np.ndarray, known: np.ndarray, least: float, how: str) -> Roles | None:
    labels = find_voices(pieces, nearest)
    prints, evidence = voiceprints(pieces, labels), f"the interviewer's voice {how}"
    likeness = (prints @ known.T).max(axis=1)
    if likeness.max() < least:
        return None
    is_other = likeness < np.minimum(likeness.max() - MARGIN, np.where(np.arange(len(prints)) > 1, least, 2))
    if not is_other.any():
        return Roles(labels * 0, [INTERVIEWER], evidence, "only the interviewer's voice was heard")
    seconds = np.bincount(labels, pieces.seconds) * is_other
    names = [
        PARTICIPANT if n == seconds.argmax() else OTHER if other else INTERVIEWER for n, other in enumerate(is_other)
    ]
    if np.sort(seconds)[-2] * TALKS_MORE > seconds.max():
        return Roles(labels, names, evidence, "a third person speaks about as much")
    if likeness[seconds.argmax()] > DISTINCT and likeness.max() - likeness[seconds.argmax()] < 2 * MARGIN:
        return Roles(labels, names, evidence, "the two voices are much alike")
    return Roles(labels, names, evidence)


def _by_talk(interview: Interview, labels: np.ndarray) -> Roles:
    """A depressed participant may well say less than the interviewer, so talk time alone settles nothing."""
    if not labels.any():
        return Roles(labels, [PARTICIPANT], "one voice")
    pieces = interview.pieces
    seconds = np.bincount(labels, pieces.seconds)
    asked = [labels[np.abs(pieces.spans[:, 1] - end).argmin()] for _, end in interview.questions]
    questions = np.bincount(np.array(asked, int), minlength=len(seconds))
    asks_most = questions.max() >= max(TALKS_MORE * np.sort(questions)[-2], 3)
    leader = questions.argmax() if asks_most else labels[0]
    talker = np.argmax(seconds * (np.arange(len(seconds)) != leader) if asks_most else seconds)
    rest = [voice for voice in np.argsort(-seconds) if voice != talker]
    interviewer = leader if leader != talker else rest[0]
    names = [PARTICIPANT if n == talker else INTERVIEWER if n == interviewer else OTHER for n in range(len(seconds))]
    evidence = f"talk time, and who {'asks the questions' if asks_most else 'speaks first'}"
    if seconds[talker] < (1 if asks_most and len(rest) == 1 else TALKS_MORE) * seconds[rest[0]]:
        return Roles(labels, names, evidence, "no voice is known to be the interviewer's, and talk time does not tell")
    return Roles(labels, names, evidence, "the voice that talks most also speaks first" * bool(leader == talker))


def turns_by_role(pieces: Pieces, roles: Roles) -> dict[str, Spans]:
    """Where two speak at once, the second is whoever else speaks nearest in time."""
    names = np.array(roles.names)[roles.labels]
    spans = {name: pieces.spans[names == name].tolist() for name in dict.fromkeys(roles.names)}
    for start, end in pieces.overlaps.tolist() if len(spans) > 1 else ():
        distance = np.abs(pieces.spans - (start + end) / 2).min(axis=1)
        for name in list(dict.fromkeys(names[np.argsort(distance)]))[:2]:
            spans[name].append([start, end])
    return {name: merge_spans(map(tuple, each)) for name, each in spans.items()}
