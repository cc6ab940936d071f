"""Whose turns and words a corpus was cut to, for the user to see before training."""

from collections import defaultdict
from collections.abc import Sequence

from rbafe.core.audio.reading import AudioFacts
from rbafe.core.recording import Recording
from rbafe.core.roles import role_key
from rbafe.core.text.reading import Words

MOST_LISTED = 8


def what_was_kept(
    recordings: Sequence[Recording], facts: Sequence[AudioFacts], words: Sequence[Words]
) -> tuple[str, ...]:
    seconds: dict[str, list[float]] = defaultdict(list)
    for recording, fact in zip(recordings, facts, strict=True):
        seconds[_part(recording)].append(fact.seconds)
    counts: dict[str, list[int]] = defaultdict(list)
    for each in words:
        counts[f'those of "{each.speaker}"' if each.speaker else "the whole text"].append(len(each.text.split()))
    lines = {
        "Audio kept": [f"{part} in {len(each)} recordings, {sum(each):.1f} s" for part, each in seconds.items()],
        "Words kept": [f"{part} in {len(each)} transcripts, {sum(each)} words" for part, each in counts.items()],
    }
    return tuple(f"{title}: {_listed(parts)}." for title, parts in lines.items() if parts)


def _part(recording: Recording) -> str:
    source = recording.audio
    if source.turns is None:
        return "the whole file" if source.channel is None else f"channel {source.channel}"
    own = f'"{role_key(recording.speaker)}"'
    return recording.turns_of.replace(own, "the row's speaker") or "the part from start to end"


def _listed(parts: list[str]) -> str:
    more = len(parts) - MOST_LISTED
    return "; ".join(parts[:MOST_LISTED]) + f"; and {more} other names" * (more > 0)
