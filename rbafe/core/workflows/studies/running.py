"""Running whichever of a study's arms are not finished yet."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from rbafe.core.backend.startup import preserve_global_state
from rbafe.core.config.loading import validate_settings
from rbafe.core.config.model_spec import load_spec
from rbafe.core.evaluation.stored import read_predictions
from rbafe.core.runs.folder import read_record
from rbafe.core.utils.files import write_text
from rbafe.core.utils.progress import log
from rbafe.core.workflows.studies.cluster import connection, run_on_cluster
from rbafe.core.workflows.studies.plan import FINISHED, ArmRun, StudyRequest, plan_study
from rbafe.core.workflows.studies.report import write_study_report
from rbafe.core.workflows.studies.study import ArmResult, Study

if TYPE_CHECKING:
    from rbafe.core.training.resources import Resources


def run_study(request: StudyRequest, start: Callable[[], None], *, scheduler: str | None, overwrite: bool) -> str:
    """Returns the report's summary. `start` imports Keras, once the input is known to be sound."""
    spec, study = load_spec(request.package), request.study()
    with nullcontext() if scheduler is None else connection(scheduler) as client:
        runs = plan_study(spec, study, validate_settings(spec, request.settings), request.folder, overwrite=overwrite)
        left, networks = sum(not run.is_finished() for run in runs), len(runs[0].job.plan.folds)
        log(f"This study has {len(runs)} runs, {left} still to make. Each trains {networks} networks (folds x seeds).")
        if client:
            run_on_cluster(client, request, runs)
    start()
    with preserve_global_state():
        return write_study_report(request.folder, study, read_outcomes(runs) if client else run_arms(study, runs))


def run_arms(study: Study, runs: Sequence[ArmRun]) -> list[ArmResult]:
    from rbafe.core.training.resources import load_resources

    resources = cache(partial(load_resources, runs[0].job))
    for number, run in enumerate(runs, 1):
        log(f"Run {number} of {len(runs)}: {run.arm.name}{', already finished' * run.is_finished()}.")
        run_arm(study, run, resources)
    return read_outcomes(runs)


def run_arm(study: Study, run: ArmRun, first_resources: Callable[[], "Resources"]) -> None:
    from rbafe.core.workflows import train as runner

    if not run.is_finished():
        probe = partial(study.probe, run.job) if study.probe else None
        resources = replace(first_resources(), front_end=run.arm.front_end(first_resources().front_end))
        runner.run(run.job, run.folder, lean=True, after_fold=probe, resources=resources)
        write_text(run.folder / FINISHED, run.stamp)


def read_outcomes(runs: Sequence[ArmRun]) -> list[ArmResult]:
    return [ArmResult(run.arm, run.job, read_predictions(run.folder)[0], read_record(run.folder)) for run in runs]
