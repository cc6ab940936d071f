"""Running whichever of a study's arms are not finished yet."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from rbafe.core.evaluation.stored import read_predictions, read_record
from rbafe.core.files import write_text
from rbafe.core.progress import tell
from rbafe.core.studies.plan import FINISHED, ArmRun
from rbafe.core.studies.study import Outcome, Study
from rbafe.core.training import runner
from rbafe.core.training.inputs import Inputs, load_inputs


def run_arms(study: Study, runs: Sequence[ArmRun]) -> list[Outcome]:
    inputs = cache(partial(load_inputs, runs[0].job))
    for number, run in enumerate(runs, 1):
        tell(f"Run {number} of {len(runs)}: {run.arm.name}{', already finished' * run.is_finished()}.")
        run_arm(study, run, inputs)
    return read_outcomes(runs)


def run_arm(study: Study, run: ArmRun, first_inputs: Callable[[], Inputs]) -> None:
    if not run.is_finished():
        probe = partial(study.probe, run.job) if study.probe else None
        inputs = replace(first_inputs(), front_end=run.arm.front_end(first_inputs().front_end))
        runner.run(run.job, run.folder, lean=True, after_fold=probe, inputs=inputs)
        write_text(run.folder / FINISHED, run.stamp)


def read_outcomes(runs: Sequence[ArmRun]) -> list[Outcome]:
    return [Outcome(run.arm, run.job, read_predictions(run.folder)[0], read_record(run.folder)) for run in runs]
