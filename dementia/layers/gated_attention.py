"""Gated self-attention (Yu et al. 2019), equations 15 to 18."""

import math
from typing import Any

import keras
from keras import ops

from dementia.layers.common import attend, dot_rows
from rbafe.core.backend.layers import ConfigurableLayer
from rbafe.core.backend.loops import Shape, Tensor


@keras.saving.register_keras_serializable(package="dementia")
class GatedAttention(ConfigurableLayer):
    """Self-attention over unprojected rows (batch, T, width), each scaled by one gate as query and one as key.

    Args:
        gate: False leaves plain dot-product attention, with no weights.
        gate_width: the width of the bilinear pooling that makes the gates.
    """

    def __init__(self, *, gate: bool = True, gate_width: int = 64, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gate = gate
        self.gate_width = gate_width

    def build(self, rows_shape: Shape) -> None:
        if self.gate:
            self.as_query = keras.layers.Dense(self.gate_width, dtype=self.dtype_policy, name="as_query")
            self.as_key = keras.layers.Dense(self.gate_width, dtype=self.dtype_policy, name="as_key")
            self.to_gates = keras.layers.Dense(2, activation="sigmoid", dtype=self.dtype_policy, name="to_gates")
            self.as_query.build(rows_shape)
            self.as_key.build(rows_shape)
            self.to_gates.build((None, None, self.gate_width))

    def call(self, rows: Tensor) -> Tensor:
        queries, keys = rows / math.sqrt(rows.shape[-1]), rows
        if self.gate:
            gates = self.to_gates(ops.multiply(self.as_query(rows), self.as_key(rows)))
            queries, keys = queries * gates[..., :1], keys * gates[..., 1:]
        return attend(dot_rows(queries, keys), rows)

    def compute_output_shape(self, rows_shape: Shape) -> Shape:
        return rows_shape
