"""From a model's file to a function that scores waveforms, by the quickest way that its size allows."""

import io
import tempfile
import threading
import zipfile
from functools import cached_property
from pathlib import Path

import numpy as np

from rbafe.core.model.frozen import Score, freeze, thaw
from rbafe.core.model.graph_cache import cached_graph, code_version
from rbafe.core.model.saved import SavedRun, damaged
from rbafe.core.model.scorer import Scorer, load_scorer
from rbafe.core.model.tracing import on_waveforms

MOST_FROZEN_BYTES = 2**28  # A frozen graph is a second copy of the weights, in memory and in the cache.


class Engine:
    """It keeps to the model as it was when opened, even if the run is then deleted or trained again."""

    def __init__(self, saved: SavedRun) -> None:
        self._saved, self._code, self._lock = saved, code_version(saved.family.name), threading.Lock()
        self._score: Score | None = None
        self._model = saved.model.read_bytes() if saved.model.stat().st_size <= MOST_FROZEN_BYTES else b""
        if self._model:
            _check_archive(self._model, saved.model)
        else:
            self.scorer = load_scorer(saved)
            self._score = on_waveforms(self.scorer.portable, reads_text=self.scorer.front_end.reads_text)

    def __call__(self, waveform: np.ndarray, text: str | None) -> dict[str, np.ndarray]:
        with self._lock:
            self._score = self._score or thaw(self.frozen())
        return self._score(waveform, text)

    def frozen(self) -> bytes:
        # From a Scorer of its own, so that no change made to `scorer` can reach the cache.
        return cached_graph(self._model, self._code, lambda: freeze(self._fresh_scorer()))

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


def prepare_predictions(saved: SavedRun) -> None:
    """Call it when training ends, so that the very first `predict` finds its graph in the cache."""
    if saved.model.stat().st_size <= MOST_FROZEN_BYTES:
        Engine(saved).frozen()
