"""SentencePiece's unigram model, the tokenizer of XLM-R."""

import base64
import functools
import unicodedata
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tokenizers.normalizers import Precompiled

from rbafe.core.pretrained.tokenizers.base import Replacements, Tokenizer

_CUT = "\x1f"  # between graphemes; SentencePiece deletes it
UNKNOWN_PENALTY = 10.0  # below the least likely token


@functools.cache
def _replacements(character_map: str) -> dict[str, str]:
    """What SentencePiece makes of each character, and of each that was typed as a letter and its accents."""
    characters = list(map(chr, (*range(1, 0xD800), *range(0xE000, 0x30000))))
    decomposed = (unicodedata.normalize("NFD", each) for each in characters if unicodedata.decomposition(each))
    replacements = {_CUT: ""}
    if character_map:
        normalise = Precompiled(base64.b64decode(character_map)).normalize_str
        replacements |= {old: new for old in (*characters, *decomposed) if (new := normalise(old)) != old}
    return replacements


@keras.saving.register_keras_serializable(package="rbafe")
class Unigram(Tokenizer):
    """`scores` are the tokens' log-probabilities, between spaces. `character_map` is the normaliser's, in base 64."""

    def __init__(self, vocabulary: str, length: int, *, scores: str, character_map: str, **kwargs: Any) -> None:
        super().__init__(vocabulary, length, **kwargs)
        self.scores, self.character_map = scores, character_map
        values = np.array(scores.split(), float)
        self._unknown_score = values.min() - UNKNOWN_PENALTY
        values[[self.pad_id, self.unknown_id, self.first_id, self.last_id]] = -np.inf
        with tf.init_scope():
            self._scores = tf.constant([*values, -np.inf], tf.float64)
        self._normalise = Replacements(_replacements(character_map))

    def words(self, text: tf.Tensor) -> tf.Tensor:
        graphemes = tf.strings.split(tf.strings.regex_replace(text, r"\P{M}\p{M}*", r"\0" + _CUT), _CUT)
        characters = tf.strings.unicode_split(tf.strings.reduce_join(self._normalise(graphemes)), "UTF-8")
        text = tf.strings.reduce_join(self._normalise(characters))
        return "▁" + tf.strings.split(tf.strings.regex_replace(text, r"[\x85\p{Z}▁]", " "))

    def pieces(self, words: tf.Tensor) -> tf.RaggedTensor:
        """Viterbi's search, over all words at once. A node stands before each character, and after a word's last."""
        lengths = tf.strings.length(words, "UTF8_CHAR")
        nodes = tf.ragged.range(lengths + 1, row_splits_dtype=tf.int32)
        place, owners, ends = nodes.flat_values, nodes.value_rowids(), nodes.row_limits() - 1
        ids, scores = self._tokens_ending_at(words)
        sizes = tf.range(self.longest_token, 0, -1)

        def advance(step: tf.Tensor, best: tf.Tensor, choice: tf.Tensor) -> tuple[tf.Tensor, ...]:
            at = (nodes.row_starts() + step)[lengths >= step]
            totals = tf.gather(best, tf.maximum(at[:, None] - sizes, 0)) + tf.gather(scores, at)
            chosen = tf.argmax(totals, axis=1, output_type=tf.int32)
            best = tf.tensor_scatter_nd_update(best, at[:, None], tf.reduce_max(totals, axis=1))
            return step + 1, best, tf.tensor_scatter_nd_update(choice, at[:, None], chosen)

        def retreat(at: tf.Tensor, on_path: tf.Tensor) -> tuple[tf.Tensor, ...]:
            before = at - tf.gather(sizes, tf.gather(choice, at))
            on_path = tf.tensor_scatter_nd_update(on_path, at[:, None], tf.ones_like(at, tf.bool))
            return before[tf.gather(place, before) > 0], on_path

        start = 1, tf.zeros_like(place, tf.float64), tf.zeros_like(place)
        choice = tf.while_loop(lambda step, *_: tf.reduce_any(lengths >= step), advance, start)[2]
        shapes = (tf.TensorShape([None]),) * 2
        on_path = tf.while_loop(lambda at, _: tf.size(at) > 0, retreat, (ends, place < 0), shapes)[1]
        ids, owners = tf.gather(ids, choice, batch_dims=1)[on_path], owners[on_path]
        # Unknown characters in a row make one token.
        repeats = (ids == self.unknown_id) & (tf.roll(ids, 1, 0) == ids) & (tf.roll(owners, 1, 0) == owners)
        return tf.RaggedTensor.from_value_rowids(ids[~repeats], owners[~repeats], nodes.nrows())

    def _tokens_ending_at(self, words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Ids and scores, both (nodes, longest_token), the longest first. Where there is none, the score is -inf."""
        # A space, which is in no token, stands for the node before each word.
        characters = tf.strings.unicode_split(" " + words, "UTF-8").flat_values
        strings = [characters]
        for back in range(1, self.longest_token):
            strings.append(tf.roll(characters, back, 0) + strings[-1])
        ids = self.tokens.find(tf.stack(strings[::-1], axis=1))
        scores = tf.gather(self._scores, ids % tf.size(self._scores))
        is_unknown = tf.math.is_inf(scores) & (tf.range(self.longest_token, 0, -1) == 1)
        return tf.where(is_unknown, self.unknown_id, ids), tf.where(is_unknown, self._unknown_score, scores)
