"""What the tokenizers share."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from rbafe.core.backend.layers import ConfigurableLayer
from rbafe.core.text.vocabulary import SPECIAL_TOKENS


class StringIndex:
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


class Tokenizer(ConfigurableLayer):
    """A scalar string tensor in, int32 token ids (tokens,) out, with no special tokens; `windows` adds those.

    The ids equal those of transformers, except that "[SEP]" or its like in a transcript stays text.

    Args:
        vocabulary: the tokens in the order of their ids, one a line.
        length: the tokens in a window, with the first and the last.
        special_tokens: those for padding, the unknown, and a window's start and end.
    """

    def __init__(
        self, vocabulary: str, length: int, *, special_tokens: Sequence[str] = SPECIAL_TOKENS, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if length < 3:
            raise ValueError(f"`length` must leave room for [CLS], [SEP] and a token; received {length}.")
        self.vocabulary, self.length, self.special_tokens = vocabulary, length, tuple(special_tokens)
        self.supports_jit = False
        tokens = vocabulary.split("\n")
        self.pad_id, self.unknown_id, self.first_id, self.last_id = map(tokens.index, special_tokens)
        self.longest_token = max(map(len, tokens))
        self.tokens = StringIndex(tokens)
        self.built = True

    def call(self, text: tf.Tensor) -> tf.Tensor:
        distinct, occurrences = tf.unique(self.words(tf.strings.unicode_transcode(text, "UTF-8", "UTF-8")))
        return tf.gather(self.pieces(distinct), occurrences).flat_values

    def words(self, text: tf.Tensor) -> tf.Tensor:
        """The normalised text, split wherever no token may span."""
        raise NotImplementedError

    def pieces(self, words: tf.Tensor) -> tf.RaggedTensor:
        """Each word's ids."""
        raise NotImplementedError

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


class Replacements:
    def __init__(self, replacements: Mapping[str, str]) -> None:
        self._old, self._new = StringIndex(list(replacements)), StringIndex(list(replacements.values())).strings

    def __call__(self, strings: tf.Tensor) -> tf.Tensor:
        positions = self._old.find(strings)
        return tf.where(positions >= 0, tf.gather(self._new, tf.maximum(positions, 0)), strings)
