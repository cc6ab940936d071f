"""What is being predicted."""

from dataclasses import dataclass

from rbafe.core.recording import Span


@dataclass(frozen=True)
class Task:
    """Classes (the positive one last), or a score when `classes` is empty."""

    target: str
    classes: tuple[str, ...] = ()
    score_range: Span | None = None
    scale: str | None = None

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1
