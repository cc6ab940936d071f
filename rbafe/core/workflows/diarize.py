"""From interviews on one microphone to files of turns, a manifest that uses them, and a page to check them by."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from rbafe.core.audio.reading import read_source
from rbafe.core.checks.selection import manifest_row
from rbafe.core.config.settings import Settings
from rbafe.core.corpora.inputs import paths_in, recordings_of
from rbafe.core.corpora.written_manifest import with_relative_paths
from rbafe.core.data.recording import Recording, Source, Span
from rbafe.core.data.turns import Spans, merge_spans, subtract_spans
from rbafe.core.diarization.models import RATE, Models
from rbafe.core.diarization.pieces import Pieces, cached_pieces
from rbafe.core.diarization.roles import Interview, Roles, assign_roles, turns_by_role
from rbafe.core.diarization.voices import find_voices, voiceprint
from rbafe.core.report.review import Reviewed, as_mp3, review_page
from rbafe.core.text.reading import load_timed
from rbafe.core.utils.errors import AudioError, InputError
from rbafe.core.utils.files import make_private_folder, write_text
from rbafe.core.utils.progress import map_in_threads
from rbafe.core.utils.spreadsheet import to_csv

MANIFEST, REVIEW = "manifest.csv", "review.html"
CLIPS, CLIP_SECONDS = 3, 2.0  # of each voice, from all over the recording


@dataclass(frozen=True, repr=False)
class Diarized:
    """What `diarize` wrote.

    Attributes:
        manifest: The path of the manifest, which `train` takes.
        review: The path of the page.
        table: For each recording, its `path`, `segments`, the `evidence` for its roles, and any `doubt`.
    """

    manifest: Path
    review: Path
    table: pd.DataFrame

    def __repr__(self) -> str:
        doubts = [f"  {row.path}: {row.doubt}." for row in self.table.itertuples() if row.doubt]
        return "\n".join(
            [
                _lead(len(self.table), len(doubts)),
                *doubts,
                f"Check them by ear in {self.review}, then train on {self.manifest}.",
            ]
        )


def diarize(audio: Any, out: Path, samples: Sequence[Path], folder: Path | None, *, overwrite: bool) -> Diarized:
    models, recordings = Models(folder), recordings_of(audio, Settings.model_validate({"participant_only": False}))
    if not all(each.audio.has_sound for each in recordings):
        raise InputError('There is no "path" column, so no audio to listen to; add one.')
    names = _names(recordings)
    _require_free(out, [MANIFEST, REVIEW, *(f"{name}.rttm" for name in names)], audio, overwrite=overwrite)
    with _one_thread_each():
        known = np.array([_sample_voice(path, models) for path in samples]) if samples else None
        found = map_in_threads(lambda each: _pieces(each, models), recordings, description="Listening")
        heard = {
            number: Interview(pieces, each.speaker or each.name, _questions(each))
            for number, (each, pieces) in enumerate(zip(recordings, found, strict=True))
            if isinstance(pieces, Pieces)
        }
        roles = dict(zip(heard, assign_roles(list(heard.values()), known) if heard else (), strict=True))
    make_private_folder(out)

    def finish(number: int) -> Reviewed:
        if number not in roles:
            return Reviewed(recordings[number].name, found[number])
        return _write_turns(recordings[number], found[number], roles[number], out / f"{names[number]}.rttm")

    reviewed = map_in_threads(finish, range(len(recordings)), description="Writing")
    rows = [_row(recording, each, out) for recording, each in zip(recordings, reviewed, strict=True)]
    manifest = pd.DataFrame(rows, dtype=object).dropna(axis="columns", how="all")
    write_text(out / MANIFEST, to_csv(with_relative_paths(manifest, out)))
    write_text(out / REVIEW, review_page(_lead(len(rows), sum(bool(each.doubt) for each in reviewed)), reviewed))
    table = [(each.name, each.rttm, each.evidence, each.doubt) for each in reviewed]
    return Diarized(
        out / MANIFEST, out / REVIEW, pd.DataFrame(table, columns=["path", "segments", "evidence", "doubt"])
    )


def _lead(recordings: int, doubtful: int) -> str:
    rest = f" Training refuses the other {doubtful} until you settle them." if doubtful else ""
    return f"The roles are clear in {recordings - doubtful} of {recordings} recordings.{rest}"


def _names(recordings: Sequence[Recording]) -> list[str]:
    """Each file's own name, with as many of its folders as it takes to tell all apart."""
    paths = [(each.audio.path.absolute() / (each.audio.member or "")).with_suffix("").parts[1:] for each in recordings]
    for depth in range(1, max(map(len, paths)) + 1):
        names = ["_".join(parts[-depth:]) for parts in paths]
        if len({name.casefold() for name in names}) == len(set(paths)):
            break
    earlier = pd.Series(names).groupby([name.casefold() for name in names]).cumcount()
    return [f"{name}-{count + 1}" if count else name for name, count in zip(names, earlier, strict=True)]


