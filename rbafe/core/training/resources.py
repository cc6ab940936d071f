"""What is slow to get and the same for every fold, seed, arm and trial: the front end and a corpus's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from rbafe.core.backend.startup import dtype_policy
from rbafe.core.checks import screening
from rbafe.core.config.settings import Settings, reads_words
from rbafe.core.data.columns import speech_tasks, task_numbers
from rbafe.core.model.examples import Examples
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.model.network import Network
from rbafe.core.model.scorer import load_scorer
from rbafe.core.pretrained import words
from rbafe.core.runs.feature_cache import JoinedEntry
from rbafe.core.runs.job import Job
from rbafe.core.training.extraction import BACKGROUND, SCREENING, Extractor
from rbafe.core.utils.disk_cache import CacheEntry
from rbafe.core.utils.progress import map_in_threads

MOST_HELD_BYTES = 2**28
USUAL_RANGE = (0.05, 0.5, 0.95)


@dataclass(frozen=True)
class CorpusFeatures:
    examples: Examples
    conditions: list[CacheEntry]  # how each was recorded, which no network reads; none for words alone

    def baseline_inputs(self, front_end: FrontEnd, settings: Settings) -> dict[str, np.ndarray]:
        """What `baselines_for` takes: the recordings' backgrounds, feature statistics and each encoder's means."""

        def table(name: str, entries: Sequence[CacheEntry] = self.examples.entries) -> np.ndarray:
            return np.concatenate([each.array(name) for each in entries])

        found = {"backgrounds": table(BACKGROUND, self.conditions)} if self.conditions else {}
        found |= {"summaries": table("summary")} if front_end.hears else {}
        named = settings.without_folders()
        for number, encoder in enumerate([] if front_end.format_1 else front_end.speech_encoders()):
            means = table(f"speech_{number}").reshape(-1, encoder.depth + 1, 2, encoder.width)[:, :, 0]
            found[named.speech_encoders[number]] = means.reshape(len(means), -1)
        if reads_words(named) and front_end.text_encoder:
            found[named.text_encoder] = table(words.LAYERS)[:, -front_end.text_encoder.width :]
        return found

    def training_ranges(self, positions: np.ndarray, front_end: FrontEnd) -> dict[str, Any]:
        """What is usual for these recordings, against which `predict` holds new ones."""
        if not (self.conditions and front_end.hears):
            return {}
        measures = np.concatenate([self.conditions[each].array(SCREENING) for each in positions])
        readable = pd.DataFrame(
            [front_end.readable(self.examples.entries[each].array("summary")) for each in positions]
        )
        ranges = {
            name: column.quantile(USUAL_RANGE).round(3).tolist() for name, column in readable.items() if column.count()
        }
        return screening.training_ranges(measures) | {"measures": ranges}


def corpus_features(front_end: FrontEnd, job: Job, speech_tasks: Sequence[str], *, copies: int = 0) -> CorpusFeatures:
    """Only the recordings that some fold learns from get `copies`."""
    extract, recordings, texts = Extractor(front_end, job.settings), job.audit.corpus.recordings, job.texts
    learnt = {int(each) for fold in job.plan.folds for each in (*fold.train, *fold.validation)}
    tasks = task_numbers(recordings, speech_tasks).tolist()

    def entries_of(position: int) -> tuple[Sequence[JoinedEntry], CacheEntry | None]:
        return extract(recordings[position], texts[position], tasks[position], copies=copies * (position in learnt))

    versions, conditions = zip(*map_in_threads(entries_of, range(len(recordings)), description="Features"), strict=True)
    held = 0
    for entry in chain(*versions):
        held += entry.hold() if held + entry.path.stat().st_size < MOST_HELD_BYTES else 0
    copies_of = {entry: others for entry, *others in versions if others}
    sessions = np.array([each.session or "" for each in recordings])
    examples = Examples([each[0] for each in versions], job.targets, job.speakers, copies_of, sessions)
    return CorpusFeatures(examples, list(filter(None, conditions)))


@dataclass(frozen=True)
class Resources:
    front_end: FrontEnd
    features: CorpusFeatures
    trained: Network | None  # to start from

    def build_network(self, job: Job) -> Network:
        return job.spec.module("model").build_network(job.settings, job.audit.task, self.front_end, job.speech_tasks)


def load_resources(job: Job) -> Resources:
    """They also serve any job with the same recordings and features that learns from no others."""
    with dtype_policy("float32"):
        front_end = job.spec.module("model").build_front_end(job.settings)
    trained = load_scorer(job.warm_start.saved).networks[0] if job.warm_start else None
    tasks = speech_tasks(job.audit.corpus.recordings)
    return Resources(front_end, corpus_features(front_end, job, tasks, copies=job.settings.copies), trained)
