"""Random changes to training windows, of the kind that tell voices and microphones apart and conditions not."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor

COLOURING = 0.9  # standard deviations
MASKED_SHARE = 0.45  # of the frames, at most


class Augment(keras.layers.Layer):
    """On standardised frames, (batch, frames, columns): a steady offset for the `coloured`, and a masked segment."""

    def __init__(self, strength: float, coloured: np.ndarray, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.strength, self.offsets = strength, (COLOURING * strength * coloured).astype("float32")
        self.seeds = keras.random.SeedGenerator()
        self.built = True

    def call(self, frames: Tensor, training: bool = False) -> Tensor:
        if not (training and self.strength):
            return frames
        batch, length = ops.shape(frames)[0], frames.shape[1]
        frames = frames + self.offsets * keras.random.normal((batch, 1, len(self.offsets)), seed=self.seeds)
        centre, width = ops.unstack(keras.random.uniform((2, batch, 1, 1), seed=self.seeds), num=2)
        distance = ops.abs(np.linspace(0, 1, length, dtype="float32")[:, None] - centre)
        return frames * ops.cast(distance > width * MASKED_SHARE * self.strength / 2, "float32")
