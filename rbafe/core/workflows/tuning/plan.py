"""The searches of a tuned run, what each may see, and its folder, settled before TensorFlow is imported."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rbafe.core.config.loading import to_yaml
from rbafe.core.config.settings import Settings
from rbafe.core.data.splits import Fold, make_splits
from rbafe.core.evaluation.metrics import metric_names
from rbafe.core.runs.folder import CONFIG, SEARCH, UNFINISHED, claim, require_free
from rbafe.core.runs.job import Job, run_name
from rbafe.core.utils.errors import InputError, suggest_names
from rbafe.core.utils.progress import log
from rbafe.core.workflows.tuning.space import Space, space_as_yaml

SEARCH_FORMAT = 1  # of everything in a run's `search` folder
TRIALS, SPACE = "trials.csv", "space.yaml"


@dataclass(frozen=True)
class SearchConfig:
    """How every search of a run is made. No `metric` means the one that verdicts go by."""

    space: Space
    trials: int
    inner_folds: int
    metric: str | None = None

    def identity(self) -> str:
        """It leaves `trials` out, since a longer search begins as a shorter one does."""
        how = f"format: {SEARCH_FORMAT}\ninner_folds: {self.inner_folds}\nmetric: {self.metric}\n"
        return how + space_as_yaml(self.space)


@dataclass(frozen=True)
class Search:
    fold: Fold  # the first that it chooses for
    numbers: list[int]  # of all the folds that it chooses for
    job: Job  # inner folds of those folds' training and validation recordings; the others have no labels
    metric: str

    @property
    def title(self) -> str:
        return f"fold {self.fold.name}, seed {self.fold.seed}"


def plan_searches(job: Job, method: SearchConfig) -> list[Search]:
    """Folds with the same training and validation recordings, as in every seed of a given split, share one."""
    if min(method.trials, method.inner_folds) < 2:
        raise InputError("--trials and --inner-folds must each be 2 or more.")
    metrics = metric_names(job.audit.task)
    metric = method.metric or metrics[0]
    if metric not in metrics:
        raise InputError(f'There is no metric "{metric}" for {job.audit.task.target}; {suggest_names(metric, metrics)}')
    searches: dict[bytes, Search] = {}
    for number, fold in enumerate(job.plan.folds):
        known = np.union1d(fold.train, fold.validation)
        if (key := known.tobytes()) not in searches:
            searches[key] = Search(fold, [], _inner_job(job, known, fold, method.inner_folds), metric)
        searches[key].numbers.append(number)
    log(
        f"Searching {', '.join(method.space)}, with up to {len(searches) * method.trials * method.inner_folds} "
        f"networks: {method.trials} trials of {method.inner_folds} inner folds, for {len(searches)} outer."
    )
    return list(searches.values())


def _inner_job(job: Job, known: np.ndarray, fold: Fold, folds: int) -> Job:
    """The validation speakers alone would not do: they stop the training, and the linear probe is fitted on them."""
    is_known = np.isin(np.arange(len(job.targets)), known)
    targets, own_targets = (np.where(is_known, each, np.nan) for each in (job.targets, job.audit.targets))
    splitting = {"seed": fold.seed, "repeats": 1, "folds": folds, "test_share": None, "score_on": "test"}
    settings = job.settings.model_copy(update={**splitting, "ensemble": 1})
    recordings = [replace(each, split=None, fold=None) for each in job.audit.corpus.recordings]
    try:
        plan = make_splits(recordings, targets, job.audit.task, settings)
    except InputError:
        raise InputError(
            f"The {len(set(job.speakers[known]))} training speakers of fold {fold.name} are too few, in all or of one "
            f"class, for {folds} inner folds; add speakers, change --inner-folds, or use `train`."
        ) from None
    plan = replace(plan, unlabelled=known[:0], protocol=f"{folds} inner folds of the training speakers")
    return replace(job, settings=settings, audit=replace(job.audit, targets=own_targets), targets=targets, plan=plan)


def chosen_name(search: int | str) -> str:
    return f"chosen-{search}.yaml"


def identity(settings: Settings, method: SearchConfig) -> str:
    """What an unfinished search must match to be resumed."""
    return f"{method.identity()}---\n{to_yaml(settings)}"


@contextmanager
def claimed_tuned_folder(
    out: Path | None, settings: Settings, method: SearchConfig, *, overwrite: bool
) -> Iterator[Path]:
    """`out`, or else runs/NAME-tuned. It must be free, or hold this very search unfinished."""
    folder, wanted = out or Path("runs", f"{run_name(settings)}-tuned"), identity(settings, method)
    with claim(folder):
        if not (folder / SEARCH / UNFINISHED / CONFIG).exists():
            require_free(folder, wanted, overwrite=overwrite)
        require_free(folder / SEARCH, wanted, overwrite=overwrite)
        yield folder
