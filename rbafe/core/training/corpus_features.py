"""A corpus's cached features, with what the controls need taken from the same decoding."""

from collections.abc import Sequence

import numpy as np

from rbafe.core.cache import Entry, Features, cached_features
from rbafe.core.evaluation import background
from rbafe.core.model.network import FrontEnd
from rbafe.core.model.scorer import on_waveforms
from rbafe.core.training.job import Job

BACKGROUND = "background"


class _FrontEndEntry(Entry):
    """Reads as just what the front end gave, which is what a network expects."""

    def read(self) -> Features:
        return {name: array for name, array in super().read().items() if name != BACKGROUND}


def corpus_features(front_end: FrontEnd, job: Job) -> list[Entry]:
    features, rate = on_waveforms(front_end, reads_text=front_end.reads_text), job.settings.sample_rate

    def extract(signal: np.ndarray, text: str | None) -> Features:
        return {BACKGROUND: background.background(signal, rate), **features(signal, text)}

    identity = f"{front_end.identity()} {BACKGROUND} {background.VERSION}"
    entries = cached_features(extract, identity, job.audit.corpus.recordings, job.texts, rate)
    return [_FrontEndEntry(entry.path) for entry in entries]


def control_inputs(entries: Sequence[Entry]) -> tuple[np.ndarray, np.ndarray]:
    """The recordings' backgrounds and feature statistics."""
    backgrounds, summaries = (
        np.concatenate([each.array(name) for each in entries]) for name in (BACKGROUND, "summary")
    )
    return backgrounds, summaries
