"""The dementia detector's front end: a spectrogram and tokens, or what frozen encoders make of them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import keras
from keras import ops

from dementia.encoders.image import ImageEncoder
from dementia.spectrogram import SpectrogramImage
from rbafe.core.backend.loops import Tensor
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.pretrained import speech, words
from rbafe.core.pretrained.bert import TextEncoder
from rbafe.core.pretrained.transformer import SpeechEncoder

if TYPE_CHECKING:  # The tokenizer needs TensorFlow, and the network runs on any backend.
    from rbafe.core.pretrained.tokenizers import Tokenizer

FEATURES_VERSION = 5
SPEECH_ROWS = 64


@keras.saving.register_keras_serializable(package="dementia")
class SpeechAndWordsFrontEnd(FrontEnd):
    """A waveform and its text to `image`, (1, ...), and to `text` and `mask`, (windows, tokens, ...).

    They are pixels and token ids or, where an encoder is given, its output. `summary` holds statistics of the
    spectrogram; an encoder adds those of `words.encode`, or `image_summary`, each band's mean patch.
    With a speech encoder, `image` is its states at SPEECH_ROWS even times, and its statistics are added.
    """

    def __init__(
        self,
        *,
        tokenizer: "Tokenizer | None",
        text_encoder: TextEncoder | None = None,
        image_encoder: ImageEncoder | None = None,
        speech_encoder: SpeechEncoder | None = None,
        further_encoders: Sequence[SpeechEncoder] = (),
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        self.reads_text = tokenizer is not None
        self.spectrogram = SpectrogramImage(sample_rate=self.sample_rate)
        self.tokenizer, self.text_encoder, self.image_encoder = tokenizer, text_encoder, image_encoder
        self.speech_encoder, self.further_encoders = speech_encoder, list(further_encoders)
        self.trainable, self.built = False, True

    def speech_encoders(self) -> list[SpeechEncoder]:
        return [self.speech_encoder, *self.further_encoders] if self.speech_encoder else []

    def of_sound(self, waveform: Tensor, *, encoders: int | None = None) -> dict[str, Tensor]:
        spoken = self.find_speech(waveform)
        image, summary = self.spectrogram.analyse(spoken)
        features = {"image": ops.cast(image[None], "float16"), "summary": summary[None]}
        if self.image_encoder:
            rows = self.image_encoder(image[None])
            patches = ops.reshape(rows[:, self.image_encoder.prefix :], (self.image_encoder.bands, -1, rows.shape[2]))
            features |= {
                "image": ops.cast(rows, "float16"),
                "image_summary": ops.reshape(ops.mean(patches, 1), (1, -1)),
            }
        if self.speech_encoder:
            features |= speech.encode(self.speech_encoders()[:encoders], spoken, format_1=self.format_1)
            features["image"] = _at_even_times(features.pop("speech"))[None]
        return features

    def of_text(self, text: Tensor) -> dict[str, Tensor]:
        assert self.tokenizer
        if not self.text_encoder:
            return dict(zip(("text", "mask"), self.tokenizer.windows(self.tokenizer(text)), strict=True))
        features = words.encode(self.tokenizer, self.text_encoder, text)
        if self.format_1:
            features["text_summary"] = ops.mean(ops.cast(features["text"][:, 0], "float32"), axis=0, keepdims=True)
        return features

    def describe_sound(self) -> tuple[object, list[keras.layers.Layer]]:
        return (FEATURES_VERSION, self.speech_encoder and speech.VERSION), [self.image_encoder, *self.speech_encoders()]

    def describe_text(self) -> tuple[object, list[keras.layers.Layer]]:
        return (FEATURES_VERSION, words.VERSION, self.format_1), [self.tokenizer, self.text_encoder]

    def get_config(self) -> dict[str, Any]:
        return self.config_of("tokenizer", "text_encoder", "image_encoder", "speech_encoder", "further_encoders")

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        import rbafe.core.pretrained.tokenizers  # noqa: F401  (registers its layers)

        return super().from_config(config)


def _at_even_times(steps: Tensor) -> Tensor:
    """(steps, ...) to (SPEECH_ROWS, ...), each row the mean of its segment. A short recording's steps are repeated."""
    total = ops.shape(steps)[0]
    edges = ops.arange(SPEECH_ROWS + 1, dtype="int32")[:, None] * total // SPEECH_ROWS
    index = ops.arange(total, dtype="int32")
    inside = ops.cast(ops.logical_and(index >= edges[:-1], index < ops.maximum(edges[1:], edges[:-1] + 1)), "float32")
    means = ops.matmul(inside / ops.sum(inside, 1, True), ops.reshape(ops.cast(steps, "float32"), (total, -1)))
    return ops.cast(ops.reshape(means, (SPEECH_ROWS, *steps.shape[1:])), steps.dtype)
