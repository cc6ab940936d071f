"""A trained run, opened for prediction."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from rbafe.core.audio.reading import count_tracks, on_unread_tracks
from rbafe.core.checks.screening import screen
from rbafe.core.errors import InputError
from rbafe.core.isolation import isolated
from rbafe.core.model.engine import Engine
from rbafe.core.model.given import Given, Waveform, given_recordings, signal_of
from rbafe.core.model.saved import SavedRun, other_sources
from rbafe.core.model.scorer import Scorer
from rbafe.core.progress import map_in_threads
from rbafe.core.recording import Recording
from rbafe.core.text.reading import Words

if TYPE_CHECKING:
    from rbafe.core.explain.explanation import Explanation


COLUMNS = ["path", "prediction", "probability", "note"]


class Scorable(NamedTuple):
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

    @isolated()
    def predict(
        self, audio: Any, *, sample_rate: int | None = None, text: str | Sequence[str] | None = None
    ) -> pd.DataFrame:
        """One row per recording, in the order given: `path`, `prediction`, `probability` and `note`.

        `probability` is that of the positive class or, with more than two, of the predicted one. A recording that
        cannot be scored, or is not speech, has no prediction, and the reason in its note.

        Args:
            audio: A file, a folder or a manifest, or a list of them; a pandas table; or one or more mono arrays.
            sample_rate: The rate of the arrays.
            text: The words of each recording, for a model that reads them, in place of transcripts.
        """
        return self.predict_recordings(given_recordings(audio, sample_rate, self.settings), text)

    @isolated()
    def explain(self, audio: Any, *, sample_rate: int | None = None, text: str | None = None) -> "Explanation":
        """What moved the prediction for one recording, given as to `predict`. A notebook shows it as a page."""
        from rbafe.core.explain.explaining import explain

        return explain(self, audio, sample_rate, text)

    def predict_recordings(self, recordings: Sequence[Given], text: str | Sequence[str] | None = None) -> pd.DataFrame:
        rows = map_in_threads(self._row, recordings, self.texts_for(recordings, text), description="Scoring")
        return pd.DataFrame(rows, columns=COLUMNS)

    def texts_for(self, recordings: Sequence[Given], text: str | Sequence[str] | None) -> Sequence[str | None]:
        if text is None:
            if self.family.needs_words(self.settings) and any(isinstance(each, Waveform) for each in recordings):
                raise InputError("This model reads words too; pass text= with an array.")
            return [None] * len(recordings)
        texts = [text] if isinstance(text, str) else list(text)
        if len(texts) != len(recordings):
            raise InputError(f"There are {len(recordings)} recordings and {len(texts)} texts; give one text for each.")
        return texts

    def hear(self, recording: Given, text: str | None = None) -> Scorable:
        """Raises InputError with the reason, if it cannot be scored."""
        signal = signal_of(recording, self.settings.sample_rate)
        notes = screen(signal, self.settings.sample_rate, self.about)  # First, so that noise is never transcribed.
        if isinstance(recording, Waveform):
            return Scorable(signal, text, "; ".join(notes))
        reads = text is None and self.family.needs_words(self.settings)
        words = self._words(recording) if reads else None
        return Scorable(signal, words.text if words else text, "; ".join([*notes, *self._notes(recording, words)]))

    def _words(self, recording: Recording) -> Words | None:
        declared = {"language": recording.language} if recording.language else {}
        words = self.family.read_words(recording, self.settings.model_copy(update=declared))
        if language := recording.language or (words and words.language):
            self.family.require_language(self._saved, language)
        return words

    def _row(self, recording: Given, text: str | None) -> tuple[str, str | float | None, float, str]:
        try:
            heard = self.hear(recording, text)
        except InputError as error:
            return recording.name, None, np.nan, str(error).removesuffix(".")
        return recording.name, *self.task.read(self._score(heard.signal, heard.text)), heard.note

    def _notes(self, recording: Recording, words: Words | None) -> Iterator[str]:
        if self.about["participant_picked_out"] and recording.audio.turns is None and recording.audio.channel is None:
            yield "the whole file was scored, but in training only the participant's turns or channel"
        if (tracks := count_tracks(recording.audio)) > 1:
            yield on_unread_tracks(tracks)
        if words and not words.text.strip():
            yield "the transcript has no words"
        if words and (mismatch := other_sources([words.source], self.about)):
            yield f"the {mismatch}"
