"""Everything about testing a run on another corpus that can be settled, or refused, before TensorFlow is imported."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rbafe.core.checks.audit import Audit, audit
from rbafe.core.checks.covariates import check_named_columns
from rbafe.core.checks.leakage_guard import LeakageGuard
from rbafe.core.config.loading import validate_settings
from rbafe.core.config.settings import CORPUS_SETTINGS, Settings, reads_words
from rbafe.core.corpora.load import declared_languages, load_corpus
from rbafe.core.data.recording import Corpus
from rbafe.core.data.splits import SplitPlan, make_splits
from rbafe.core.data.task import Task
from rbafe.core.evaluation.task_mapping import TaskMapping, map_tasks
from rbafe.core.runs.folder import read_record
from rbafe.core.runs.job import Job, with_absolute_paths
from rbafe.core.runs.saved import SavedRun, refuse_changes
from rbafe.core.text.vocabulary import require_language
from rbafe.core.text.words import read_all_words
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.progress import log

MOST_NAMED = 10


def prepare_cross_corpus(saved: SavedRun, chosen: Mapping[str, Any], *, same_scale: bool) -> tuple[Job, TaskMapping]:
    spec, run, settings = saved.spec, read_record(saved.model.parent), _settings(saved, chosen)
    guard = LeakageGuard(run, chosen["dataset"], different_people=settings.different_people)
    if reads_words(settings) and (declared := declared_languages(settings)):
        settings = settings.model_copy(update={"language": chosen.get("language", declared[0])})
        require_language(saved.vocabulary, next((each for each in declared if each != "en"), None))
    require_language(saved.vocabulary, chosen.get("language"))
    corpus, trained = load_corpus(settings), Task.from_record(run["task"])
    # Nothing is trained on it, so its own partitions do not matter.
    corpus = replace(corpus, recordings=tuple(replace(each, split=None, fold=None) for each in corpus.recordings))
    settings = settings.model_copy(update={"target": settings.target or likeliest_target(trained, corpus)})
    found = audit(corpus, settings, needs_transcripts=reads_words(settings))
    log(found.report())
    found.raise_problems()
    # The "0" and "1" of a cutoff have nothing to do with a label's.
    is_settled = bool(settings.positive) or (settings.cutoff is None) != (saved.settings.cutoff is None)
    reading = map_tasks(trained, found.task, same_scale=same_scale, positive_given=is_settled)
    found, notes = drop_seen_speakers(found, guard)
    check_named_columns(found, settings)
    plan = plan_baselines(found, settings)
    plan = replace(plan, notices=(*notes, reading.note(), *plan.notices))
    for notice in plan.notices:
        log(f"Note: {notice}")
    return Job(spec, settings, found, found.targets, read_all_words(found.corpus.recordings, settings), plan), reading


def _settings(saved: SavedRun, chosen: Mapping[str, Any]) -> Settings:
    """The run's own, but for those that describe a corpus, which start afresh."""
    kept = saved.settings.model_dump(exclude={*CORPUS_SETTINGS, "speaker_mean"} - {"participant_only"})
    settings = validate_settings(saved.spec, {**kept, **chosen})
    refuse_changes(chosen, allowed=sorted(CORPUS_SETTINGS.union(saved.spec.settings.input_settings)))
    return with_absolute_paths(settings)


def likeliest_target(trained: Task, corpus: Corpus) -> str | None:
    """The run's own column, if this corpus has it. Classes that a cutoff made are better tested against `label`."""
    has_it = any(trained.target in each.values for each in corpus.recordings)
    return trained.target if has_it and not (trained.classes and trained.target in ("label", "score")) else None


def drop_seen_speakers(audit: Audit, guard: LeakageGuard) -> tuple[Audit, list[str]]:
    """The recordings of speakers who are new to the run, and notes on the others."""
    by_audio, by_id = guard.seen_speakers(audit)
    notes = []
    if by_audio:
        notes.append(f"Left out {_named(by_audio)}, whose audio the model was trained on.")
    if by_id:
        notes.append(
            f"Left out {_named(by_id)}, whose ids the model was trained on. "
            "If a manifest gives these ids to other people, pass --different-people."
        )
    kept = [
        index
        for index, each in enumerate(audit.corpus.recordings)
        if each.speaker not in by_audio and each.speaker not in by_id
    ]
    if not kept:
        raise InputError("\n".join([f"{audit.corpus.name} has no labelled speaker who is new to the model.", *notes]))
    recordings = tuple(audit.corpus.recordings[index] for index in kept)
    corpus, audio_info = replace(audit.corpus, recordings=recordings), tuple(audit.audio_info[index] for index in kept)
    seen = [each.speaker for each in audit.corpus.recordings if each.speaker in by_audio or each.speaker in by_id]
    left_out = {**audit.left_out, **({"Left out: seen in training": seen} if seen else {})}
    return replace(audit, corpus=corpus, targets=audit.targets[kept], audio_info=audio_info, left_out=left_out), notes


def plan_baselines(audit: Audit, settings: Settings) -> SplitPlan:
    """Folds within the new corpus, since the baselines look for its own confounds. A very small one has none."""
    try:
        folded = settings.model_copy(update={"repeats": 1, "train_share": 1, "test_share": None, "score_on": "test"})
        return make_splits(audit.corpus.recordings, audit.targets, audit.task, folded)
    except InputError:
        return SplitPlan((), np.zeros(0, int), "", ("This corpus has too few speakers to fit the baselines on.",))


def _named(speakers: set[str]) -> str:
    names = ", ".join(sorted(speakers)[:MOST_NAMED]) + ", …" * (len(speakers) > MOST_NAMED)
    return f"{len(speakers)} speaker{'s' * (len(speakers) > 1)} ({names})"
