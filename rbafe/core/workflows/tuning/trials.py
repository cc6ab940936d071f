"""One search: Optuna proposes settings, and the inner folds score them."""

import hashlib
import json
import math
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import optuna

from rbafe.core.config.loading import validate_settings
from rbafe.core.evaluation.intervals import measure
from rbafe.core.evaluation.metrics import LOWER_IS_BETTER, TITLES
from rbafe.core.evaluation.stored import read_predictions
from rbafe.core.runs.warm_start import require_same_model
from rbafe.core.training.resources import Resources
from rbafe.core.utils.errors import DivergedError, InputError
from rbafe.core.utils.files import write_text
from rbafe.core.utils.progress import log
from rbafe.core.workflows import train as runner
from rbafe.core.workflows.tuning.plan import Search, SearchConfig
from rbafe.core.workflows.tuning.space import Range, Space, rounded

RANDOM_TRIALS = 8  # before the sampler starts to follow the results


@dataclass(frozen=True)
class Trial:
    changes: dict[str, Any]  # to the recipe
    value: float | None
    problem: str = ""  # why it has no value

    def loss(self, metric: str) -> float:
        if self.value is None:
            return math.inf
        return self.value if metric in LOWER_IS_BETTER else -self.value


def run_search(search: Search, method: SearchConfig, folder: Path, resources: Resources | None = None) -> list[Trial]:
    """The first trial is the recipe itself.

    Optuna stores nothing. It is seeded, so to resume is to ask it again and to answer from the trials in `folder`.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=search.fold.seed, n_startup_trials=RANDOM_TRIALS)
    )
    folder.mkdir(exist_ok=True)
    trials = []
    for number in range(method.trials):
        proposal = study.ask() if number else None
        trial = _cached_trial(search, _changes(proposal, method.space) if proposal else {}, folder, resources)
        if proposal:
            study.tell(proposal, trial.loss(search.metric))
        trials.append(trial)
        result = trial.problem or f"{TITLES[search.metric]} {trial.value:.3f}"
        log(f"Trial {number + 1} of {method.trials} ({search.title}), {listed(trial.changes)}: {result}.")
    if all(trial.value is None for trial in trials):
        raise InputError(f"No trial of {search.title} could be scored. The first: {trials[0].problem}.")
    return trials


def best_trial(search: Search, trials: list[Trial]) -> Trial:
    """A tie goes to the earlier trial, so the recipe stays unless it is beaten."""
    return min(trials, key=lambda trial: trial.loss(search.metric))


def listed(changes: dict[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in changes.items()) or "the recipe unchanged"


def _changes(proposal: optuna.Trial, space: Space) -> dict[str, Any]:
    def suggest(name: str, values: Range | list[Any]) -> Any:
        if isinstance(values, list):
            return proposal.suggest_categorical(name, values)
        if isinstance(values.low, int) and isinstance(values.high, int):
            return proposal.suggest_int(name, values.low, values.high, log=values.log)
        value = rounded(proposal.suggest_float(name, values.low, values.high, log=values.log))
        return min(max(value, values.low), values.high)

    return {name: suggest(name, values) for name, values in space.items()}


def _cached_trial(search: Search, changes: dict[str, Any], folder: Path, resources: Resources | None) -> Trial:
    scratch = folder / hashlib.sha256(json.dumps(changes).encode()).hexdigest()[:16]
    finished = scratch.with_suffix(".json")
    if not finished.exists():
        write_text(finished, json.dumps(asdict(_trial(search, changes, scratch, resources))))
    shutil.rmtree(scratch, ignore_errors=True)
    return Trial(**json.loads(finished.read_text("utf-8")))


def _trial(search: Search, changes: dict[str, Any], folder: Path, resources: Resources | None) -> Trial:
    """Settings that clash or diverge only lose. Any other fault would spoil every trial, so it ends the search."""
    job = search.job
    try:
        settings = validate_settings(job.spec, job.settings.model_dump() | changes)
        if job.warm_start:
            require_same_model(job.warm_start.saved, settings)
    except InputError as error:
        return Trial(changes, None, str(error).removesuffix("."))
    try:
        runner.run(replace(job, settings=settings), folder, lean=True, resources=resources)
    except DivergedError as error:
        return Trial(changes, None, str(error).removesuffix("."))
    rows, task = read_predictions(folder)
    estimates = measure(rows, task, [search.metric], per="session", vote=settings.pooling == "vote", resamples=0)
    value = estimates[search.metric]["value"]
    return Trial(changes, value, f"{TITLES[search.metric]} is undefined" if value is None else "")
