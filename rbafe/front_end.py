"""RBA-FE's front end: the six features, their statistics, and any speech encoder."""

from typing import Any

import keras

from rbafe.core.backend.loops import Tensor
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.pretrained import speech
from rbafe.core.pretrained.transformer import SpeechEncoder
from rbafe.features import six, summary, summary_format1

FEATURES_VERSION = 6


@keras.saving.register_keras_serializable(package="rbafe")
class AcousticFrontEnd(FrontEnd):
    """A waveform to `frames` of the six features in float16, one every `hop` samples, and their `summary`, (1, size).

    An `encoder` adds what `speech.encode` gives.
    """

    def __init__(
        self,
        *,
        hop: int = six.FRAME,
        noise_floor_db: float | None = None,
        encoder: SpeechEncoder | None = None,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        self.hop, self.noise_floor_db, self.encoder = hop, noise_floor_db, encoder
        self.six_features = six.SixFeatures(sample_rate=self.sample_rate, hop=hop, noise_floor_db=noise_floor_db)
        self.trainable, self.built = False, True

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        spoken = self.find_speech(inputs["waveform"])
        frames = self.six_features.analyse(spoken, "float16")
        if spoken.active is None:
            statistics = summary_format1.summarise(frames, self.sample_rate)
        else:
            statistics = summary.summarise(frames, self.sample_rate, self.hop)
        features = {"frames": frames, "summary": statistics[None]}
        return features | (speech.encode(self.encoder, spoken) if self.encoder else {})

    def describe(self) -> object:
        return FEATURES_VERSION, self.hop, self.noise_floor_db, self.encoder and speech.VERSION

    def get_config(self) -> dict[str, Any]:
        return self.config_of("hop", "noise_floor_db", "encoder")
