"""The dementia detector: BERT on the words, DeiT on the spectrogram, and the layers that fuse them.

Fine-tuned encoders are part of the network. Frozen ones are part of the front end, so that their output is cached.
"""

from typing import TYPE_CHECKING, Any, Self

import keras
import numpy as np
from keras import ops

from dementia.encoders import ImageEncoder, TextEncoder, load_image_encoder, load_text_encoder
from dementia.layers.detector import Detector
from dementia.settings import DementiaSettings
from dementia.spectrogram import SIZE, SUMMARY_SIZE, SpectrogramImage
from rbafe.core.cache import Entry
from rbafe.core.loops import Tensor, map_in_batches
from rbafe.core.model.linear_path import Part
from rbafe.core.model.network import Examples, FrontEnd, Network
from rbafe.core.pretrained import speech
from rbafe.core.pretrained.whisper import WhisperEncoder, load_whisper_encoder
from rbafe.core.signal.level import find_speech
from rbafe.core.task import Task

if TYPE_CHECKING:  # The tokenizer needs TensorFlow, and the network runs on any backend.
    from dementia.tokenizer import WordPiece

FEATURES_VERSION = 3
WINDOWS_AT_ONCE = 4
SPEECH_ROWS = 64
SAMPLED_CROPS = 128
WORDS = Part("text_summary")
VIEWS_WITH_WORDS = ({speech.MOMENTS: 1.0, WORDS: 0.3}, {speech.MOMENTS: 0.3, WORDS: 1.0}, {WORDS: 1.0})
STATIC_SHAPES = keras.backend.backend() == "jax"  # where no shape may depend on a value


