"""A study's runs and their folders, settled before TensorFlow is imported."""

import hashlib
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from rbafe.core.configuration import checked, to_yaml
from rbafe.core.errors import InputError
from rbafe.core.files import make_private_folder, write_text
from rbafe.core.model.family import Family
from rbafe.core.settings import Settings
from rbafe.core.studies.study import Arm, Study
from rbafe.core.training.job import Job, prepare
from rbafe.core.training.run_folder import CONFIG, METRICS, RESULTS, UNFINISHED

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


def plan_study(family: Family, study: Study, settings: Settings, folder: Path, *, overwrite: bool) -> list[ArmRun]:
    """The study's runs, with `folder` claimed for them."""
    recipe = to_yaml(_base(family, settings), like=_stored(folder))
    identity = f"format: {STUDY_FORMAT}\nstudy: {study.title}\nprobe: {_probe(study)}\n{recipe}"
    is_new = _require_free(folder, identity, overwrite=overwrite)
    runs = arm_runs(family, study, settings, folder)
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


def arm_runs(family: Family, study: Study, settings: Settings, folder: Path) -> list[ArmRun]:
    """It reads the corpus, and leaves `folder` alone."""
    base = _base(family, settings)
    recipes = [checked(family, {**base.model_dump(), **arm.changes}) for arm in study.arms]
    shared = prepare(family, recipes[0])
    runs = []
    for arm, recipe in zip(study.arms, recipes, strict=True):
        words = [each if family.needs_words(recipe) else None for each in shared.words]
        job = replace(shared, settings=recipe, words=words)
        name = ",".join(f"{key}={value}" for key, value in recipe if value != getattr(base, key)) or "base"
        digest = hashlib.sha256((to_yaml(recipe, like=_stored(folder)) + job.fingerprint()).encode()).hexdigest()
        runs.append(ArmRun(arm, job, folder / "runs" / name, f"{digest}\n{_probe(study)}"))
    return runs


def _base(family: Family, settings: Settings) -> Settings:
    return checked(family, {"repeats": SEEDS, **settings.model_dump(exclude_unset=True)})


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
