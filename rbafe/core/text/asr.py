"""Transcripts written by Whisper, for recordings that have none. Imports no Keras."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rbafe.core.audio.probing import fingerprint
from rbafe.core.audio.reading import read_source
from rbafe.core.data.recording import Source
from rbafe.core.utils.disk_cache import cache_entry, disk_cached, file_state
from rbafe.core.utils.errors import InputError

VERSION = 2  # Raise it when a change here would alter a transcript, so that cached ones are written again.
SAMPLE_RATE = 16000
PAUSE = "..."
LONG_PAUSE_SECONDS = 1.5


class Transcriber:
    """Turns a source into its words, with PAUSE at each long pause; empty if nobody speaks.

    Transcripts are cached by content, model and language, and Whisper is loaded only when one is missing.

    Args:
        model: a faster-whisper size such as "base", a Hugging Face name, or a folder in CTranslate2's format.
        language: Whisper's code for the language spoken, such as "en".
    """

    def __init__(self, model: str, language: str) -> None:
        self.model = model
        self.language = language

    def __call__(self, source: Source) -> str:
        """Raises AudioError if this source cannot be used, and InputError if Whisper cannot."""
        return str(disk_cached(self._key(source), lambda: self._transcribe(source)))

    def require_whisper(self, sources: Iterable[Source]) -> None:
        """Load it, unless every transcript is cached."""
        if not all(cache_entry("facts", self._key(source)).path.exists() for source in sources):
            self._whisper  # noqa: B018

    def _key(self, source: Source) -> tuple[object, ...]:
        weights = Path(self.model).expanduser() / "model.bin"
        identity = file_state(weights) if weights.is_file() else self.model
        return "transcript", VERSION, fingerprint(source), identity, self.language

    def _transcribe(self, source: Source) -> str:
        signal = read_source(source, SAMPLE_RATE)
        segments, _ = self._whisper.transcribe(
            signal,
            language=self.language,
            word_timestamps=True,
            # Whisper invents words where there are none, and then repeats them: give it speech alone, and no history.
            vad_filter=True,
            vad_parameters={"min_silence_duration_ms": 1000, "speech_pad_ms": 200},
            condition_on_previous_text=False,
            # It decodes again by sampling, which is not repeatable, so let it only to get out of a loop.
            log_prob_threshold=None,
            no_speech_threshold=None,
        )
        return with_pauses(word for segment in segments if not is_invented(segment) for word in segment.words)

    @functools.cached_property
    def _whisper(self) -> Any:
        try:
            from faster_whisper import WhisperModel
        except ImportError:
            raise InputError(
                'A recording with no transcript needs Whisper; run pip install ".[asr]", or give transcripts.'
            ) from None
        folder = Path(self.model).expanduser()
        try:
            # On the CPU, since TensorFlow claims a GPU's whole memory.
            whisper = WhisperModel(str(folder) if folder.is_dir() else self.model, device="cpu", compute_type="int8")
        except Exception as error:  # A dropped download raises whatever the HTTP library does.
            raise InputError(
                f'The Whisper model "{self.model}" could not be loaded; check the name and the network, or give a '
                "folder written by ct2-transformers-converter."
            ) from error
        if self.language not in whisper.supported_languages:
            raise InputError(
                f'The Whisper model "{self.model}" does not know the language "{self.language}"; give a code such as '
                '"en" or "it", and a multilingual model for any but English.'
            )
        return whisper


def is_invented(segment: Any) -> bool:
    """Whether a bark or a sneeze got past the voice detector: speech is in doubt, and the words are unsure or looped.

    Whisper's own limits, 0.6 and -1, let such noises through as words. Punctuation alone is never speech.
    """
    if not any(map(str.isalnum, "".join(word.word for word in segment.words))):
        return True
    return segment.no_speech_prob > 0.3 and (segment.avg_logprob < -0.8 or segment.temperature > 0)


def with_pauses(words: Iterable[Any]) -> str:
    """Join Whisper's timed words, which carry their own spaces. Its own ellipses go, so that PAUSE means one thing."""
    parts, last_end = [], None
    for word in words:
        if last_end is not None and word.start - last_end >= LONG_PAUSE_SECONDS:
            parts.append(f" {PAUSE} ")
        parts.append(re.sub(r"\.{2,}|…", "", word.word))
        last_end = word.end
    return " ".join("".join(parts).split())
