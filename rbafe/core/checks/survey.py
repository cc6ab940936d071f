"""Decoding a whole corpus once to learn what each file holds, and remembering it."""

from collections.abc import Sequence
from dataclasses import asdict

from rbafe.core.audio import reading
from rbafe.core.audio.hashes import fingerprint
from rbafe.core.errors import AudioError
from rbafe.core.memo import remembered
from rbafe.core.progress import map_in_threads
from rbafe.core.recording import Recording


def survey_all(recordings: Sequence[Recording]) -> list[reading.AudioFacts | str]:
    """Each recording's facts, or the reason that it cannot be used."""
    return map_in_threads(survey_one, recordings, description="Checking audio")


def survey_one(recording: Recording) -> reading.AudioFacts | str:
    if recording.problem:
        return recording.problem
    try:
        key = "survey", fingerprint(recording.audio), recording.audio.may_overrun
        return reading.AudioFacts(**remembered(key, lambda: asdict(reading.survey(recording.audio))))
    except AudioError as error:  # Not remembered: the cause may be a network drive, and not the file.
        return str(error)
