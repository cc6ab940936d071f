"""Which speakers of a corpus a trained model has already heard."""

from collections.abc import Collection, Mapping
from typing import Any

from rbafe.core.audio.hashes import content_hash
from rbafe.core.audio.reading import AudioFacts
from rbafe.core.checks.audit import Audit
from rbafe.core.corpora.load import CORPUS_NAMES
from rbafe.core.corpora.speakers import likeness
from rbafe.core.errors import InputError
from rbafe.core.recording import Recording

SAME_IDS = {"daic_woz", "e_daic"}
RENAMED = {"adress", "adresso", "pitt"}
HASH_DIGITS = 16


def heard_record(
    audit: Audit, speakers: Collection[str], earlier: Mapping[str, list[str]] | None = None
) -> dict[str, list[str]]:
    """What metrics.json keeps of these speakers, and of an `earlier` run's, so that they can be known again."""
    hashes = _hashes(audit)
    heard = {"speakers": set(speakers), "audio": {each for name in speakers for each in hashes[name]}}
    return {kind: sorted(own.union(earlier[kind] if earlier else ())) for kind, own in heard.items()}


def refuse_hidden_overlap(trained_on: str, corpus: str) -> None:
    if trained_on != corpus and {trained_on, corpus} <= RENAMED:
        raise InputError(
            f"{corpus} holds people of {trained_on}, which this model was trained on, under other names. They cannot "
            "be picked out, so the result would be inflated; test on a corpus that does not come from Pitt."
        )


def shared_speakers(run: Mapping[str, Any], audit: Audit, *, different_people: bool) -> tuple[set[str], set[str]]:
    """Those with audio that the run has heard, and the others whose id it knows, where ids may mean the same people.

    A manifest's ids may be anyone's, so they count unless the user says that they are `different_people`.
    """
    audio, ids = set(run["heard"]["audio"]), set(map(likeness, run["heard"]["speakers"]))
    hashes = _hashes(audit)
    by_audio = {speaker for speaker, own in hashes.items() if own & audio}
    corpora = {run["corpus"], audit.corpus.name}
    comparable = len(corpora) == 1 or corpora == SAME_IDS if corpora <= set(CORPUS_NAMES) else not different_people
    return by_audio, {speaker for speaker in hashes.keys() - by_audio if comparable and likeness(speaker) in ids}


def hashes_of(recording: Recording, facts: AudioFacts) -> set[str]:
    """Of its samples, which match a lossless copy, and its file, which matches another cut."""
    return {facts.digest[:HASH_DIGITS], content_hash(recording.audio)[:HASH_DIGITS]}


def _hashes(audit: Audit) -> dict[str, set[str]]:
    hashes: dict[str, set[str]] = {}
    for recording, fact in zip(audit.corpus.recordings, audit.facts, strict=True):
        own = hashes.setdefault(recording.speaker, set())
        own |= hashes_of(recording, fact)
    return hashes
