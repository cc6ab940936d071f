"""Frozen graphs, kept in the user's own cache. A run never holds one: a stranger's graph could read and write files."""

import hashlib
import importlib.resources
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from rbafe.core.cache_folder import cache_folder
from rbafe.core.errors import InputError
from rbafe.core.files import written_whole

MOST_BYTES = 2**30  # Beyond this, the graphs used longest ago are deleted.
CHECKSUM_BYTES = 32


def cached_graph(model: bytes, code: str, build: Callable[[], bytes]) -> bytes:
    """What `build` returns. A cache that is damaged, full or read-only costs only the time to build it again."""
    try:
        folder = cache_folder("graphs")
    except InputError:
        return build()
    path = folder / f"{_digest(_digest(model) + code.encode()).hex()}.graph"
    with suppress(OSError), path.open("rb") as file:
        checksum, graph = file.read(CHECKSUM_BYTES), file.read()
        if checksum == _digest(graph):
            with suppress(OSError):
                path.touch()
            return graph
    graph = build()
    with suppress(OSError):
        with written_whole(path) as partial:
            partial.write_bytes(_digest(graph) + graph)
        _prune(folder)
    return graph


@cache
def code_version(package: str) -> str:
    """It changes with any line of the code that traces a graph, released or not."""
    roots = (Path(str(importlib.resources.files(name))) for name in sorted({"rbafe", package}))
    sources = b"".join(path.read_bytes() for root in roots for path in sorted(root.rglob("*.py")))
    return " ".join([_digest(sources).hex(), *(library.__version__ for library in (tf, keras, np))])


def _prune(folder: Path) -> None:
    kept = 0
    for path in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime_ns):
        kept += path.stat().st_size
        if kept > MOST_BYTES:
            path.unlink()


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
