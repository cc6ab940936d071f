"""Keeping an estimator from being tested on people that it has learnt from."""

from collections.abc import Iterator, Mapping, Sequence

from rbafe.core.audio.reading import AudioFacts
from rbafe.core.checks.survey import survey_all
from rbafe.core.corpora.speakers import likeness
from rbafe.core.errors import InputError
from rbafe.core.evaluation.overlap import hashes_of
from rbafe.core.recording import Recording


class Heard:
    """The recordings given to `fit`, and what an `earlier` run that it builds on has heard, as in metrics.json."""

    def __init__(
        self,
        fitted: Sequence[Recording],
        earlier: Mapping[str, list[str]] | None = None,
        *,
        different_people: bool = False,
    ) -> None:
        speakers = earlier["speakers"] if earlier and not different_people else []
        self.fitted = {facts.digest for facts in _surveyed(fitted)}
        self.earlier = set(earlier["audio"] if earlier else ())
        self.speakers = {likeness(name) for name in (*speakers, *(each.speaker for each in fitted)) if name}

    def refuse(self, recordings: Sequence[Recording]) -> None:
        """What was given to `fit` may be scored again, since no splitter makes a test of that."""
        for recording, facts in zip(recordings, _surveyed(recordings), strict=True):
            if facts.digest in self.fitted:
                continue
            if hashes_of(recording, facts) & self.earlier:
                raise InputError(
                    f"The run learnt from {recording.name}, so a test on it would flatter the model. "
                    "Use a run from other speakers, or give the estimator allow_heard=True."
                )
            if likeness(recording.speaker) in self.speakers:
                raise InputError(
                    f'Speaker "{recording.speaker}" was heard in training, so a test on {recording.name} would flatter '
                    "the model. Split by speaker, as with cv=GroupKFold() and groups=, or set allow_heard=True. "
                    "If a trained run gave this id to someone else, set different_people=True."
                )


def _surveyed(recordings: Sequence[Recording]) -> Iterator[AudioFacts]:
    for recording, facts in zip(recordings, survey_all(recordings), strict=True):
        if isinstance(facts, str):
            raise InputError(f"{recording.name}: {facts}.")
        yield facts
