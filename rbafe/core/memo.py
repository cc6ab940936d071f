"""Small results that are slow to find, kept on disk between runs."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rbafe.core.cache_folder import cache_folder

VERSION = 2  # Raise it when decoding changes, or the shape of anything remembered.


def file_state(path: Path) -> tuple[str, int, int, int]:
    """A key that changes whenever the file does, even if its modification time is put back."""
    status = path.stat()
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def remembered(key: object, compute: Callable[[], Any]) -> Any:
    """What `compute` returns, as JSON gives it back. An entry that is damaged or half-written is computed again."""
    entry = _entry(key)
    with suppress(OSError, ValueError):
        checksum, _, stored = entry.read_bytes().partition(b"\n")
        if checksum.decode() == _digest(stored):
            return json.loads(stored)
    stored = json.dumps(compute()).encode()
    with suppress(OSError):  # A full disk costs only the time to compute it again.
        entry.write_bytes(_digest(stored).encode() + b"\n" + stored)
    return json.loads(stored)


def is_remembered(key: object) -> bool:
    return _entry(key).exists()


def _entry(key: object) -> Path:
    return cache_folder("facts") / f"{_digest(repr((VERSION, key)).encode())}.json"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
