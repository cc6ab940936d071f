"""A recording as the row of a manifest that reads back as the same recording."""

import math
from collections.abc import Sequence

from rbafe.core.recording import Recording, Span


def manifest_row(recording: Recording) -> dict[str, object]:
    def listed(spans: Sequence[Span] | None) -> str | None:
        edges = [
            [f"{edge:.6f}".rstrip("0").rstrip(".") if math.isfinite(edge) else "" for edge in span]
            for span in spans or ()
        ]
        return " ".join(f"{start}-{end}" for start, end in edges) or None

    source = recording.audio
    return {
        "path": str(source.path.absolute()),
        "member": source.member,
        "speaker": recording.speaker,
        "session": recording.session,
        "split": recording.split,
        "fold": recording.fold,
        **dict.fromkeys(["label", "score", "sex", "age"]),
        **recording.values,
        "transcript": recording.transcript and str(recording.transcript.absolute()),
        "channel": source.channel,
        "turns": "0-0" if source.turns == () else listed(source.turns),
        "interviewer_turns": listed(recording.interviewer_turns),
    }
