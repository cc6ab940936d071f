"""A study's runs and their folders, settled before TensorFlow is imported."""

import hashlib
import importlib
import inspect
import shutil
import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from rbafe.core.config.loading import to_yaml, validate_settings
from rbafe.core.config.model_spec import ModelSpec, load_spec
from rbafe.core.config.settings import Settings, reads_words
from rbafe.core.runs.folder import CONFIG, METRICS, RESULTS, UNFINISHED
from rbafe.core.runs.job import Job, plan_job, prepare
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.files import make_private_folder, write_text
from rbafe.core.workflows.studies.study import Arm, Study

SEEDS = 3
STUDY_FORMAT = 1
STUDY, FINISHED = "study.txt", "finished.txt"


@dataclass(frozen=True)
class ArmRun:
    arm: Arm
    job: Job
    folder: Path
    stamp: str  # the run's settings and data on the first line, then its probe

    def is_finished(self) -> bool:
        """A run that had a probe also serves a study that needs none."""
        marker = self.folder / FINISHED
        return marker.exists() and (self.folder / METRICS).exists() and marker.read_text("utf-8").startswith(self.stamp)


def plan_study(spec: ModelSpec, study: Study, settings: Settings, folder: Path, *, overwrite: bool) -> list[ArmRun]:
    """The study's runs, with `folder` claimed for them."""
    recipe = to_yaml(_base(spec, settings), like=_stored(folder))
    identity = f"format: {STUDY_FORMAT}\nstudy: {study.title}\nprobe: {_probe(study)}\n{recipe}"
    is_new = _require_free(folder, identity, overwrite=overwrite)
    runs = arm_runs(spec, study, settings, folder)
    if _is_format_1(folder) and (is_new or not all(run.is_finished() for run in runs)):
        raise InputError(f"{folder} has an earlier release's runs, which new ones cannot join; choose another --out.")
    if not overwrite and (stale := [run for run in runs if (run.folder / FINISHED).exists() and not run.is_finished()]):
        raise InputError(
            f"The data have changed since {stale[0].folder} ran; choose another --out, or pass --overwrite."
        )

    make_private_folder(folder)
    make_private_folder(folder / "runs")
    for run in runs if is_new else ():
        shutil.rmtree(run.folder / UNFINISHED, ignore_errors=True)  # Its folds may have had another probe.
    write_text(folder / STUDY, identity)
    return runs


def arm_runs(spec: ModelSpec, study: Study, settings: Settings, folder: Path) -> list[ArmRun]:
    """It reads the corpus, and leaves `folder` alone."""
    base = _base(spec, settings)
    recipes = [validate_settings(spec, {**base.model_dump(), **arm.changes}) for arm in study.arms]
    shared = prepare(spec, recipes[0])
    runs = []
    for arm, recipe in zip(study.arms, recipes, strict=True):
        words = [each if reads_words(recipe) else None for each in shared.words]
        job = replace(shared, settings=recipe, words=words)
        if recipe.train_share != shared.settings.train_share:
            job = replace(job, plan=plan_job(spec, recipe, shared.audit).plan)
        name = ",".join(f"{key}={value}" for key, value in recipe if value != getattr(base, key)) or "base"
        digest = hashlib.sha256((to_yaml(recipe, like=_stored(folder)) + job.fingerprint()).encode()).hexdigest()
        runs.append(ArmRun(arm, job, folder / "runs" / name, f"{digest}\n{_probe(study)}"))
    return runs


def _base(spec: ModelSpec, settings: Settings) -> Settings:
    return validate_settings(spec, {"repeats": SEEDS, **settings.model_dump(exclude_unset=True)})


def _stored(folder: Path) -> str:
    return (folder / STUDY).read_text("utf-8") if (folder / STUDY).is_file() else ""


def _is_format_1(folder: Path) -> bool:
    """Whether its runs are of models of format 1."""
    return bool(_stored(folder)) and "\ntrim_reach:" not in _stored(folder)


def _probe(study: Study) -> str:
    return study.probe.identity if study.probe else ""


def _require_free(folder: Path, identity: str, *, overwrite: bool) -> bool:
    """Whether the study is new to this folder."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; give a folder as --out.")
    if _stored(folder) == identity:
        return False
    if (folder / CONFIG).exists():
        raise InputError(f"{folder} holds a run; give the study a folder of its own.")
    if not overwrite and any((folder / name).exists() for name in (STUDY, *RESULTS)):
        raise InputError(f"{folder} already holds another study; choose another --out, or pass --overwrite.")
    return True


class StudyRequest(BaseModel, frozen=True):
    package: str
    name: str
    options: dict[str, Path]  # the arguments of the study's function
    settings: dict[str, Any]
    folder: Path
    start: Path = Field(default_factory=Path.cwd)  # where relative paths start from
    token: str = Field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def marker(self) -> Path:
        """A file that exists while the command waits. A worker that cannot see it is on another disk."""
        return self.start / self.folder / f".cluster-{self.token}"

    def study(self) -> Study:
        make = getattr(importlib.import_module(load_spec(self.package).studies), self.name, None)
        if not inspect.isfunction(make):
            raise InputError(f'{self.package} has no study "{self.name}"; docs/studies.md lists them.')
        if unused := self.options.keys() - inspect.signature(make).parameters.keys():
            raise InputError(f"The {self.name} study has no use for --{min(unused)}; leave it out.")
        return make(**self.options)
