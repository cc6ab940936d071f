"""Starting from a trained run (`init`), settled before TensorFlow is imported."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from rbafe.core.checks.audit import Audit
from rbafe.core.checks.leakage_guard import LeakageGuard
from rbafe.core.config.model_spec import ModelSpec
from rbafe.core.config.settings import Settings
from rbafe.core.data.splits import SplitPlan
from rbafe.core.runs.folder import read_record
from rbafe.core.runs.saved import SavedRun, open_run
from rbafe.core.utils.errors import InputError

MODEL_SETTINGS = {"sample_rate", "speech_encoder", "wav2vec2_depth"}  # besides its own settings


@dataclass(frozen=True)
class WarmStart:
    saved: SavedRun
    record: dict[str, Any]  # its metrics.json; the new model was trained on the same speakers too
    digest: str


def require_same_model(saved: SavedRun, settings: Settings) -> None:
    for name, value in settings:
        fixed = name in MODEL_SETTINGS or name not in (*Settings.model_fields, *settings.free_after_init)
        if fixed and value != (trained := getattr(saved.settings, name)):
            raise InputError(
                f'"{name}" is {value}, but {trained} in {settings.init}, whose layers would not fit; '
                "leave out that setting and --config, and the run's own are used."
            )


def plan_warm_start(spec: ModelSpec, settings: Settings, audit: Audit, plan: SplitPlan) -> WarmStart | None:
    if not settings.init:
        return None
    saved = open_run(spec, settings.init, {})
    require_same_model(saved, settings)
    record = read_record(saved.model.parent)
    guard = LeakageGuard(record, audit.corpus.name, different_people=settings.different_people)
    by_audio, by_id = guard.seen_speakers(audit)
    tested = {audit.corpus.recordings[each].speaker for each in np.concatenate([fold.test for fold in plan.folds])}
    if heard := sorted(tested & by_audio or tested & by_id):
        or_else = "" if tested & by_audio else ", or set different_people=true if only the ids are the same"
        raise InputError(
            f'{settings.init} was trained on {len(heard)} of the speakers to be tested, such as "{heard[0]}", which '
            f"would inflate the result; leave them out{or_else}."
        )
    with saved.model.open("rb") as file:
        return WarmStart(saved, record, hashlib.file_digest(file, "sha256").hexdigest())
