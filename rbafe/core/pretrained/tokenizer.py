"""BERT's WordPiece tokenizer in core TensorFlow ops, so that a SavedModel holds it with no further library."""

import functools
import unicodedata
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from rbafe.core.backend.layers import ConfigurableLayer
from rbafe.core.config.settings import RANDOM
from rbafe.core.text.vocabulary import RANDOM_POSITIONS, SPECIAL_TOKENS, read_vocabulary
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.hub import read_config

_LONGEST_WORD = 100  # characters; BERT reads anything longer as [UNK]
_SPACE = r"[\t\n\r\p{Z}]"
_UNPRINTABLE = r"[\p{Cc}\p{Cf}\p{Co}\x{FFFD}]"
_PUNCTUATION = r"[\p{P}!-/:-@\[-`{-~]"
_CHINESE = (
    r"[\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF}\x{2A700}-\x{2B81F}"
    r"\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}]"
)


class _Index:
    """Positions of strings in a fixed list. It is made of constants: a hash table is a resource to track on export."""

    def __init__(self, strings: Sequence[str]) -> None:
        with tf.init_scope():
            self.strings = tf.constant(strings, tf.string)
            hashes = self._hash(self.strings)
            self.order = tf.argsort(hashes, stable=True)
            self.hashes = tf.gather(hashes, self.order)

    @staticmethod
    def _hash(strings: tf.Tensor) -> tf.Tensor:
        return tf.strings.to_hash_bucket_fast(strings, 2**63 - 1)

    def find(self, strings: tf.Tensor) -> tf.Tensor:
        """The position of each string (its last, if listed twice), or -1."""
        slots = tf.searchsorted(self.hashes, tf.reshape(self._hash(strings), [-1]), side="right") - 1
        positions = tf.reshape(tf.gather(self.order, tf.maximum(slots, 0)), tf.shape(strings))
        return tf.where(tf.gather(self.strings, positions) == strings, positions, -1)


@functools.cache
def _folded_characters(lowercase: bool, strip_accents: bool) -> dict[str, str]:
    """What each character that changes becomes. TensorFlow has no Unicode normalisation, and lowercases by locale."""
    folded = {" ": " "}  # never empty
    for character in map(chr, (*range(0xD800), *range(0xF900, 0x30000), *range(0xE0100, 0xE01F0))):
        parts = unicodedata.normalize("NFD", character) if strip_accents else character
        if strip_accents and (len(parts) > 1 or unicodedata.category(parts) == "Mn"):
            parts = "".join(part for part in parts if unicodedata.category(part) != "Mn")
        parts = parts.lower() if lowercase else parts
        if parts != character:
            folded[character] = parts
    return folded


