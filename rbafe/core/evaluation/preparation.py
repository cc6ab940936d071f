"""Everything about testing a run on another corpus that can be settled, or refused, before TensorFlow is imported."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rbafe.core.checks.audit import audit
from rbafe.core.configuration import checked
from rbafe.core.corpora.load import declared_languages, load_corpus
from rbafe.core.evaluation import transfer
from rbafe.core.evaluation.covariates import covariate_table
from rbafe.core.evaluation.overlap import refuse_hidden_overlap
from rbafe.core.evaluation.stored import read_record
from rbafe.core.model.saved import SavedRun, refuse_changes
from rbafe.core.progress import tell
from rbafe.core.settings import OF_A_CORPUS, Settings
from rbafe.core.task import Task
from rbafe.core.training.job import Job, findings, read_all_words, with_absolute_paths


def prepare_transfer(saved: SavedRun, chosen: Mapping[str, Any], *, same_scale: bool) -> tuple[Job, transfer.Transfer]:
    family, run, settings = saved.family, read_record(saved.model.parent), _settings(saved, chosen)
    refuse_hidden_overlap(run, chosen["dataset"])
    if family.needs_words(settings):
        declared = declared_languages(settings)
        settings = settings.model_copy(
            update={"language": declared[0]} if declared and "language" not in chosen else {}
        )
        for language in filter(None, [*declared, chosen.get("language")]):
            family.require_language(saved, language)
    corpus, trained = transfer.undivided(load_corpus(settings)), Task.from_record(run["task"])
    settings = settings.model_copy(update={"target": settings.target or transfer.likeliest_target(trained, corpus)})
    found = audit(corpus, settings, needs_transcripts=family.needs_words(settings))
    tell(findings(found))
    found.refuse_if_unfit()
    # The "0" and "1" of a cutoff have nothing to do with a label's.
    is_settled = bool(settings.positive) or (settings.cutoff is None) != (saved.settings.cutoff is None)
    reading = transfer.plan_transfer(trained, found.task, same_scale=same_scale, positive_given=is_settled)
    found, notes = transfer.without_heard(run, found, different_people=settings.different_people)
    covariate_table(found, settings.covariates)
    plan = transfer.plan_controls(found, settings)
    plan = replace(plan, notices=(*notes, reading.note(), *plan.notices))
    for notice in plan.notices:
        tell(f"Note: {notice}")
    return Job(family, settings, found, found.targets, read_all_words(family, found, settings), plan), reading


def _settings(saved: SavedRun, chosen: Mapping[str, Any]) -> Settings:
    """The run's own, but for those that describe a corpus, which start afresh."""
    kept = saved.settings.model_dump(exclude={*OF_A_CORPUS, "speaker_mean"} - {"participant_only"})
    settings = checked(saved.family, {**kept, **chosen})
    refuse_changes(chosen, allowed=sorted(OF_A_CORPUS.union(saved.family.input_settings)))
    return with_absolute_paths(settings)
