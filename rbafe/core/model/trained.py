"""A trained run, opened for prediction."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from rbafe.core.audio.reading import read_source, resample, usable
from rbafe.core.checks.screening import screen
from rbafe.core.errors import AudioError, InputError
from rbafe.core.inputs import list_recordings
from rbafe.core.model.engine import Engine
from rbafe.core.model.family import Words
from rbafe.core.model.saved import SavedRun
from rbafe.core.model.scorer import Scorer
from rbafe.core.progress import map_in_threads
from rbafe.core.recording import Recording

if TYPE_CHECKING:
    from rbafe.core.explain.explanation import Explanation

Answer = tuple[dict[str, np.ndarray] | None, str]  # the Scorer's outputs, if there are any, and a note

COLUMNS = ["path", "prediction", "probability", "note"]


class Heard(NamedTuple):
    """A recording that is fit to be scored, at the model's rate."""

    signal: np.ndarray
    text: str | None
    note: str


class TrainedModel:
    """What `rbafe.load` and `dementia.load` return. `scorer` is the Keras model, and `task` says what it predicts."""

    def __init__(self, saved: SavedRun) -> None:
        self.family, self.about, self.settings, self.task = saved.family, saved.about, saved.settings, saved.task
        self._saved = replace(saved, model=saved.model.absolute())
        self._written, self._score = saved.model.stat().st_mtime_ns, Engine(saved)

    @property
    def scorer(self) -> Scorer:
        """Loaded on first use, since `predict` does without it."""
        return self._score.scorer

    def export(self, out: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write a SavedModel that needs TensorFlow alone, with rbafe.json and a model card, and return its folder.

        Args:
            out: A new or empty folder.
            overwrite: Replace an export that is already there.
        """
        from rbafe.core.export.exporting import export

        if not self._saved.model.exists() or self._saved.model.stat().st_mtime_ns != self._written:
            raise InputError(f"{self._saved.model} has changed or gone since it was loaded; load the run again.")
        return export(self._saved, out, overwrite=overwrite)

    def predict(
        self, audio: Any, *, sample_rate: int | None = None, text: str | Sequence[str] | None = None
    ) -> pd.DataFrame:
        """One row per recording, in the order given: `path`, `prediction`, `probability` and `note`.

        `probability` is that of the positive class or, with more than two, of the predicted one. A recording that
        cannot be scored, or is not speech, has no prediction, and the reason in its note.

        Args:
            audio: A file, a folder or a manifest, or a list of them; or a mono array, or a list of those.
            sample_rate: The rate of the arrays.
            text: The words of each recording, for a model that reads them, in place of transcripts.
        """
        given: list[Any] = [audio] if isinstance(audio, str | os.PathLike | np.ndarray) else list(audio)
        if not any(isinstance(each, np.ndarray) for each in given):
            return self.predict_recordings(list_recordings(given, self.settings), text)
        if sample_rate is None:
            raise InputError("Arrays do not carry their rate; pass sample_rate=.")
        texts = _one_each(text, len(given))
        answers = [self._answer_array(each, sample_rate, words) for each, words in zip(given, texts, strict=True)]
        return self._table([""] * len(given), answers)

    def explain(self, audio: Any, *, sample_rate: int | None = None, text: str | None = None) -> "Explanation":
        """What moved the prediction for one recording, given as to `predict`. A notebook shows it as a page."""
        from rbafe.core.explain.explaining import explain

        return explain(self, audio, sample_rate, text)

    def predict_recordings(
        self, recordings: Sequence[Recording], text: str | Sequence[str] | None = None
    ) -> pd.DataFrame:
        answers = map_in_threads(self.answer, recordings, _one_each(text, len(recordings)), description="Scoring")
        return self._table([recording.name for recording in recordings], answers)

    def answer(self, recording: Recording, text: str | None = None) -> Answer:
        try:
            heard = self.hear(recording, text)
        except InputError as error:
            return None, str(error).removesuffix(".")
        return self._score(heard.signal, heard.text), heard.note

    def _answer_array(self, signal: np.ndarray, sample_rate: int, text: str | None) -> Answer:
        try:
            heard = self.hear_array(signal, sample_rate, text)
        except AudioError as error:
            return None, str(error)
        return self._score(heard.signal, heard.text), heard.note

    def hear(self, recording: Recording, text: str | None = None) -> Heard:
        """Raises InputError with the reason, if it cannot be scored."""
        if recording.problem:
            raise InputError(recording.problem)
        signal = read_source(recording.audio, self.settings.sample_rate, compact=True)
        notes = screen(signal, self.settings.sample_rate, self.about)  # First, so that noise is never transcribed.
        reads = text is None and self.family.needs_words(self.settings)
        words = self.family.read_words(recording, self.settings) if reads else None
        return Heard(signal, words.text if words else text, "; ".join([*notes, *self._notes(recording, words)]))

    def hear_array(self, signal: np.ndarray, sample_rate: int, text: str | None) -> Heard:
        """Raises AudioError with the reason, if it cannot be scored."""
        if text is None and self.family.needs_words(self.settings):
            raise InputError("This model reads words too; pass text= with an array.")
        usable(signal, sample_rate)
        signal = resample(signal, sample_rate, self.settings.sample_rate)
        return Heard(signal, text, "; ".join(screen(signal, self.settings.sample_rate, self.about)))

    def _notes(self, recording: Recording, words: Words | None) -> Iterator[str]:
        if self.about["participant_picked_out"] and recording.audio.turns is None and recording.audio.channel is None:
            yield "the whole file was scored, but in training only the participant's turns or channel"
        if words and not words.text.strip():
            yield "the transcript has no words"
        if words and words.source not in (known := self.about["text_sources"]):
            yield f"the words come from {words.source}, but in training from {' and '.join(known)}"

    def _table(self, names: Iterable[str], answers: Iterable[Answer]) -> pd.DataFrame:
        rows = []
        for name, (outputs, note) in zip(names, answers, strict=True):
            prediction: Any = None
            probability = np.nan
            if outputs and self.task.classes:
                index = int(outputs["prediction"])
                prediction = self.task.classes[index]
                probability = float(outputs["probabilities"][1 if len(self.task.classes) == 2 else index])
            elif outputs:
                prediction = float(outputs["prediction"])
            rows.append((name, prediction, probability, note))
        return pd.DataFrame(rows, columns=COLUMNS)


def _one_each(text: str | Sequence[str] | None, count: int) -> Sequence[str | None]:
    texts: Sequence[str | None] = [None] * count if text is None else [text] if isinstance(text, str) else list(text)
    if len(texts) != count:
        raise InputError(f"There are {count} recordings and {len(texts)} texts; give one text for each.")
    return texts
