"""Keeping a model from being tested on people that it has learnt from."""

import hashlib
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Self

from rbafe.core.audio.probing import content_hash, probe_recordings
from rbafe.core.audio.reading import AudioInfo
from rbafe.core.checks.audit import Audit
from rbafe.core.checks.shared_groups import SharedGroups
from rbafe.core.corpora.load import CORPUS_NAMES
from rbafe.core.data.recording import Recording
from rbafe.core.data.speakers import normalised_id
from rbafe.core.utils.errors import InputError

SAME_IDS = {"daic_woz", "e_daic"}
RENAMED = {"adress", "adresso", "pitt"}
HASH_DIGITS = 16
FLATTERS = "would flatter the model"


class LeakageGuard:
    """Those whom a `run` has learnt from, as its metrics.json lists them, among the speakers of a `corpus`.

    A manifest's ids may be anyone's, so they count unless the user says that they are `different_people`.
    """

    def __init__(self, run: Mapping[str, Any] | None, corpus: str = "", *, different_people: bool = False) -> None:
        self._audio = set(run["heard"]["audio"] if run else ())
        self._ids: set[tuple[str, ...]] = set()
        self._fitted: dict[str, str] = {}
        self._shared: SharedGroups | None = None
        for trained_on, speakers in (speakers_by_corpus(run) if run else {}).items():
            both = {trained_on, corpus}
            if len(both) == 2 and both <= RENAMED:
                raise InputError(
                    f"{corpus} holds people of {trained_on}, which this model was trained on, under other names. They "
                    "cannot be picked out, so the result would be inflated; test on a corpus that is not from Pitt."
                )
            if len(both) == 1 or both == SAME_IDS if both <= set(CORPUS_NAMES) else not different_people:
                self._ids.update(map(normalised_id, speakers))

    def add_fitted(self, recordings: Sequence[Recording], shared: SharedGroups | None = None) -> Self:
        """What an estimator's `fit` was given. It may be scored again, since no splitter makes a test of that."""
        pairs = zip(recordings, _probed(recordings), strict=True)
        self._fitted, self._shared = {audio_info.digest: _masked(each.speaker) for each, audio_info in pairs}, shared
        self._ids.update(normalised_id(each.speaker) for each in recordings if each.speaker)
        if shared:
            shared.add(self._fitted)
        return self

    def seen_speakers(self, audit: Audit) -> tuple[set[str], set[str]]:
        """Those known by their audio, and the others who are known by their id."""
        pairs = zip(audit.corpus.recordings, audit.audio_info, strict=True)
        matches = [(each.speaker, self._match(each, audio_info)) for each, audio_info in pairs]
        by_audio = {speaker for speaker, match in matches if match == "audio"}
        return by_audio, {speaker for speaker, match in matches if match} - by_audio

    def refuse(self, recordings: Sequence[Recording]) -> None:
        speaker_of = self._shared.agreeing_with(self._fitted) if self._shared else {}
        groups = set(self._fitted.values())
        for recording, audio_info in zip(recordings, _probed(recordings), strict=True):
            if audio_info.digest in self._fitted:
                continue
            if (match := self._match(recording, audio_info)) == "audio":
                raise _leak(
                    f"The run learnt from {recording.name}, so a test on it {FLATTERS}. "
                    "Use a run from other speakers, or give the estimator allow_heard=True."
                )
            if match or speaker_of.get(audio_info.digest) in groups:
                who = f'Speaker "{recording.speaker}"' if recording.speaker else "Its speaker"
                raise _leak(
                    f"A test on {recording.name} {FLATTERS}. {who} was seen in training. "
                    "Split by speaker, as with cv=GroupKFold() and groups=, or set allow_heard=True. "
                    "If a trained run gave this id to someone else, set different_people=True."
                )

    def _match(self, recording: Recording, audio_info: AudioInfo) -> str | None:
        if _hashes(recording, audio_info) & self._audio:
            return "audio"
        return "id" if normalised_id(recording.speaker) in self._ids else None


def seen_speakers_record(
    audit: Audit, speakers: Collection[str], earlier: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """What metrics.json keeps of these speakers, and of an `earlier` run's, so that they can be known again."""
    pairs, name = zip(audit.corpus.recordings, audit.audio_info, strict=True), audit.corpus.name
    audio = {digest for each, audio_info in pairs if each.speaker in speakers for digest in _hashes(each, audio_info)}
    heard = {"speakers": set(speakers), "audio": audio}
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


def _hashes(recording: Recording, audio_info: AudioInfo) -> set[str]:
    """Of its samples, which match a lossless copy, and its file, which matches another cut."""
    return {audio_info.digest[:HASH_DIGITS], content_hash(recording.audio)[:HASH_DIGITS]}


def _leak(message: str) -> InputError:
    """scikit-learn turns an error in scoring into a warning and goes on, so that one warning is made an error again."""
    warnings.filterwarnings("error", f"(?s)Scoring failed.*{FLATTERS}", UserWarning)
    return InputError(message)


def _masked(speaker: str) -> str:
    return hashlib.sha256(repr(normalised_id(speaker)).encode()).hexdigest()


def _probed(recordings: Sequence[Recording]) -> Iterator[AudioInfo]:
    for recording, audio_info in zip(recordings, probe_recordings(recordings), strict=True):
        if isinstance(audio_info, str):
            raise InputError(f"{recording.name}: {audio_info}.")
        yield audio_info
