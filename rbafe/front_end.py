"""RBA-FE's front end: the six features, their statistics, and any speech encoder."""

from typing import Any

import keras

from rbafe.core.loops import Tensor
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.pretrained import speech
from rbafe.core.pretrained.whisper import WhisperEncoder
from rbafe.core.signal.level import find_speech
from rbafe.features import six, summary

FEATURES_VERSION = 5


@keras.saving.register_keras_serializable(package="rbafe")
class AcousticFrontEnd(FrontEnd):
    """A waveform to `frames`, (frames, six.COLUMNS) in float16, and their `summary`, (1, summary.SIZE).

    An `encoder` adds what `speech.encode` gives.
    """

    def __init__(
        self, *, sample_rate: int, trim_db: float | None, encoder: WhisperEncoder | None = None, name: str | None = None
    ) -> None:
        super().__init__(name)
        self.sample_rate, self.trim_db = sample_rate, trim_db
        self.six_features = six.SixFeatures(sample_rate=sample_rate)
        self.encoder = encoder
        self.trainable, self.built = False, True

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        spoken = find_speech(inputs["waveform"], trim_db=self.trim_db)
        frames = self.six_features.analyse(spoken, "float16")
        features = {"frames": frames, "summary": summary.summarise(frames, self.sample_rate)[None]}
        return features | (speech.encode(self.encoder, spoken) if self.encoder else {})

    def describe(self) -> object:
        return FEATURES_VERSION, self.sample_rate, self.trim_db, self.encoder and speech.VERSION

    def get_config(self) -> dict[str, Any]:
        return self.config_of("sample_rate", "trim_db", "encoder")
