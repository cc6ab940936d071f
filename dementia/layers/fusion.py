"""Three ways to make one vector of two sequences.

Each layer takes text rows (batch, n, width), image rows (batch, T, width) and the text's padding mask.
"""

from typing import Any

import keras
from keras import ops

from dementia.layers.common import attend, dot_rows, masked_mean, zero_padding
from rbafe.core.backend.layers import ConfigurableLayer
from rbafe.core.backend.loops import Shape, Tensor


def _pool(scores: Tensor, rows: Tensor, padding_mask: Tensor = None) -> Tensor:
    """The softmax-weighted mean of rows, for scores (batch, n, 1)."""
    return attend(ops.transpose(scores, (0, 2, 1)), rows, padding_mask)[:, 0]


@keras.saving.register_keras_serializable(package="dementia")
class CoAttentionFusion(ConfigurableLayer):
    """Co-attention (Lu et al. 2016), equations 23 to 28, then the paper's dense layer between its two dropouts.

    Args:
        units: the width of the output.
        attention_width: the paper's k.
    """

    def __init__(self, units: int = 128, *, attention_width: int = 40, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.attention_width = attention_width

    def build(self, text_shape: Shape, image_shape: Shape) -> None:
        text_width, image_width = text_shape[-1], image_shape[-1]
        self.affinity = self.add_weight(name="affinity", shape=(text_width, image_width))
        self.text_kernel = self.add_weight(name="text_kernel", shape=(text_width, self.attention_width))
        self.image_kernel = self.add_weight(name="image_kernel", shape=(image_width, self.attention_width))
        self.text_score = self.add_weight(name="text_score", shape=(self.attention_width, 1))
        self.image_score = self.add_weight(name="image_score", shape=(self.attention_width, 1))
        self.pooled_dropout = keras.layers.Dropout(0.5, dtype=self.dtype_policy)
        self.dense = keras.layers.Dense(self.units, activation="relu", dtype=self.dtype_policy, name="dense")
        self.dense.build((None, text_width + image_width))
        self.output_dropout = keras.layers.Dropout(0.2, dtype=self.dtype_policy)

    def call(self, text: Tensor, image: Tensor, padding_mask: Tensor, training: bool = False) -> Tensor:
        text = zero_padding(text, padding_mask)  # nothing below has a bias, so these rows add nothing to any sum
        affinity = ops.tanh(dot_rows(ops.matmul(text, self.affinity), image))
        text_keys, image_keys = ops.matmul(text, self.text_kernel), ops.matmul(image, self.image_kernel)
        text_map = ops.tanh(text_keys + ops.matmul(affinity, image_keys))
        image_map = ops.tanh(image_keys + ops.matmul(ops.transpose(affinity, (0, 2, 1)), text_keys))
        pooled = [
            _pool(ops.matmul(text_map, self.text_score), text, padding_mask),
            _pool(ops.matmul(image_map, self.image_score), image),
        ]
        joined = self.pooled_dropout(ops.concatenate(pooled, axis=-1), training=training)
        return self.output_dropout(self.dense(joined), training=training)

    def compute_output_shape(self, text_shape: Shape) -> Shape:
        return (text_shape[0], self.units)


@keras.saving.register_keras_serializable(package="dementia")
class AttentionReduction(ConfigurableLayer):
    """One modality's part of attention-based fusion: rows pooled by an MLP's scores, then projected to `units`."""

    def __init__(self, units: int = 128, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, rows_shape: Shape) -> None:
        self.hidden = keras.layers.Dense(self.units, activation="relu", dtype=self.dtype_policy, name="hidden")
        self.hidden.build(rows_shape)
        self.dropout = keras.layers.Dropout(0.1, dtype=self.dtype_policy)
        self.score = self.add_weight(name="score", shape=(self.units, 1))  # a softmax would cancel a bias
        self.projection = self.add_weight(name="projection", shape=(rows_shape[-1], self.units))

    def call(self, rows: Tensor, padding_mask: Tensor = None, training: bool = False) -> Tensor:
        scores = ops.matmul(self.dropout(self.hidden(rows), training=training), self.score)
        return ops.matmul(_pool(scores, rows, padding_mask), self.projection)

    def compute_output_shape(self, rows_shape: Shape) -> Shape:
        return (rows_shape[0], self.units)


@keras.saving.register_keras_serializable(package="dementia")
class AttentionFusion(ConfigurableLayer):
    """Attention-based fusion (Yu et al. 2019), equations 29 to 32: the normalised sum of two reductions."""

    def __init__(self, units: int = 128, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, text_shape: Shape, image_shape: Shape) -> None:
        self.reduce_text = AttentionReduction(self.units, dtype=self.dtype_policy, name="reduce_text")
        self.reduce_image = AttentionReduction(self.units, dtype=self.dtype_policy, name="reduce_image")
        self.norm = keras.layers.LayerNormalization(epsilon=1e-5, dtype=self.dtype_policy, name="norm")
        self.reduce_text.build(text_shape)
        self.reduce_image.build(image_shape)
        self.norm.build((None, self.units))

    def call(self, text: Tensor, image: Tensor, padding_mask: Tensor, training: bool = False) -> Tensor:
        text = self.reduce_text(zero_padding(text, padding_mask), padding_mask, training=training)
        return self.norm(text + self.reduce_image(image, training=training))

    def compute_output_shape(self, text_shape: Shape) -> Shape:
        return (text_shape[0], self.units)


@keras.saving.register_keras_serializable(package="dementia")
class ConcatFusion(keras.layers.Layer):
    """The two modalities' mean rows, side by side: the paper's ablation of fusion."""

    def build(self, text_shape: Shape, image_shape: Shape) -> None:
        self.units = text_shape[-1] + image_shape[-1]

    def call(self, text: Tensor, image: Tensor, padding_mask: Tensor) -> Tensor:
        return ops.concatenate([masked_mean(text, padding_mask), ops.mean(image, axis=1)], axis=-1)

    def compute_output_shape(self, text_shape: Shape) -> Shape:
        return (text_shape[0], self.units)
