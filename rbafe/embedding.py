"""A trained RBA-FE as a feature extractor."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from keras import ops

from rbafe.core.api.isolation import isolated
from rbafe.core.api.model import Model
from rbafe.core.audio.reading import read_source
from rbafe.core.corpora.frames import recordings_in
from rbafe.core.errors import InputError
from rbafe.core.inputs import list_recordings
from rbafe.core.loops import Tensor
from rbafe.core.model.scorer import Scorer, on_waveforms
from rbafe.core.progress import map_in_threads
from rbafe.core.recording import Recording


@isolated()
def embeddings(scorer: Scorer, recordings: Sequence[Recording]) -> np.ndarray:
    embed, rate = _embedder(scorer), scorer.settings.sample_rate

    def embed_one(recording: Recording) -> np.ndarray:
        try:
            if recording.problem:
                raise InputError(recording.problem)
            return embed(read_source(recording.audio, rate, compact=True))
        except InputError as error:
            raise InputError(f"{recording.name}: {error}.") from None

    return np.array(map_in_threads(embed_one, recordings, description="Embedding"))


@lru_cache(maxsize=1)  # Tracing takes seconds.
def _embedder(scorer: Scorer) -> Callable[[np.ndarray], np.ndarray]:
    """Each network has a space of its own, so an ensemble's embeddings are joined, not averaged."""

    def embed(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        features = scorer.front_end(inputs)
        return {"embedding": ops.concatenate([network.embed(features) for network in scorer.networks])}

    graph = on_waveforms(embed, reads_text=False)
    return lambda waveform: graph(waveform, None)["embedding"]


class RbafeModel(Model):
    """What `rbafe.load` returns."""

    @isolated()
    def embed(self, audio: Any, *, sample_rate: int | None = None) -> pd.DataFrame:
        """A row of numbers for each recording, given as to `predict`: the Bi-LSTM's output, averaged over time.

        Rows are in the order given, under their paths. A recording that cannot be used raises InputError.
        """
        if isinstance(audio, pd.DataFrame):
            return self.embed_recordings(recordings_in(audio, self.settings))
        given: list[Any] = [audio] if isinstance(audio, str | os.PathLike | np.ndarray) else list(audio)
        if not any(isinstance(each, np.ndarray) for each in given):
            return self.embed_recordings(list_recordings(given, self.settings))
        if sample_rate is None:
            raise InputError("Arrays do not carry their rate; pass sample_rate=.")
        signals = (self.hear_array(each, sample_rate, None).signal for each in given)
        return _table(np.array([_embedder(self.scorer)(signal) for signal in signals]), None)

    def embed_recordings(self, recordings: Sequence[Recording]) -> pd.DataFrame:
        return _table(embeddings(self.scorer, recordings), pd.Index([each.name for each in recordings], name="path"))


def _table(rows: np.ndarray, index: pd.Index | None) -> pd.DataFrame:
    return pd.DataFrame(rows, index).add_prefix("embedding_")
