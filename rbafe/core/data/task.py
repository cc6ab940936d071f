"""What is being predicted."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from rbafe.core.data.recording import Span

_LOWER_IS_WORSE = re.compile(
    r"(?<![a-z])(s?mmse|mms|moca|ace_?(iii|r|3)|slums|3ms|rudas|mmst|demtect|mini_?mental|mini_?cog|who_?5)"
    r"(total|score)?(?![a-z])"
)


def lower_is_worse(scale: str) -> bool:
    """Whether a scale, or a column such as moca_total, is one on which the condition scores low."""
    return _LOWER_IS_WORSE.search(scale.lower()) is not None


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

    def meaning(self, cutoff: float | None) -> str:
        """A sentence on what the two classes are, if a cutoff made them."""
        if cutoff is None or not self.classes:
            return ""
        return f'"1" means {self.target} at or above the cutoff, {cutoff:g}, and "0" below it.'

    def reported_class(self, answer: Mapping[str, Any]) -> int:
        """The class whose probability is shown: the positive one or, with more than two, the predicted one."""
        return 1 if len(self.classes) == 2 else int(answer["prediction"])

    def read(self, answer: Mapping[str, Any]) -> tuple[str | float, float]:
        """The prediction and the probability, from what a Scorer gave."""
        if not self.classes:
            return float(answer["prediction"]), math.nan
        return self.classes[int(answer["prediction"])], float(answer["probabilities"][self.reported_class(answer)])
