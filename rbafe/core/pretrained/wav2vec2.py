"""wav2vec 2.0, HuBERT and WavLM, from a waveform at 16 kHz to the states of their lower layers.

Convolutions are products with neighbouring rows. For Conv1D, oneDNN can choose code that is a thousand times slower.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from rbafe.core.backend.loops import Shape, Tensor
from rbafe.core.pretrained.checkpoint import Checkpoint
from rbafe.core.pretrained.relative_attention import BiasedBlock, position_bias
from rbafe.core.pretrained.transformer import BlockParts, SpeechEncoder, Weights, fill, fill_blocks, shape_from_config
from rbafe.core.utils.hub import find_file, read_json

CONVOLUTION_EPSILON, INPUT_EPSILON = 1e-5, 1e-7
TAPS_AT_ONCE = 16  # of the positional convolution's 128
_BLOCK = BlockParts(
    query="attention.q_proj",
    key="attention.k_proj",
    value="attention.v_proj",
    attention_output="attention.out_proj",
    attention_norm="layer_norm",
    mlp_norm="final_layer_norm",
    mlp_input="feed_forward.intermediate_dense",
    mlp_output="feed_forward.output_dense",
)


@keras.saving.register_keras_serializable(package="rbafe")
class Wav2Vec2Encoder(SpeechEncoder):
    """Samples in; the first depth + 1 of transformers' `hidden_states` out, each (about samples / 320, width).

    Args:
        convolutions: The channels, taps and stride of each.
        layer_norms: Normalise after every convolution, as the large models do. Otherwise after the first, over time.
        normalize_first: Before each part of a block, as the large models do.
        complete: No block is left out, so a large model's last state is normalised.
        standardise: Give the samples a mean of 0 and a variance of 1.
        buckets, max_distance: Of WavLM's relative positions; no buckets for the others.
    """

    samples_per_state = 320

    def __init__(
        self,
        *,
        convolutions: Sequence[Sequence[int]],
        layer_norms: bool,
        projection_norm: bool,
        position_taps: int,
        position_groups: int,
        normalize_first: bool,
        complete: bool,
        standardise: bool,
        buckets: int,
        max_distance: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.convolutions = tuple(map(tuple, convolutions))
        self.layer_norms, self.projection_norm, self.standardise = layer_norms, projection_norm, standardise
        self.position_taps, self.position_groups = position_taps, position_groups
        self.normalize_first, self.complete = normalize_first, complete
        self.buckets, self.max_distance = buckets, max_distance
        self.build((None,))

    def build(self, samples_shape: Shape) -> None:
        def built(layer: keras.layers.Layer, inputs: int) -> keras.layers.Layer:
            layer.build((None, inputs))
            return layer

        def dense(inputs: int, units: int) -> keras.layers.Layer:
            return built(keras.layers.Dense(units, kernel_initializer="zeros", dtype="float32"), inputs)

        def norm(inputs: int, epsilon: float) -> keras.layers.Layer:
            return built(keras.layers.LayerNormalization(epsilon=epsilon, dtype="float32"), inputs)

        widths = [1, *(channels for channels, _, _ in self.convolutions)]
        self.filters = [dense(taps * widths[n], channels) for n, (channels, taps, _) in enumerate(self.convolutions)]
        self.filter_norms = [norm(each, CONVOLUTION_EPSILON) for each in widths[1 : None if self.layer_norms else 2]]
        self.feature_norm = norm(widths[-1], self.epsilon) if self.projection_norm else None
        self.projection = dense(widths[-1], self.width)
        groups, taps = self.position_groups, math.gcd(self.position_taps, TAPS_AT_ONCE)
        shape = groups, taps * self.width // groups, self.position_taps // taps * self.width // groups
        self.position_kernel = self.add_weight(shape, "zeros", name="position_kernel")
        self.position_offset = self.add_weight((self.width,), "zeros", name="position_offset")
        if self.buckets:
            self.relative_bias = self.add_weight((self.buckets, self.heads), "zeros", name="relative_bias")
        self.build_blocks(normalize_first=self.normalize_first)

    def new_block(self, **arguments: Any) -> keras.layers.Layer:
        return BiasedBlock(gated=bool(self.buckets), **arguments)

    def call(self, samples: Tensor) -> list[Tensor]:
        if self.standardise:
            samples = (samples - ops.mean(samples)) * ops.rsqrt(ops.var(samples) + INPUT_EPSILON)
        rows = self._convolved(samples[:, None])
        rows = self.projection(self.feature_norm(rows) if self.feature_norm else rows)
        rows += ops.gelu(self._positions(rows), approximate=False)
        states = [rows[None] if self.normalize_first else self.norm(rows[None])]
        bias = position_bias(self.relative_bias, ops.shape(rows)[0], self.max_distance) if self.buckets else None
        for block in self.blocks:
            states.append(block(states[-1], bias))
        if self.normalize_first and self.complete:
            states[-1] = self.norm(states[-1])
        return [state[0] for state in states]

    def _convolved(self, rows: Tensor) -> Tensor:
        for number, (_, taps, stride) in enumerate(self.convolutions):
            neighbours, layer = _neighbours(rows, taps, stride), self.filters[number]
            if self.layer_norms:
                rows = self.filter_norms[number](layer(neighbours))
            else:
                rows = layer(neighbours) if number else self._normalised_over_time(neighbours)
            rows = ops.gelu(rows, approximate=False)
        return rows

    def _normalised_over_time(self, frames: Tensor) -> Tensor:
        """The first convolution. Its variance comes from the frames' covariance, to spare passes over it."""
        kernel, norm, centred = self.filters[0].kernel, self.filter_norms[0], frames - ops.mean(frames, axis=0)
        covariance = ops.matmul(ops.transpose(precise := ops.cast(centred, "float64")), precise)
        wide = ops.cast(kernel, "float64")
        variance = ops.cast(ops.sum(wide * ops.matmul(covariance, wide), axis=0), "float32")
        scale = norm.gamma * ops.rsqrt(variance / ops.cast(ops.shape(frames)[0], "float32") + CONVOLUTION_EPSILON)
        return ops.matmul(centred, kernel * scale) + norm.beta

    def _positions(self, rows: Tensor) -> Tensor:
        """The grouped convolution, as the sum of shorter ones: all its neighbours at once would take 20 MB a second."""
        length, groups, size = ops.shape(rows)[0], self.position_groups, self.width // self.position_groups
        taps = self.position_kernel.shape[1] // size
        padded = ops.pad(rows, [[self.position_taps // 2] * 2, [0, 0]])
        grouped = ops.transpose(ops.reshape(padded, (-1, groups, size)), (1, 0, 2))
        products = ops.matmul(_neighbours(grouped, taps, 1), self.position_kernel)
        parts = enumerate(ops.split(products, self.position_taps // taps, axis=2))
        total = sum(part[:, number * taps : number * taps + length] for number, part in parts)
        return ops.reshape(ops.transpose(total, (1, 0, 2)), (-1, self.width)) + self.position_offset


def _neighbours(rows: Tensor, taps: int, stride: int) -> Tensor:
    """(..., time, channels) to (..., positions, taps * channels)."""
    starts = ops.arange(0, ops.shape(rows)[-2] - taps + 1, stride, dtype="int32")
    taken = ops.take(rows, starts[:, None] + np.arange(taps, dtype="int32"), axis=-2)
    return ops.reshape(taken, (*rows.shape[:-2], -1, taps * rows.shape[-1]))


def load_wav2vec2(model: str, config: Mapping[str, Any], depth: float) -> Wav2Vec2Encoder:
    """With the lowest blocks alone, `depth` being their proportion."""
    if math.prod(config["conv_stride"]) != Wav2Vec2Encoder.samples_per_state:
        raise ValueError("its states are not 20 ms apart")
    if config.get("feat_extract_activation", "gelu") != "gelu" or config.get("adapter_attn_dim"):
        raise ValueError("it has adapters, or another activation than gelu")
    preprocessing, shape = find_file(model, "preprocessor_config.json"), shape_from_config(config)
    blocks = max(round(depth * shape["depth"]), 1)
    encoder = Wav2Vec2Encoder(
        convolutions=list(zip(config["conv_dim"], config["conv_kernel"], config["conv_stride"], strict=True)),
        layer_norms=config["feat_extract_norm"] == "layer",
        projection_norm=config.get("feat_proj_layer_norm", True),
        position_taps=config["num_conv_pos_embeddings"],
        position_groups=config["num_conv_pos_embedding_groups"],
        normalize_first=config["do_stable_layer_norm"],
        complete=blocks == shape["depth"],
        standardise=read_json(preprocessing).get("do_normalize", True) if preprocessing else True,
        buckets=config["num_buckets"] if config["model_type"] == "wavlm" else 0,
        max_distance=config.get("max_bucket_distance", 0),
        **shape | {"depth": blocks, "dropout": 0.0},
    )
    _fill(encoder, Checkpoint(model, lambda key: _name(key, config["model_type"])), config["conv_bias"])
    return encoder


def _name(key: str, model_type: str) -> str:
    key = key.removeprefix(f"{model_type}.").replace("parametrizations.weight.original0", "weight_g")
    return key.replace("parametrizations.weight.original1", "weight_v")


def _fill(encoder: Wav2Vec2Encoder, weights: Weights, has_bias: bool) -> None:
    for number, layer in enumerate(encoder.filters):
        fill(layer.weights[: 1 + has_bias], weights, f"feature_extractor.conv_layers.{number}.conv")
    for number, layer in enumerate(encoder.filter_norms):
        fill(layer.weights, weights, f"feature_extractor.conv_layers.{number}.layer_norm")
    if encoder.feature_norm:
        fill(encoder.feature_norm.weights, weights, "feature_projection.layer_norm")
    fill(encoder.projection.weights, weights, "feature_projection.projection")

    length, direction = (weights[f"encoder.pos_conv_embed.conv.weight_{part}"] for part in "gv")
    kernel, size = length * direction / np.linalg.norm(direction, axis=(0, 1)), direction.shape[1]
    # From (group, output, input, part, tap) to (group, tap and input, part and output).
    kernel = kernel.reshape(encoder.position_groups, size, size, -1, encoder.position_kernel.shape[1] // size)
    encoder.position_kernel.assign(kernel.transpose(0, 4, 2, 3, 1).reshape(encoder.position_kernel.shape))
    encoder.position_offset.assign(weights["encoder.pos_conv_embed.conv.bias"])

    fill(encoder.norm.weights, weights, "encoder.layer_norm")
    fill_blocks(encoder, weights, "encoder.layers", _BLOCK)
    if encoder.buckets:
        encoder.relative_bias.assign(weights["encoder.layers.0.attention.rel_attn_embed.weight"])
        for number, block in enumerate(encoder.blocks):
            fill(block.gate.weights, weights, f"encoder.layers.{number}.attention.gru_rel_pos_linear")
            block.gate_scale.assign(weights[f"encoder.layers.{number}.attention.gru_rel_pos_const"][0])
