"""Who trains, who validates and who is tested. Every division is by speaker."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbafe.core.config.settings import Settings
from rbafe.core.data.recording import Recording
from rbafe.core.data.task import Task
from rbafe.core.utils.errors import InputError


@dataclass(frozen=True)
class Fold:
    """One model's recordings, as positions in the corpus."""

    name: str
    seed: int
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    member: int = 0  # of the fold's ensemble

    @property
    def known(self) -> np.ndarray:
        return np.sort(np.concatenate([self.train, self.validation]))


@dataclass(frozen=True)
class SplitPlan:
    folds: tuple[Fold, ...]
    unlabelled: np.ndarray  # predicted and never scored
    protocol: str
    notices: tuple[str, ...]


def make_splits(
    recordings: Sequence[Recording], targets: np.ndarray, task: Task, settings: Settings, *, with_test: bool = True
) -> SplitPlan:
    table = pd.DataFrame(
        [(row.speaker, row.split, row.fold) for row in recordings], columns=["speaker", "split", "fold"]
    )
    table["target"] = targets
    labelled = table.dropna(subset="target")
    train, dev, test = (labelled[labelled.split == part] for part in ("train", "dev", "test"))
    notices = []
    if settings.score_on == "dev" and dev.empty:
        raise InputError('score_on=dev needs labelled rows whose split is "dev", and there are none.')
    if settings.score_on == "test" and test.empty and table.split.notna().any():
        instead = "the training speakers are cross-validated" if dev.empty else '"dev" is scored'
        notices.append(f"There are no test labels, so {instead} in place of the test set.")

    validation = labelled.iloc[:0]
    if not with_test:
        fixed, protocol = [("test", labelled, labelled.iloc[:0])], "nobody"
    elif settings.score_on == "test" and not test.empty:
        validation = dev[~dev.speaker.isin(train.speaker)]
        fixed, protocol = [("test", train, test)], "the given test partition"
    elif not dev.empty:
        fixed, protocol = [("dev", train, dev)], "the given dev partition"
    elif labelled.fold.notna().any():
        fixed = [(str(name), labelled.drop(part.index), part) for name, part in labelled.groupby("fold")]
        protocol = f"each {settings.fold_by} in turn" if settings.fold_by else f"the {len(fixed)} given folds"
    else:
        fixed = []
        share = settings.test_share
        protocol = f"{share:.0%} of speakers held out" if share else f"{settings.folds} stratified folds of speakers"

    folds = []
    for seed in range(settings.seed, settings.seed + settings.repeats):
        random = np.random.default_rng(seed)
        for name, known, held_out in fixed or _draw(labelled, settings, random):
            if settings.train_share < 1:  # From a stream of its own, so that the folds are those of any other share.
                known = _sample(known, settings.train_share, np.random.default_rng([seed, 1]), None)
            _require_enough(known, task, name)
            for member in range(settings.ensemble):  # Each has other validation speakers, so that all are learnt from.
                validating = _sample(known, settings.validation_share, random, task) if validation.empty else validation
                training = known[~known.speaker.isin(validating.speaker)]
                parts = (part.index.to_numpy() for part in (training, validating, held_out))
                folds.append(Fold(name, seed, *parts, member=member))  # type: ignore[misc]
    unlabelled = table.index[table.target.isna() & (settings.score_on == "test")].to_numpy()
    return SplitPlan(tuple(folds), unlabelled, protocol, tuple(notices))


def speaker_means(recordings: Sequence[Recording], targets: np.ndarray) -> np.ndarray:
    """Each labelled recording's score replaced by the mean over its speaker's recordings in the same partition."""
    groups = [[row.speaker for row in recordings], [row.split or "" for row in recordings]]
    means = pd.Series(targets).groupby([pd.Series(keys) for keys in groups]).transform("mean").to_numpy()
    return np.where(np.isnan(targets), np.nan, means)


def stratified_group_folds(
    speakers: np.ndarray, targets: np.ndarray, folds: int, random: np.random.Generator
) -> np.ndarray:
    """A fold number for each recording: neighbours in the order of targets go to different folds."""
    ordered = _by_target(pd.DataFrame({"speaker": speakers, "target": targets}), random)
    numbers = np.concatenate([random.permutation(folds) for _ in range(0, len(ordered), folds)])
    return pd.Series(numbers[: len(ordered)], ordered).loc[speakers].to_numpy()


def _draw(
    table: pd.DataFrame, settings: Settings, random: np.random.Generator
) -> list[tuple[str, pd.DataFrame, pd.DataFrame]]:
    if settings.test_share:
        test = _sample(table, settings.test_share, random, None)
        return [("test", table.drop(test.index), test)]
    if table.speaker.nunique() < settings.folds:
        raise InputError(
            f"{table.speaker.nunique()} speakers cannot fill {settings.folds} folds; add speakers or lower `folds`."
        )
    numbers = stratified_group_folds(table.speaker.to_numpy(), table.target.to_numpy(), settings.folds, random)
    return [(str(fold), table[numbers != fold], table[numbers == fold]) for fold in range(settings.folds)]


def _sample(table: pd.DataFrame, share: float, random: np.random.Generator, task: Task | None) -> pd.DataFrame:
    """A proportion of the speakers, spread evenly over the targets. With a task, each class keeps a speaker behind."""
    ordered = _by_target(table, random)
    count = int(np.clip(round(share * len(ordered)), task.outputs if task else 1, max(len(ordered) - 1, 1)))
    chosen = {random.choice(block) for block in np.array_split(ordered, count)}
    if task and task.classes:
        for _, members in table.groupby("target").speaker:
            if chosen.issuperset(members):
                chosen.remove(members.iloc[0])
    return table[table.speaker.isin(chosen)]


def _by_target(table: pd.DataFrame, random: np.random.Generator) -> np.ndarray:
    means = table.groupby("speaker").target.mean()
    return means.iloc[random.permutation(len(means))].sort_values(kind="stable").index.to_numpy()


def _require_enough(known: pd.DataFrame, task: Task, fold: str) -> None:
    missing = [name for index, name in enumerate(task.classes) if not (known.target == index).any()]
    if missing:
        raise InputError(f'With "{fold}" held out, no training speaker has the class "{missing[0]}"; add some.')
    needed = task.outputs + 2
    if known.speaker.nunique() < needed:
        raise InputError(
            f'With "{fold}" held out, {known.speaker.nunique()} speakers are left to train and validate on; '
            f"at least {needed} are needed."
        )
