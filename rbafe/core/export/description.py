"""What rbafe.json says. An export is passed on, so every field is picked by name: no speakers, paths or words."""

from dataclasses import asdict
from typing import Any

from rbafe.core import __version__
from rbafe.core.config.limits import MAX_HOURS, MIN_SECONDS
from rbafe.core.config.settings import reads_words
from rbafe.core.corpora.load import CORPUS_NAMES, public_name
from rbafe.core.data.task import Task
from rbafe.core.runs.folder import METRICS, MODEL, read_record
from rbafe.core.runs.saved import SavedRun

EXPORT_FORMAT = 1

TESTING = ("model", "protocol", "tested", "results", "challenge_protocol")
VERDICT = ("metric", "beats_chance", "p_value", "beats_best_control", "shortcuts", "headline", "reasons")


def describe(saved: SavedRun) -> dict[str, Any]:
    about, settings = saved.about, saved.settings
    takes_text = reads_words(settings) or saved.spec.always_takes_text
    return {
        "format": EXPORT_FORMAT,
        "family": saved.spec.name,
        "sample_rate": settings.sample_rate,
        "inputs": ["waveform"] * (not about.get("words_alone")) + ["text"] * takes_text,
        "outputs": ["prediction", *["probabilities"] * bool(saved.task.classes)],
        "speech_tasks": about.get("speech_tasks", []),
        **asdict(saved.task),
        "min_seconds": MIN_SECONDS,
        "max_seconds": MAX_HOURS * 3600,
        "cutoff": settings.cutoff,
        "class_meaning": saved.task.meaning(settings.cutoff) or None,
        "network": saved.spec.describe(settings.without_folders()),
        "linear_share": 1 if settings.probe_only else settings.linear_share,
        "data": {
            "corpus": about["corpus"] if about["corpus"] in CORPUS_NAMES else None,
            **{key: about[key] for key in ("synthetic", "participant_picked_out", "text_sources")},
        },
        "testing": _testing(saved),
        "versions": {"rbafe": __version__},
    }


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
