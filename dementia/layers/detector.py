"""Everything between the encoders and the logits."""

from typing import Any, Literal

import keras
from keras import ops

from dementia.layers.common import require_choice, zero_padding
from dementia.layers.context_attention import Context, ContextAttention
from dementia.layers.fusion import AttentionFusion, CoAttentionFusion, ConcatFusion
from dementia.layers.gated_attention import GatedAttention
from dementia.layers.transport import ExactTransport
from dementia.layers.transport_kernel import TransportKernel
from rbafe.core.backend.layers import ConfigurableLayer
from rbafe.core.backend.loops import Shape, Tensor

Modality = Literal["both", "text", "audio"]
Resampler = Literal["otk", "repeat", "none"]
Fusion = Literal["co_attention", "attention", "concat"]

_FUSIONS = {"co_attention": CoAttentionFusion, "attention": AttentionFusion, "concat": ConcatFusion}
_BASELINE_UNITS = 128


@keras.saving.register_keras_serializable(package="dementia")
class Detector(ConfigurableLayer):
    """Section 4 of the paper, after the encoders. The defaults are its best model.

    Takes a dict of `text` (batch, n, text width), `mask` (batch, n; true at real tokens) and `image`
    (batch, T, image width), and returns float32 logits (batch, outputs). One modality needs its own keys alone.

    Args:
        outputs: the number of classes, or 1 for a score.
        modality: "text" is the BERT baseline, a dense layer on [CLS]; "audio" puts that dense layer on the mean of
            the image rows after gated self-attention.
        context, context_layers, residual: see `ContextAttention`.
        gate: see `GatedAttention`.
        transport: join each row with its match in the other modality.
        resampler: how the image gets `length` rows: by `TransportKernel`, by repeating its mean, or not at all.
        fusion: how the two sequences become one vector.
        length: the paper's n. The text may then have any length up to it; by default it is the text's fixed length.
        width: project both modalities to this width. By default the image takes the text's, if they differ.
        otk_epsilon, otk_iterations: see `TransportKernel`.
    """

    def __init__(
        self,
        outputs: int,
        *,
        modality: Modality = "both",
        context: Context = "deep",
        context_layers: int | None = None,
        residual: bool = False,
        gate: bool = True,
        transport: bool = True,
        resampler: Resampler = "otk",
        fusion: Fusion = "attention",
        length: int | None = None,
        width: int | None = None,
        otk_epsilon: float = 0.1,
        otk_iterations: int = 10,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require_choice("modality", modality, Modality)
        require_choice("context", context, Context)
        require_choice("resampler", resampler, Resampler)
        require_choice("fusion", fusion, Fusion)
        if modality == "both" and transport and resampler == "none":
            raise ValueError('`transport` needs as many image rows as text rows, so `resampler` cannot be "none".')
        self.outputs = outputs
        self.modality = modality
        self.context = context
        self.context_layers = context_layers
        self.residual = residual
        self.gate = gate
        self.transport = transport
        self.resampler = resampler
        self.fusion = fusion
        self.length = length
        self.width = width
        self.otk_epsilon = otk_epsilon
        self.otk_iterations = otk_iterations
        self.supports_jit = keras.backend.backend() == "jax" or not (modality == "both" and transport)

    def build(self, inputs_shape: dict[str, Shape]) -> None:
        if self.modality == "both":
            features = self._build_both(inputs_shape["text"], inputs_shape["image"])
        elif self.modality == "text":
            features = self._build_baseline(inputs_shape["text"][-1])
        else:
            width = self.width or inputs_shape["image"][-1]
            self._build_image_side(inputs_shape["image"], width)
            features = self._build_baseline(width)
        self.to_logits = _built(keras.layers.Dense(self.outputs, dtype="float32", name="to_logits"), features)

    def _build_baseline(self, width: int) -> Shape:
        hidden = keras.layers.Dense(_BASELINE_UNITS, activation="relu", dtype=self.dtype_policy, name="hidden")
        self.hidden = _built(hidden, (None, width))
        return (None, _BASELINE_UNITS)

    def _build_image_side(self, image_shape: Shape, width: int) -> None:
        self.project_image = self._projection(image_shape, width, "project_image")
        attention = GatedAttention(gate=self.gate, dtype=self.dtype_policy, name="image_attention")
        self.image_attention = _built(attention, (None, None, width))

    def _build_both(self, text_shape: Shape, image_shape: Shape) -> Shape:
        policy, width = self.dtype_policy, self.width or text_shape[-1]
        rows = (None, None, width)
        self.length = self.length or text_shape[1]
        if self.length is None and self.resampler != "none":
            raise ValueError("Text of unknown length needs `length`, the number of rows that the image is given.")
        self.project_text = self._projection(text_shape, width, "project_text")
        attention = ContextAttention(
            self.context, depth=self.context_layers, residual=self.residual, dtype=policy, name="text_attention"
        )
        self.text_attention = _built(attention, rows)
        self._build_image_side(image_shape, width)
        if self.resampler == "otk":
            kernel = TransportKernel(
                self.length, epsilon=self.otk_epsilon, iterations=self.otk_iterations, dtype=policy, name="otk"
            )
            self.otk = _built(kernel, rows)
        if self.transport:
            self.exact_transport = ExactTransport(dtype=policy, name="exact_transport")
            rows = (None, None, 2 * width)
        self.fuse = _FUSIONS[self.fusion](dtype=policy, name="fuse")
        self.fuse.build(rows, rows)
        return (None, self.fuse.units)

    def _projection(self, shape: Shape, width: int, name: str) -> keras.layers.Layer:
        if shape[-1] == width:
            return keras.layers.Identity(dtype=self.dtype_policy, name=name)
        return _built(keras.layers.Dense(width, dtype=self.dtype_policy, name=name), shape)

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> Tensor:
        if self.modality == "both":
            features = self._fuse_both(inputs["text"], inputs["mask"], inputs["image"], training)
        elif self.modality == "text":
            features = self.hidden(inputs["text"][:, 0])
        else:
            features = self.hidden(ops.mean(self.image_attention(self.project_image(inputs["image"])), axis=1))
        return self.to_logits(features)

    def _fuse_both(self, text: Tensor, mask: Tensor, image: Tensor, training: bool) -> Tensor:
        text = self.project_text(zero_padding(text, mask))
        image = self._resample(self.project_image(image))
        text_rows, image_rows = self.text_attention(text, mask), self.image_attention(image)
        if self.transport:
            tokens = ops.shape(text)[1]
            padding = ((0, 0), (0, self.length - tokens))
            image_for_text, text_for_image = self.exact_transport(
                ops.pad(text, (*padding, (0, 0))), image, ops.pad(ops.cast(mask, "int32"), padding)
            )
            text_rows = ops.concatenate([text_rows, image_for_text[:, :tokens]], axis=-1)
            image_rows = ops.concatenate([image_rows, text_for_image], axis=-1)
        return self.fuse(text_rows, image_rows, mask, training=training)

    def _resample(self, image: Tensor) -> Tensor:
        if self.resampler == "otk":
            return self.otk(image)
        if self.resampler == "repeat":
            return ops.tile(ops.mean(image, axis=1, keepdims=True), (1, self.length, 1))
        return image

    def compute_output_spec(self, inputs: dict[str, Tensor], training: bool = False) -> keras.KerasTensor:
        return keras.KerasTensor((next(iter(inputs.values())).shape[0], self.outputs), dtype="float32")


def _built(layer: keras.layers.Layer, shape: Shape) -> keras.layers.Layer:
    layer.build(shape)
    return layer
