"""One tidy row of measures for each recording."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import joblib
import pandas as pd
from tqdm import tqdm

from rbafe.core.audio.probing import probe_recordings
from rbafe.core.audio.reading import AudioInfo
from rbafe.core.checks import second_voice
from rbafe.core.config.settings import TextSettings
from rbafe.core.corpora.inputs import recordings_of
from rbafe.core.data.missing import without_missing_codes
from rbafe.core.data.recording import Corpus, Recording
from rbafe.core.measures import voice
from rbafe.core.measures.words import word_measures
from rbafe.core.text.reading import participant_words
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.progress import log, map_in_threads

SETTINGS = ("participant", "participant_only", "language", "missing")
TIMING = (
    "talk_s",
    "speech_s",
    "pause_count",
    "pause_mean_s",
    "syllable_count",
    "speech_rate",
    "articulation_rate",
    "response_latency_s",
)
WORDS = "word_count", "words_per_minute", "mattr", "filler_share", "repetition_share", "first_person_share"
COLUMNS = [*voice.COLUMNS, *TIMING, *WORDS, "problem"]
COUNTS = dict.fromkeys(["pause_count", "syllable_count", "word_count"], "Int64")
WORTH_PROCESSES = 30  # seconds of audio

Measures = dict[str, Any]


def measures(audio: Any, settings: TextSettings, start: Callable[[], None]) -> pd.DataFrame:
    """`start` imports Keras."""
    recordings = without_missing_codes(Corpus("", tuple(recordings_of(audio, settings))), settings.missing).recordings
    info = probe_recordings(recordings)
    for position in second_voice.with_two_voices(recordings, info) if settings.participant_only else ():
        info[position] = second_voice.PROBLEM
    rows: list[Measures] = [{"problem": each} if isinstance(each, str) else {} for each in info]
    heard = {row: each for row, each in enumerate(info) if isinstance(each, AudioInfo) and each.seconds}
    if heard:
        voices = _voices([recordings[row] for row in heard], list(heard.values()))  # Their processes start at once.
        start()
        from rbafe.core.measures.timing import timing_measures

        timings = map_in_threads(
            lambda row: _attempt(timing_measures, recordings[row]), list(heard), description="Timing"
        )
        for row, *found in zip(
            heard, timings, tqdm(voices, "Voice", len(heard), disable=None, leave=False), strict=True
        ):
            rows[row] |= found[0] | found[1]
    for own, recording in zip(rows, recordings, strict=True):
        if recording.transcript and not recording.problem and own.get("problem") != second_voice.PROBLEM:
            own |= _attempt(_words, recording, settings, own.get("talk_s")) | own
    table = pd.DataFrame(rows, columns=COLUMNS).astype(
        dict.fromkeys(COLUMNS[:-1], float) | COUNTS | {"problem": object}
    )
    return _own_columns(recordings).rename(columns={name: f"manifest_{name}" for name in COLUMNS}).join(table)


def _voices(recordings: Sequence[Recording], info: Sequence[AudioInfo]) -> Iterator[Measures]:
    if not voice.is_installed():
        log('Note: The voice columns are empty. They need Praat: pip install ".[praat]".')
        return iter([{}] * len(recordings))
    # Praat holds Python's lock, so threads would gain nothing.
    workers = min(joblib.cpu_count(), len(recordings)) if sum(each.seconds for each in info) > WORTH_PROCESSES else 1
    attempt = joblib.delayed(_attempt)
    return joblib.Parallel(workers, return_as="generator", pre_dispatch="all", batch_size=1)(
        attempt(voice.cached_voice_measures, each.audio) for each in recordings
    )


def _attempt(measure: Callable[..., Measures], *arguments: Any) -> Measures:
    try:
        return measure(*arguments)
    except InputError as error:
        return {"problem": str(error).removesuffix(".")}


def _words(recording: Recording, settings: TextSettings, seconds: float | None) -> Measures:
    assert recording.transcript
    words = participant_words(recording, recording.transcript, settings.participant)
    found = word_measures(words.text, recording.language or words.language or settings.language)
    return found | ({"words_per_minute": 60 * found["word_count"] / seconds} if seconds else {})


def _own_columns(recordings: Sequence[Recording]) -> pd.DataFrame:
    table = pd.DataFrame(
        [
            {"path" if each.audio.has_sound else "transcript": each.name, "speaker": each.speaker or None}
            | {"session": None}
            | dict(each.as_written)
            | dict(each.values)
            for each in recordings
        ],
        dtype=object,
    )
    for name in {name for each in recordings for name in each.values}:
        numbers = table[name].map(cells.as_number, na_action="ignore")
        if numbers.count() == table[name].count() and not table[name].str.match(r"0\d").any():
            table[name] = numbers.astype(float).convert_dtypes()
    return table.dropna(axis="columns", how="all")
