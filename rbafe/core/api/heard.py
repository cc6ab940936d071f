"""Keeping an estimator from being tested on people that it has learnt from."""

import hashlib
import warnings
from collections.abc import Iterator, Mapping, Sequence

from rbafe.core.api.shared_groups import SharedGroups
from rbafe.core.audio.reading import AudioFacts
from rbafe.core.checks.survey import survey_all
from rbafe.core.corpora.speakers import likeness
from rbafe.core.errors import InputError
from rbafe.core.evaluation.overlap import hashes_of
from rbafe.core.recording import Recording

FLATTERS = "would flatter the model"


class Heard:
    """The recordings given to `fit`, and what an `earlier` run that it builds on has heard, as in metrics.json."""

    def __init__(
        self,
        fitted: Sequence[Recording],
        earlier: Mapping[str, list[str]] | None = None,
        *,
        different_people: bool = False,
        shared: SharedGroups | None = None,
    ) -> None:
        speakers = earlier["speakers"] if earlier and not different_people else []
        self.fitted = {
            facts.digest: _masked(each.speaker) for each, facts in zip(fitted, _surveyed(fitted), strict=True)
        }
        self.earlier = set(earlier["audio"] if earlier else ())
        self.speakers = {likeness(name) for name in (*speakers, *(each.speaker for each in fitted)) if name}
        self.shared = shared
        if shared:
            shared.add(self.fitted)

    def refuse(self, recordings: Sequence[Recording]) -> None:
        """What was given to `fit` may be scored again, since no splitter makes a test of that."""
        speaker_of = self.shared.agreeing_with(self.fitted) if self.shared else {}
        groups = set(self.fitted.values())
        for recording, facts in zip(recordings, _surveyed(recordings), strict=True):
            if facts.digest in self.fitted:
                continue
            if hashes_of(recording, facts) & self.earlier:
                raise _leak(
                    f"The run learnt from {recording.name}, so a test on it {FLATTERS}. "
                    "Use a run from other speakers, or give the estimator allow_heard=True."
                )
            if likeness(recording.speaker) in self.speakers or speaker_of.get(facts.digest) in groups:
                who = f'Speaker "{recording.speaker}"' if recording.speaker else "Its speaker"
                raise _leak(
                    f"A test on {recording.name} {FLATTERS}. {who} was heard in training. "
                    "Split by speaker, as with cv=GroupKFold() and groups=, or set allow_heard=True. "
                    "If a trained run gave this id to someone else, set different_people=True."
                )


def _leak(message: str) -> InputError:
    """scikit-learn turns an error in scoring into a warning and goes on, so that one warning is made an error again."""
    warnings.filterwarnings("error", f"(?s)Scoring failed.*{FLATTERS}", UserWarning)
    return InputError(message)


def _masked(speaker: str) -> str:
    return hashlib.sha256(repr(likeness(speaker)).encode()).hexdigest()


def _surveyed(recordings: Sequence[Recording]) -> Iterator[AudioFacts]:
    for recording, facts in zip(recordings, survey_all(recordings), strict=True):
        if isinstance(facts, str):
            raise InputError(f"{recording.name}: {facts}.")
        yield facts
