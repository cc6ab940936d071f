"""A trained run, opened for prediction."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from rbafe.core.api.answers import Answered, answer_table
from rbafe.core.audio.probing import content_hash
from rbafe.core.audio.reading import count_tracks, on_unread_tracks
from rbafe.core.backend.startup import preserve_global_state
from rbafe.core.checks.leakage_guard import HASH_DIGITS
from rbafe.core.checks.screening import screen
from rbafe.core.config.settings import reads_words
from rbafe.core.corpora.inputs import AudioInput, Waveform, audio_inputs, signal_of
from rbafe.core.data.columns import NO_TASK, task_numbers
from rbafe.core.data.recording import Recording
from rbafe.core.model.predictor import Predictor
from rbafe.core.model.scorer import Scorer
from rbafe.core.runs.folder import read_record
from rbafe.core.runs.saved import SavedRun, other_sources
from rbafe.core.text.reading import Words
from rbafe.core.text.vocabulary import require_language
from rbafe.core.text.words import read_words
from rbafe.core.utils.errors import AudioError, InputError
from rbafe.core.utils.progress import map_in_threads

if TYPE_CHECKING:
    from rbafe.core.explain.explanation import Explanation


class PreparedInput(NamedTuple):
    """A recording that is fit to be scored, at the model's rate."""

    signal: np.ndarray
    text: str | None
    note: str
    task: int = NO_TASK


class TrainedModel:
    """What `rbafe.load` and `dementia.load` return. `scorer` is the Keras model, and `task` says what it predicts."""

    def __init__(self, saved: SavedRun) -> None:
        self.spec, self.about, self.settings, self.task = saved.spec, saved.about, saved.settings, saved.task
        self._saved = replace(saved, model=saved.model.absolute())
        self._written, self._score = saved.model.stat().st_mtime_ns, Predictor(saved)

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

    @preserve_global_state()
    def predict(
        self, audio: Any = None, *, sample_rate: int | None = None, text: str | Sequence[str] | None = None
    ) -> pd.DataFrame:
        """One row per recording, in the order given: `path`, `prediction`, `probability` and `note`.

        `probability` is that of the positive class or, with more than two, of the predicted one. A recording that
        cannot be scored, or is not speech, has no prediction, and the reason in its note. A score adds `low` and
        `high`, and a manifest its `speaker` and `session`.
        Args:
            audio: A file, a folder or a manifest, or a list of them; a pandas table; or one or more mono arrays.
            sample_rate: The rate of the arrays.
            text: The words of each recording, for a model that reads them, in place of transcripts. A model of
                words alone needs nothing else.
        """
        return self.predict_recordings(self.inputs(audio, sample_rate, text), text)

    @preserve_global_state()
    def explain(self, audio: Any = None, *, sample_rate: int | None = None, text: str | None = None) -> "Explanation":
        """What moved the prediction for one recording, given as to `predict`. A notebook shows it as a page."""
        from rbafe.core.api.explaining import explain

        return explain(self, audio, sample_rate, text)

    def inputs(self, audio: Any, sample_rate: int | None, text: str | Sequence[str] | None) -> Sequence[AudioInput]:
        if audio is not None:
            return audio_inputs(audio, sample_rate, self.settings)
        if text is None or self.settings.uses_audio:
            raise InputError("Give the recordings to score" + ", or text=" * (not self.settings.uses_audio) + ".")
        return [Waveform(np.zeros(0), self.settings.sample_rate)] * (1 if isinstance(text, str) else len(text))

    def predict_recordings(
        self, recordings: Sequence[AudioInput], text: str | Sequence[str] | None = None
    ) -> pd.DataFrame:
        rows = map_in_threads(self._row, recordings, self.texts_for(recordings, text), description="Scoring")
        return answer_table(recordings, rows, self.task, self.about.get("speech_tasks", ()))

    def texts_for(self, recordings: Sequence[AudioInput], text: str | Sequence[str] | None) -> Sequence[str | None]:
        if text is None:
            if reads_words(self.settings) and any(isinstance(each, Waveform) for each in recordings):
                raise InputError("This model reads words; pass text= with an array.")
            return [None] * len(recordings)
        texts = [text] if isinstance(text, str) else list(text)
        if len(texts) != len(recordings):
            raise InputError(f"There are {len(recordings)} recordings and {len(texts)} texts; give one text for each.")
        return texts

    def preprocess(self, recording: AudioInput, text: str | None = None) -> PreparedInput:
        """Raises InputError with the reason, if it cannot be scored."""
        rate, tasks = self.settings.sample_rate, self.about.get("speech_tasks", ())
        if self.settings.uses_audio or (isinstance(recording, Recording) and text is None and not recording.transcript):
            signal = signal_of(recording, rate)
            notes = screen(signal, rate, self.about)  # First, so that noise is never transcribed.
        elif isinstance(recording, Recording) and recording.problem:
            raise InputError(recording.problem)
        else:
            signal, notes = np.zeros(rate, "float32"), []
        if isinstance(recording, Waveform):
            return PreparedInput(signal, text, "; ".join(notes))
        words = None
        if text is None and reads_words(settings := self.settings):
            words = read_words(
                recording, settings.model_copy(update={"language": recording.language or settings.language})
            )
            require_language(self._saved.vocabulary, recording.language or words.language)
            if not (self.settings.uses_audio or words.text.strip()):
                raise InputError("the transcript has no words, and this model reads nothing else")
        note = "; ".join([*notes, *self._notes(recording, words)])
        return PreparedInput(signal, words.text if words else text, note, int(task_numbers([recording], tasks)[0]))

    def _row(self, recording: AudioInput, text: str | None) -> Answered:
        try:
            prepared = self.preprocess(recording, text)
        except InputError as error:
            return Answered(None, str(error).removesuffix("."))
        return Answered(self._score(prepared.signal, prepared.text, prepared.task), prepared.note)

    @cached_property
    def _trained_on(self) -> set[str]:
        """Hashes of recordings, if the model came with its run's record."""
        with suppress(InputError, KeyError):
            return set(read_record(self._saved.model.parent)["heard"]["audio"])
        return set()

    def _notes(self, recording: Recording, words: Words | None) -> Iterator[str]:
        with suppress(AudioError):  # A model of words may have been given them with no file.
            if content_hash(recording.audio)[:HASH_DIGITS] in self._trained_on:
                yield "the model was trained on this recording, so its answer is no test"
        if not recording.audio.has_sound:
            return
        if self.about["participant_picked_out"] and recording.audio.turns is None and recording.audio.channel is None:
            yield "the whole file was scored, but in training only the participant's turns or channel"
        if self.settings.uses_audio and (tracks := count_tracks(recording.audio)) > 1:
            yield on_unread_tracks(tracks)
        if words and not words.text.strip():
            yield "the transcript has no words"
        if words and (mismatch := other_sources([words.source], self.about)):
            yield f"the {mismatch}"
