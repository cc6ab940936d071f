"""BERT."""

from typing import Any

import keras
from keras import ops

from rbafe.core.backend.loops import Shape, Tensor
from rbafe.core.config.settings import RANDOM
from rbafe.core.pretrained.checkpoint import read_weights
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
        rows = ops.cast(ops.take(self.tokens, token_ids, axis=0), self.compute_dtype)
        rows += ops.convert_to_tensor(self.positions)[: ops.shape(token_ids)[1]]
        rows = self.embedding_dropout(self.norm(rows), training=training)
        return self.run_blocks(rows, padding_mask, training=training)[-1]

    def compute_output_shape(self, token_ids_shape: Shape) -> Shape:
        return (*token_ids_shape, self.width)


def load_text_encoder(model: str) -> TextEncoder:
    """A BERT from a Hugging Face name or a folder, or a tiny untrained one for "random"."""
    if model == RANDOM:
        encoder = _built(len(read_vocabulary(RANDOM).tokens), RANDOM_POSITIONS, RANDOM_SHAPE)
        fill_randomly(encoder)
        return encoder
    config = read_config(model)
    with checkpoint_errors(model, "google-bert/bert-base-uncased"):
        if (
            config.get("model_type", "bert") != "bert"
            or config.get("position_embedding_type", "absolute") != "absolute"
        ):
            raise ValueError("it is not a BERT")
        encoder = _built(config["vocab_size"], config["max_position_embeddings"], shape_from_config(config))
        weights = {
            key.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): value
            for key, value in read_weights(model).items()
        }
        encoder.tokens.assign(weights["embeddings.word_embeddings.weight"])
        # A transcript is a single segment, so that segment's embedding is part of every position's.
        segment = weights["embeddings.token_type_embeddings.weight"][0]
        encoder.positions.assign(weights["embeddings.position_embeddings.weight"] + segment)
        fill(encoder.norm.weights, weights, "embeddings.LayerNorm")
        fill_blocks(encoder, weights, "encoder.layer", _BERT_BLOCK)
    return encoder


def _built(vocabulary_size: int, max_length: int, shape: dict[str, Any]) -> TextEncoder:
    encoder = TextEncoder(vocabulary_size=vocabulary_size, max_length=max_length, **shape)
    encoder.build((None, None))
    return encoder
