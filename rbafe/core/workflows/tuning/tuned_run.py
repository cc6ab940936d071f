"""From planned searches to an ordinary run of their winners, with a record of the search beside it."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import optuna
import pandas as pd

from rbafe.core.config.loading import to_yaml, validate_settings
from rbafe.core.config.settings import Settings
from rbafe.core.evaluation.metrics import TITLES
from rbafe.core.runs.folder import SEARCH, SEARCH_SUMMARY, workspace
from rbafe.core.runs.job import Job
from rbafe.core.training.resources import load_resources
from rbafe.core.utils.files import write_text
from rbafe.core.utils.spreadsheet import to_csv
from rbafe.core.workflows import train as runner
from rbafe.core.workflows.tuning.plan import SEARCH_FORMAT, SPACE, TRIALS, Search, SearchConfig, chosen_name, identity
from rbafe.core.workflows.tuning.space import space_as_yaml
from rbafe.core.workflows.tuning.trials import Trial, best_trial, listed, run_search

Result = tuple[Search, list[Trial]]


def tune(job: Job, method: SearchConfig, searches: Sequence[Search], folder: Path) -> dict[str, Any]:
    """Returns what metrics.json holds."""
    with workspace(folder / SEARCH, identity(job.settings, method), job.fingerprint()) as state:
        resources = load_resources(job)
        results = [(each, run_search(each, method, state / str(each.numbers[0]), resources)) for each in searches]
        record = runner.run(_tuned_job(job, method, results), folder, resources=resources)
        _write_record(folder / SEARCH, job, method, results)
    return record


def _chosen(job: Job, result: Result) -> Settings:
    return validate_settings(job.spec, job.settings.model_dump() | best_trial(*result).changes)


def _tuned_job(job: Job, method: SearchConfig, results: Sequence[Result]) -> Job:
    notices = [
        f"For {search.title}, a search of {method.trials} trials on {search.job.plan.protocol} chose "
        f"{listed(best_trial(search, trials).changes)}, by {TITLES[search.metric]}."
        for search, trials in results
    ]
    job = replace(job, plan=replace(job.plan, notices=(*job.plan.notices, *notices)))
    chosen = {number: _chosen(job, result) for result in results for number in result[0].numbers}
    if len(set(chosen.values())) == 1:
        return replace(job, settings=chosen[0])
    recipe = f"{job.spec.describe(job.settings)}, as changed by each fold's own search (see Data)"
    return replace(
        job,
        spec=replace(job.spec, describe=lambda _: recipe),
        fold_settings=tuple(chosen[number] for number in sorted(chosen)),
    )


def _write_record(folder: Path, job: Job, method: SearchConfig, results: Sequence[Result]) -> None:
    for earlier in folder.glob(chosen_name("*")):
        earlier.unlink()
    rows, summaries = [], []
    recipe = {name: getattr(job.settings, name) for name in method.space}
    for number, (search, trials) in enumerate(results, 1):
        best, where = best_trial(search, trials), {"search": number, "fold": search.fold.name, "seed": search.fold.seed}
        write_text(folder / chosen_name(number), to_yaml(_chosen(job, (search, trials))))
        summaries.append({**where, "chosen": best.changes, "speakers": _speakers(search)})
        rows += [
            {**where, "trial": place, search.metric: trial.value, "chosen": trial is best}
            # As text, since six decimals would not hold a small learning rate.
            | {name: str(value) for name, value in (recipe | trial.changes).items()}
            | {"problem": trial.problem}
            for place, trial in enumerate(trials, 1)
        ]
    summary = {
        "format": SEARCH_FORMAT,
        "optuna": optuna.__version__,
        "metric": results[0][0].metric,
        "trials": method.trials,
        "inner_folds": method.inner_folds,
        "searches": summaries,
    }
    write_text(folder / TRIALS, to_csv(pd.DataFrame(rows)))
    write_text(folder / SPACE, space_as_yaml(method.space))
    write_text(folder / SEARCH_SUMMARY, json.dumps(summary, indent=1))


def _speakers(search: Search) -> list[str]:
    """Everyone whom the search trained, validated or scored on."""
    parts = (part for fold in search.job.plan.folds for part in (fold.train, fold.validation, fold.test))
    return sorted({name for part in parts for name in search.job.speakers[part].tolist()})
