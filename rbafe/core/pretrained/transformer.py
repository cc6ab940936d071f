"""What the encoders share: a stack of keras-hub's Transformer blocks, and filling it from a checkpoint.

keras-hub's ready-made backbones are not used. Its BERT fixes an approximate GELU, its ViT converter drops the
checkpoint's epsilon, and none reads timm's DeiT checkpoints.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

import keras
import numpy as np

from rbafe.core.backend.layers import ConfigurableLayer
from rbafe.core.backend.loops import Tensor
from rbafe.core.utils.errors import InputError

Weights = Mapping[str, np.ndarray]
RANDOM_SHAPE = {"width": 32, "depth": 1, "heads": 2, "mlp_width": 64, "epsilon": 1e-6, "dropout": 0.0}


class BlockParts(NamedTuple):
    """The name of each part of a block."""

    query: str
    key: str
    value: str
    attention_output: str
    attention_norm: str
    mlp_norm: str
    mlp_input: str
    mlp_output: str


IN_KERAS_HUB = BlockParts(
    query="query",
    key="key",
    value="value",
    attention_output="attention_output",
    attention_norm="self_attention_layer_norm",
    mlp_norm="feedforward_layer_norm",
    mlp_input="feedforward_intermediate_dense",
    mlp_output="feedforward_output_dense",
)


class Transformer(ConfigurableLayer):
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
        self.embedding_dropout = keras.layers.Dropout(self.dropout, dtype=self.dtype_policy)
        self.norm = keras.layers.LayerNormalization(epsilon=self.epsilon, dtype=self.dtype_policy, name="norm")
        self.blocks = [
            self.new_block(
                intermediate_dim=self.mlp_width,
                num_heads=self.heads,
                dropout=self.dropout,
                layer_norm_epsilon=self.epsilon,
                normalize_first=normalize_first,
                dtype=self.dtype_policy,
                name=f"block_{index}",
            )
            for index in range(self.depth)
        ]
        for layer in (self.norm, *self.blocks):
            layer.build((None, None, self.width))

    def new_block(self, **arguments: Any) -> keras.layers.Layer:
        import keras_hub  # It takes a second, which a model without encoders should not pay.

        return keras_hub.layers.TransformerEncoder(activation="gelu", kernel_initializer="zeros", **arguments)

    def run_blocks(self, sequences: Tensor, padding_mask: Tensor = None, *, training: bool = False) -> list[Tensor]:
        """The output of each block, (batch, n, width) like the input."""
        states = [sequences]
        for block in self.blocks:
            states.append(block(states[-1], padding_mask=padding_mask, training=training))
        return states[1:]


class SpeechEncoder(Transformer):
    """Samples at 16 kHz in; a list of depth + 1 states, each (samples / samples_per_state, width), out."""

    samples_per_state: ClassVar[int]


def fill(variables: Sequence[keras.Variable], weights: Weights, module: str) -> None:
    """Give a dense or a normalising layer's two variables the weight and bias of a PyTorch module."""
    for variable in variables:
        array = weights[f"{module}.{'bias' if variable.name in ('bias', 'beta') else 'weight'}"]
        variable.assign(array.T.reshape(variable.shape))


def fill_blocks(encoder: Transformer, weights: Weights, prefix: str, names: BlockParts) -> None:
    for index, block in enumerate(encoder.blocks):
        for own, name in zip(IN_KERAS_HUB, names, strict=True):
            first, second = (variable for variable in block.weights if f"/{own}/" in variable.path)
            fill([first, second], weights, f"{prefix}.{index}.{name}")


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
def checkpoint_errors(model: str, example: str) -> Iterator[None]:
    """Turn a checkpoint that lacks a tensor or a setting, or has the wrong shapes, into one short message."""
    try:
        yield
    except InputError:
        raise
    except (KeyError, ValueError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).splitlines()[0]
        raise InputError(f'The encoder "{model}" cannot be used ({reason}); choose one like {example}.') from error
