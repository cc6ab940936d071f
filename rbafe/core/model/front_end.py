"""The part of a model whose output is cached."""

import hashlib
from typing import Any, Self

import keras

from rbafe.core.backend.loops import Tensor
from rbafe.core.config.settings import FRONT_END_SETTINGS
from rbafe.core.signal import detector
from rbafe.core.signal.framing import Speech
from rbafe.core.signal.level import trim_by_loudness


class FrontEnd(keras.layers.Layer):
    """One recording's `waveform` (and `text`) to a dict of features. It has no fitted state, so it can be cached."""

    reads_text = False

    def __init__(
        self, *, sample_rate: int, trim_db: float | None, trim_reach: float | None, name: str | None = None
    ) -> None:
        """Models of format 1 have no `trim_reach`, and find speech by loudness alone."""
        # A long waveform comes in float16, and is cast a chunk at a time.
        super().__init__(name=name, dtype="float32", autocast=False, trainable=False)
        self.sample_rate, self.trim_db, self.trim_reach = sample_rate, trim_db, trim_reach

    def find_speech(self, waveform: Tensor) -> Speech:
        if self.trim_reach is None:
            return trim_by_loudness(waveform, trim_db=self.trim_db)
        return detector.detect_speech(
            waveform, sample_rate=self.sample_rate, trim_db=self.trim_db, reach=self.trim_reach
        )

    def describe(self) -> object:
        """Its own settings that the features depend on, and a version to raise whenever the code changes them."""
        raise NotImplementedError

    def identity(self) -> str:
        shared = detector.VERSION, self.sample_rate, self.trim_db, self.trim_reach
        digest = hashlib.sha256(repr((type(self).__name__, shared, self.describe())).encode())
        for weight in self.weights:
            digest.update(weight.numpy().tobytes())
        return digest.hexdigest()

    def config_of(self, *names: str) -> dict[str, Any]:
        names = "name", *FRONT_END_SETTINGS, *names
        return keras.saving.serialize_keras_object({name: getattr(self, name) for name in names})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object({"trim_reach": None, **config}))
