"""A trained RBA-FE as a feature extractor."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from keras import ops

from rbafe.core.api.trained_model import TrainedModel
from rbafe.core.backend.loops import Tensor
from rbafe.core.backend.startup import preserve_global_state
from rbafe.core.backend.tracing import trace_on_waveforms
from rbafe.core.corpora.inputs import AudioInput, audio_inputs, error_naming, signal_of
from rbafe.core.data.recording import Recording
from rbafe.core.model.scorer import Scorer
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.progress import map_in_threads


@preserve_global_state()
def embeddings(scorer: Scorer, recordings: Sequence[AudioInput]) -> np.ndarray:
    if scorer.settings.probe_only and not scorer.front_end.format_1:
        raise InputError(
            "This model is a linear probe alone, with no network to embed by; train with linear_share=auto."
        )
    embed, rate = _embedder(scorer), scorer.settings.sample_rate

    def embed_one(recording: AudioInput) -> np.ndarray:
        try:
            return embed(signal_of(recording, rate))
        except InputError as error:
            raise error_naming(recording, error) from None

    return np.array(map_in_threads(embed_one, recordings, description="Embedding"))


@lru_cache(maxsize=1)  # Tracing takes seconds.
def _embedder(scorer: Scorer) -> Callable[[np.ndarray], np.ndarray]:
    """Each network has a space of its own, so an ensemble's embeddings are joined, not averaged."""

    def embed(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        features = scorer.front_end.of_sound(inputs["waveform"])
        return {"embedding": ops.concatenate([network.embed(features) for network in scorer.networks])}

    graph = trace_on_waveforms(embed, reads_text=False)
    return lambda waveform: graph(waveform, None)["embedding"]


class RbafeModel(TrainedModel):
    """What `rbafe.load` returns."""

    @preserve_global_state()
    def embed(self, audio: Any, *, sample_rate: int | None = None) -> pd.DataFrame:
        """A row of numbers for each recording, given as to `predict`: the Bi-LSTM's output, averaged over time.

        Rows are in the order given, under their paths. A recording that cannot be used raises InputError.
        """
        recordings = audio_inputs(audio, sample_rate, self.settings)
        paths = [each.name for each in recordings if isinstance(each, Recording)]
        index = pd.Index(paths, name="path") if paths else None
        return pd.DataFrame(embeddings(self.scorer, recordings), index).add_prefix("embedding_")
