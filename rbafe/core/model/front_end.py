"""The part of a model whose output is cached."""

import hashlib
from typing import Any, Self

import keras


class FrontEnd(keras.layers.Layer):
    """One recording's `waveform` (and `text`) to a dict of features. It has no fitted state, so it can be cached."""

    reads_text = False

    def __init__(self, name: str | None) -> None:
        # A long waveform comes in float16, and is cast a chunk at a time.
        super().__init__(name=name, dtype="float32", autocast=False, trainable=False)

    def describe(self) -> object:
        """Every setting that the features depend on, and a version to raise whenever the code changes them."""
        raise NotImplementedError

    def identity(self) -> str:
        digest = hashlib.sha256(repr((type(self).__name__, self.describe())).encode())
        for weight in self.weights:
            digest.update(weight.numpy().tobytes())
        return digest.hexdigest()

    def config_of(self, *names: str) -> dict[str, Any]:
        return keras.saving.serialize_keras_object({name: getattr(self, name) for name in ("name", *names)})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))
