"""Scoring one recording again and again, with parts of it taken away."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd
from keras import ops
from tqdm import tqdm

from rbafe.core.cache import Features
from rbafe.core.model.scorer import Scorer
from rbafe.core.model.tracing import on_features, on_waveforms
from rbafe.core.signal.activity import is_active

GRAIN = 1024  # samples. Cuts of whole frames leave the frames after them as they were.
FADE = 128
SHORTEST_STRETCH = 0.15  # seconds
STRETCHES = 16
ROUNDS = 12  # In each, every stretch is cut out once.
LONG_SECONDS = 120  # Beyond it, scoring all the rest after each cut would take too long.
PASSAGE_SECONDS, PASSAGES = 20, 48

Stretch = tuple[int, int]  # the first item, and the one after the last


class Rescorer:
    """A Scorer in two halves, each traced once, so that features can be changed on the way."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self.answer = scorer, on_features(scorer.answer)
        self._front_ends: dict[Callable[[str], bool], Callable[[np.ndarray, str | None], Features]] = {}

    def features(self, signal: np.ndarray, text: str, wanted: Callable[[str], bool] = bool) -> Features:
        """Those whose names are `wanted`. TensorFlow skips the work for the rest."""
        if wanted not in self._front_ends:
            front_end = self.scorer.front_end
            self._front_ends[wanted] = on_waveforms(
                lambda inputs: {name: value for name, value in front_end(inputs).items() if wanted(name)},
                reads_text=front_end.reads_text,
            )
        return self._front_ends[wanted](signal, text)


class Explainer:
    """One recording under one model. A part's effect is the answer with it, less the answer without it."""

    def __init__(self, rescorer: Rescorer, signal: np.ndarray, text: str | None) -> None:
        self.rescorer, self.signal, self.text = rescorer, signal, text or ""
        self.settings, self.task = rescorer.scorer.settings, rescorer.scorer.task
        self.features = self.extract()
        self.outputs = rescorer.answer(self.features)
        self.towards = self.task.reported_class(self.outputs)
        self.whole = self._on_scale(self.outputs)

    def extract(self) -> Features:
        return self.rescorer.features(self.signal, self.text)

    def value_of_sound(self, signal: np.ndarray) -> float:
        """The answer if this were the sound, all else being equal."""
        return self.value(self.rescorer.features(signal, self.text))

    def findings(self) -> dict[str, Any]:
        """Fields of the Explanation."""
        return {"time": self.time()}

    def value(self, features: Features) -> float:
        return self._on_scale(self.rescorer.answer(features))

    def _on_scale(self, outputs: Features) -> float:
        """The score, or the log-odds of the class `towards`, which still move when its probability is all but 1."""
        if not self.task.classes:
            return float(outputs["prediction"])
        probabilities = np.maximum(outputs["probabilities"].astype("float64"), 1e-38)
        return float(np.log(probabilities[self.towards] / np.delete(probabilities, self.towards).sum()))

    @cached_property
    def power(self) -> np.ndarray:
        """Of each GRAIN samples."""
        grains = self.signal[: len(self.signal) // GRAIN * GRAIN].reshape(-1, GRAIN)
        blocks = np.array_split(grains, 1 + len(grains) // 4096)
        return np.concatenate([block.var(axis=1, dtype="float64") for block in blocks])

    @cached_property
    def span(self) -> Stretch:
        """The samples that are left once the ends are trimmed."""
        speech = self.rescorer.scorer.front_end.find_speech(ops.convert_to_tensor(self.signal))
        return int(speech.start), int(speech.end)

    def time(self) -> pd.DataFrame:
        """`start` and `end` in samples, `effect`, and whether that is `estimated` from passages."""
        first, last = self.span
        seconds = (last - first) / self.settings.sample_rate
        long = seconds > LONG_SECONDS
        count = min(seconds / PASSAGE_SECONDS, PASSAGES) if long else min(seconds / SHORTEST_STRETCH, STRETCHES)
        grains = even_stretches(max((last - first) // GRAIN, 1), max(int(count), 1))
        stretches = [(first + start * GRAIN, first + end * GRAIN) for start, end in grains]
        stretches[-1] = stretches[-1][0], last
        effects = self._scored_alone(stretches) if long else self._cut_out(stretches)
        return pd.DataFrame(stretches, columns=["start", "end"]).assign(effect=effects, estimated=long)

    def _cut_out(self, stretches: list[Stretch]) -> np.ndarray:
        """Least squares over random quarters cut out together.

        Any cut shifts all that follows it, which moves an encoder's answer as much as the stretch itself does. Over
        many cuts the shifts average out.
        """
        if len(stretches) == 1:
            return np.zeros(1)
        random, whole = np.random.default_rng(0), self.value_of_sound(self.signal)
        quarters = np.array([random.permutation(len(stretches)) % 4 for _ in range(ROUNDS)])
        gone = np.unique(np.concatenate([quarters == each for each in range(4)]), axis=0)
        falls = [whole - self.value_of_sound(cut(self.signal, compress(stretches, each))) for each in counted(gone)]
        return np.linalg.lstsq(gone.astype(float), falls)[0]

    def _scored_alone(self, passages: list[Stretch]) -> np.ndarray:
        active = is_active(self.power, np.quantile(self.power, 0.999))
        weights = np.array([active[start // GRAIN : end // GRAIN].sum() for start, end in passages])
        return from_passages(lambda start, end: self.value_of_sound(self.signal[start:end]), passages, weights)


def even_stretches(length: int, count: int, first: int = 0) -> list[Stretch]:
    """At most `count`, none of them empty."""
    return list(pairwise(np.unique(first + np.linspace(0, length, count + 1).round().astype(int)).tolist()))


def cut(signal: np.ndarray, stretches: Iterable[Stretch]) -> np.ndarray:
    """The signal with these stretches cut out. Silence in their place would be a pause, which the models weigh."""
    for start, end in sorted(stretches, reverse=True):
        joined = np.concatenate([signal[:start], signal[end:]])
        if start and len(joined) >= start + FADE:  # A hard join would click.
            fade = np.linspace(1, 0, FADE, dtype=joined.dtype)
            joined[start : start + FADE] += fade * (signal[start : start + FADE] - joined[start : start + FADE])
        signal = joined
    return signal


def from_passages(value: Callable[[int, int], float], passages: list[Stretch], weights: np.ndarray) -> np.ndarray:
    """What removing each passage would do if the answer were the weighted mean of their own. It costs one pass."""
    shares = weights / max(weights.sum(), 1)
    alone = np.array([value(*each) if share else 0.0 for each, share in zip(counted(passages), shares, strict=True)])
    return (alone - alone @ shares) * shares / np.maximum(1 - shares, 1e-9)


def counted(parts: Iterable[Any]) -> Iterable[Any]:
    return tqdm(parts, desc="Taking parts away", disable=None, leave=False, delay=2)
