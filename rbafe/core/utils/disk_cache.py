"""The cache of features, transcripts, checks and graphs. It holds patients' voices and words, so it is private."""

import hashlib
import json
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from rbafe.core.utils.errors import InputError
from rbafe.core.utils.files import atomic_write

VERSION = 3  # Raise it when decoding changes, or the shape of anything cached.

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class CacheEntry:
    """Named arrays in one file. Nothing is left open, nor in memory without `hold`, however large the corpus."""

    path: Path
    _held: Arrays = field(default_factory=dict, init=False, repr=False, compare=False)

    def hold(self) -> int:
        """Keep the arrays in memory, and return their size. Opening a file takes longer than training on a crop."""
        self._held.update(self.read())
        return sum(array.nbytes for array in self._held.values())

    def path_of(self, name: str) -> Path:
        return self.path

    def length(self, name: str) -> int:
        if self._held:
            return len(self._held[name])
        with safe_open(self.path_of(name), "numpy") as file:
            return file.get_slice(name).get_shape()[0]

    def rows(self, name: str, start: int, stop: int) -> np.ndarray:
        if self._held:
            return self._held[name][start:stop]
        with safe_open(self.path_of(name), "numpy") as file:
            array = file.get_slice(name)
            return array[start : min(stop, array.get_shape()[0])]

    def take(self, name: str, positions: np.ndarray) -> np.ndarray:
        """Rows that lie close together."""
        return self.rows(name, int(positions.min()), int(positions.max()) + 1)[positions - positions.min()]

    def array(self, name: str) -> np.ndarray:
        if self._held:
            return self._held[name]
        with safe_open(self.path_of(name), "numpy") as file:
            return file.get_tensor(name)

    def read(self) -> Arrays:
        return safetensors.numpy.load_file(self.path)

    def read_if_intact(self) -> Arrays | None:
        with suppress(OSError, SafetensorError, TypeError), safe_open(self.path, "numpy") as file:
            arrays = self.read()
            return arrays if file.metadata() == _checksum(arrays) else None
        return None

    def write(self, arrays: Arrays) -> None:
        with atomic_write(self.path, durable=False) as partial:
            partial.write_bytes(safetensors.numpy.save(arrays, metadata=_checksum(arrays)))


def cache_folder(kind: str) -> Path:
    """The private subfolder `kind` of $RBAFE_CACHE, or of the user's cache folder."""
    root = Path(os.environ.get("RBAFE_CACHE") or platformdirs.user_cache_dir("rbafe")).expanduser()
    folder = root / kind
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
    except OSError as error:
        raise InputError(
            f"Cannot use the cache folder {folder} ({error.strerror}); set RBAFE_CACHE to a folder of your own."
        ) from None
    return folder


def cache_entry(kind: str, key: object) -> CacheEntry:
    digest = hashlib.sha256(repr((VERSION, key)).encode()).hexdigest()
    return CacheEntry(cache_folder(kind) / f"{digest}.safetensors")


def cached_arrays(entry: CacheEntry, compute: Callable[[], Arrays]) -> Arrays:
    """An entry that is damaged, or a disk that is full, costs only the time to compute it again."""
    if (arrays := entry.read_if_intact()) is None:
        arrays = compute()
        with suppress(OSError):
            entry.write(arrays)
    return arrays


def disk_cached(key: object, compute: Callable[[], Any]) -> Any:
    """What `compute` returns, as JSON gives it back."""
    arrays = cached_arrays(cache_entry("facts", key), lambda: {"json": as_array(json.dumps(compute()).encode())})
    return json.loads(arrays["json"].tobytes())


def as_array(data: bytes) -> np.ndarray:
    return np.frombuffer(data, np.uint8)


def file_state(path: Path) -> tuple[str, int, int, int]:
    """A key that changes whenever the file does, even if its modification time is put back."""
    status = path.stat()
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _checksum(arrays: Arrays) -> dict[str, str]:
    return {name: repr((str(array.dtype), array.shape, zlib.crc32(array.data))) for name, array in arrays.items()}
