"""Training all the folds of a plan, in turn or side by side."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from rbafe.core.backend.devices import uses_cpu
from rbafe.core.model.network import Network
from rbafe.core.runs.job import Job
from rbafe.core.runs.warm_start import require_same_model
from rbafe.core.training.folds import AfterFold, FoldRunner
from rbafe.core.training.resources import Resources

MOST_THREADS = 5
LEAST_SHARED_STEPS = 500  # in a fold; each thread traces its own graphs, which fewer would not repay

Record = dict[str, Any]


def new_fold_runner(job: Job, precision: str, state: Path, resources: Resources) -> FoldRunner:
    if job.warm_start:
        require_same_model(
            job.warm_start.saved, job.settings
        )  # A study or a search changes settings after the job is made.
    examples = replace(resources.features.examples, targets=job.targets)  # A search hides some.
    return FoldRunner(
        resources.front_end, partial(resources.build_network, job), examples, precision, state, resources.trained
    )


def train_folds(
    job: Job, precision: str, state: Path, resources: Resources, *, keep: bool, after_fold: AfterFold | None = None
) -> tuple[list[Record], list[Network]]:
    """Each fold's record and, if they are to be kept, the networks of the first seed."""
    folds = job.plan.folds
    recipes = job.fold_settings or (job.settings,) * len(folds)
    runner_for = lru_cache(1)(
        lambda recipe: new_fold_runner(replace(job, settings=recipe), precision, state, resources)
    )
    kept = [number for number, fold in enumerate(folds) if keep and fold.seed == job.settings.seed]

    def train(runner: FoldRunner, number: int) -> Record:
        fold = folds[number]
        title = f"Model {number + 1} of {len(folds)} (fold {fold.name}, seed {fold.seed})"
        return runner.run(number, fold, job.plan.unlabelled, keep=number in kept, title=title, after_fold=after_fold)

    if (threads := _threads_for(job)) > 1 and not after_fold:
        records = _side_by_side(train, runner_for(job.settings), len(folds), threads)
    else:
        records = [train(runner_for(recipe), number) for number, recipe in enumerate(recipes)]
    return records, [runner_for(recipes[number]).saved_network(number) for number in kept]


def _threads_for(job: Job) -> int:
    settings = job.settings
    is_long = (settings.epochs + settings.refit_epochs) * settings.min_steps >= LEAST_SHARED_STEPS
    if not (settings.has_small_network and is_long and uses_cpu()) or settings.probe_only or job.fold_settings:
        return 1
    return min(len(job.plan.folds), os.process_cpu_count() or 1, MOST_THREADS)


def _side_by_side(
    train: Callable[[FoldRunner, int], Record], runner: FoldRunner, folds: int, threads: int
) -> list[Record]:
    """Each thread has a copy of the runner. A fold's result does not depend on which trains it."""
    own = threading.local()
    with ThreadPoolExecutor(threads, initializer=lambda: setattr(own, "runner", replace(runner))) as pool:
        futures = [pool.submit(lambda number: train(own.runner, number), number) for number in range(folds)]
        try:
            for future in as_completed(futures):
                future.result()
        finally:
            runner.stop.set()
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]
