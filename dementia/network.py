"""The dementia detector's network: any encoders that are fine-tuned, and the layers that fuse them."""

from typing import Any

import keras
import numpy as np
from keras import ops

from dementia.encoders import ImageEncoder, TextEncoder
from dementia.layers.common import without_padding
from dementia.layers.detector import Detector
from dementia.settings import DementiaSettings
from rbafe.core.cache import Entry
from rbafe.core.loops import STATIC_SHAPES, Tensor
from rbafe.core.model.examples import Examples
from rbafe.core.model.linear_path import Part
from rbafe.core.model.network import Network
from rbafe.core.pretrained import speech
from rbafe.core.task import Task

WINDOWS_AT_ONCE = 4
SAMPLED_CROPS = 128
WORDS = Part("text_summary")
VIEWS_WITH_WORDS = ({speech.MOMENTS: 1.0, WORDS: 0.3}, {speech.MOMENTS: 0.3, WORDS: 1.0}, {WORDS: 1.0})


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
            text, inputs["mask"] = without_padding(windows["text"], windows["mask"])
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
