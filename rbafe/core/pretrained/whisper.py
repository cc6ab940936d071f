"""Whisper's encoder, from a waveform at 16 kHz to the states of every layer."""

from collections import ChainMap
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.config.settings import SPEECH_ENCODER_RATE
from rbafe.core.pretrained.checkpoint import Checkpoint
from rbafe.core.pretrained.transformer import (
    RANDOM_SHAPE,
    BlockParts,
    SpeechEncoder,
    fill,
    fill_blocks,
    fill_randomly,
)
from rbafe.core.signal.framing import Chunk
from rbafe.core.signal.spectrum import LogMel

WINDOW, HOP = 400, 160
STRIDES = (1, 2)
POSITIONS = 1500  # 30 s
FLOOR_DB, RANGE_DB = -100.0, 80.0

_BLOCK = BlockParts(
    query="self_attn.q_proj",
    key="self_attn.k_proj",
    value="self_attn.v_proj",
    attention_output="self_attn.out_proj",
    attention_norm="self_attn_layer_norm",
    mlp_norm="final_layer_norm",
    mlp_input="fc1",
    mlp_output="fc2",
)


@keras.saving.register_keras_serializable(package="rbafe")
class WhisperEncoder(SpeechEncoder):
    """Up to 30 s of samples in; a list of depth + 1 states, each (samples / 320, width), out.

    They are transformers' `hidden_states`: the input to each block, then the normalised output. Nothing is padded.
    """

    samples_per_state = 2 * HOP

    def __init__(self, *, bands: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.bands = bands
        self.build((None,))

    def build(self, samples_shape: tuple[int | None]) -> None:
        self.log_mel = LogMel(sample_rate=SPEECH_ENCODER_RATE, window=WINDOW, bands=self.bands, floor_db=FLOOR_DB)
        # Dense layers on three neighbouring rows. For Conv1D, oneDNN can choose code that is a thousand times slower.
        self.convolutions = [
            keras.layers.Dense(self.width, kernel_initializer="zeros", dtype="float32") for _ in STRIDES
        ]
        for convolution, channels in zip(self.convolutions, (self.bands, self.width), strict=True):
            convolution.build((None, None, 3 * channels))
        self.positions = self.add_weight(name="positions", shape=(POSITIONS, self.width), initializer="zeros")
        self.build_blocks(normalize_first=True)

    def call(self, samples: Tensor) -> list[Tensor]:
        padded = ops.pad(samples, [[WINDOW // 2] * 2], "reflect")
        decibels = self.log_mel.analyse(Chunk(padded, ops.shape(samples)[0] // HOP, HOP, WINDOW // 2))
        rows = 1 + ops.maximum(decibels, ops.max(decibels) - RANGE_DB)[None] / 40
        for convolution, stride in zip(self.convolutions, STRIDES, strict=True):
            threes = ops.arange(0, ops.shape(rows)[1], stride, dtype="int32")[:, None] + np.arange(3, dtype="int32")
            neighbours = ops.take(ops.pad(rows, [[0, 0], [1, 1], [0, 0]]), threes, axis=1)
            rows = ops.gelu(convolution(ops.reshape(neighbours, (1, -1, 3 * rows.shape[2]))), approximate=False)
        rows += ops.convert_to_tensor(self.positions)[: ops.shape(rows)[1]]
        states = [rows, *self.run_blocks(rows)]
        return [state[0] for state in (*states[:-1], self.norm(states[-1]))]


def random_whisper() -> WhisperEncoder:
    encoder = WhisperEncoder(bands=80, **RANDOM_SHAPE | {"depth": 2})
    fill_randomly(encoder)
    return encoder


def load_whisper(model: str, config: Mapping[str, Any], _depth: float) -> WhisperEncoder:
    """All of its encoder's layers, and nothing of its decoder."""
    if config.get("activation_function", "gelu") != "gelu":
        raise ValueError(f"its activation is {config['activation_function']}, not gelu")
    encoder = WhisperEncoder(
        bands=config["num_mel_bins"],
        width=config["d_model"],
        depth=config["encoder_layers"],
        heads=config["encoder_attention_heads"],
        mlp_width=config["encoder_ffn_dim"],
        epsilon=1e-5,
        dropout=0.0,
    )
    # Whisper's keys have no bias.
    zeros = {f"encoder.layers.{n}.{_BLOCK.key}.bias": np.zeros(encoder.width) for n in range(encoder.depth)}
    weights = ChainMap(zeros, Checkpoint(model, lambda key: key.removeprefix("model.")))  # type: ignore[arg-type]
    for number, convolution in enumerate(encoder.convolutions, 1):
        fill(convolution.weights, weights, f"encoder.conv{number}")
    encoder.positions.assign(weights["encoder.embed_positions.weight"])
    fill(encoder.norm.weights, weights, "encoder.layer_norm")
    fill_blocks(encoder, weights, "encoder.layers", _BLOCK)
    return encoder
