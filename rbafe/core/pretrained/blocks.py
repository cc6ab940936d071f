"""Running keras-hub's Transformer blocks on a batch's real rows alone, laid end to end.

The blocks' own `call` gives the same numbers, but it works on padding too, and its products by heads are slower.
"""

import math
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import keras
from keras import ops

from rbafe.core.loops import Tensor

Part = TypeVar("Part")
Affine = tuple[Tensor, Tensor]  # a kernel and its bias, or a normalisation's gamma and beta


class Packing:
    """Moves a batch between (batch, n, width) and (1, rows, width). Only attention needs the first."""

    def __init__(self, sequences: Tensor, padding_mask: Tensor) -> None:
        self.batch, self.length, _ = ops.shape(sequences)
        self.key_bias = self._real = self._places = None
        if padding_mask is not None:
            self.key_bias = ops.where(ops.cast(padding_mask, "bool")[:, None, None], 0.0, -1e9)
            is_real = ops.reshape(ops.cast(padding_mask, "int32"), (-1,))
            self._real, self._places = ops.nonzero(is_real)[0], ops.maximum(ops.cumsum(is_real) - 1, 0)

    def pack(self, sequences: Tensor) -> Tensor:
        width = math.prod(sequences.shape[2:])
        return ops.reshape(_rows_at(self._real, sequences, width), (1, -1, width))

    def unpack(self, rows: Tensor, heads: int | None = None) -> Tensor:
        """Padding repeats a real row. With `heads`, the width is split among them."""
        widths = (rows.shape[2],) if heads is None else (heads, rows.shape[2] // heads)
        return ops.reshape(_rows_at(self._places, rows, rows.shape[2]), (self.batch, self.length, *widths))


def _rows_at(places: Tensor | None, rows: Tensor, width: int) -> Tensor:
    """Along any axis but the first, the gradient takes many more ops."""
    return rows if places is None else ops.take(ops.reshape(rows, (-1, width)), places, axis=0)


class BlockParts(NamedTuple, Generic[Part]):
    """Something for each part of a block, such as its name in a checkpoint, in the order of keras-hub's weights."""

    query: Part
    key: Part
    value: Part
    attention_output: Part
    attention_norm: Part
    mlp_norm: Part
    mlp_input: Part
    mlp_output: Part


def run_block(block: keras.layers.Layer, rows: Tensor, packing: Packing, drop: Callable[[Tensor], Tensor]) -> Tensor:
    parts = BlockParts(*zip(block.weights[::2], block.weights[1::2], strict=True))

    def attention(rows: Tensor) -> Tensor:
        queries, keys, values = (packing.unpack(_dense(rows, each), block.num_heads) for each in parts[:3])
        queries = ops.transpose(queries, (0, 2, 1, 3)) * queries.shape[-1] ** -0.5
        logits = ops.cast(ops.matmul(queries, ops.transpose(keys, (0, 2, 3, 1))), "float32")
        shares = ops.softmax(logits if packing.key_bias is None else logits + packing.key_bias)
        attended = ops.matmul(drop(ops.cast(shares, rows.dtype)), ops.transpose(values, (0, 2, 1, 3)))
        return _dense(packing.pack(ops.transpose(attended, (0, 2, 1, 3))), parts.attention_output)

    def mlp(rows: Tensor) -> Tensor:
        return _dense(gelu(_dense(rows, parts.mlp_input)), parts.mlp_output)

    for branch, norm in ((attention, parts.attention_norm), (mlp, parts.mlp_norm)):
        if block.normalize_first:
            rows = rows + drop(branch(_normalised(rows, norm, block.layer_norm_epsilon)))
        else:
            rows = _normalised(rows + drop(branch(rows)), norm, block.layer_norm_epsilon)
    return rows


def gelu(values: Tensor) -> Tensor:
    """The exact one. TensorFlow's own goes through erfc, which is slower than erf."""
    full = ops.cast(values, "float32")
    return ops.cast(full * (0.5 + 0.5 * ops.erf(full * math.sqrt(0.5))), values.dtype)


def _dense(rows: Tensor, weights: Affine) -> Tensor:
    kernel, bias = (ops.cast(each, rows.dtype) for each in weights)
    product = ops.matmul(ops.reshape(rows, (-1, rows.shape[2])), ops.reshape(kernel, (rows.shape[2], -1)))
    # On two axes, TensorFlow would fuse the bias into a oneDNN product that takes twice as long.
    return ops.reshape(product, (1, -1, product.shape[1])) + ops.reshape(bias, (-1,))


def _normalised(rows: Tensor, weights: Affine, epsilon: float) -> Tensor:
    centred = ops.cast(rows, "float32")
    centred -= ops.mean(centred, axis=2, keepdims=True)
    scaled = centred * ops.rsqrt(ops.mean(ops.square(centred), axis=2, keepdims=True) + epsilon)
    gamma, beta = (ops.cast(each, "float32") for each in weights)
    return ops.cast(scaled * gamma + beta, rows.dtype)
