"""What is being predicted."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from rbafe.core.recording import Span


@dataclass(frozen=True)
class Task:
    """Classes (the positive one last), or a score when `classes` is empty."""

    target: str
    classes: tuple[str, ...] = ()
    score_range: Span | None = None
    scale: str | None = None

    @classmethod
    def from_record(cls, stored: Mapping[str, Any]) -> Self:
        """From what `asdict` gave, after JSON has turned its tuples into lists."""
        ends = stored["score_range"]
        return cls(stored["target"], tuple(stored["classes"]), (ends[0], ends[1]) if ends else None, stored["scale"])

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1

    def reported_class(self, answer: Mapping[str, Any]) -> int:
        """The class whose probability is shown: the positive one or, with more than two, the predicted one."""
        return 1 if len(self.classes) == 2 else int(answer["prediction"])

    def read(self, answer: Mapping[str, Any]) -> tuple[str | float, float]:
        """The prediction and the probability, from what a Scorer gave."""
        if not self.classes:
            return float(answer["prediction"]), math.nan
        return self.classes[int(answer["prediction"])], float(answer["probabilities"][self.reported_class(answer)])
