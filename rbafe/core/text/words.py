"""A recording's words: from its transcript, or else from Whisper."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from tqdm import tqdm

from rbafe.core.config.settings import Settings, TextSettings, reads_words
from rbafe.core.data.recording import Recording
from rbafe.core.text.asr import Transcriber
from rbafe.core.text.reading import Words, participant_words
from rbafe.core.utils.progress import log

_transcriber = cache(Transcriber)


def read_words(recording: Recording, settings: TextSettings) -> Words:
    if recording.transcript is None:
        return Words(_transcriber(settings.asr_model, settings.language)(recording.audio), "Whisper")
    return participant_words(recording, recording.transcript, settings.participant)


def read_all_words(recordings: Sequence[Recording], settings: Settings) -> list[Words | None]:
    if not reads_words(settings):
        return [None] * len(recordings)
    words = [read_words(each, settings) for each in tqdm(recordings, "Transcripts", disable=None, leave=False)]
    if len(sources := Counter(each.source for each in words)) > 1:
        counts = ", ".join(f"{count} from {source}" for source, count in sources.items())
        log(f"Warning: the transcripts differ in origin ({counts}), which a model can learn in place of the target.")
    return list(words)


def require_words(recordings: Sequence[Recording], settings: Settings) -> None:
    """Raise what `read_all_words` would for want of Whisper, without transcribing anything."""
    if reads_words(settings):
        untranscribed = [each.audio for each in recordings if each.transcript is None]
        _transcriber(settings.asr_model, settings.language).require_whisper(untranscribed)
