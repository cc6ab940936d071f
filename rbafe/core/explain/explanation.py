"""What `model.explain` returns."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from rbafe.core.explain.destination import choose_page, write_private


@dataclass(frozen=True, eq=False)
class Explanation:
    """What moved one prediction. An `effect` is the answer less what it would be without that part, in `unit`.

    A table is empty where the model has no such parts.

    Attributes:
        path, prediction, probability, note: As in `predict`.
        unit: The log-odds of a class, or the score's name.
        time: `start` and `end` in seconds of the file, `effect`, and whether that is `estimated` from passages.
        features: `feature` and `effect`, the strongest first.
        words: `position` among the words, `text`, `effect` and `estimated`. A row holds a word or, where
            the effect is slight in a long transcript, several.
        measures: Timing and pitch: each `measure`, its `value`, and `low`, `median` and `high` in training.
        gates: `time`, and the proportion of the `input`, `forget` and `output` gates that are open.
        spikes: The forward gates' values, (gate, unit, step), in the window where the effect was strongest.
        spike_times: Those steps' seconds.
        level: `time` and `decibels` below the loudest moment.
    """

    path: str
    prediction: str | float
    probability: float
    note: str
    unit: str
    level: pd.DataFrame = field(repr=False)
    time: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["start", "end", "effect", "estimated"]))
    features: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["feature", "effect"]))
    words: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["position", "text", "effect", "estimated"])
    )
    measures: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["measure", "value"]), repr=False)
    gates: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["time"]), repr=False)
    spikes: np.ndarray | None = field(default=None, repr=False)
    spike_times: np.ndarray | None = field(default=None, repr=False)
    class_meaning: str = ""  # what "0" and "1" stand for, if a cutoff made them
    synthetic: bool = False  # The model was trained on the demo's voices.

    def save(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Write the page to a new file, or under a new name in a folder (by default the current one)."""
        from rbafe.core.explain.page import fragment, page

        chosen = choose_page(path)
        write_private(chosen, page([fragment(self)]))
        return chosen

    def _repr_html_(self) -> str:
        from rbafe.core.explain.page import fragment

        return fragment(self)
