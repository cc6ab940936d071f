"""RBA-FE's front end: the six features, their statistics, and any encoders."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import keras
import numpy as np

from rbafe.core.backend.loops import Tensor
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.pretrained import speech, words
from rbafe.core.pretrained.bert import TextEncoder
from rbafe.core.pretrained.transformer import SpeechEncoder
from rbafe.features import six, summary, summary_format1

if TYPE_CHECKING:  # The tokenizers need TensorFlow, and the network runs on any backend.
    from rbafe.core.pretrained.tokenizers import Tokenizer

FEATURES_VERSION = 6


@keras.saving.register_keras_serializable(package="rbafe")
class AcousticFrontEnd(FrontEnd):
    """A waveform to `frames` of the six features in float16, one every `hop` samples, and their `summary`, (1, size).

    Speech encoders add what `speech.encode` gives, and a text encoder the statistics of `words.encode`.
    """

    def __init__(
        self,
        *,
        hop: int = six.FRAME,
        noise_floor_db: float | None = None,
        encoder: SpeechEncoder | None = None,
        further_encoders: Sequence[SpeechEncoder] = (),
        tokenizer: "Tokenizer | None" = None,
        text_encoder: TextEncoder | None = None,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        self.hop, self.noise_floor_db, self.encoder = hop, noise_floor_db, encoder
        self.further_encoders, self.tokenizer, self.text_encoder = list(further_encoders), tokenizer, text_encoder
        self.reads_text = tokenizer is not None
        self.six_features = six.SixFeatures(sample_rate=self.sample_rate, hop=hop, noise_floor_db=noise_floor_db)
        self.trainable, self.built = False, True

    def speech_encoders(self) -> list[SpeechEncoder]:
        return [self.encoder, *self.further_encoders] if self.encoder else []

    def of_sound(self, waveform: Tensor, *, encoders: int | None = None) -> dict[str, Tensor]:
        spoken = self.find_speech(waveform)
        frames = self.six_features.analyse(spoken, "float16")
        if self.format_1:
            statistics = summary_format1.summarise(frames, self.sample_rate)
        else:
            statistics = summary.summarise(frames, self.sample_rate, self.hop)
        encoded = (
            speech.encode(self.speech_encoders()[:encoders], spoken, format_1=self.format_1) if self.encoder else {}
        )
        return {"frames": frames, "summary": statistics[None], **encoded}

    def readable(self, statistics: np.ndarray) -> dict[str, float]:
        return {} if self.format_1 else summary.readable(statistics[0])

    def of_text(self, text: Tensor) -> dict[str, Tensor]:
        assert self.tokenizer and self.text_encoder
        encoded = words.encode(self.tokenizer, self.text_encoder, text)
        return {name: encoded[name] for name in (words.LAYERS, words.COUNTS)}

    def describe_sound(self) -> tuple[object, list[keras.layers.Layer]]:
        settings = FEATURES_VERSION, self.hop, self.noise_floor_db, self.encoder and speech.VERSION
        return settings, self.speech_encoders()

    def describe_text(self) -> tuple[object, list[keras.layers.Layer]]:
        return words.VERSION, [self.tokenizer, self.text_encoder]

    def get_config(self) -> dict[str, Any]:
        return self.config_of("hop", "noise_floor_db", "encoder", "further_encoders", "tokenizer", "text_encoder")

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        import rbafe.core.pretrained.tokenizers  # noqa: F401  (registers its layers)

        return super().from_config(config)
