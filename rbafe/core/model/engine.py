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
from rbafe.core.model.scorer import Scorer, load_scorer, on_waveforms

MOST_FROZEN_BYTES = 2**28  # Freezing copies the weights several times, and a graph cannot exceed 2 GB.


class Engine:
    """It keeps to the model as it was when opened, even if the run is then deleted or trained again."""

    def __init__(self, saved: SavedRun) -> None:
        self._saved, self._code, self._lock = saved, code_version(saved.family.name), threading.Lock()
        self._by_dtype: dict[str, Score] = {}
        self._model = saved.model.read_bytes() if saved.model.stat().st_size <= MOST_FROZEN_BYTES else b""
        if self._model:
            _check_archive(self._model, saved.model)
        else:
            self.scorer = load_scorer(saved)
            traced = on_waveforms(self.scorer.portable, reads_text=self.scorer.front_end.reads_text)
            self._by_dtype = dict.fromkeys(["float32", "float16"], traced)

    def __call__(self, waveform: np.ndarray, text: str | None) -> dict[str, np.ndarray]:
        return self.ready("float16" if waveform.dtype == np.float16 else "float32")(waveform, text)

    def ready(self, dtype: str) -> Score:
        with self._lock:
            if dtype not in self._by_dtype:
                # From a Scorer of its own, so that no change made to `scorer` can reach the cache.
                graph = cached_graph(self._model, self._code, dtype, lambda: freeze(self._fresh_scorer(), dtype))
                self._by_dtype[dtype] = thaw(graph)
            return self._by_dtype[dtype]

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
        Engine(saved).ready("float32")
