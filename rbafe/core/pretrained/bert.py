"""BERT, RoBERTa, XLM-R and MPNet."""

import re
from collections.abc import Mapping
from typing import Any

import keras
from keras import ops

from rbafe.core.backend.loops import Shape, Tensor
from rbafe.core.config.settings import RANDOM
from rbafe.core.pretrained.checkpoint import Checkpoint
from rbafe.core.pretrained.relative_attention import BiasedBlock, position_bias
from rbafe.core.pretrained.transformer import (
    RANDOM_SHAPE,
    BlockParts,
    Transformer,
    checkpoint_errors,
    fill,
    fill_blocks,
    fill_randomly,
    shape_from_config,
)
from rbafe.core.text.vocabulary import RANDOM_POSITIONS, read_vocabulary
from rbafe.core.utils.hub import read_config

_BERT_BLOCK = BlockParts(
    query="attention.self.query",
    key="attention.self.key",
    value="attention.self.value",
    attention_output="attention.output.dense",
    attention_norm="attention.output.LayerNorm",
    mlp_norm="output.LayerNorm",
    mlp_input="intermediate.dense",
    mlp_output="output.dense",
)
_MPNET_BLOCK = _BERT_BLOCK._replace(
    query="attention.attn.q",
    key="attention.attn.k",
    value="attention.attn.v",
    attention_output="attention.attn.o",
    attention_norm="attention.LayerNorm",
)
MODEL_TYPES = ("bert", "roberta", "xlm-roberta", "mpnet")
MPNET_BUCKETS, MPNET_DISTANCE = 32, 128


@keras.saving.register_keras_serializable(package="dementia")
class TextEncoder(Transformer):
    """Token ids and their padding mask, both (batch, n), in; the last hidden states (batch, n, width) out."""

    def __init__(self, *, vocabulary_size: int, max_length: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.max_length = max_length

    def build(self, token_ids_shape: Shape) -> None:
        # Not autocast, which would copy the whole table to half precision at every step.
        self.tokens = self.add_weight(
            name="tokens", shape=(self.vocabulary_size, self.width), initializer="zeros", autocast=False
        )
        self.positions = self.add_weight(name="positions", shape=(self.max_length, self.width), initializer="zeros")
        self.build_blocks(normalize_first=False)

    def call(self, token_ids: Tensor, padding_mask: Tensor, training: bool = False) -> Tensor:
        return self.states(token_ids, padding_mask, training)[-1]

    def states(self, token_ids: Tensor, padding_mask: Tensor, training: bool = False) -> list[Tensor]:
        """transformers' `hidden_states`: the embeddings, and the output of each block."""
        # Keras builds a model on the mean of several devices' batches, in which ids have become floats.
        rows = ops.cast(ops.take(self.tokens, ops.cast(token_ids, "int32"), axis=0), self.compute_dtype)
        rows += ops.convert_to_tensor(self.positions)[: ops.shape(token_ids)[1]]
        rows = self.embedding_dropout(self.norm(rows), training=training)
        return [rows, *self.run_blocks(rows, padding_mask, training=training)]

    def compute_output_shape(self, token_ids_shape: Shape) -> Shape:
        return (*token_ids_shape, self.width)


@keras.saving.register_keras_serializable(package="rbafe")
class MPNetEncoder(TextEncoder):
    def build(self, token_ids_shape: Shape) -> None:
        self.relative_bias = self.add_weight(
            name="relative_bias", shape=(MPNET_BUCKETS, self.heads), initializer="zeros"
        )
        super().build(token_ids_shape)

    def new_block(self, **arguments: Any) -> keras.layers.Layer:
        return BiasedBlock(**arguments)

    def run_blocks(self, sequences: Tensor, padding_mask: Tensor = None, *, training: bool = False) -> list[Tensor]:
        bias = ops.cast(position_bias(self.relative_bias, ops.shape(sequences)[1], MPNET_DISTANCE), sequences.dtype)
        bias += (ops.cast(padding_mask, bias.dtype)[:, None, None] - 1) * 1e4  # within float16's range
        states = [sequences]
        for block in self.blocks:
            states.append(block(states[-1], bias, training=training))
        return states[1:]


def load_text_encoder(model: str) -> TextEncoder:
    """From a Hugging Face name or a folder, or a tiny untrained BERT for "random"."""
    if model == RANDOM:
        encoder = _built(TextEncoder, len(read_vocabulary(RANDOM).tokens), RANDOM_POSITIONS, RANDOM_SHAPE)
        fill_randomly(encoder)
        return encoder
    config = read_config(model)
    with checkpoint_errors(model, "google-bert/bert-base-uncased"):
        kind, length = config.get("model_type", "bert"), usable_positions(config)
        if kind not in MODEL_TYPES or config.get("position_embedding_type", "absolute") != "absolute":
            raise ValueError("it is not a BERT, RoBERTa, XLM-R or MPNet")
        is_mpnet = kind == "mpnet"
        encoder = _built(
            MPNetEncoder if is_mpnet else TextEncoder, config["vocab_size"], length, shape_from_config(config)
        )
        weights = Checkpoint(model, _name)
        encoder.tokens.assign(weights["embeddings.word_embeddings.weight"])
        # A transcript is a single segment, so that segment's embedding is part of every position's.
        segment = 0 if is_mpnet else weights["embeddings.token_type_embeddings.weight"][0]
        encoder.positions.assign(weights["embeddings.position_embeddings.weight"][-length:] + segment)
        if is_mpnet:
            encoder.relative_bias.assign(weights["encoder.relative_attention_bias.weight"])
        fill(encoder.norm.weights, weights, "embeddings.LayerNorm")
        fill_blocks(encoder, weights, "encoder.layer", _MPNET_BLOCK if is_mpnet else _BERT_BLOCK)
    return encoder


def usable_positions(config: Mapping[str, Any]) -> int:
    """All but BERT count positions from past the id of their padding."""
    is_bert = config.get("model_type", "bert") == "bert"
    return config.get("max_position_embeddings", 512) - (0 if is_bert else config.get("pad_token_id", 1) + 1)


def _name(key: str) -> str:
    return re.sub(r"^(bert|roberta|mpnet)\.", "", key).replace(".gamma", ".weight").replace(".beta", ".bias")


def _built(kind: type[TextEncoder], vocabulary_size: int, max_length: int, shape: dict[str, Any]) -> TextEncoder:
    encoder = kind(vocabulary_size=vocabulary_size, max_length=max_length, **shape)
    encoder.build((None, None))
    return encoder
