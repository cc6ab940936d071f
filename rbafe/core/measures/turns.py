"""The participant's turns as a conversation has them."""

from bisect import bisect_left
from collections.abc import Mapping
from itertools import pairwise

from rbafe.core.data.recording import Recording
from rbafe.core.data.turns import Spans, intersect_spans, merge_spans

LONGEST_PAUSE = 20.0  # seconds; a longer gap is a part that was left out


def whole_turns(recording: Recording) -> Spans | None:
    """Diarizers and transcripts mark utterances. Those with nobody else between them are one turn, pauses and all."""
    own, others = recording.audio.turns, recording.interviewer_turns
    if not own or not others:
        return own
    gaps = tuple((end, start) for (_, end), (start, _) in pairwise(own))
    starts = [start for start, _ in gaps]
    taken = {bisect_left(starts, end) - 1 for _, end in intersect_spans(gaps, others)}
    return merge_spans(
        [*own, *(gap for number, gap in enumerate(gaps) if number not in taken and gap[1] - gap[0] < LONGEST_PAUSE)]
    )


def latencies(onsets: Mapping[float, float], interviewer: Spans) -> list[float]:
    """The wait before each answer. `onsets` has the time of the first speech for each turn's start."""
    starts, waits, answered = [start for start, _ in interviewer], [], -1
    for start, onset in onsets.items():
        if (question := bisect_left(starts, start) - 1) > answered:
            waits.append(onset - interviewer[question][1])
            answered = question
    return waits
