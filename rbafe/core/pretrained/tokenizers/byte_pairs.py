"""Byte-level byte-pair encoding, the tokenizer of RoBERTa."""

from typing import Any

import keras
import tensorflow as tf

from rbafe.core.pretrained.tokenizers.base import StringIndex, Tokenizer

_CUT = "\x00"  # between words; nobody says it
_SPACE = r"\t-\r\x85\p{Z}"
_WORD = rf"'s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+| ?[^{_SPACE}\p{{L}}\p{{N}}\x00]+|[{_SPACE}]+"


def _byte_symbols() -> list[str]:
    """The character that stands for each byte in the vocabulary: itself if printable, else the next past 255."""
    stand_ins = map(chr, range(256, 512))
    return [chr(byte) if chr(byte).isprintable() and byte != ord(" ") else next(stand_ins) for byte in range(256)]


@keras.saving.register_keras_serializable(package="rbafe")
class BytePairs(Tokenizer):
    """`merges` has a pair of tokens on each line, the first to be merged first."""

    def __init__(self, vocabulary: str, length: int, *, merges: str, prefix_space: bool, **kwargs: Any) -> None:
        super().__init__(vocabulary, length, **kwargs)
        self.merges, self.prefix_space = merges, prefix_space
        self._ranks, self._symbols = StringIndex(merges.split("\n")), StringIndex(_byte_symbols())

    def words(self, text: tf.Tensor) -> tf.Tensor:
        text = tf.strings.regex_replace(text, _CUT, "")
        if self.prefix_space:
            text = tf.strings.regex_replace(text, "^([^ ])", r" \1")
        # The last of several spaces belongs to the next word. RE2 cannot look ahead for that.
        text = tf.strings.regex_replace(text, f"([{_SPACE}])([^{_SPACE}])", _CUT + r"\1\2")
        words = tf.strings.split(tf.strings.regex_replace(text, _WORD, r"\0" + _CUT), _CUT)
        return tf.boolean_mask(words, words != "")

    def pieces(self, words: tf.Tensor) -> tf.RaggedTensor:
        never = tf.size(self._ranks.strings)

        def ranks(symbols: tf.Tensor, owners: tf.Tensor) -> tf.Tensor:
            """Of each symbol's merger with the next."""
            found = self._ranks.find(symbols + " " + tf.roll(symbols, -1, 0))
            in_word = tf.concat([owners[1:], [-1]], 0)[: tf.size(owners)] == owners
            return tf.where(in_word & (found >= 0), found, never)

        def merge(symbols: tf.Tensor, owners: tf.Tensor, rank: tf.Tensor) -> tuple[tf.Tensor, ...]:
            """The leftmost of each word's best pairs."""
            order = tf.cast(rank, tf.int64) * 2**32 + tf.range(tf.size(rank, tf.int64))
            merges = (order == tf.gather(tf.math.segment_min(order, owners), owners)) & (rank < never)
            kept = ~tf.roll(merges, 1, 0)
            symbols = tf.boolean_mask(tf.where(merges, symbols + tf.roll(symbols, -1, 0), symbols), kept)
            return symbols, (owners := tf.boolean_mask(owners, kept)), ranks(symbols, owners)

        split = tf.strings.bytes_split(words)
        codes = tf.io.decode_raw(tf.strings.reduce_join(words), tf.uint8)
        symbols, owners = tf.gather(self._symbols.strings, tf.cast(codes, tf.int32)), split.value_rowids()
        symbols, owners, _ = tf.while_loop(
            lambda _symbols, _owners, rank: tf.reduce_any(rank < never),
            merge,
            (symbols, owners, ranks(symbols, owners)),
            shape_invariants=(tf.TensorShape([None]),) * 3,
        )
        ids = self.tokens.find(symbols)
        return tf.RaggedTensor.from_value_rowids(tf.where(ids >= 0, ids, self.unknown_id), owners, split.nrows())
