"""Tokenizers in core TensorFlow ops, so that a SavedModel holds them with no further library."""

from rbafe.core.config.settings import RANDOM
from rbafe.core.pretrained.bert import usable_positions
from rbafe.core.pretrained.tokenizers.base import Tokenizer
from rbafe.core.pretrained.tokenizers.byte_pairs import BytePairs
from rbafe.core.pretrained.tokenizers.unigram import Unigram
from rbafe.core.pretrained.tokenizers.wordpiece import WordPiece
from rbafe.core.text.vocabulary import RANDOM_POSITIONS, read_vocabulary
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.hub import read_config

KINDS = {"WordPiece": WordPiece, "BPE": BytePairs, "Unigram": Unigram}


def load_tokenizer(model: str, length: int) -> Tokenizer:
    """The tokenizer of a text encoder (a Hugging Face name, a folder or "random"), for windows of `length` tokens."""
    vocabulary = read_vocabulary(model)
    limit = RANDOM_POSITIONS if model == RANDOM else usable_positions(read_config(model))
    if length > limit:
        raise InputError(f'The text encoder "{model}" reads {limit} tokens at most; lower `tokens` from {length}.')
    kind = KINDS[vocabulary.kind]
    return kind("\n".join(vocabulary.tokens), length, special_tokens=vocabulary.special_tokens, **vocabulary.options)
