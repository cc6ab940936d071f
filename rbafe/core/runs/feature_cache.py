"""A front end's output on disk, found by the recording's content and the front end's settings and weights."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from rbafe.core.audio.probing import fingerprint
from rbafe.core.audio.reading import read_source
from rbafe.core.data.recording import Recording
from rbafe.core.utils.disk_cache import CacheEntry, cache_entry
from rbafe.core.utils.errors import AudioError, InputError

Features = dict[str, np.ndarray]


class Extraction(NamedTuple):
    identity: str  # all that its features depend on, besides the recording and its text
    extract: Callable[[np.ndarray, str | None], Features]


def cached_features(
    extractions: Sequence[Extraction], recording: Recording, text: str | None, sample_rate: int
) -> list[CacheEntry]:
    """The recording's entry for each extraction. Those that are missing or damaged are made from one decoding."""
    signal = cache(partial(read_source, recording.audio, sample_rate))
    try:
        content = fingerprint(recording.audio)
        entries = [cache_entry("features", (identity, sample_rate, content, text)) for identity, _ in extractions]
        for entry, (_, extract) in zip(entries, extractions, strict=True):
            if entry.read_if_intact() is None:
                entry.write(extract(signal(), text))
    except AudioError as error:
        raise InputError(f"{recording.name}: {error}.") from None
    return entries
