"""Training on a whole manifest with nobody held out for testing, and scoring with the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from rbafe.core.api.heard import Heard
from rbafe.core.api.shared_groups import SharedGroups
from rbafe.core.cache import Features
from rbafe.core.checks.audit import Audit
from rbafe.core.model.family import Family
from rbafe.core.model.scorer import Scorer
from rbafe.core.model.tracing import answers_for, on_features
from rbafe.core.recording import Corpus, Recording
from rbafe.core.settings import Settings
from rbafe.core.training import runner
from rbafe.core.training.corpus_features import corpus_features
from rbafe.core.training.devices import device_and_precision
from rbafe.core.training.job import Job, audit_corpus, for_corpus, read_all_words, targets_to_learn
from rbafe.core.training.splits import Plan, make_plan
from rbafe.core.training.start import plan_start


@dataclass
class Fitted:
    scorer: Scorer
    validation_speakers: list[str]
    heard: Heard

    def answers(self, family: Family, recordings: Sequence[Recording]) -> dict[str, np.ndarray]:
        """Through the cache, so that a search over settings works out each recording's features once."""
        settings, unknown = self.scorer.settings, np.full(len(recordings), np.nan)
        audit = Audit(Corpus("X", tuple(recordings)), self.scorer.task, unknown, (), (), (), ())
        job = Job(family, settings, audit, unknown, read_all_words(family, audit, settings), Plan((), unknown, "", ()))
        return answers_for(self._answer, corpus_features(self.scorer.front_end, job).examples.entries)

    @cached_property
    def _answer(self) -> Callable[[Features], Features]:
        return on_features(self.scorer.answer)

    def __getstate__(self) -> dict[str, Any]:
        """A traced graph cannot be sent to another process, as `n_jobs` does with a fitted estimator."""
        return {name: value for name, value in vars(self).items() if name != "_answer"}


def fit(family: Family, settings: Settings, shared: SharedGroups | None = None) -> Fitted:
    job = _prepare(family, settings)
    earlier = job.start.record["heard"] if job.start else None
    heard = Heard(job.audit.corpus.recordings, earlier, different_people=settings.different_people, shared=shared)
    folds, nobody = job.plan.folds, np.zeros(0, int)
    with TemporaryDirectory() as state:
        fold_runner = runner.new_fold_runner(job, device_and_precision(settings)[1], Path(state))
        for number, fold in enumerate(folds):
            fold_runner.run(number, fold, nobody, keep=True, title=f"Network {number + 1} of {len(folds)}")
        scorer = Scorer(fold_runner.front_end, [fold_runner.kept_network(number) for number in range(len(folds))], {})
    return Fitted(scorer, np.unique(job.speakers[folds[0].validation]).tolist(), heard)


def _prepare(family: Family, settings: Settings) -> Job:
    settings = for_corpus(family, settings)
    audit = audit_corpus(family, settings)
    audit.refuse_if_unfit()
    recordings = [replace(each, split="train") for each in audit.corpus.recordings]
    targets = targets_to_learn(audit, settings)
    # A plan needs someone to test, so it is given a stand-in, whose place a validation recording then takes.
    stand_in = replace(recordings[0], speaker="", split="test")
    plan = make_plan([*recordings, stand_in], np.append(targets, targets[0]), audit.task, settings)
    untested = replace(plan, folds=tuple(replace(fold, test=fold.test[:0]) for fold in plan.folds))
    start = plan_start(family, settings, audit, untested)
    plan = replace(plan, folds=tuple(replace(fold, test=fold.validation[:1]) for fold in plan.folds))
    return Job(family, settings, audit, targets, read_all_words(family, audit, settings), plan, start)
