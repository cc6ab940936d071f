"""A recording's words: from its transcript, or else from Whisper."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from dementia.asr import Transcriber
from rbafe.core.recording import Recording
from rbafe.core.text.reading import Words, participant_words

if TYPE_CHECKING:
    from dementia.settings import DementiaSettings

_transcriber = cache(Transcriber)


def read_words(recording: Recording, settings: "DementiaSettings") -> Words:
    if recording.transcript is None:
        return Words(_transcriber(settings.asr_model, settings.language)(recording.audio), "Whisper")
    return participant_words(recording, recording.transcript, settings.participant)


def require_words(recordings: Sequence[Recording], settings: "DementiaSettings") -> None:
    """Raise what `read_words` would for want of Whisper, without transcribing anything."""
    untranscribed = [each.audio for each in recordings if each.transcript is None]
    _transcriber(settings.asr_model, settings.language).require_whisper(untranscribed)
