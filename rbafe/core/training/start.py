"""Starting from a trained run (`init`), settled before TensorFlow is imported."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from rbafe.core.checks.audit import Audit
from rbafe.core.errors import InputError
from rbafe.core.evaluation.overlap import refuse_hidden_overlap, shared_speakers
from rbafe.core.evaluation.stored import read_record
from rbafe.core.model.family import Family
from rbafe.core.model.saved import SavedRun, open_run
from rbafe.core.settings import OF_A_CORPUS, OF_ITS_SPLITS, Settings
from rbafe.core.training.splits import Plan

OF_THE_MODEL = {"sample_rate", "speech_encoder"}  # besides its own settings


@dataclass(frozen=True)
class Start:
    saved: SavedRun
    record: dict[str, Any]  # its metrics.json; the new model has heard the same speakers too
    digest: str


def recipe_of(family: Family, run: str) -> dict[str, Any]:
    """The settings that a run hands on to one that starts from it."""
    return open_run(family, run, {}).settings.model_dump(exclude={*OF_A_CORPUS, *OF_ITS_SPLITS, "init", "language"})


def require_same_model(saved: SavedRun, settings: Settings) -> None:
    for name, value in settings:
        fixed = name in OF_THE_MODEL or name not in (*Settings.model_fields, *settings.free_after_init)
        if fixed and value != (trained := getattr(saved.settings, name)):
            raise InputError(
                f'"{name}" is {value}, but {trained} in {settings.init}, whose layers would not fit; '
                "leave out that setting and --config, and the run's own are used."
            )


def plan_start(family: Family, settings: Settings, audit: Audit, plan: Plan) -> Start | None:
    if not settings.init:
        return None
    saved = open_run(family, settings.init, {})
    require_same_model(saved, settings)
    record = read_record(saved.model.parent)
    refuse_hidden_overlap(record, audit.corpus.name)
    by_audio, by_id = shared_speakers(record, audit, different_people=settings.different_people)
    tested = {audit.corpus.recordings[each].speaker for each in np.concatenate([fold.test for fold in plan.folds])}
    if heard := sorted(tested & by_audio or tested & by_id):
        or_else = "" if tested & by_audio else ", or set different_people=true if only the ids are the same"
        raise InputError(
            f'{settings.init} has heard {len(heard)} of the speakers to be tested, such as "{heard[0]}", which would '
            f"inflate the result; leave them out{or_else}."
        )
    with saved.model.open("rb") as file:
        return Start(saved, record, hashlib.file_digest(file, "sha256").hexdigest())
