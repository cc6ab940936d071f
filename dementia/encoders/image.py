"""Vision Transformers: DeiT (as transformers or timm stores it, distilled or not), ViT and DINOv2."""

from typing import Any

import keras
from keras import ops

from dementia.encoders.image_checkpoints import read_image_checkpoint
from dementia.spectrogram import SIZE
from rbafe.core.backend.loops import Shape, Tensor
from rbafe.core.config.settings import RANDOM
from rbafe.core.pretrained.transformer import (
    RANDOM_SHAPE,
    Transformer,
    checkpoint_errors,
    fill,
    fill_blocks,
    fill_randomly,
)


@keras.saving.register_keras_serializable(package="dementia")
class ImageEncoder(Transformer):
    """Standardised images (batch, 224, 224, 3) in; the last hidden states (batch, rows, width) out.

    The rows are the `prefix` tokens (class, then any distillation token), then the patches, row by row.
    """

    def __init__(self, *, patch: int, prefix: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.patch = patch
        self.prefix = prefix
        self.bands = SIZE // patch  # rows of patches; in a spectrogram, each is a band of frequencies
        self.rows = prefix + self.bands**2

    def build(self, images_shape: Shape) -> None:
        self.patches = keras.layers.Conv2D(
            self.width,
            self.patch,
            strides=self.patch,
            data_format="channels_last",
            kernel_initializer="zeros",
            dtype=self.dtype_policy,
            name="patches",
        )
        self.patches.build(images_shape)
        # A prefix token is a constant, so it is stored added to its position's embedding.
        self.positions = self.add_weight(name="positions", shape=(self.rows, self.width), initializer="zeros")
        self.build_blocks(normalize_first=True)

    def call(self, images: Tensor, training: bool = False) -> Tensor:
        rows = self._embed_patches(images)
        rows = ops.add(ops.pad(rows, ((0, 0), (self.prefix, 0), (0, 0))), self.positions)
        rows = self.embedding_dropout(rows, training=training)
        return self.norm(self.run_blocks(rows, training=training)[-1])

    def _embed_patches(self, images: Tensor) -> Tensor:
        """The convolution as one product. With so few channels, oneDNN takes seconds over a convolution's gradient."""
        side, kernel = self.bands, ops.reshape(self.patches.kernel, (-1, self.width))
        covered = ops.cast(images, self.compute_dtype)[:, : side * self.patch, : side * self.patch]
        squares = ops.transpose(ops.reshape(covered, (-1, side, self.patch, side, 3 * self.patch)), (0, 1, 3, 2, 4))
        return ops.matmul(ops.reshape(squares, (-1, side * side, kernel.shape[0])), kernel) + self.patches.bias

    def compute_output_shape(self, images_shape: Shape) -> Shape:
        return (images_shape[0], self.rows, self.width)


def load_image_encoder(model: str) -> ImageEncoder:
    """A DeiT, ViT or DINOv2 from a Hugging Face name or a folder, or a tiny untrained one for "random"."""
    if model == RANDOM:
        encoder = _built(patch=32, prefix=1, **RANDOM_SHAPE)
        fill_randomly(encoder)
        return encoder
    with checkpoint_errors(model, "timm/deit_tiny_patch16_224.fb_in1k"):
        stored = read_image_checkpoint(model)
        kernel = stored.weights[f"{stored.patches}.weight"]
        encoder = _built(patch=kernel.shape[-1], prefix=len(stored.prefix_tokens), **stored.shape)
        encoder.patches.set_weights([kernel.transpose(2, 3, 1, 0), stored.weights[f"{stored.patches}.bias"]])
        encoder.positions.assign(stored.positions_for(encoder.bands))
        fill(encoder.norm.weights, stored.weights, stored.norm)
        fill_blocks(encoder, stored.weights, stored.blocks, stored.block_names)
    return encoder


def _built(**arguments: Any) -> ImageEncoder:
    encoder = ImageEncoder(**arguments)
    encoder.build((None, SIZE, SIZE, 3))
    return encoder
