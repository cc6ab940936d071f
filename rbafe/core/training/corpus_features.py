"""A corpus's cached features, with what the controls need taken from the same decoding."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from rbafe.core.cache import Entry, Features, cached_features
from rbafe.core.checks import screening
from rbafe.core.evaluation import background
from rbafe.core.model.network import Examples, FrontEnd
from rbafe.core.model.scorer import on_waveforms
from rbafe.core.signal import augmentation
from rbafe.core.training.job import Job

BACKGROUND, SCREENING = "background", "screening"


class _FrontEndEntry(Entry):
    """Reads as just what the front end gave, which is what a network expects."""

    def read(self) -> Features:
        return {name: array for name, array in super().read().items() if name not in (BACKGROUND, SCREENING)}


def corpus_features(front_end: FrontEnd, job: Job) -> list[Entry]:
    features, rate = on_waveforms(front_end, reads_text=front_end.reads_text), job.settings.sample_rate

    def extract(signal: np.ndarray, text: str | None) -> Features:
        measures = {BACKGROUND: background.background(signal, rate), SCREENING: screening.measure(signal, rate)}
        return measures | features(signal, text)

    identity = f"{front_end.identity()} {BACKGROUND} {background.VERSION} {SCREENING} {screening.VERSION}"
    entries = cached_features(extract, identity, job.audit.corpus.recordings, job.texts, rate)
    return [_FrontEndEntry(entry.path) for entry in entries]


def corpus_examples(front_end: FrontEnd, job: Job) -> Examples:
    """The whole corpus, with augmented copies of the recordings that some fold learns from."""
    entries, copies = corpus_features(front_end, job), []
    learnt = sorted({int(each) for fold in job.plan.folds for each in (*fold.train, *fold.validation)})
    recordings, texts = [job.audit.corpus.recordings[each] for each in learnt], [job.texts[each] for each in learnt]
    features, rate = on_waveforms(front_end, reads_text=front_end.reads_text), job.settings.sample_rate

    def extract(number: int, signal: np.ndarray, text: str | None) -> Features:
        return features(augmentation.augmented(signal, rate, number), text)

    front_end_identity = job.settings.copies and front_end.identity()  # It hashes every weight.
    for number in range(job.settings.copies):
        identity = f"{front_end_identity} copy {number} {augmentation.VERSION}"
        title = f"Augmented copy {number + 1} of {job.settings.copies}"
        copies.append(cached_features(partial(extract, number), identity, recordings, texts, rate, title=title))
    by_entry = {entries[position]: [each[index] for each in copies] for index, position in enumerate(learnt)}
    return Examples(entries, job.targets, job.speakers, by_entry)


def control_inputs(entries: Sequence[Entry]) -> tuple[np.ndarray, np.ndarray]:
    """The recordings' backgrounds and feature statistics."""
    backgrounds, summaries = (
        np.concatenate([each.array(name) for each in entries]) for name in (BACKGROUND, "summary")
    )
    return backgrounds, summaries


def usual_conditions(entries: Sequence[Entry]) -> dict[str, Any]:
    """What is usual for these recordings, against which `predict` holds new ones."""
    return screening.usual(np.concatenate([each.array(SCREENING) for each in entries]))
