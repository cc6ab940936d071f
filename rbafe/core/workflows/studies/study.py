"""What a study is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

from rbafe.core.data.splits import Fold
from rbafe.core.report.page import Section
from rbafe.core.runs.job import Job

if TYPE_CHECKING:
    from rbafe.core.training.folds import FoldRunner


@dataclass(frozen=True)
class Arm:
    """Its `changes` must leave the features alone, or only drop some: all arms read those of the first."""

    name: str
    changes: Mapping[str, Any]
    against: str | None = None  # the arm it is compared with; by default the study's first
    front_end: Callable[[Any], Any] = lambda first: first  # the part of the first arm's that it uses


@dataclass(frozen=True)
class ArmResult:
    """A finished arm: its predictions, and what its metrics.json holds."""

    arm: Arm
    job: Job
    rows: pd.DataFrame
    record: dict[str, Any]


class FoldHook(Protocol):
    """A further test of every freshly trained network. What it returns joins that fold's record."""

    @property
    def identity(self) -> str: ...

    def __call__(self, job: Job, runner: "FoldRunner", fold: Fold) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Study:
    title: str
    about: str
    arms: Sequence[Arm]
    columns: Sequence[str]  # the metrics of the paper's table; those that do not apply to the task are left out
    probe: FoldHook | None = None
    sections: Callable[[Sequence[ArmResult]], list[Section]] = lambda outcomes: []
    conclusion: Callable[[Sequence[ArmResult]], str] = lambda outcomes: ""  # in place of the comparisons'
