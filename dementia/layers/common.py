"""What the layers share. Rows are (batch, n, width); a padding mask is (batch, n), true at real rows."""

from typing import Any, get_args

from keras import ops

from rbafe.core.backend.loops import STATIC_SHAPES, Tensor


def require_choice(name: str, value: str, choices: Any) -> None:
    """`choices` is a Literal type."""
    if value not in get_args(choices):
        raise ValueError(f"`{name}` must be one of {get_args(choices)}; received {value!r}.")


def zero_padding(rows: Tensor, padding_mask: Tensor) -> Tensor:
    return ops.where(ops.cast(padding_mask, "bool")[:, :, None], rows, ops.zeros_like(rows))


def masked_mean(rows: Tensor, padding_mask: Tensor) -> Tensor:
    """The mean of the real rows, summed in float32: (batch, width)."""
    count = ops.sum(ops.cast(padding_mask, "float32"), axis=1, keepdims=True)
    total = ops.sum(ops.cast(zero_padding(rows, padding_mask), "float32"), axis=1)
    return ops.cast(total / ops.maximum(count, 1.0), rows.dtype)


def attend(logits: Tensor, rows: Tensor, padding_mask: Tensor = None) -> Tensor:
    """Weighted means of the real rows, for logits (batch, queries, n). The softmax is taken in float32."""
    logits = ops.cast(logits, "float32")
    if padding_mask is not None:
        logits = ops.where(ops.cast(padding_mask, "bool")[:, None, :], logits, -1e30)
    return ops.matmul(ops.cast(ops.softmax(logits), rows.dtype), rows)


def dot_rows(left: Tensor, right: Tensor) -> Tensor:
    """Every row of `left` against every row of `right`: (batch, left rows, right rows)."""
    return ops.matmul(left, ops.transpose(right, (0, 2, 1)))


def without_padding(text: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Cut a batch to its longest text, so that no work is spent on padding."""
    if STATIC_SHAPES:
        return text, mask
    longest = ops.max(ops.sum(ops.cast(mask, "int32"), axis=1))
    return text[:, :longest], mask[:, :longest]
