"""A front end's features of recordings, through the cache."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rbafe.core.backend.tracing import trace_on_text, trace_on_waveforms
from rbafe.core.checks import background, screening
from rbafe.core.config.settings import Settings
from rbafe.core.data.recording import Recording
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.runs.feature_cache import Extraction, Features, JoinedEntry, cached_features, cached_text_features
from rbafe.core.signal import augmentation
from rbafe.core.utils.disk_cache import CacheEntry

BACKGROUND, SCREENING = "background", "screening"


class Extractor:
    def __init__(self, front_end: FrontEnd, settings: Settings) -> None:
        self._settings, self._sound, self._text = settings, None, None
        self._lends = len(front_end.speech_encoders()) > 1  # They are slow, so most copies go without.
        if front_end.hears:
            self._sound = self._later_sound = Extraction(front_end.sound_identity(), _traced(front_end, None))
            if self._lends:
                self._later_sound = Extraction(f"{self._sound.identity} first", _traced(front_end, 1))
        if front_end.reads_text:
            self._text = Extraction(front_end.text_identity(), trace_on_text(front_end.of_text))

    def __call__(
        self, recording: Recording, text: str | None, task: int, *, copies: int = 0
    ) -> tuple[Sequence[JoinedEntry], CacheEntry | None]:
        """The entries of the recording and its augmented copies, and that of how it was recorded, if it was."""
        measuring = Extraction(f"{BACKGROUND} {background.VERSION} {SCREENING} {screening.VERSION}", self._measure)
        wanted = [measuring, self._sound, *map(self._copy, range(copies))] if self._sound else [measuring]
        conditions, *sounds = (
            cached_features(wanted, recording, self._settings.sample_rate) if recording.audio.has_sound else [None]
        )
        words = cached_text_features(self._text, text or "") if self._text else None
        entries = [JoinedEntry(each.path, words.path if words else None, task) for each in sounds or [words] if each]
        for number in range(1, len(entries) - 1) if self._lends else ():
            lender = entries[0 if augmentation.is_faint(number) else 1]
            entries[1 + number] = replace(entries[1 + number], lender=lender.path)
        return entries, conditions

    def _measure(self, signal: np.ndarray) -> Features:
        rate = self._settings.sample_rate
        return {BACKGROUND: background.background(signal, rate), SCREENING: screening.measure(signal, rate)}

    def _copy(self, number: int) -> Extraction:
        assert self._sound
        (identity, extract), settings = self._later_sound if number else self._sound, self._settings
        seconds, harsh = settings.copy_seconds, bool(settings.speech_encoder)
        return Extraction(
            f"{identity} copy {number} {seconds} {harsh} {augmentation.VERSION}",
            lambda signal: extract(
                augmentation.augmented(signal, settings.sample_rate, number, seconds=seconds, harsh=harsh)
            ),
        )


def _traced(front_end: FrontEnd, encoders: int | None) -> Callable[[np.ndarray], Features]:
    return trace_on_waveforms(
        lambda inputs: front_end.of_sound(inputs["waveform"], encoders=encoders), reads_text=False
    )
