"""The last step from a calibrated answer to what is reported: a class by its threshold, or a score's interval."""

import keras
import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor


class Decision(keras.layers.Layer):
    """Its weights are fitted on held-out training speakers."""

    def __init__(self, speech_tasks: int) -> None:
        super().__init__(dtype="float32", trainable=False)
        unset = keras.initializers.Constant(np.nan)
        self.threshold = self.add_weight((), unset, name="threshold")
        self.margin = self.add_weight((max(speech_tasks, 1),), unset, name="margin")
        self.ends = self.add_weight((2,), "zeros", name="ends")  # of the scale, which may be infinite
        self.built = True

    def interval(self, score: Tensor, task: Tensor) -> Tensor:
        """(2,), which is NaN where there were too few speakers to say."""
        margin = self.margin[task]
        interval = ops.clip(score + margin * np.array([-1, 1], "float32"), self.ends[0], self.ends[1])
        return ops.where(ops.isfinite(margin), interval, np.nan)
