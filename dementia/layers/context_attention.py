"""Context-aware self-attention (Yang et al. 2019), equations 1 to 14."""

import math
from typing import Any, Literal

import keras
from keras import ops

from dementia.layers.common import attend, dot_rows, masked_mean, require_choice, zero_padding
from rbafe.core.backend.layers import ConfigurableLayer
from rbafe.core.backend.loops import Shape, Tensor

Context = Literal["global", "deep", "deep_global", "none"]
# "none" is the paper's ablation of its deep-context model, so it keeps that model's depth.
PAPER_DEPTH = {"global": 1, "deep": 3, "deep_global": 2, "none": 3}


@keras.saving.register_keras_serializable(package="dementia")
class ContextAttention(ConfigurableLayer):
    """Stacked self-attention whose queries and keys are mixed with a context.

    Takes rows (batch, n, width) and their padding mask, and returns rows of that shape, zero at padding.

    Args:
        context: "global" is the mean of a layer's input; "deep" projects the inputs of this layer and all below it,
            row by row; "deep_global" projects their means; "none" is plain self-attention.
        depth: the number of layers; by default the paper's for that context.
        key_width: the width of queries and keys.
        residual: add each layer's input to its output, which the paper does not.
    """

    def __init__(
        self,
        context: Context = "deep",
        *,
        depth: int | None = None,
        key_width: int = 64,
        residual: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require_choice("context", context, Context)
        if depth is not None and depth < 1:
            raise ValueError(f"`depth` must be at least 1; received {depth}.")
        self.context = context
        self.depth = depth or PAPER_DEPTH[context]
        self.key_width = key_width
        self.residual = residual

    def build(self, rows_shape: Shape) -> None:
        width = rows_shape[-1]
        self.kernels = {}
        for level in range(self.depth):
            for name, shape in self._kernel_shapes(width, level).items():
                self.kernels[f"{name}_{level}"] = self.add_weight(name=f"{name}_{level}", shape=shape)

    def _kernel_shapes(self, width: int, level: int) -> dict[str, Shape]:
        shapes = {}
        for role in ("query", "key"):
            shapes[role] = (width, self.key_width)
            if self.context != "none":
                shapes[f"{role}_context"] = (width, self.key_width)
                shapes[f"{role}_gate"] = shapes[f"{role}_context_gate"] = (self.key_width, 1)
        if self.context in ("deep", "deep_global"):
            shapes["history"] = ((level + 1) * width, width)
        return shapes

    def call(self, rows: Tensor, padding_mask: Tensor) -> Tensor:
        history = [zero_padding(rows, padding_mask)]
        for level in range(self.depth):
            rows = history[-1]
            context = self._context(history, padding_mask, level)
            queries, keys = (self._mix(rows, context, role, level) for role in ("query", "key"))
            attended = attend(dot_rows(queries / math.sqrt(self.key_width), keys), rows, padding_mask)
            history.append(zero_padding(rows + attended if self.residual else attended, padding_mask))
        return history[-1]

    def _context(self, history: list[Tensor], padding_mask: Tensor, level: int) -> Tensor:
        if self.context == "none":
            return None
        if self.context == "global":
            return masked_mean(history[-1], padding_mask)[:, None]
        joined = ops.concatenate(history, axis=-1)
        if self.context == "deep_global":
            joined = masked_mean(joined, padding_mask)[:, None]
        return self._project(joined, "history", level)

    def _mix(self, rows: Tensor, context: Tensor, role: str, level: int) -> Tensor:
        """The gated sum: one scalar per row weighs its own projection against the context's."""
        own = self._project(rows, role, level)
        if context is None:
            return own
        shared = self._project(context, f"{role}_context", level)
        gate = ops.sigmoid(
            self._project(own, f"{role}_gate", level) + self._project(shared, f"{role}_context_gate", level)
        )
        return (1 - gate) * own + gate * shared

    def _project(self, rows: Tensor, name: str, level: int) -> Tensor:
        return ops.matmul(rows, self.kernels[f"{name}_{level}"])

    def compute_output_shape(self, rows_shape: Shape) -> Shape:
        return rows_shape
