"""What a corpus was cut to, for the user to see before training: as a summary, and as the rows of a manifest."""

import math
from collections import defaultdict
from collections.abc import Sequence

from rbafe.core.audio.reading import AudioInfo
from rbafe.core.corpora.manifest_turns import WHOLE
from rbafe.core.data.recording import Recording, Span
from rbafe.core.data.roles import role_key
from rbafe.core.text.reading import Words

MOST_LISTED = 8


def selection_summary(
    recordings: Sequence[Recording], audio_info: Sequence[AudioInfo], words: Sequence[Words]
) -> tuple[str, ...]:
    seconds: dict[str, list[float]] = defaultdict(list)
    for recording, info in zip(recordings, audio_info, strict=True):
        if recording.audio.has_sound:
            seconds[_part(recording)].append(info.seconds)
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


def manifest_row(recording: Recording, *, beside_cut_rows: bool) -> dict[str, object]:
    def listed(spans: Sequence[Span] | None) -> str | None:
        edges = [
            [f"{edge:.6f}".rstrip("0").rstrip(".") if math.isfinite(edge) else "" for edge in span]
            for span in spans or ()
        ]
        return " ".join(f"{start}-{end}" for start, end in edges) or None

    source, uncut = (
        recording.audio,
        WHOLE if (beside_cut_rows or recording.speaks_alone) and not recording.problem else None,
    )
    return {
        "path": str(source.path.absolute()) if source.has_sound else None,
        "member": source.member,
        "speaker": recording.speaker,
        "session": recording.as_written.get("session", recording.session),
        "split": recording.split,
        "fold": recording.fold,
        **dict.fromkeys(["label", "score", "sex", "age"]),
        **recording.values,
        "transcript": recording.transcript and str(recording.transcript.absolute()),
        "channel": source.channel,
        "segments_speaker": recording.participant,
        "turns": "0-0" if source.turns == () else listed(source.turns) or uncut,
        "interviewer_turns": listed(recording.interviewer_turns),
        "spoken_language": recording.language,
        "problem_to_mend": recording.problem,
    }
