"""A Transformer block whose attention takes a bias by relative position, as MPNet's and WavLM's do."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rbafe.core.backend.loops import Shape, Tensor
from rbafe.core.pretrained.transformer import IN_KERAS_HUB

GATE_UNITS = 8


def position_bias(table: Tensor, length: Tensor, max_distance: int) -> Tensor:
    """(1, heads, length, length), from a table of (buckets, heads).

    Half of the buckets look back, and half ahead. Near positions have one each, and far ones share by their logarithm.
    """
    side, offsets = table.shape[0] // 2, np.arange(-max_distance, max_distance + 1)
    exact, distance = side // 2, np.abs(offsets).astype("float32")
    far = np.log(np.maximum(distance, 1) / exact) / np.float32(np.log(max_distance / exact)) * (side - exact)
    buckets = side * (offsets > 0) + np.where(distance < exact, distance, np.minimum(exact + far // 1, side - 1))
    by_offset = ops.transpose(ops.take(table, buckets.astype("int32"), axis=0))
    positions = ops.arange(length, dtype="int32")
    ahead = ops.clip(positions - positions[:, None], -max_distance, max_distance)
    return ops.take(by_offset, ahead + max_distance, axis=1)[None]


class BiasedBlock(keras.layers.Layer):
    """It takes the arguments of keras-hub's block, which has no bias, and names its parts alike.

    With `gated`, each query scales the bias, as in WavLM.
    """

    def __init__(
        self,
        *,
        intermediate_dim: int,
        num_heads: int,
        dropout: float,
        layer_norm_epsilon: float,
        normalize_first: bool,
        gated: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.mlp_width, self.heads, self.epsilon = intermediate_dim, num_heads, layer_norm_epsilon
        self.normalize_first, self.gated = normalize_first, gated
        self.dropout = keras.layers.Dropout(dropout, dtype=self.dtype_policy)

    def build(self, rows_shape: Shape) -> None:
        width, names = rows_shape[-1], IN_KERAS_HUB

        def dense(name: str, inputs: int = width, units: int = width) -> keras.layers.Layer:
            layer = keras.layers.Dense(units, kernel_initializer="zeros", dtype=self.dtype_policy, name=name)
            layer.build((None, inputs))
            return layer

        def norm(name: str) -> keras.layers.Layer:
            layer = keras.layers.LayerNormalization(epsilon=self.epsilon, dtype=self.dtype_policy, name=name)
            layer.build(rows_shape)
            return layer

        self.query, self.key, self.value = dense(names.query), dense(names.key), dense(names.value)
        self.attention_output, self.attention_norm = dense(names.attention_output), norm(names.attention_norm)
        self.mlp_input = dense(names.mlp_input, units=self.mlp_width)
        self.mlp_output, self.mlp_norm = dense(names.mlp_output, self.mlp_width), norm(names.mlp_norm)
        if self.gated:
            self.gate = dense("gate", width // self.heads, GATE_UNITS)
            self.gate_scale = self.add_weight((self.heads, 1, 1), "ones", name="gate_scale")

    def call(self, rows: Tensor, bias: Tensor = None, training: bool = False) -> Tensor:
        """`bias` is added to the logits, (batch, heads, queries, keys)."""
        for part, norm in ((lambda x: self._attend(x, bias), self.attention_norm), (self._mlp, self.mlp_norm)):
            if self.normalize_first:
                rows += self.dropout(part(norm(rows)), training=training)
            else:
                rows = norm(rows + self.dropout(part(rows), training=training))
        return rows

    def _attend(self, rows: Tensor, bias: Tensor) -> Tensor:
        query, key, value = (self._by_head(layer(rows)) for layer in (self.query, self.key, self.value))
        logits = ops.einsum("bhqd,bhkd->bhqk", query * query.shape[-1] ** -0.5, key)
        if self.gated:
            first, second = (
                ops.sigmoid(ops.sum(half, -1, True)) for half in ops.split(self.gate(self._by_head(rows)), 2, -1)
            )
            bias *= first * (second * self.gate_scale - 1) + 2
        attended = ops.matmul(ops.softmax(logits if bias is None else logits + bias), value)
        return self.attention_output(ops.reshape(ops.transpose(attended, (0, 2, 1, 3)), ops.shape(rows)))

    def _mlp(self, rows: Tensor) -> Tensor:
        return self.mlp_output(ops.gelu(self.mlp_input(rows), approximate=False))

    def _by_head(self, rows: Tensor) -> Tensor:
        batch, length, width = ops.shape(rows)
        return ops.transpose(ops.reshape(rows, (batch, length, self.heads, width // self.heads)), (0, 2, 1, 3))
