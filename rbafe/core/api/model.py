"""What `load` returns."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from rbafe.core.api.isolation import isolated
from rbafe.core.api.toolkit import start_keras
from rbafe.core.corpora.frames import recordings_in
from rbafe.core.model.saved import SavedRun
from rbafe.core.model.trained import TrainedModel


class Model(TrainedModel):
    """A trained model inside someone's program: it leaves their seeds alone, and takes their pandas tables."""

    def __init__(self, saved: SavedRun) -> None:
        start_keras()
        super().__init__(saved)

    explain, export = isolated()(TrainedModel.explain), isolated()(TrainedModel.export)

    @isolated()
    def predict(
        self, audio: Any, *, sample_rate: int | None = None, text: str | Sequence[str] | None = None
    ) -> pd.DataFrame:
        if isinstance(audio, pd.DataFrame):
            return self.predict_recordings(recordings_in(audio, self.settings), text)
        return super().predict(audio, sample_rate=sample_rate, text=text)
