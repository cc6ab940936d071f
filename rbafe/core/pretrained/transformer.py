"""What the encoders share: a stack of keras-hub's Transformer blocks, and filling it from a checkpoint.

keras-hub's ready-made backbones are not used. Its BERT fixes an approximate GELU, its ViT converter drops the
checkpoint's epsilon, and none reads timm's DeiT checkpoints.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from typing import Any

import keras
import numpy as np

from rbafe.core.errors import InputError
from rbafe.core.loops import STATIC_SHAPES, Tensor
from rbafe.core.pretrained.blocks import BlockParts, Packing, run_block

Weights = Mapping[str, np.ndarray]
RANDOM_SHAPE = {"width": 32, "depth": 1, "heads": 2, "mlp_width": 64, "epsilon": 1e-6, "dropout": 0.0}


class Transformer(keras.layers.Layer):
    """The blocks and the one outer normalisation of an encoder.

    Kernels start at zero, since a loader or a saved model always fills them and drawing them would take seconds.
    """

    def __init__(
        self, *, width: int, depth: int, heads: int, mlp_width: int, epsilon: float, dropout: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.depth = depth
        self.heads = heads
        self.mlp_width = mlp_width
        self.epsilon = epsilon
        self.dropout = dropout

    def build_blocks(self, *, normalize_first: bool) -> None:
        import keras_hub  # It takes a second, which a model without encoders should not pay.

        self.embedding_dropout = keras.layers.Dropout(self.dropout, dtype=self.dtype_policy)
        self.norm = keras.layers.LayerNormalization(epsilon=self.epsilon, dtype=self.dtype_policy, name="norm")
        self.blocks = [
            keras_hub.layers.TransformerEncoder(
                self.mlp_width,
                self.heads,
                dropout=self.dropout,
                activation="gelu",
                layer_norm_epsilon=self.epsilon,
                kernel_initializer="zeros",
                normalize_first=normalize_first,
                dtype=self.dtype_policy,
                name=f"block_{index}",
            )
            for index in range(self.depth)
        ]
        for layer in (self.norm, *self.blocks):
            layer.build((None, None, self.width))

    def run_blocks(self, sequences: Tensor, padding_mask: Tensor = None, *, training: bool = False) -> list[Tensor]:
        """The output of each block, (batch, n, width) like the input."""
        if STATIC_SHAPES:  # There is no leaving padding out, and XLA chooses the products' layouts itself.
            options = {"padding_mask": padding_mask, "training": training}
            return list(accumulate(self.blocks, lambda rows, block: block(rows, **options), initial=sequences))[1:]
        packing = Packing(sequences, padding_mask)
        drop = partial(self.embedding_dropout, training=training)  # Every dropout has the same rate.
        states = [packing.pack(sequences)]
        for block in self.blocks:
            states.append(run_block(block, states[-1], packing, drop))
        return [packing.unpack(state) for state in states[1:]]

    def get_config(self) -> dict[str, Any]:
        names = ("width", "depth", "heads", "mlp_width", "epsilon", "dropout")
        return super().get_config() | {name: getattr(self, name) for name in names}


def fill(layer: keras.layers.Layer, weights: Weights, modules: Sequence[str]) -> None:
    """Give a layer the weight and bias of each named PyTorch module, in order."""
    arrays = [weights[f"{module}.{part}"].T for module in modules for part in ("weight", "bias")]
    for variable, array in zip(layer.weights, arrays, strict=True):
        variable.assign(array.reshape(variable.shape))


def fill_blocks(encoder: Transformer, weights: Weights, prefix: str, names: BlockParts[str]) -> None:
    for index, block in enumerate(encoder.blocks):
        fill(block, weights, [f"{prefix}.{index}.{name}" for name in names])


def fill_randomly(encoder: Transformer) -> None:
    """The same weights every time, as a pretrained encoder has, so that its outputs can be cached."""
    random = np.random.default_rng(0)
    for variable in encoder.weights:
        if variable.name == "kernel":
            variable.assign(random.normal(0, 0.5 * np.sqrt(encoder.width / np.prod(variable.shape)), variable.shape))
        elif variable.name in ("tokens", "positions"):
            variable.assign(random.normal(0, 1.0 if variable.name == "tokens" else 0.2, variable.shape))


def shape_from_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `Transformer`, from a transformers config."""
    if config.get("hidden_act", "gelu") != "gelu":
        raise ValueError(f"its activation is {config['hidden_act']}, not gelu")
    return {
        "width": config["hidden_size"],
        "depth": config["num_hidden_layers"],
        "heads": config["num_attention_heads"],
        "mlp_width": config.get("intermediate_size") or int(config["hidden_size"] * config["mlp_ratio"]),
        "epsilon": config.get("layer_norm_eps", 1e-12),
        "dropout": config.get("hidden_dropout_prob", 0.0),
    }


@contextmanager
def refusing_misfits(model: str, example: str) -> Iterator[None]:
    """Turn a checkpoint that lacks a tensor or a setting, or has the wrong shapes, into one short message."""
    try:
        yield
    except InputError:
        raise
    except (KeyError, ValueError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).splitlines()[0]
        raise InputError(f'The encoder "{model}" cannot be used ({reason}); choose one like {example}.') from error
