"""A recording as the row of a manifest that reads back as the same recording."""

import math
from collections.abc import Sequence

from rbafe.core.corpora.manifest_turns import WHOLE
from rbafe.core.recording import Recording, Span


def manifest_row(recording: Recording, *, beside_cut_rows: bool) -> dict[str, object]:
    def listed(spans: Sequence[Span] | None) -> str | None:
        edges = [
            [f"{edge:.6f}".rstrip("0").rstrip(".") if math.isfinite(edge) else "" for edge in span]
            for span in spans or ()
        ]
        return " ".join(f"{start}-{end}" for start, end in edges) or None

    source, uncut = recording.audio, WHOLE if beside_cut_rows and not recording.problem else None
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
        "segments_speaker": recording.participant,
        "turns": "0-0" if source.turns == () else listed(source.turns) or uncut,
        "interviewer_turns": listed(recording.interviewer_turns),
        "spoken_language": recording.language,
        "problem_to_mend": recording.problem,
    }
