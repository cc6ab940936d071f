"""What DAIC-WOZ and E-DAIC share: split files with PHQ-8 scores, and one folder or archive per session."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rbafe.core.audio.archives import read_member
from rbafe.core.corpora import cells
from rbafe.core.corpora.collector import Collector, sex_of, whole_id
from rbafe.core.corpora.tables import MissingColumnError, parse_table, read_bytes
from rbafe.core.corpora.tree import AUDIO
from rbafe.core.corpora.turn_files import COLUMNS as TURN_COLUMNS
from rbafe.core.corpora.turn_files import times_of
from rbafe.core.errors import InputError
from rbafe.core.limits import MAX_TABLE_BYTES
from rbafe.core.memo import file_state, remembered
from rbafe.core.recording import Corpus, Source, Span

CUTOFF = 10
COLUMNS = {
    "participant_id": ("participant", "id"),
    "phq8_score": ("phq_score",),
    "phq8_binary": ("phq_binary",),
    "gender": ("sex",),
}
TRANSCRIPT_COLUMNS = {**{name: TURN_COLUMNS[name] for name in ("start", "end")}, "speaker": (), "value": ("text",)}
NOT_SPEECH = re.compile(r"\bscrubbed_entry\b|^[<\[]\s*synch?(ing)?\s*[>\]]$", re.IGNORECASE)


@dataclass(frozen=True)
class Session:
    audio: Source
    transcripts: tuple[Source, ...]  # the places to look, in order

    def spoken(self) -> list[tuple[str, Span]] | None:
        """Who speaks when, or None if no transcript has a speaker column."""
        found = (_spoken(transcript) for transcript in self.transcripts)
        return next((rows for rows in found if rows is not None), None)


def read_splits(found: Collector, files: Iterable[tuple[Path, str]]) -> None:
    """Record each (file, partition). The class comes from the score, since the shipped flag is wrong in places."""
    for path, split in files:
        for row in found.rows(path, COLUMNS, ["participant_id"]):
            person, text = whole_id(row.cells["participant_id"]), row.cells.get("phq8_score")
            label = flag = found.label(row, "phq8_binary", {"0": "0", "1": "1", "false": "0", "true": "1"})
            if split != "test" and not {"phq8_score", "phq8_binary"} & set(row.columns):
                found.problems.append(f'{path.name} has no "PHQ8_Score" or "PHQ_Score" column; restore its header.')
                break
            try:
                label = flag if text is None else str(int(cells.number(text, "the PHQ-8 score") >= CUTOFF))
            except InputError as error:
                found.problems.append(f"{row.origin}: {error}.")
            if flag not in (None, label):
                found.remark("Corrected from the score, where the shipped binary flag disagrees with it", person)
            sex = sex_of(row.cells.get("gender"), female="0", male="1")
            found.state(person, row.origin, label=label, score=text, sex=sex, split=split)


def sessions(found: Collector) -> dict[str, Session]:
    """Each session's audio and transcripts, unpacked or still in the archive."""
    tree = found.tree
    archives = [(match[1], path) for path, match in tree.find(r"(\d{3})_P\.(?:zip|tar\.gz|tgz|tar)")]
    unpacked = [(match[1], path) for path, match in tree.find(rf"(\d{{3}})_AUDIO{AUDIO}")]
    transcripts = [(match[1], Source(path)) for path, match in tree.find(r"(\d{3})_TRANSCRIPT\.(?:csv|tsv)")]
    transcripts += [(person, Source(path, f"{person}_TRANSCRIPT.csv")) for person, path in archives]
    return {
        person: Session(
            Source(path, f"{person}_AUDIO.wav" if (person, path) in archives else None),
            tuple(source for owner, source in transcripts if owner == person),
        )
        for person, path in found.one_each(unpacked + archives).items()
    }


def corpus(found: Collector, name: str, expected: int, label_files: str) -> Corpus:
    found.notes.append(f"Label 1 is a PHQ-8 score of {CUTOFF} or more.")
    return found.corpus(
        name, expected=expected, label_files=label_files, positive="1", scale="PHQ-8", score_range=(0, 24)
    )


def _spoken(transcript: Source) -> list[tuple[str, Span]] | None:
    path, member = transcript.path, transcript.member
    if member is None:
        return _parse(read_bytes(path), path.name)
    if not path.is_file():
        return None

    def compute() -> list[tuple[str, Span]] | None:
        data = read_member(path, member, limit=MAX_TABLE_BYTES)
        return None if data is None else _parse(data, member)

    # Finding a file in a .tar.gz means unpacking all that comes before it.
    rows = remembered(("turns", file_state(path), member), compute)
    return None if rows is None else [(speaker, (start, end)) for speaker, (start, end) in rows]


def _parse(data: bytes, where: str) -> list[tuple[str, Span]] | None:
    if b"\0" not in data:  # Stray bytes in the words, which are not read, would leave the encoding in doubt.
        data = data.decode("ascii", "ignore").encode()
    try:
        table = parse_table(data, where, TRANSCRIPT_COLUMNS, need=["start", "end", "speaker"])
    except MissingColumnError:
        return None
    return [
        (row.cells["speaker"].lower(), times_of(row.cells.get("start", ""), row.cells.get("end", ""), row.origin))
        for row in table.rows
        if "speaker" in row.cells and not NOT_SPEECH.search(row.cells.get("value", ""))
    ]
