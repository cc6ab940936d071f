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
from rbafe.core.errors import InputError
from rbafe.core.explain.destination import write_private
from rbafe.core.explain.explainer import GRAIN, Explainer, Rescorer, even_stretches
from rbafe.core.explain.explanation import Explanation
from rbafe.core.inputs import list_recordings
from rbafe.core.limits import MAX_HOURS
from rbafe.core.progress import tell
from rbafe.core.recording import Recording, Span

if TYPE_CHECKING:
    from rbafe.core.model.trained import Heard, TrainedModel

LEVEL_POINTS = 300

_rescorers: "WeakKeyDictionary[TrainedModel, Rescorer]" = WeakKeyDictionary()  # Tracing takes seconds.


def explain(model: "TrainedModel", audio: Any, sample_rate: int | None, text: str | None) -> Explanation:
    if not isinstance(text, str | None):
        raise InputError("text= takes the recording's words as one string.")
    if isinstance(audio, np.ndarray):
        if sample_rate is None:
            raise InputError("An array does not carry its rate; pass sample_rate=.")
        return _explained(model, model.hear_array(audio, sample_rate, text), "", None)
    recordings = list_recordings([audio], model.settings) if isinstance(audio, str | os.PathLike) else []
    if len(recordings) != 1:
        raise InputError("explain takes one recording at a time; give one file, or one mono array.")
    (recording,) = recordings
    try:
        heard = model.hear(recording, text)
    except InputError as error:
        raise InputError(f"{recording.name}: {str(error).removesuffix('.')}.") from None
    return _explained(model, heard, recording.name, recording.audio.turns)


def explain_to_page(model: "TrainedModel", recordings: Sequence[Recording], path: Path) -> None:
    """A recording that cannot be scored keeps its place, with the reason."""
    from rbafe.core.explain.page import fragment, page, unexplained

    def part(recording: Recording) -> str:
        try:
            heard = model.hear(recording)
        except InputError as error:
            return unexplained(recording.name, str(error).removesuffix("."))
        return fragment(_explained(model, heard, recording.name, recording.audio.turns))

    write_private(path, page([part(each) for each in tqdm(recordings, "Explaining", disable=None, leave=False)]))
    tell(f"The explanation is in {path}." + " It holds the speakers' words." * model.family.needs_words(model.settings))


def explainer_for(model: "TrainedModel", heard: "Heard") -> Explainer:
    if model not in _rescorers:
        _rescorers[model] = Rescorer(model.scorer)
    return model.family.explainer().Explainer(_rescorers[model], heard.signal, heard.text)


def _explained(model: "TrainedModel", heard: "Heard", name: str, turns: tuple[Span, ...] | None) -> Explanation:
    explainer = explainer_for(model, heard)
    task, outputs = explainer.task, explainer.outputs
    found = explainer.findings() | {"level": _level(explainer.power)}

    def seconds(samples: Any) -> np.ndarray:
        return in_file(np.asarray(samples) / model.settings.sample_rate, turns)

    for table in found.values():
        if isinstance(table, pd.DataFrame):
            for column in {"start", "end", "time"} & set(table):
                table[column] = seconds(table[column])
    if "spike_times" in found:
        found["spike_times"] = seconds(found["spike_times"])
    return Explanation(
        path=name,
        prediction=task.classes[int(outputs["prediction"])] if task.classes else float(outputs["prediction"]),
        probability=float(outputs["probabilities"][explainer.towards]) if task.classes else np.nan,
        note=heard.note,
        unit=f'log-odds of "{task.classes[explainer.towards]}"' if task.classes else f"points of {task.target}",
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
    stretches = even_stretches(len(power), LEVEL_POINTS)
    means = np.array([power[start:end].mean() for start, end in stretches]) + 1e-30
    return pd.DataFrame({"time": np.mean(stretches, axis=1) * GRAIN, "decibels": 10 * np.log10(means / means.max())})
