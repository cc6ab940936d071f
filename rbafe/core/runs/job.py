"""Everything about a run that can be settled, or refused, before TensorFlow is imported."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rbafe.core.audio.probing import fingerprint
from rbafe.core.checks.audit import Audit
from rbafe.core.checks.audit import audit as run_audit
from rbafe.core.checks.covariates import check_named_columns, folded_by
from rbafe.core.config.loading import own_keys, resolve_settings
from rbafe.core.config.model_spec import ModelSpec
from rbafe.core.config.settings import CORPUS_SETTINGS, SPLIT_SETTINGS, Settings, reads_words
from rbafe.core.corpora.load import CORPUS_NAMES, declared_languages, lacks_audio, load_corpus
from rbafe.core.data.columns import speech_task, speech_tasks
from rbafe.core.data.splits import SplitPlan, make_splits, speaker_means
from rbafe.core.runs.saved import open_run
from rbafe.core.runs.warm_start import WarmStart, plan_warm_start
from rbafe.core.text.reading import Words
from rbafe.core.text.vocabulary import follow_language
from rbafe.core.text.words import read_all_words
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.progress import log


@dataclass(frozen=True)
class Job:
    """`targets` and `words` are aligned with `audit.corpus.recordings`."""

    spec: ModelSpec
    settings: Settings
    audit: Audit
    targets: np.ndarray  # the audit's, after `speaker_mean`
    words: list[Words | None]
    plan: SplitPlan
    warm_start: WarmStart | None = None
    fold_settings: tuple[Settings, ...] = ()  # one for each fold, where tuning chose differently

    @cached_property
    def speakers(self) -> np.ndarray:
        return np.array([recording.speaker for recording in self.audit.corpus.recordings])

    @property
    def texts(self) -> list[str | None]:
        return [words.text if words else None for words in self.words]

    @property
    def speech_tasks(self) -> tuple[str, ...]:
        """It takes the linear probe to weigh them."""
        weighs = (self.settings.linear_share or self.settings.probe_only) and self.audit.task.target != "task"
        return speech_tasks(self.audit.corpus.recordings) if weighs else ()

    def fingerprint(self) -> str:
        """It changes with any audio, transcript, label or split, so that stale folds are never resumed."""
        rows = [(fingerprint(each.audio), each.speaker, each.split, each.fold) for each in self.audit.corpus.recordings]
        start: list[object] = [self.warm_start.digest] if self.warm_start else []
        if self.speech_tasks or self.settings.fold_by:
            start.append([(speech_task(each), each.session) for each in self.audit.corpus.recordings])
            start.append([fold.test.tolist() for fold in self.plan.folds])
        return hashlib.sha256(
            repr((rows, self.targets.tolist(), self.texts, self.audit.task, *start, *self.fold_settings)).encode()
        ).hexdigest()


def with_absolute_paths(settings: Settings) -> Settings:
    """So that a run's config.yaml repeats the run from any folder."""
    manifest = None if settings.dataset in CORPUS_NAMES else settings.dataset
    paths = {"data": settings.data, "dataset": manifest, "init": settings.init}
    found = {key: Path(path).expanduser() for key, path in paths.items() if path}
    return settings.model_copy(update={key: str(path.absolute()) for key, path in found.items() if path.exists()})


def run_name(settings: Settings) -> str:
    path = Path(settings.dataset or "run")
    return (path.absolute().parent.name or path.stem) if path.stem.lower() == "manifest" else path.stem


def run_settings(spec: ModelSpec, config: str | os.PathLike[str] | None, chosen: Mapping[str, Any]) -> Settings:
    """As a run stores them: over any `init` run's recipe, in the corpus's language, and with absolute paths."""
    earlier = open_run(spec, str(chosen["init"]), {}).settings if chosen.get("init") else None
    recipe = earlier.model_dump(exclude={*CORPUS_SETTINGS, *SPLIT_SETTINGS, "init", "language"}) if earlier else {}
    settings = resolve_settings(spec, config, chosen, recipe if config is None else {})
    if "modality" not in settings.model_fields_set - (recipe.keys() - chosen.keys()) and lacks_audio(settings):
        settings = settings.model_copy(update={"modality": "text"})
    if reads_words(settings):
        declared = declared_languages(settings)
        is_named = bool(earlier) or "text_encoder" in {*chosen, *own_keys(spec, config)}
        if earlier and not declared and "language" not in settings.model_fields_set:
            settings = settings.model_copy(update=earlier.model_dump(include={"language"}))
        settings = follow_language(settings, declared, encoder_is_named=is_named)
    return with_absolute_paths(settings)


def audit_corpus(settings: Settings) -> Audit:
    return run_audit(load_corpus(settings), settings, needs_transcripts=reads_words(settings))


def plan_job(spec: ModelSpec, settings: Settings, audit: Audit, *, with_test: bool = True) -> Job:
    """The job, but for its words. It raises all that is wrong with the corpus or its splits."""
    audit.raise_problems()
    check_named_columns(audit, settings)  # now, not after training
    if (settings.specificity or settings.sensitivity) and len(audit.task.classes) != 2:
        raise InputError(
            "specificity and sensitivity need two classes; make them from a score with --set cutoff=NUMBER."
        )
    recordings, averaged = audit.corpus.recordings, settings.speaker_mean and not audit.task.classes
    targets = speaker_means(recordings, audit.targets) if averaged else audit.targets
    if settings.fold_by:
        recordings = folded_by(audit, settings.fold_by)
    plan = make_splits(recordings, targets, audit.task, settings, with_test=with_test)
    tested = {targets[position] for fold in plan.folds for position in fold.test}
    if audit.task.classes and len(tested) == 1:
        raise InputError(
            f'There is only one class, "{audit.task.classes[int(min(tested))]}", among those to be tested '
            f"({plan.protocol}); move speakers of another class there."
        )
    for notice in plan.notices:
        log(f"Note: {notice}")
    return Job(spec, settings, audit, targets, [], plan, plan_warm_start(spec, settings, audit, plan))


def prepare(spec: ModelSpec, settings: Settings, *, with_test: bool = True) -> Job:
    """Without a test, every speaker trains or validates, as in an estimator's `fit`."""
    audit = audit_corpus(settings)
    if with_test:
        log(audit.report())
    job = plan_job(spec, settings, audit, with_test=with_test)
    return replace(job, words=read_all_words(audit.corpus.recordings, settings))
