"""Earth mover's transport between the two modalities, equations 19 and 20."""

from typing import Any

import keras
from keras import ops

from dementia.layers.assignment import cheapest_assignment
from dementia.layers.common import dot_rows, zero_padding
from rbafe.core.backend.loops import Shape, Tensor


@keras.saving.register_keras_serializable(package="dementia")
class ExactTransport(keras.layers.Layer):
    """POT's `EMDTransport` in both directions, for text and image rows of one shape (batch, n, width).

    Between equally many rows the optimal plan is a permutation, so it is solved once per example and applied by
    gathering, which carries the gradient. Padded text rows take part as zeros.

    Returns the image row matched to each text row (zero at padding), and the text row matched to each image row.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = keras.backend.backend() == "jax"  # which can call the host from a compiled step

    def match(self, text: Tensor, image: Tensor, padding_mask: Tensor) -> Tensor:
        """The plan, as the index of the image row that each text row goes to: (batch, n)."""
        text, image = (ops.stop_gradient(ops.cast(rows, "float32")) for rows in (text, image))
        # Every permutation pays the same squared norms and the same mean, so dot products with the centred image have
        # the same optimum as squared distances. They keep the small differences between nearly equal image rows in
        # float32, and they are zero for padding, which the solver then skips.
        image = image - ops.mean(image, axis=1, keepdims=True)
        return cheapest_assignment(-dot_rows(zero_padding(text, padding_mask), image))

    def call(self, text: Tensor, image: Tensor, padding_mask: Tensor) -> tuple[Tensor, Tensor]:
        image_of_text = self.match(text, image, padding_mask)
        text_of_image = ops.argsort(image_of_text, axis=1)
        return (
            zero_padding(_gather_rows(image, image_of_text), padding_mask),
            _gather_rows(zero_padding(text, padding_mask), text_of_image),
        )

    def compute_output_shape(self, text_shape: Shape, image_shape: Shape) -> tuple[Shape, Shape]:
        return text_shape, image_shape


def _gather_rows(rows: Tensor, order: Tensor) -> Tensor:
    """Whole rows at a time; `take_along_axis` would index every element."""
    batch, count = ops.shape(order)
    offsets = ops.arange(batch, dtype="int32")[:, None] * count
    return ops.take(ops.reshape(rows, (-1, rows.shape[-1])), order + offsets, axis=0)