@keras.saving.register_keras_serializable(package="dementia")
class WordPiece(ConfigurableLayer):
    """A scalar string tensor in, int32 token ids (tokens,) out, with no [CLS] or [SEP]; `windows` adds those.

    The ids equal those of transformers' BertTokenizer, except that "[SEP]" or its like in a transcript stays text.

    Args:
        vocabulary: the tokens in the order of their ids, one a line.
        length: the tokens in a window, with [CLS] and [SEP].
        lowercase, strip_accents, split_chinese: how the encoder's training text was normalised.
    """

    def __init__(
        self,
        vocabulary: str,
        length: int,
        *,
        lowercase: bool = True,
        strip_accents: bool = True,
        split_chinese: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if length < 3:
            raise ValueError(f"`length` must leave room for [CLS], [SEP] and a token; received {length}.")
        self.vocabulary = vocabulary
        self.length = length
        self.lowercase = lowercase
        self.strip_accents = strip_accents
        self.split_chinese = split_chinese
        self.supports_jit = False

        tokens = vocabulary.split("\n")
        self.pad_id, self.unknown_id, self.first_id, self.last_id = map(tokens.index, SPECIAL_TOKENS)
        self._longest_token = max(map(len, tokens))
        self._tokens = _Index(tokens)
        folded = _folded_characters(lowercase, strip_accents)
        self._unfolded, self._folded = _Index(list(folded)), _Index(list(folded.values())).strings
        self.built = True

    def call(self, text: tf.Tensor) -> tf.Tensor:
        distinct, occurrences = tf.unique(self._words(text))
        pieces = tf.gather(self._pieces(distinct), occurrences)
        return tf.boolean_mask(pieces, pieces >= 0)

    def _words(self, text: tf.Tensor) -> tf.Tensor:
        characters = tf.strings.unicode_split(tf.strings.unicode_transcode(text, "UTF-8", "UTF-8"), "UTF-8")
        positions = self._unfolded.find(characters)
        folded = tf.where(positions >= 0, tf.gather(self._folded, tf.maximum(positions, 0)), characters)
        text = tf.strings.regex_replace(tf.strings.reduce_join(folded), _SPACE, " ")
        text = tf.strings.regex_replace(text, _UNPRINTABLE, "")
        alone = f"{_PUNCTUATION}|{_CHINESE}" if self.split_chinese else _PUNCTUATION
        return tf.strings.split(tf.strings.regex_replace(text, alone, r" \0 "))

    def _pieces(self, words: tf.Tensor) -> tf.Tensor:
        """Greedy longest match, one piece of every unfinished word at a time: (words, most pieces), padded with -1."""
        sizes = tf.range(self._longest_token, 0, -1)[None]

        def take_piece(rest: tf.Tensor, pieces: tf.Tensor, unknown: tf.Tensor) -> tuple[tf.Tensor, ...]:
            rows = tf.where((rest != "") & ~unknown)
            unfinished = tf.gather_nd(rest, rows)
            starts = tf.strings.substr(unfinished[:, None], tf.zeros_like(sizes), sizes, unit="UTF8_CHAR")
            ids = self._tokens.find(tf.where(tf.shape(pieces)[1] > 0, "##", "") + starts)
            longest = tf.argmax(tf.where(ids >= 0, sizes, 0), axis=1)
            ids, taken = (tf.gather(table, longest, batch_dims=1) for table in (ids, tf.strings.length(starts)))
            column = tf.tensor_scatter_nd_update(tf.fill(tf.shape(rest), -1), rows, ids)
            left = tf.strings.substr(unfinished, taken, tf.strings.length(unfinished) - taken)
            return (
                tf.tensor_scatter_nd_update(rest, rows, left),
                tf.concat([pieces, column[:, None]], axis=1),
                tf.tensor_scatter_nd_update(unknown, rows, ids < 0),
            )

        _, pieces, unknown = tf.while_loop(
            lambda rest, _, unknown: tf.reduce_any((rest != "") & ~unknown),
            take_piece,
            (words, tf.zeros([tf.size(words), 0], tf.int32), tf.strings.length(words, "UTF8_CHAR") > _LONGEST_WORD),
            shape_invariants=(tf.TensorShape([None]), tf.TensorShape([None, None]), tf.TensorShape([None])),
        )
        # One piece that matches nothing makes the whole word unknown.
        unknown = unknown[:, None]
        return tf.concat([tf.where(unknown, self.unknown_id, -1), tf.where(unknown, -1, pieces)], axis=1)

    def windows(self, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Share ids evenly among the fewest windows, at least one, each between [CLS] and [SEP].

        Returns int32 token ids and a boolean padding mask (true at real tokens), both (windows, length).
        """
        total, room = tf.size(ids), self.length - 2
        count = tf.maximum((total + room - 1) // room, 1)
        sizes = (total // count + tf.cast(tf.range(count) < total % count, tf.int32))[:, None]
        position = tf.range(self.length)[None]
        source = tf.cumsum(sizes, exclusive=True) + position - 1
        token_ids = tf.gather(tf.pad(ids, [[0, 1]]), tf.clip_by_value(source, 0, total))
        token_ids = tf.where(position == 0, self.first_id, tf.where(position == sizes + 1, self.last_id, token_ids))
        padding_mask = position <= sizes + 1
        return tf.where(padding_mask, token_ids, self.pad_id), padding_mask

    def compute_output_spec(self, text: Any) -> keras.KerasTensor:
        return keras.KerasTensor((None,), dtype="int32")


def load_tokenizer(model: str, length: int) -> WordPiece:
    """The tokenizer of a text encoder (a Hugging Face name, a folder or "random"), for windows of `length` tokens."""
    vocabulary = read_vocabulary(model)
    limit = RANDOM_POSITIONS if model == RANDOM else read_config(model).get("max_position_embeddings", length)
    if length > limit:
        raise InputError(
            f'The text encoder "{model}" reads {limit} tokens at most; lower the text length from {length}.'
        )
    return WordPiece(
        "\n".join(vocabulary.tokens),
        length,
        lowercase=vocabulary.lowercase,
        strip_accents=vocabulary.strip_accents,
        split_chinese=vocabulary.split_chinese,
    )
