"""The part of a model whose output is cached."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np

from rbafe.core.backend.loops import Tensor
from rbafe.core.config.settings import FRONT_END_SETTINGS
from rbafe.core.signal import detector
from rbafe.core.signal.framing import Speech
from rbafe.core.signal.level import trim_by_loudness


class FrontEnd(keras.layers.Layer):
    """One recording's `waveform` (and `text`) to a dict of features. It has no fitted state, so it can be cached."""

    reads_text = False

    def __init__(
        self,
        *,
        sample_rate: int,
        trim_db: float | None,
        trim_reach: float | None,
        hears: bool = True,
        name: str | None = None,
    ) -> None:
        """Models of format 1 have no `trim_reach`, and find speech by loudness alone."""
        # A long waveform comes in float16, and is cast a chunk at a time.
        super().__init__(name=name, dtype="float32", autocast=False, trainable=False)
        self.sample_rate, self.trim_db, self.trim_reach, self.hears = sample_rate, trim_db, trim_reach, hears
        self.format_1 = trim_reach is None

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        features = self.of_sound(inputs["waveform"]) if self.hears else {}
        return features | (self.of_text(inputs["text"]) if self.reads_text else {})

    def of_sound(self, waveform: Tensor, *, encoders: int | None = None) -> dict[str, Tensor]:
        """With only the first so many speech `encoders`, if that is given."""
        raise NotImplementedError

    def speech_encoders(self) -> list[Any]:
        return []

    def readable(self, summary: np.ndarray) -> dict[str, float]:
        """Those of a recording's statistics that a clinician can read, under their names and units."""
        return {}

    def of_text(self, text: Tensor) -> dict[str, Tensor]:
        raise NotImplementedError

    def find_speech(self, waveform: Tensor) -> Speech:
        if self.trim_reach is None:
            return trim_by_loudness(waveform, trim_db=self.trim_db)
        return detector.detect_speech(
            waveform, sample_rate=self.sample_rate, trim_db=self.trim_db, reach=self.trim_reach
        )

    def describe_sound(self) -> tuple[object, list[keras.layers.Layer]]:
        """What `of_sound` depends on: settings with a version to raise when the code changes, and pretrained layers."""
        raise NotImplementedError

    def describe_text(self) -> tuple[object, list[keras.layers.Layer]]:
        raise NotImplementedError

    def sound_identity(self) -> str:
        settings, layers = self.describe_sound()
        return self._digest((detector.VERSION, self.sample_rate, self.trim_db, self.trim_reach, settings), layers)

    def text_identity(self) -> str:
        return self._digest(*self.describe_text())

    def _digest(self, settings: object, layers: Sequence[keras.layers.Layer | None]) -> str:
        digest = hashlib.sha256(repr((type(self).__name__, settings)).encode())
        for layer in filter(None, layers):
            digest.update(json.dumps(layer.get_config() | {"name": None, "dtype": None}, sort_keys=True).encode())
            for weight in layer.weights:
                digest.update(weight.numpy().data)
        return digest.hexdigest()

    def config_of(self, *names: str) -> dict[str, Any]:
        names = "name", "hears", *FRONT_END_SETTINGS, *names
        return keras.saving.serialize_keras_object({name: getattr(self, name) for name in names})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object({"trim_reach": None, **config}))
