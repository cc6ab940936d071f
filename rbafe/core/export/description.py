"""What rbafe.json says. An export is passed on, so every field is picked by name: no speakers, paths or words."""

from dataclasses import asdict
from typing import Any

from rbafe.core import __version__
from rbafe.core.config.limits import MAX_HOURS, MIN_SECONDS
from rbafe.core.config.model_spec import ModelSpec
from rbafe.core.config.settings import TextSettings
from rbafe.core.corpora.load import CORPUS_NAMES, public_name
from rbafe.core.data.task import Task
from rbafe.core.runs.folder import METRICS, MODEL, read_record
from rbafe.core.runs.saved import SavedRun

EXPORT_FORMAT = 1

TESTING = ("model", "protocol", "tested", "results", "challenge_protocol")
VERDICT = ("metric", "beats_chance", "p_value", "beats_best_control", "shortcuts", "headline", "reasons")


def describe(saved: SavedRun) -> dict[str, Any]:
    about, settings = saved.about, saved.settings
    return {
        "format": EXPORT_FORMAT,
        "family": saved.spec.name,
        "sample_rate": settings.sample_rate,
        "inputs": ["waveform", "text"] if takes_text(saved.spec) else ["waveform"],
        "outputs": ["prediction", "probabilities"] if saved.task.classes else ["prediction"],
        **asdict(saved.task),
        "min_seconds": MIN_SECONDS,
        "max_seconds": MAX_HOURS * 3600,
        "cutoff": settings.cutoff,
        "class_meaning": saved.task.meaning(settings.cutoff) or None,
        "network": saved.spec.describe(settings.without_folders()),
        "linear_share": settings.linear_share,
        "data": {
            "corpus": about["corpus"] if about["corpus"] in CORPUS_NAMES else None,
            **{key: about[key] for key in ("synthetic", "participant_picked_out", "text_sources")},
        },
        "testing": _testing(saved),
        "versions": {"rbafe": __version__},
    }


def takes_text(spec: ModelSpec) -> bool:
    """A package has one signature, so its models that use the audio alone take a text and ignore it."""
    return issubclass(spec.settings, TextSettings)


def _testing(saved: SavedRun) -> dict[str, Any] | None:
    """None for a model that came without its own run's metrics."""
    if saved.model.name != MODEL or not (saved.model.parent / METRICS).exists():
        return None
    record = read_record(saved.model.parent)
    origins = {(each.get("family"), public_name(each.get("corpus", ""))) for each in (record, saved.about)}
    if Task.from_record(record["task"]) != saved.task or len(origins) > 1 or "verdict" not in record:
        return None
    return {
        **{key: record[key] for key in TESTING if key in record},
        "speakers_heard": len(record["heard"]["speakers"]),
        "verdict": {key: record["verdict"][key] for key in VERDICT},
    }
