"""From a trained model and what its user gave to an Explanation, or to a page of them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from tqdm import tqdm

from rbafe.core.audio.reading import JOIN_SECONDS
from rbafe.core.config.limits import MAX_HOURS
from rbafe.core.config.settings import reads_words
from rbafe.core.corpora.inputs import AudioInput, error_naming
from rbafe.core.data.recording import Recording, Span
from rbafe.core.explain.destination import write_private
from rbafe.core.explain.explainer import GRAIN, Explainer, Rescorer, even_segments
from rbafe.core.explain.explanation import Explanation
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.progress import log

if TYPE_CHECKING:
    from rbafe.core.api.trained_model import PreparedInput, TrainedModel

LEVEL_POINTS = 300

_rescorers: "WeakKeyDictionary[TrainedModel, Rescorer]" = WeakKeyDictionary()  # Tracing takes seconds.


def explain(model: "TrainedModel", audio: Any, sample_rate: int | None, text: str | None) -> Explanation:
    if not isinstance(text, str | None):
        raise InputError("text= takes the recording's words as one string.")
    single = isinstance(audio, str | os.PathLike | np.ndarray | None)
    recordings = model.inputs(audio, sample_rate, text) if single else []
    if len(recordings) != 1:
        raise InputError("explain takes one recording at a time; give one file, or one mono array.")
    (recording,), (text,) = recordings, model.texts_for(recordings, text)
    try:
        prepared = model.preprocess(recording, text)
    except InputError as error:
        raise error_naming(recording, error) from None
    return _explained(model, prepared, recording)


def explain_to_page(model: "TrainedModel", recordings: Sequence[AudioInput], path: Path) -> None:
    """A recording that cannot be scored keeps its place, with the reason."""
    from rbafe.core.explain.page import fragment, page, unexplained

    def part(recording: AudioInput) -> str:
        try:
            prepared = model.preprocess(recording)
        except InputError as error:
            return unexplained(recording.name, str(error).removesuffix("."))
        return fragment(_explained(model, prepared, recording))

    write_private(path, page([part(each) for each in tqdm(recordings, "Explaining", disable=None, leave=False)]))
    log(f"The explanation is in {path}." + " It holds the speakers' words." * reads_words(model.settings))


def explainer_for(model: "TrainedModel", prepared: "PreparedInput") -> Explainer:
    if model not in _rescorers:
        _rescorers[model] = Rescorer(model.scorer)
    return model.spec.module("explain").Explainer(_rescorers[model], prepared.signal, prepared.text, prepared.task)


def _explained(model: "TrainedModel", prepared: "PreparedInput", recording: AudioInput) -> Explanation:
    turns = recording.audio.turns if isinstance(recording, Recording) else None
    explainer = explainer_for(model, prepared)
    task = explainer.task
    prediction, probability = task.read(explainer.outputs)
    found = explainer.findings() | {"level": _level(explainer.power) if model.settings.uses_audio else pd.DataFrame()}
    if ranges := model.about.get("usual", {}).get("measures"):
        own = model.scorer.front_end.readable(explainer.features["summary"])
        lines = [(name, own[name], *usual) for name, usual in ranges.items()]
        found["measures"] = pd.DataFrame(lines, columns=["measure", "value", "low", "median", "high"])

    def seconds(samples: Any) -> np.ndarray:
        return in_file(np.asarray(samples) / model.settings.sample_rate, turns)

    for table in found.values():
        if isinstance(table, pd.DataFrame):
            for column in {"start", "end", "time"} & set(table):
                table[column] = seconds(table[column])
    if "spike_times" in found:
        found["spike_times"] = seconds(found["spike_times"])
    return Explanation(
        path=recording.name,
        prediction=prediction,
        probability=probability,
        note=prepared.note,
        unit=f'log-odds of "{task.classes[explainer.towards]}"' if task.classes else f"points of {task.target}",
        class_meaning=task.meaning(model.settings.cutoff),
        synthetic=model.about["synthetic"],
        **found,
    )


def in_file(seconds: np.ndarray, turns: tuple[Span, ...] | None) -> np.ndarray:
    """Times within the joined turns, as times in the file."""
    if not turns:
        return seconds
    edges = np.minimum(turns, 2 * MAX_HOURS * 3600)
    lengths = edges[:, 1] - edges[:, 0]
    ends = np.cumsum(lengths + JOIN_SECONDS) - JOIN_SECONDS
    return np.interp(seconds, np.column_stack([ends - lengths, ends]).ravel(), edges.ravel())


def _level(power: np.ndarray) -> pd.DataFrame:
    segments = even_segments(len(power), LEVEL_POINTS)
    means = np.array([power[start:end].mean() for start, end in segments]) + 1e-30
    return pd.DataFrame({"time": np.mean(segments, axis=1) * GRAIN, "decibels": 10 * np.log10(means / means.max())})