def _require_free(out: Path, files: list[str], audio: Any, *, overwrite: bool) -> None:
    if out.is_file():
        raise InputError(f"{out} is a file; give a folder as --out.")
    if (out / MANIFEST).resolve() in {Path(each).resolve() for each in paths_in(audio)}:
        raise InputError(f"--out would overwrite {out / MANIFEST}, which is being read; give another folder.")
    if not overwrite and (taken := next((name for name in files if (out / name).exists()), None)):
        raise InputError(
            f"{out} already holds {taken}, which you may have corrected; choose another --out, or pass --overwrite."
        )


@contextmanager
def _one_thread_each() -> Iterator[None]:
    """Recordings are shared among the cores."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)


def _pieces(recording: Recording, models: Models) -> Pieces | str:
    """Or why there are none. Times are the file's, even where the row keeps only a part of it."""
    if recording.problem:
        return recording.problem
    try:
        pieces = cached_pieces(recording.audio, models)
    except AudioError as error:
        return str(error)
    start = recording.audio.turns[0][0] if recording.audio.turns else 0.0
    moved = pieces._replace(spans=pieces.spans + start, overlaps=pieces.overlaps + start)
    return moved if len(pieces.spans) else "no speech was heard"


def _sample_voice(path: Path, models: Models) -> np.ndarray:
    if isinstance(pieces := _pieces(Recording(str(path), Source(path)), models), str):
        raise InputError(f"{path}: {pieces}; give a recording of the interviewer alone.")
    labels = find_voices(pieces)
    return voiceprint(pieces, labels == np.bincount(labels, pieces.seconds).argmax())


def _questions(recording: Recording) -> list[Span]:
    with suppress(InputError):
        if transcript := load_timed(recording.transcript):
            return [line.span for line in transcript.utterances if line.span and line.words.endswith(("?", "？", "؟"))]
    return []


def _write_turns(recording: Recording, pieces: Pieces, roles: Roles, path: Path) -> Reviewed:
    turns = turns_by_role(pieces, roles)
    # RTTM's fields are divided by spaces, so a name with any cannot be written.
    stem = PurePath(recording.audio.member or recording.audio.path).stem
    name = "<NA>" if re.search(r"\s", stem) else stem
    lines = sorted((start, end, role) for role, spans in turns.items() for start, end in spans)
    text = (
        f"SPEAKER {name} 1 {start:.3f} {end - start:.3f} <NA> <NA> {role} <NA> <NA>\n" for start, end, role in lines
    )
    write_text(path, "".join(text))
    clips = {
        role: _clip(recording.audio, subtract_spans(spans, merge_spans(pieces.overlaps.tolist())))
        for role, spans in turns.items()
    }
    return Reviewed(
        recording.name, roles.doubt, path.name, roles.evidence, dict(sorted(turns.items(), reverse=True)), clips
    )


def _clip(source: Source, spans: Spans) -> str:
    parts = [part for part in np.array_split(np.array(spans).reshape(-1, 2), CLIPS) if len(part)]
    longest = (part[np.diff(part).argmax()] for part in parts)
    seconds = CLIP_SECONDS * CLIPS / max(len(parts), 1)
    with suppress(AudioError):  # It may be under a second.
        return as_mp3(
            read_source(replace(source, turns=tuple((a, min(b, a + seconds)) for a, b in longest)), RATE), RATE
        )
    return ""


def _row(recording: Recording, reviewed: Reviewed, out: Path) -> dict[str, object]:
    row = manifest_row(recording, beside_cut_rows=False)
    start, end = recording.audio.turns[0] if recording.audio.turns else (None, np.inf)
    return row | {
        "speaker": recording.speaker or None,
        "segments": str((out / reviewed.rttm).absolute()) if reviewed.rttm else None,
        **dict.fromkeys(["turns", "interviewer_turns", "segments_speaker"]),
        "start": start,
        "end": end if np.isfinite(end) else None,
        "problem_to_mend": f"{reviewed.doubt}; see {REVIEW}" if reviewed.doubt else None,
    }
