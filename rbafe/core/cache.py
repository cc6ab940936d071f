"""A front end's output on disk, found by the recording's content and the front end's settings and weights."""

import hashlib
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from rbafe.core import memo
from rbafe.core.audio.hashes import fingerprint
from rbafe.core.audio.reading import read_source
from rbafe.core.cache_folder import cache_folder
from rbafe.core.errors import AudioError, InputError
from rbafe.core.files import written_whole
from rbafe.core.recording import Recording

Features = dict[str, np.ndarray]

_CHECKSUM = "checksum"


@dataclass(frozen=True)
class Entry:
    """One recording's features. Nothing is held in memory or left open, however large the corpus."""

    path: Path

    def length(self, name: str) -> int:
        with safe_open(self.path, "numpy") as file:
            return file.get_slice(name).get_shape()[0]

    def rows(self, name: str, start: int, stop: int) -> np.ndarray:
        with safe_open(self.path, "numpy") as file:
            array = file.get_slice(name)
            return array[start : min(stop, array.get_shape()[0])]

    def take(self, name: str, positions: np.ndarray) -> np.ndarray:
        """Rows that lie close together."""
        return self.rows(name, int(positions.min()), int(positions.max()) + 1)[positions - positions.min()]

    def array(self, name: str) -> np.ndarray:
        with safe_open(self.path, "numpy") as file:
            return file.get_tensor(name)

    def read(self) -> Features:
        return safetensors.numpy.load_file(self.path)

    def is_whole(self) -> bool:
        try:
            with safe_open(self.path, "numpy") as file:
                stored = (file.metadata() or {}).get(_CHECKSUM)
            return stored == _checksum(self.read())
        except (OSError, SafetensorError, TypeError):
            return False

    def write(self, features: Features) -> None:
        with written_whole(self.path) as unfinished:
            unfinished.write_bytes(safetensors.numpy.save(features, metadata={_CHECKSUM: _checksum(features)}))


class Extraction(NamedTuple):
    identity: str  # all that its features depend on, besides the recording and its text
    extract: Callable[[np.ndarray, str | None], Features]


def cached_features(
    extractions: Sequence[Extraction], recording: Recording, text: str | None, sample_rate: int
) -> list[Entry]:
    """The recording's entry for each extraction. Those that are missing or damaged are made from one decoding."""
    folder, signal = cache_folder("features"), cache(partial(read_source, recording.audio, sample_rate))
    try:
        content = fingerprint(recording.audio)
        keys = [repr((memo.VERSION, identity, sample_rate, content, text)) for identity, _ in extractions]
        entries = [Entry(folder / f"{hashlib.sha256(key.encode()).hexdigest()}.safetensors") for key in keys]
        for entry, (_, extract) in zip(entries, extractions, strict=True):
            if not entry.is_whole():
                entry.write(extract(signal(), text))
    except AudioError as error:
        raise InputError(f"{recording.name}: {error}.") from None
    return entries


def _checksum(features: Mapping[str, np.ndarray]) -> str:
    return repr(
        [(name, str(array.dtype), array.shape, zlib.crc32(array.data)) for name, array in sorted(features.items())]
    )
