"""WordPiece, the tokenizer of BERT and MPNet."""

import functools
import unicodedata
from typing import Any

import keras
import tensorflow as tf

from rbafe.core.pretrained.tokenizers.base import Replacements, Tokenizer

_LONGEST_WORD = 100  # characters; BERT reads anything longer as [UNK]
_SPACE = r"[\t\n\r\p{Z}]"
_UNPRINTABLE = r"[\p{Cc}\p{Cf}\p{Co}\x{FFFD}]"
_PUNCTUATION = r"[\p{P}!-/:-@\[-`{-~]"
_CHINESE = (
    r"[\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF}\x{2A700}-\x{2B81F}"
    r"\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}]"
)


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
class WordPiece(Tokenizer):
    """`lowercase`, `strip_accents` and `split_chinese` say how the encoder's training text was normalised."""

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
        super().__init__(vocabulary, length, **kwargs)
        self.lowercase, self.strip_accents, self.split_chinese = lowercase, strip_accents, split_chinese
        self._fold = Replacements(_folded_characters(lowercase, strip_accents))

    def words(self, text: tf.Tensor) -> tf.Tensor:
        folded = self._fold(tf.strings.unicode_split(text, "UTF-8"))
        text = tf.strings.regex_replace(tf.strings.reduce_join(folded), _SPACE, " ")
        text = tf.strings.regex_replace(text, _UNPRINTABLE, "")
        alone = f"{_PUNCTUATION}|{_CHINESE}" if self.split_chinese else _PUNCTUATION
        return tf.strings.split(tf.strings.regex_replace(text, alone, r" \0 "))

    def pieces(self, words: tf.Tensor) -> tf.RaggedTensor:
        """Greedy longest match, one piece of every unfinished word at a time."""
        sizes = tf.range(self.longest_token, 0, -1)[None]

        def take_piece(rest: tf.Tensor, pieces: tf.Tensor, unknown: tf.Tensor) -> tuple[tf.Tensor, ...]:
            rows = tf.where((rest != "") & ~unknown)
            unfinished = tf.gather_nd(rest, rows)
            starts = tf.strings.substr(unfinished[:, None], tf.zeros_like(sizes), sizes, unit="UTF8_CHAR")
            ids = self.tokens.find(tf.where(tf.shape(pieces)[1] > 0, "##", "") + starts)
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
        ids = tf.concat([tf.where(unknown, self.unknown_id, -1), tf.where(unknown, -1, pieces)], axis=1)
        return tf.ragged.boolean_mask(ids, ids >= 0)
