"""From a model's file to a function that scores waveforms, by the quickest way that its size allows."""

import hashlib
import importlib.resources
import io
import os
import tempfile
import threading
import zipfile
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from rbafe.core.backend.tracing import trace_on_waveforms
from rbafe.core.data.columns import NO_TASK
from rbafe.core.model.frozen_graph import Score, freeze, load_frozen
from rbafe.core.model.scorer import Scorer, load_scorer
from rbafe.core.runs.saved import SavedRun, damaged
from rbafe.core.utils.disk_cache import Arrays, cache_entry, cached_arrays
from rbafe.core.utils.errors import InputError

MOST_FROZEN_BYTES = 2**28  # A frozen graph is a second copy of the weights, in memory and in the cache.
MOST_CACHED_BYTES = 2**30  # Beyond this, the graphs used longest ago are deleted.


class Predictor:
    """It keeps to the model as it was when opened, even if the run is then deleted or trained again."""

    def __init__(self, saved: SavedRun) -> None:
        self._saved, self._code, self._lock = saved, code_version(saved.spec.name), threading.Lock()
        self._score: Score | None = None
        self._model = saved.model.read_bytes() if saved.model.stat().st_size <= MOST_FROZEN_BYTES else b""
        if self._model:
            _check_archive(self._model, saved.model)
        else:
            self.scorer = load_scorer(saved)
            self._score = trace_on_waveforms(
                self.scorer.portable, reads_text=self.scorer.front_end.reads_text, takes_task=True
            )

    def __call__(self, waveform: np.ndarray, text: str | None, task: int = NO_TASK) -> dict[str, np.ndarray]:
        with self._lock:
            self._score = self._score or load_frozen(self.frozen())
        return self._score(waveform, text, task)

    def frozen(self) -> Arrays:
        """From the user's own cache. A run never holds a graph, since a stranger's could read and write files."""
        try:
            entry = cache_entry("graphs", (hashlib.sha256(self._model).hexdigest(), self._code))
        except InputError:
            return freeze(self._fresh_scorer())
        # From a Scorer of its own, so that no change made to `scorer` can reach the cache.
        graph = cached_arrays(entry, lambda: freeze(self._fresh_scorer()))
        with suppress(OSError):
            os.utime(entry.path)
            _prune(entry.path.parent)
        return graph

    @cached_property
    def scorer(self) -> Scorer:
        return self._fresh_scorer()

    def _fresh_scorer(self) -> Scorer:
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "model.keras")  # Keras opens nothing but paths.
            copy.write_bytes(self._model)
            return load_scorer(self._saved, copy)


def _check_archive(model: bytes, path: Path) -> None:
    """Keras would find the damage too, but only once the model is used."""
    with zipfile.ZipFile(io.BytesIO(model)) as archive:
        if member := archive.testzip():
            raise damaged(path, f"{member} fails its checksum")


@cache
def code_version(package: str) -> str:
    """It changes with any line of the code that traces a graph, released or not."""
    roots = (Path(str(importlib.resources.files(name))) for name in sorted({"rbafe", package}))
    sources = b"".join(path.read_bytes() for root in roots for path in sorted(root.rglob("*.py")))
    return " ".join([hashlib.sha256(sources).hexdigest(), *(library.__version__ for library in (tf, keras, np))])


def _prune(folder: Path) -> None:
    kept = 0
    for path in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime_ns):
        kept += path.stat().st_size
        if kept > MOST_CACHED_BYTES:
            path.unlink()
