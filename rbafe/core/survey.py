"""Decoding a whole corpus once to learn what each file holds, and remembering it."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

from tqdm import tqdm

from rbafe.core import audio
from rbafe.core.errors import AudioError
from rbafe.core.memo import remembered
from rbafe.core.recording import Recording

MAX_THREADS = 8


def survey_all(recordings: Sequence[Recording]) -> list[audio.AudioFacts | str]:
    """Each recording's facts, or the reason that it cannot be used."""
    pool = ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1))
    try:
        results = pool.map(survey_one, recordings)
        return list(tqdm(results, "Checking audio", len(recordings), leave=False, unit="file", disable=None))
    finally:
        pool.shutdown(cancel_futures=True)  # Ctrl-C must not wait for the rest of the corpus.


def survey_one(recording: Recording) -> audio.AudioFacts | str:
    if recording.problem:
        return recording.problem
    try:
        key = "survey", audio.fingerprint(recording.audio)
        return audio.AudioFacts(**remembered(key, lambda: asdict(audio.survey(recording.audio))))
    except AudioError as error:  # Not remembered: the cause may be a network drive, and not the file.
        return str(error)
