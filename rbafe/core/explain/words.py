"""The effect of the words, for a model that reads them."""

import re
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbafe.core.explain import explainer
from rbafe.core.explain.explainer import Segment, even_segments, from_passages, with_progress
from rbafe.core.runs.feature_cache import Features, is_of_text

_IDEOGRAPHS = "\u3400-\u9fff"  # Chinese has no spaces, and BERT reads it a character at a time.
WORD = re.compile(rf"[{_IDEOGRAPHS}]|[^\s{_IDEOGRAPHS}]+")
PASSAGE_WORDS = 350  # about what one window of 512 tokens holds
RESCORINGS = 128
PHRASES = 40  # the first cut of a transcript with more words than RESCORINGS
SPLIT = 4


class Phrase(NamedTuple):
    start: int
    end: int
    effect: float


def _is_sound(name: str) -> bool:
    return not is_of_text(name)


class WordExplainer(explainer.Explainer):
    """Sound and words are encoded apart, so that a change to one does not pay for the other."""

    def extract(self) -> Features:
        return self._of_sound(self.signal) | self._of_text(self.text)

    def findings(self) -> dict[str, Any]:
        found = {} if self.settings.modality == "text" else {"time": self.time()}
        return found | ({"words": self.word_effects()} if self.words else {})

    def value_of_sound(self, signal: np.ndarray) -> float:
        return self.value(self._of_sound(signal) | self._one_passage)

    def value_of_words(self, words: list[str]) -> float:
        return self.value(self.features | self._of_text(" ".join(words)))

    def time(self) -> pd.DataFrame:
        table = super().time()
        return table.assign(estimated=table.estimated | (len(self.passages) > 1))

    @cached_property
    def words(self) -> list[str]:
        return [] if self.settings.modality == "audio" else WORD.findall(self.text)

    @cached_property
    def passages(self) -> list[Segment]:
        return even_segments(len(self.words), -(-len(self.words) // PASSAGE_WORDS))

    def word_effects(self) -> pd.DataFrame:
        """Single words if they are few. Otherwise phrases, of which the strongest are split while RESCORINGS last."""
        words, passages = self.words, self.passages
        self._alone: dict[Segment, float] = {}
        if len(passages) > 1:
            effects = from_passages(self._passage_value, passages, np.diff(passages)[:, 0])
            phrases = [Phrase(*passage, effect) for passage, effect in zip(passages, effects, strict=True)]
        else:
            first_cut = even_segments(len(words), len(words) if len(words) <= RESCORINGS else PHRASES)
            phrases = [self._removed(segment) for segment in with_progress(first_cut)]
        for _ in with_progress(range((RESCORINGS - PHRASES) // SPLIT)):
            if divisible := [phrase for phrase in phrases if phrase.end - phrase.start > 1]:
                strongest = max(divisible, key=lambda phrase: abs(phrase.effect))
                phrases.remove(strongest)
                phrases += map(self._removed, even_segments(strongest.end - strongest.start, SPLIT, strongest.start))
        rows = [(start, " ".join(words[start:end]), effect) for start, end, effect in sorted(phrases)]
        return pd.DataFrame(rows, columns=["position", "text", "effect"]).assign(estimated=len(passages) > 1)

    def _removed(self, segment: Segment) -> Phrase:
        """The effect within its passage, weighted by that passage's proportion of the transcript."""
        start, end = segment
        first, last = next(passage for passage in self.passages if start < passage[1])
        rest = self.value_of_words(self.words[first:start] + self.words[end:last])
        return Phrase(start, end, (self._passage_value(first, last) - rest) * (last - first) / len(self.words))

    def _passage_value(self, first: int, last: int) -> float:
        if (first, last) not in self._alone:
            self._alone[first, last] = self.value_of_words(self.words[first:last])
        return self._alone[first, last]

    @cached_property
    def _one_passage(self) -> Features:
        """The network reads the sound once for each window of text, so one passage stands for a long transcript."""
        if len(self.passages) <= 1:
            return {name: array for name, array in self.features.items() if is_of_text(name)}
        return self._of_text(" ".join(self.words[slice(*self.passages[len(self.passages) // 2])]))

    def _of_sound(self, signal: np.ndarray) -> Features:
        return self.rescorer.features(signal, "", _is_sound) if self.rescorer.scorer.front_end.hears else {}

    def _of_text(self, text: str) -> Features:
        if self.settings.modality == "audio":
            return {}
        return self.rescorer.features(self.signal[: self.settings.sample_rate].astype("float32"), text, is_of_text)
