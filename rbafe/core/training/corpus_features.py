"""A corpus's cached features. Augmented copies, and what the controls need, come from the same decoding."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rbafe.core.cache import Entry, Extraction, Features, cached_features
from rbafe.core.checks import screening
from rbafe.core.evaluation import background
from rbafe.core.model.examples import Examples
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.model.tracing import on_waveforms
from rbafe.core.progress import map_in_threads
from rbafe.core.signal import augmentation
from rbafe.core.training.job import Job

BACKGROUND, SCREENING = "background", "screening"


@dataclass(frozen=True)
class CorpusFeatures:
    examples: Examples
    conditions: list[Entry]  # how each was recorded, which no network reads

    def control_inputs(self) -> tuple[np.ndarray, np.ndarray]:
        """The recordings' backgrounds and feature statistics."""
        summaries = np.concatenate([each.array("summary") for each in self.examples.entries])
        return np.concatenate([each.array(BACKGROUND) for each in self.conditions]), summaries

    def usual_conditions(self, positions: np.ndarray) -> dict[str, Any]:
        """What is usual for these recordings, against which `predict` holds new ones."""
        return screening.usual(np.concatenate([self.conditions[each].array(SCREENING) for each in positions]))


def corpus_features(front_end: FrontEnd, job: Job, *, copies: int = 0) -> CorpusFeatures:
    """Only the recordings that some fold learns from get `copies`."""
    features, identity = on_waveforms(front_end, reads_text=front_end.reads_text), front_end.identity()
    recordings, texts, rate = job.audit.corpus.recordings, job.texts, job.settings.sample_rate
    learnt = {int(each) for fold in job.plan.folds for each in (*fold.train, *fold.validation)}

    def measure(signal: np.ndarray, _text: str | None) -> Features:
        return {BACKGROUND: background.background(signal, rate), SCREENING: screening.measure(signal, rate)}

    def augment(number: int, signal: np.ndarray, text: str | None) -> Features:
        return features(augmentation.augmented(signal, rate, number, harsh=bool(job.settings.speech_encoder)), text)

    plain = [
        Extraction(f"{BACKGROUND} {background.VERSION} {SCREENING} {screening.VERSION}", measure),
        Extraction(identity, features),
    ]
    augmented = [Extraction(f"{identity} copy {n} {augmentation.VERSION}", partial(augment, n)) for n in range(copies)]

    def entries_of(position: int) -> list[Entry]:
        return cached_features(plain + augmented * (position in learnt), recordings[position], texts[position], rate)

    rows = map_in_threads(entries_of, range(len(recordings)), description="Features")
    copies_of = {entry: others for _, entry, *others in rows if others}
    examples = Examples([entry for _, entry, *_ in rows], job.targets, job.speakers, copies_of)
    return CorpusFeatures(examples, [conditions for conditions, *_ in rows])
