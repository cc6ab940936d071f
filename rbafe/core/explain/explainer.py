"""Scoring one recording again and again, with parts of it taken away."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd
from keras import ops
from tqdm import tqdm

from rbafe.core.backend.tracing import trace_on_features, trace_on_waveforms
from rbafe.core.data.columns import NO_TASK
from rbafe.core.model.scorer import Scorer
from rbafe.core.runs.feature_cache import Features
from rbafe.core.signal.activity import is_active

GRAIN = 1024  # samples. Cuts of whole frames leave the frames after them as they were.
FADE = 128
SHORTEST_SEGMENT = 0.15  # seconds
SEGMENTS = 16
ROUNDS = 12  # In each, every segment is cut out once.
LONG_SECONDS = 120  # Beyond it, scoring all the rest after each cut would take too long.
PASSAGE_SECONDS, PASSAGES = 20, 48

Segment = tuple[int, int]  # the first item, and the one after the last


class Rescorer:
    """A Scorer in two halves, each traced once, so that features can be changed on the way."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self.answer = scorer, trace_on_features(scorer.answer)
        self._front_ends: dict[Callable[[str], bool], Callable[[np.ndarray, str | None], Features]] = {}

    def features(self, signal: np.ndarray, text: str, wanted: Callable[[str], bool] = bool) -> Features:
        """Those whose names are `wanted`. TensorFlow skips the work for the rest."""
        if wanted not in self._front_ends:
            front_end = self.scorer.front_end
            self._front_ends[wanted] = trace_on_waveforms(
                lambda inputs: {name: value for name, value in front_end(inputs).items() if wanted(name)},
                reads_text=front_end.reads_text,
            )
        return self._front_ends[wanted](signal, text)


class Explainer:
    """One recording under one model. A part's effect is the answer with it, less the answer without it."""

    def __init__(self, rescorer: Rescorer, signal: np.ndarray, text: str | None, task: int = NO_TASK) -> None:
        self.rescorer, self.signal, self.text = rescorer, signal, text or ""
        self.settings, self.task = rescorer.scorer.settings, rescorer.scorer.task
        self.features = self.extract()
        self.outputs = rescorer.answer(self.features | {"task": np.array([task], "int32")})
        self.speech_task = int(self.outputs.get("task", 0))  # Taking a part away must not change it.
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
        return self._on_scale(self.rescorer.answer(features | {"task": np.array([self.speech_task], "int32")}))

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
    def span(self) -> Segment:
        """The samples that are left once the ends are trimmed."""
        speech = self.rescorer.scorer.front_end.find_speech(ops.convert_to_tensor(self.signal))
        return int(speech.start), int(speech.end)

    def time(self) -> pd.DataFrame:
        """`start` and `end` in samples, `effect`, and whether that is `estimated` from passages."""
        first, last = self.span
        seconds = (last - first) / self.settings.sample_rate
        long = seconds > LONG_SECONDS
        count = min(seconds / PASSAGE_SECONDS, PASSAGES) if long else min(seconds / SHORTEST_SEGMENT, SEGMENTS)
        grains = even_segments(max((last - first) // GRAIN, 1), max(int(count), 1))
        segments = [(first + start * GRAIN, first + end * GRAIN) for start, end in grains]
        segments[-1] = segments[-1][0], last
        effects = self._scored_alone(segments) if long else self._cut_out(segments)
        return pd.DataFrame(segments, columns=["start", "end"]).assign(effect=effects, estimated=long)

    def _cut_out(self, segments: list[Segment]) -> np.ndarray:
        """Least squares over random quarters cut out together.

        Any cut shifts all that follows it, which moves an encoder's answer as much as the segment itself does. Over
        many cuts the shifts average out.
        """
        if len(segments) == 1:
            return np.zeros(1)
        random, whole = np.random.default_rng(0), self.value_of_sound(self.signal)
        quarters = np.array([random.permutation(len(segments)) % 4 for _ in range(ROUNDS)])
        gone = np.unique(np.concatenate([quarters == each for each in range(4)]), axis=0)
        falls = [
            whole - self.value_of_sound(cut(self.signal, compress(segments, each))) for each in with_progress(gone)
        ]
        return np.linalg.lstsq(gone.astype(float), falls)[0]

    def _scored_alone(self, passages: list[Segment]) -> np.ndarray:
        active = is_active(self.power, np.quantile(self.power, 0.999))
        weights = np.array([active[start // GRAIN : end // GRAIN].sum() for start, end in passages])
        return from_passages(lambda start, end: self.value_of_sound(self.signal[start:end]), passages, weights)


def even_segments(length: int, count: int, first: int = 0) -> list[Segment]:
    """At most `count`, none of them empty."""
    return list(pairwise(np.unique(first + np.linspace(0, length, count + 1).round().astype(int)).tolist()))


def cut(signal: np.ndarray, segments: Iterable[Segment]) -> np.ndarray:
    """The signal with these segments cut out. Silence in their place would be a pause, which the models weigh."""
    for start, end in sorted(segments, reverse=True):
        joined = np.concatenate([signal[:start], signal[end:]])
        if start and len(joined) >= start + FADE:  # A hard join would click.
            fade = np.linspace(1, 0, FADE, dtype=joined.dtype)
            joined[start : start + FADE] += fade * (signal[start : start + FADE] - joined[start : start + FADE])
        signal = joined
    return signal


def from_passages(value: Callable[[int, int], float], passages: list[Segment], weights: np.ndarray) -> np.ndarray:
    """What removing each passage would do if the answer were the weighted mean of their own. It costs one pass."""
    shares = weights / max(weights.sum(), 1)
    alone = np.array(
        [value(*each) if share else 0.0 for each, share in zip(with_progress(passages), shares, strict=True)]
    )
    return (alone - alone @ shares) * shares / np.maximum(1 - shares, 1e-9)


def with_progress(parts: Iterable[Any]) -> Iterable[Any]:
    return tqdm(parts, desc="Taking parts away", disable=None, leave=False, delay=2)
