"""The methods paragraph of a report."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rbafe.core.config.settings import Settings
from rbafe.core.evaluation.incremental import CALIPER
from rbafe.core.evaluation.intervals import RESAMPLES
from rbafe.core.evaluation.permutation import PERMUTATIONS
from rbafe.core.evaluation.verdict import SIGNIFICANCE
from rbafe.core.runs.job import Job

Record = dict[str, Any]


def methods_paragraph(record: Record, job: Job) -> str:
    return " ".join([*_on_model(record, job), *_on_training(record, job), *_on_statistics(record, job)])


def _on_model(record: Record, job: Job) -> Iterator[str]:
    settings = job.settings
    if settings.uses_audio:
        yield f"Audio was brought to {settings.sample_rate:,} Hz."
    yield f"The model was {job.spec.describe(settings.without_folders())}."
    if revisions := record.get("encoder_revisions"):
        yield f"The encoders were {', '.join(f'{name} at {commit}' for name, commit in revisions.items())}."
    if settings.linear_share or settings.probe_only:
        yield (
            "A ridge regression was fitted to each source of whole-recording statistics, and the sources were weighted "
            "by leaving out each training speaker in turn."
        )
    if settings.linear_share and not settings.probe_only:
        yield f"This linear probe gave {_linear_share(settings, record['folds'])}."
    if tasks := record.get("speech_tasks"):
        yield f"Each speech task ({', '.join(tasks)}) had a probe of its own, and a weight in a session's answer."


def _linear_share(settings: Settings, folds: list[Record]) -> str:
    if settings.linear_share != "auto":
        return f"{settings.linear_share:.0%} of each answer"
    shares = sorted(fold["linear_share"] for fold in folds if "linear_share" in fold)
    ends = " to ".join(dict.fromkeys(f"{share:.0%}" for share in shares[:1] + shares[-1:]))
    return f"{ends or 'part'} of each answer, a proportion that was set on validation speakers"


def _on_training(record: Record, job: Job) -> Iterator[str]:
    settings, folds = job.settings, record["folds"]
    if not folds:
        yield "The model was not changed."
        if job.plan.folds:
            yield f"The baselines had the advantage of being fitted on this corpus, in {job.plan.protocol}."
        return
    yield (
        f"In all, {len(folds)} model{'s were' if len(folds) > 1 else ' was'} trained on {record['device']} in "
        f"{record['precision']}, from seed {settings.seed}, and tested on {record['protocol']}. The baselines were "
        "fitted on the same folds."
    )
    if not settings.probe_only:
        refit = f", and then {settings.refit_epochs} more with the validation speakers" * bool(settings.refit_epochs)
        length = "stopped early on validation speakers" if settings.patience else f"ran for {settings.epochs} epochs"
        yield f"Networks {length}{refit}."
    if settings.init:
        yield f"Training started from the run {Path(settings.init).name}."
    if settings.copies and settings.uses_audio:
        yield f"Each training recording was joined by {settings.copies} augmented copies."
    if settings.ensemble > 1:
        yield f"Each answer is the mean of {settings.ensemble} networks'."
    if not job.audit.task.classes:
        yield "Each score has a 90% conformal interval, from the errors on held-out training speakers."
    elif any(fold["calibrated"] for fold in folds):
        yield "Probabilities were calibrated on held-out training speakers."
    else:
        why = "there were too few validation speakers" if settings.calibrate else "this recipe leaves them raw"
        yield f"Probabilities were not calibrated, as {why}."
    for name, level in settings.model_dump(include={"specificity", "sensitivity"}, exclude_none=True).items():
        yield f"The threshold was chosen on held-out training speakers, for a {name} of {level:g}."


def _on_statistics(record: Record, job: Job) -> Iterator[str]:
    yield (
        f"A session's answer is the {job.settings.pooling if job.audit.task.classes else 'mean'} of its recordings'. "
        f"Intervals are widened percentile intervals from {RESAMPLES:,} resamples of speakers, paired for differences. "
        f"To beat chance takes an interval clear of it and p ≤ {SIGNIFICANCE} in {PERMUTATIONS:,} permutations "
        "by speaker."
    )
    if "incremental" in record:
        yield "The model's answers were added to a model of the covariates, with a weight from training speakers alone."
    if "matched" in record:
        yield f"Speakers were paired on their propensity, within {CALIPER} standard deviations of its logit."
    yield f"Software: {', '.join(f'{name} {version}' for name, version in record['versions'].items())}."
