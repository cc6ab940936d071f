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


def heard_record(audit: Audit, speakers: Collection[str], earlier: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """What metrics.json keeps of these speakers, and of an `earlier` run's, so that they can be known again."""
    hashes, name = _hashes(audit), audit.corpus.name
    heard = {"speakers": set(speakers), "audio": {each for speaker in speakers for each in hashes[speaker]}}
    corpora = speakers_by_corpus(earlier) if earlier else {}
    return {
        "heard": {kind: sorted(own.union(earlier["heard"][kind] if earlier else ())) for kind, own in heard.items()},
        "heard_by_corpus": corpora | {name: sorted({*speakers, *corpora.get(name, ())})},
    }


def speakers_by_corpus(run: Mapping[str, Any]) -> dict[str, list[str]]:
    """Runs before 0.4.0 did not record it, so whoever came through their `init` is from an unknown corpus."""
    if "heard_by_corpus" in run:
        return run["heard_by_corpus"]
    own = {name for fold in run["folds"] for names in fold["speakers"].values() for name in names}
    inherited = sorted(set(run["heard"]["speakers"]) - own)
    return {run["corpus"]: run["heard"]["speakers"], "an earlier run's corpus": inherited}


def refuse_hidden_overlap(run: Mapping[str, Any], corpus: str) -> None:
    for trained_on in speakers_by_corpus(run):
        if trained_on != corpus and {trained_on, corpus} <= RENAMED:
            raise InputError(
                f"{corpus} holds people of {trained_on}, which this model was trained on, under other names. They "
                "cannot be picked out, so the result would be inflated; test on a corpus that does not come from Pitt."
            )


def shared_speakers(run: Mapping[str, Any], audit: Audit, *, different_people: bool) -> tuple[set[str], set[str]]:
    """Those with audio that the run has heard, and the others whose id it knows, where ids may mean the same people.

    A manifest's ids may be anyone's, so they count unless the user says that they are `different_people`.
    """

    def is_comparable(trained_on: str) -> bool:
        corpora = {trained_on, audit.corpus.name}
        return len(corpora) == 1 or corpora == SAME_IDS if corpora <= set(CORPUS_NAMES) else not different_people

    hashes, audio, by_corpus = _hashes(audit), set(run["heard"]["audio"]), speakers_by_corpus(run)
    ids = {likeness(name) for corpus, names in by_corpus.items() if is_comparable(corpus) for name in names}
    by_audio = {speaker for speaker, own in hashes.items() if own & audio}
    return by_audio, {speaker for speaker in hashes.keys() - by_audio if likeness(speaker) in ids}


def hashes_of(recording: Recording, facts: AudioFacts) -> set[str]:
    """Of its samples, which match a lossless copy, and its file, which matches another cut."""
    return {facts.digest[:HASH_DIGITS], content_hash(recording.audio)[:HASH_DIGITS]}


def _hashes(audit: Audit) -> dict[str, set[str]]:
    hashes: dict[str, set[str]] = {}
    for recording, fact in zip(audit.corpus.recordings, audit.facts, strict=True):
        own = hashes.setdefault(recording.speaker, set())
        own |= hashes_of(recording, fact)
    return hashes
