"""The searches of a tuned run and what each may see, settled before TensorFlow is imported."""

from dataclasses import dataclass, replace

import numpy as np

from rbafe.core.errors import InputError, nearest
from rbafe.core.evaluation.metrics import metric_names
from rbafe.core.training.job import Job
from rbafe.core.training.splits import Fold, make_plan
from rbafe.core.tuning.space import Space, space_as_yaml

SEARCH_FORMAT = 1  # of everything in a run's `search` folder


@dataclass(frozen=True)
class Method:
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


def plan_searches(job: Job, method: Method) -> list[Search]:
    """Folds with the same training and validation recordings, as in every seed of a given split, share one."""
    metrics = metric_names(job.audit.task)
    metric = method.metric or metrics[0]
    if metric not in metrics:
        raise InputError(f'There is no metric "{metric}" for {job.audit.task.target}; {nearest(metric, metrics)}')
    searches: dict[bytes, Search] = {}
    for number, fold in enumerate(job.plan.folds):
        known = np.union1d(fold.train, fold.validation)
        if (key := known.tobytes()) not in searches:
            searches[key] = Search(fold, [], _inner_job(job, known, fold, method.inner_folds), metric)
        searches[key].numbers.append(number)
    return list(searches.values())


def _inner_job(job: Job, known: np.ndarray, fold: Fold, folds: int) -> Job:
    """The validation speakers alone would not do: they stop the training, and the linear path is fitted on them."""
    is_known = np.isin(np.arange(len(job.targets)), known)
    targets, own_targets = (np.where(is_known, each, np.nan) for each in (job.targets, job.audit.targets))
    splitting = {"seed": fold.seed, "repeats": 1, "folds": folds, "test_share": None, "score_on": "test"}
    settings = job.settings.model_copy(update={**splitting, "ensemble": 1})
    recordings = [replace(each, split=None, fold=None) for each in job.audit.corpus.recordings]
    try:
        plan = make_plan(recordings, targets, job.audit.task, settings)
    except InputError:
        raise InputError(
            f"The {len(set(job.speakers[known]))} training speakers of fold {fold.name} are too few, in all or of one "
            f"class, for {folds} inner folds; add speakers, change --inner-folds, or use `train`."
        ) from None
    plan = replace(plan, unlabelled=known[:0], protocol=f"{folds} inner folds of the training speakers")
    return replace(job, settings=settings, audit=replace(job.audit, targets=own_targets), targets=targets, plan=plan)