@keras.saving.register_keras_serializable(package="dementia")
class SpeechAndWordsFrontEnd(FrontEnd):
    """A waveform and its text to `image`, (1, ...), and to `text` and `mask`, (windows, tokens, ...).

    They are pixels and token ids or, where an encoder is given, its output. `summary` holds statistics of the
    spectrogram; an encoder adds `text_summary`, the mean [CLS] row, or `image_summary`, each band's mean patch.
    With a speech encoder, `image` is its states at SPEECH_ROWS even times, and its statistics are added.
    """

    def __init__(
        self,
        *,
        sample_rate: int,
        trim_db: float | None,
        tokenizer: "WordPiece | None",
        text_encoder: TextEncoder | None = None,
        image_encoder: ImageEncoder | None = None,
        speech_encoder: WhisperEncoder | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.sample_rate, self.trim_db, self.reads_text = sample_rate, trim_db, tokenizer is not None
        self.spectrogram = SpectrogramImage(sample_rate=sample_rate)
        self.tokenizer, self.text_encoder, self.image_encoder = tokenizer, text_encoder, image_encoder
        self.speech_encoder = speech_encoder
        self.trainable, self.built = False, True

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        spoken = find_speech(inputs["waveform"], trim_db=self.trim_db)
        image, summary = self.spectrogram.analyse(spoken)
        features = {"image": ops.cast(image[None], "float16"), "summary": summary[None]}
        if self.image_encoder:
            rows = self.image_encoder(image[None])
            patches = ops.reshape(rows[:, self.image_encoder.prefix :], (_bands(self.image_encoder), -1, rows.shape[2]))
            features |= {
                "image": ops.cast(rows, "float16"),
                "image_summary": ops.reshape(ops.mean(patches, 1), (1, -1)),
            }
        if self.speech_encoder:
            features |= speech.encode(self.speech_encoder, spoken)
            features["image"] = _at_even_times(features.pop("speech"))[None]
        if self.tokenizer:
            ids, mask = self.tokenizer.windows(self.tokenizer(inputs["text"]))
            features |= {"text": self._encoded(ids, mask) if self.text_encoder else ids, "mask": mask}
        if self.text_encoder:
            features["text_summary"] = ops.mean(ops.cast(features["text"][:, 0], "float32"), axis=0, keepdims=True)
        return features

    def _encoded(self, ids: Tensor, mask: Tensor) -> Tensor:
        total, length = ops.shape(ids)

        def encode(first: Tensor, _count: Tensor) -> Tensor:
            rows = self.text_encoder(*_without_padding(ids[first : first + 1], mask[first : first + 1]))  # type: ignore[misc]
            padded = ops.pad(rows, [[0, 0], [0, length - ops.shape(rows)[1]], [0, 0]])
            return ops.reshape(padded, (1, length, rows.shape[2]))

        return map_in_batches(encode, total, limit=1, dtype="float16")

    def describe(self) -> object:
        parts = (self.tokenizer, self.text_encoder, self.image_encoder)
        configs = [part and part.get_config() | {"name": None, "dtype": None} for part in parts]
        return FEATURES_VERSION, self.sample_rate, self.trim_db, configs, self.speech_encoder and speech.VERSION

    def get_config(self) -> dict[str, Any]:
        return self.config_of("sample_rate", "trim_db", "tokenizer", "text_encoder", "image_encoder", "speech_encoder")

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        import dementia.tokenizer  # noqa: F401  (registers its layer)

        return super().from_config(config)


@keras.saving.register_keras_serializable(package="dementia")
class DementiaNetwork(Network):
    """A window is `tokens` tokens of the transcript, with the image of the whole recording."""

    settings_type = DementiaSettings
    windows_at_once = WINDOWS_AT_ONCE

    def __init__(
        self,
        settings: DementiaSettings,
        task: Task,
        *,
        widths: dict[str, int],
        statistics: dict[str, int],
        text_encoder: TextEncoder | None = None,
        image_encoder: ImageEncoder | None = None,
        **kwargs: Any,
    ) -> None:
        listens = speech.MOMENTS.name in statistics
        views = (*speech.VIEWS, *(VIEWS_WITH_WORDS if "text" in widths else ())) if listens else ()
        super().__init__(settings, task, statistics, views, **kwargs)
        self.speech_mix = speech.LayerMix(widths["image"]) if listens else None
        self.statistics = dict(statistics)
        self.widths, self.text_encoder, self.image_encoder = dict(widths), text_encoder, image_encoder
        self.detector = Detector(
            task.outputs,
            **settings.model_dump(
                include={"modality", "context", "context_layers", "transport", "resampler", "fusion"}
            ),
            residual=settings.context_residual,
            gate=settings.image_gate,
            length=settings.tokens,
            width=settings.width,
        )
        self.detector.build({name: (None, None, width) for name, width in widths.items()})
        self.supports_jit = STATIC_SHAPES  # Otherwise each batch is cut to its longest text.
        self.built = True

    def call(self, windows: dict[str, Tensor], training: bool = False) -> Tensor:
        inputs = {}
        if "text" in self.widths:
            text, inputs["mask"] = _without_padding(windows["text"], windows["mask"])
            inputs["text"] = self.text_encoder(text, inputs["mask"], training=training) if self.text_encoder else text
        if "image" in self.widths:
            image = self.speech_mix(windows["image"]) if self.speech_mix else windows["image"]
            inputs["image"] = self.image_encoder(image, training=training) if self.image_encoder else image
        return self.detector(inputs, training=training)

    def output_layer(self) -> keras.layers.Layer:
        return self.detector.to_logits

    def adapt(self, train: Examples) -> None:
        super().adapt(train)
        if self.speech_mix:
            self.speech_mix.adapt(self.sample(train, SAMPLED_CROPS)["image"])

    def inspect(self, validation: Examples) -> dict[str, Any]:
        return self.speech_mix.record() if self.speech_mix else {}

    def crop(self, entry: Entry, random: np.random.Generator) -> dict[str, np.ndarray]:
        crop = {"image": entry.array("image")[0]} if "image" in self.widths else {}
        if "text" in self.widths:
            window = int(random.integers(entry.length("mask")))
            crop |= {name: entry.rows(name, window, window + 1)[0] for name in ("text", "mask")}
        return crop

    def window_count(self, features: dict[str, Tensor]) -> Tensor:
        return ops.shape(features["mask" if "text" in self.widths else "image"])[0]

    def windows(self, features: dict[str, Tensor], numbers: Tensor) -> dict[str, Tensor]:
        windows = {"image": ops.take(features["image"], numbers * 0, axis=0)} if "image" in self.widths else {}
        if "text" in self.widths:
            windows |= {name: ops.take(features[name], numbers, axis=0) for name in ("text", "mask")}
        return windows

    def get_config(self) -> dict[str, Any]:
        encoders = {"text_encoder": self.text_encoder, "image_encoder": self.image_encoder}
        sizes = {"widths": dict(self.widths), "statistics": dict(self.statistics)}
        return {**super().get_config(), **sizes, **keras.saving.serialize_keras_object(encoders)}


def _bands(encoder: ImageEncoder) -> int:
    """Rows of patches, each a band of frequencies."""
    return SIZE // encoder.patch


def _at_even_times(steps: Tensor) -> Tensor:
    """(steps, ...) to (SPEECH_ROWS, ...), each row the mean of its stretch. A short recording's steps are repeated."""
    total = ops.shape(steps)[0]
    edges = ops.arange(SPEECH_ROWS + 1, dtype="int32")[:, None] * total // SPEECH_ROWS
    index = ops.arange(total, dtype="int32")
    inside = ops.cast(ops.logical_and(index >= edges[:-1], index < ops.maximum(edges[1:], edges[:-1] + 1)), "float32")
    means = ops.matmul(inside / ops.sum(inside, 1, True), ops.reshape(ops.cast(steps, "float32"), (total, -1)))
    return ops.cast(ops.reshape(means, (SPEECH_ROWS, *steps.shape[1:])), steps.dtype)


def _without_padding(text: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Cut a batch to its longest text, so that no work is spent on padding."""
    if STATIC_SHAPES:
        return text, mask
    longest = ops.max(ops.sum(ops.cast(mask, "int32"), axis=1))
    return text[:, :longest], mask[:, :longest]


def build_front_end(settings: DementiaSettings) -> FrontEnd:
    from dementia.tokenizer import load_tokenizer

    whisper = None if settings.modality == "text" else settings.speech_encoder
    return SpeechAndWordsFrontEnd(
        sample_rate=settings.sample_rate,
        trim_db=settings.trim_db,
        tokenizer=None if settings.modality == "audio" else load_tokenizer(settings.text_encoder, settings.tokens),
        speech_encoder=load_whisper_encoder(whisper) if whisper else None,
        **({} if settings.fine_tune else _load_encoders(settings)),
    )


def build_network(settings: DementiaSettings, task: Task, front_end: FrontEnd) -> Network:
    own = _load_encoders(settings) if settings.fine_tune else {}
    encoders = {name: own.get(f"{name}_encoder") or getattr(front_end, f"{name}_encoder") for name in ("text", "image")}
    widths = {name: encoder.width for name, encoder in encoders.items() if encoder}
    statistics = {"text_summary": widths["text"]} if "text" in widths else {}
    if image := encoders["image"]:
        statistics |= {"summary": SUMMARY_SIZE, "image_summary": _bands(image) * image.width}
    if listener := front_end.speech_encoder:
        widths["image"] = listener.width
        statistics |= speech.statistics_sizes(listener.width)
    return DementiaNetwork(settings, task, widths=widths, statistics=statistics, **own)


def _load_encoders(settings: DementiaSettings) -> dict[str, Any]:
    sees = settings.modality != "text" and not settings.speech_encoder
    return {
        "text_encoder": None if settings.modality == "audio" else load_text_encoder(settings.text_encoder),
        "image_encoder": load_image_encoder(settings.image_encoder) if sees else None,
    }
