"""A front end's output on disk, found by the recording's content and the front end's settings and weights."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rbafe.core.audio.probing import fingerprint
from rbafe.core.audio.reading import read_source
from rbafe.core.data.columns import NO_TASK
from rbafe.core.data.recording import Recording
from rbafe.core.utils.disk_cache import CacheEntry, cache_entry
from rbafe.core.utils.errors import AudioError, InputError

Features = dict[str, np.ndarray]


class Extraction(NamedTuple):
    identity: str  # all that its features depend on, besides the recording or its text
    extract: Callable[[Any], Features]


@dataclass(frozen=True)
class JoinedEntry(CacheEntry):
    """A recording's features. Those of its sound, at `path`, are cached apart from those of its words."""

    words: Path | None = None
    task: int = NO_TASK  # its number among the model's
    lender: Path | None = None  # of the further speech encoders' statistics, where this copy has none

    def path_of(self, name: str) -> Path:
        if self.lender and re.fullmatch(r"speech_[1-9]\d*", name):
            return self.lender
        return self.words if self.words and is_of_text(name) else self.path

    def read(self) -> Features:
        parts = (CacheEntry(path).read() for path in dict.fromkeys([self.lender, self.path, self.words]) if path)
        return {"task": np.array([self.task], "int32")} | {name: each for part in parts for name, each in part.items()}


def is_of_text(feature: str) -> bool:
    return feature == "mask" or feature.startswith("text")


def cached_features(extractions: Sequence[Extraction], recording: Recording, sample_rate: int) -> list[CacheEntry]:
    """The recording's entry for each extraction. Those that are missing or damaged are made from one decoding."""
    signal = cache(partial(read_source, recording.audio, sample_rate))
    try:
        key = sample_rate, fingerprint(recording.audio)
        return [_cached(extraction, key, signal) for extraction in extractions]
    except AudioError as error:
        raise InputError(f"{recording.name}: {error}.") from None


def cached_text_features(extraction: Extraction, text: str) -> CacheEntry:
    return _cached(extraction, text, lambda: text)


def _cached(extraction: Extraction, key: object, given: Callable[[], Any]) -> CacheEntry:
    entry = cache_entry("features", (extraction.identity, key))
    if entry.read_if_intact() is None:
        entry.write(extraction.extract(given()))
    return entry
