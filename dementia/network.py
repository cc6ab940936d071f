"""The dementia detector's network: any encoders that are fine-tuned, and the layers that fuse them."""

from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from dementia.encoders.image import ImageEncoder
from dementia.layers.common import without_padding
from dementia.layers.detector import Detector
from dementia.settings import DementiaSettings
from rbafe.core.backend.loops import STATIC_SHAPES, Tensor
from rbafe.core.data.task import Task
from rbafe.core.model.examples import Examples
from rbafe.core.model.format1_probes import BlendedPath, LinearPath
from rbafe.core.model.network import Network
from rbafe.core.pretrained import speech
from rbafe.core.pretrained.bert import TextEncoder
from rbafe.core.utils.disk_cache import CacheEntry

WINDOWS_AT_ONCE = 4
SAMPLED_CROPS, CLUSTERED_CROPS = 128, 32  # The second may have to pass through an encoder.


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
        statistics: dict[str, int] | None = None,
        text_encoder: TextEncoder | None = None,
        image_encoder: ImageEncoder | None = None,
        **kwargs: Any,
    ) -> None:
        """Models of format 1 have `statistics`, the sizes of their probe's features, in place of `sources`."""
        listens, format_1 = bool(settings.speech_encoder and settings.uses_audio), statistics is not None
        probe = partial(BlendedPath if listens else LinearPath, task.outputs, statistics or {})
        super().__init__(settings, task, format_1_probe=probe if format_1 else None, **kwargs)
        self.speech_mix = speech.LayerMix(widths["image"]) if listens else None
        self.statistics = dict(statistics or {})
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
            inputs["image"] = self._image_rows(windows["image"], training)
        return self.detector(inputs, training=training)

    def _image_rows(self, image: Tensor, training: bool) -> Tensor:
        image = self.speech_mix(image) if self.speech_mix else image
        return self.image_encoder(image, training=training) if self.image_encoder else image

    def output_layer(self) -> keras.layers.Layer:
        return self.detector.to_logits

    def adapt(self, train: Examples) -> None:
        super().adapt(train)
        if self.speech_mix:
            self.speech_mix.adapt(self.sample(train, SAMPLED_CROPS)["image"])

    def initialise(self, train: Examples) -> None:
        if self.settings.modality == "both" and self.settings.resampler == "otk":
            images = self.sample(train, CLUSTERED_CROPS)["image"]
            batches = map(ops.convert_to_tensor, np.split(images, CLUSTERED_CROPS // WINDOWS_AT_ONCE))
            rows = [self.detector.project_image(self._image_rows(batch, False)) for batch in batches]
            self.detector.otk.adapt(ops.convert_to_numpy(ops.cast(ops.concatenate(rows), "float32")))

    def inspect(self, validation: Examples) -> dict[str, Any]:
        return self.speech_mix.record() if self.speech_mix else {}

    def crop(self, entry: CacheEntry, random: np.random.Generator) -> dict[str, np.ndarray]:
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
        sizes = {"widths": dict(self.widths)} | ({"statistics": dict(self.statistics)} if self.format_1 else {})
        return {**super().get_config(), **sizes, **keras.saving.serialize_keras_object(encoders)}
