"""A trained RBA-FE as a feature extractor."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from keras import ops

from rbafe.core.errors import InputError
from rbafe.core.isolation import isolated
from rbafe.core.loops import Tensor
from rbafe.core.model.given import Given, given_recordings, naming, signal_of
from rbafe.core.model.scorer import Scorer
from rbafe.core.model.tracing import on_waveforms
from rbafe.core.model.trained import TrainedModel
from rbafe.core.progress import map_in_threads
from rbafe.core.recording import Recording


@isolated()
def embeddings(scorer: Scorer, recordings: Sequence[Given]) -> np.ndarray:
    embed, rate = _embedder(scorer), scorer.settings.sample_rate

    def embed_one(recording: Given) -> np.ndarray:
        try:
            return embed(signal_of(recording, rate))
        except InputError as error:
            raise naming(recording, error) from None

    return np.array(map_in_threads(embed_one, recordings, description="Embedding"))


@lru_cache(maxsize=1)  # Tracing takes seconds.
def _embedder(scorer: Scorer) -> Callable[[np.ndarray], np.ndarray]:
    """Each network has a space of its own, so an ensemble's embeddings are joined, not averaged."""

    def embed(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        features = scorer.front_end(inputs)
        return {"embedding": ops.concatenate([network.embed(features) for network in scorer.networks])}

    graph = on_waveforms(embed, reads_text=False)
    return lambda waveform: graph(waveform, None)["embedding"]


class RbafeModel(TrainedModel):
    """What `rbafe.load` returns."""

    @isolated()
    def embed(self, audio: Any, *, sample_rate: int | None = None) -> pd.DataFrame:
        """A row of numbers for each recording, given as to `predict`: the Bi-LSTM's output, averaged over time.

        Rows are in the order given, under their paths. A recording that cannot be used raises InputError.
        """
        recordings = given_recordings(audio, sample_rate, self.settings)
        paths = [each.name for each in recordings if isinstance(each, Recording)]
        index = pd.Index(paths, name="path") if paths else None
        return pd.DataFrame(embeddings(self.scorer, recordings), index).add_prefix("embedding_")
