"""A recording's words: from its transcript, or else from Whisper."""

from functools import cache
from typing import TYPE_CHECKING

from dementia.asr import Transcriber
from dementia.transcripts import read_transcript
from rbafe.core.model.family import Words
from rbafe.core.recording import Recording

if TYPE_CHECKING:
    from dementia.settings import DementiaSettings

_transcriber = cache(Transcriber)


def read_words(recording: Recording, settings: "DementiaSettings") -> Words:
    if recording.transcript is None:
        return Words(_transcriber(settings.asr_model, settings.language)(recording.audio), "Whisper")
    if recording.transcript.suffix.lower() == ".cha":
        return Words(read_transcript(recording.transcript, settings.participant or "PAR"), "CHAT")
    return Words(read_transcript(recording.transcript), "plain text")
