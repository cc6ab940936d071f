"""Who speaks when, as sorted and disjoint spans of seconds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from rbafe.core.data.recording import Span

Spans = tuple[Span, ...]
EVERYTHING: Spans = ((0.0, math.inf),)


@dataclass(frozen=True)
class Turns:
    participant: Spans | None = None  # None: not known, so everything is kept
    interviewer: Spans = ()
    whose: str = ""  # how the participant's were picked out, for the check to print


def merge_spans(spans: Iterable[Span]) -> Spans:
    """Sort spans, join those that touch, and drop empty ones."""
    result: list[Span] = []
    for start, end in sorted((round(max(0.0, start), 6), round(end, 6)) for start, end in spans):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        elif start < end:
            result.append((start, end))
    return tuple(result)


def intersect_spans(spans: Spans, windows: Spans) -> Spans:
    """The parts of `spans` that lie inside `windows`."""
    parts = []
    first = second = 0
    while first < len(spans) and second < len(windows):
        (start, end), (opens, closes) = spans[first], windows[second]
        parts.append((max(start, opens), min(end, closes)))
        first, second = (first + 1, second) if end < closes else (first, second + 1)
    return merge_spans(parts)


def subtract_spans(spans: Spans, gaps: Spans) -> Spans:
    edges = [0.0, *(edge for gap in gaps for edge in gap), math.inf]
    return intersect_spans(spans, merge_spans(zip(edges[::2], edges[1::2], strict=True)))


def total_seconds(spans: Spans) -> float:
    return sum(end - start for start, end in spans)


def split_turns(spoken: Iterable[tuple[str, Span]], participant: str) -> Turns:
    """Turns from (speaker, span) pairs. Everyone but the participant counts as the interviewer."""
    pairs = list(spoken)
    return Turns(
        merge_spans(span for speaker, span in pairs if speaker == participant),
        merge_spans(span for speaker, span in pairs if speaker != participant),
        f'the turns of "{participant}"',
    )
