"""Listening for an interviewer in recordings that nothing has cut to the participant."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from rbafe.core.audio.probing import fingerprint
from rbafe.core.audio.reading import AudioInfo, read_source
from rbafe.core.corpora.segments import ANYONES_TURNS
from rbafe.core.data.recording import Recording, Source
from rbafe.core.diarization.models import POWERSET, RATE, Models, is_installed
from rbafe.core.utils.disk_cache import disk_cached
from rbafe.core.utils.errors import AudioError
from rbafe.core.utils.progress import map_in_threads

VERSION = 1
WINDOW_SECONDS, WINDOWS = 10, 6
SHORTEST_SECONDS, VOICE_SECONDS = 8, 2.0
PROBLEM = (
    "two people speak in it, and nothing marks the participant's turns; mark them with `python -m rbafe.diarize` or "
    'a segments column, write "whole" there if it is one voice, or pass --set participant_only=false'
)

_models = cache(Models)


def with_two_voices(recordings: Sequence[Recording], audio_info: Sequence[AudioInfo | str]) -> set[int]:
    """The positions of the unmarked recordings that plainly hold two. None without the extra `diarize`."""
    unmarked = {
        position: (each.audio, info.seconds)
        for position, (each, info) in enumerate(zip(recordings, audio_info, strict=True))
        if not isinstance(info, str) and info.seconds >= SHORTEST_SECONDS and _is_unmarked(each)
    }
    if not unmarked or not is_installed():
        return set()

    def listen(source: Source, seconds: float) -> bool:
        return disk_cached(("two voices", VERSION, fingerprint(source)), lambda: _holds_two(_sample(source, seconds)))

    heard = map_in_threads(listen, *zip(*unmarked.values(), strict=True), description="Listening for a second voice")
    return {position for position, two in zip(unmarked, heard, strict=True) if two}


def _is_unmarked(recording: Recording) -> bool:
    return recording.turns_of in ("", ANYONES_TURNS) and recording.audio.channel is None and not recording.speaks_alone


def _sample(source: Source, seconds: float) -> np.ndarray:
    if seconds <= WINDOWS * WINDOW_SECONDS:
        return read_source(source, RATE)
    starts = np.linspace(0, seconds - WINDOW_SECONDS, WINDOWS)
    if source.turns is None:  # Only these parts need be kept in memory.
        with suppress(AudioError):  # They may be silent.
            return read_source(replace(source, turns=tuple((each, each + WINDOW_SECONDS) for each in starts)), RATE)
    signal = read_source(source, RATE, compact=True)
    return np.concatenate([signal[int(each * RATE) :][: WINDOW_SECONDS * RATE] for each in starts]).astype("float32")


def _holds_two(signal: np.ndarray) -> bool:
    """The segmentation is quick and often hears a second voice where there is none. The speaker encoder settles it."""
    for window in np.array_split(signal, max(round(len(signal) / RATE / WINDOW_SECONDS), 1)):
        voices = POWERSET[_models().segment(window / (np.abs(window).max() + 1e-9)).argmax(axis=1)]
        if np.sort(voices.mean(axis=0))[-2] * len(window) / RATE > VOICE_SECONDS / 4:
            from rbafe.core.diarization.pieces import find_pieces
            from rbafe.core.diarization.voices import PLAINLY_DISTINCT, find_voices

            pieces = find_pieces(signal, _models())
            seconds = np.bincount(find_voices(pieces, distinct=PLAINLY_DISTINCT), pieces.seconds)
            return bool(np.sum(seconds >= VOICE_SECONDS) > 1)
    return False
