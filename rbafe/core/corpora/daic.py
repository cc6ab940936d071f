"""What DAIC-WOZ and E-DAIC share: split files with PHQ-8 scores, and one folder or archive per session."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rbafe.core.audio.archives import read_member
from rbafe.core.config.limits import MAX_TABLE_BYTES
from rbafe.core.corpora.builder import CorpusBuilder, sex_of, whole_id
from rbafe.core.corpora.tables import MissingColumnError, parse_table, read_bytes
from rbafe.core.corpora.tree import AUDIO
from rbafe.core.corpora.turn_files import COLUMNS as TURN_COLUMNS
from rbafe.core.corpora.turn_files import times_of
from rbafe.core.data.recording import Corpus, Source, Span
from rbafe.core.utils import cells
from rbafe.core.utils.disk_cache import cache_folder, disk_cached, file_state
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.files import write_text

Line = tuple[str, Span, str]  # the speaker, if the transcript names any, and their words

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
        rows = next((rows for rows in map(_lines, self.transcripts) if rows is not None), None)
        if rows is None or (rows and not any(speaker for speaker, _, _ in rows)):
            return None
        return [(speaker, span) for speaker, span, _ in rows if speaker]

    def transcript(self, builder: CorpusBuilder) -> Path | None:
        """The participant's words as a plain file in the private cache, since the table may lie in an archive."""
        with suppress(InputError):  # `spoken` reports it.
            if builder.with_words and (rows := next(filter(None, map(_lines, self.transcripts)), None)):
                own = "participant" if any(speaker for speaker, _, _ in rows) else ""
                text = " ".join(re.sub(r"\bxxx\b|:", " ", words) for speaker, _, words in rows if speaker == own)
                path = cache_folder("transcripts") / f"{hashlib.sha256(text.encode()).hexdigest()}.txt"
                if not path.exists():
                    write_text(path, text)
                return path
        return None


def read_splits(builder: CorpusBuilder, files: Iterable[tuple[Path, str]]) -> None:
    """Record each (file, partition). The class comes from the score, since the shipped flag is wrong in places."""
    for path, split in files:
        for row in builder.rows(path, COLUMNS, ["participant_id"]):
            person, text = whole_id(row.cells["participant_id"]), row.cells.get("phq8_score")
            label = flag = builder.label(row, "phq8_binary", {"0": "0", "1": "1", "false": "0", "true": "1"})
            if split != "test" and not {"phq8_score", "phq8_binary"} & set(row.columns):
                builder.problems.append(f'{path.name} has no "PHQ8_Score" or "PHQ_Score" column; restore its header.')
                break
            try:
                label = flag if text is None else str(int(cells.number(text, "the PHQ-8 score") >= CUTOFF))
            except InputError as error:
                builder.problems.append(f"{row.origin}: {error}.")
            if flag not in (None, label):
                builder.remark("Corrected from the score, where the shipped binary flag disagrees with it", person)
            sex = sex_of(row.cells.get("gender"), female="0", male="1")
            builder.state(person, row.origin, label=label, score=text, sex=sex, split=split)


def sessions(builder: CorpusBuilder) -> dict[str, Session]:
    """Each session's audio and transcripts, unpacked or still in the archive."""
    tree = builder.tree
    archives = [(match[1], path) for path, match in tree.find(r"(\d{3})_P\.(?:zip|tar\.gz|tgz|tar)")]
    unpacked = [(match[1], path) for path, match in tree.find(rf"(\d{{3}})_AUDIO{AUDIO}")]
    transcripts = [(match[1], Source(path)) for path, match in tree.find(r"(\d{3})_TRANSCRIPT\.(?:csv|tsv)")]
    transcripts += [(person, Source(path, f"{person}_TRANSCRIPT.csv")) for person, path in archives]
    return {
        person: Session(
            Source(path, f"{person}_AUDIO.wav" if (person, path) in archives else None),
            tuple(source for owner, source in transcripts if owner == person),
        )
        for person, path in builder.deduplicate(unpacked + archives).items()
    }


def corpus(builder: CorpusBuilder, expected: int, labels: str) -> Corpus:
    builder.notes.append(f"Label 1 is a PHQ-8 score of {CUTOFF} or more.")
    return builder.corpus(expected=expected, labels=labels, scale="PHQ-8")


def _lines(transcript: Source) -> list[Line] | None:
    path, member = transcript.path, transcript.member
    if member is None:
        return _parse(read_bytes(path), path.name)
    if not path.is_file():
        return None

    def compute() -> list[Line] | None:
        data = read_member(path, member, limit=MAX_TABLE_BYTES)
        return None if data is None else _parse(data, member)

    # Finding a file in a .tar.gz means unpacking all that comes before it.
    rows = disk_cached(("lines", file_state(path), member), compute)
    return None if rows is None else [(speaker, (start, end), words) for speaker, (start, end), words in rows]


def _parse(data: bytes, where: str) -> list[Line] | None:
    if b"\0" not in data:  # The words are English, and a few stray bytes would leave the encoding in doubt.
        data = data.decode("ascii", "ignore").encode()
    try:
        table = parse_table(data, where, TRANSCRIPT_COLUMNS, need=["start", "end"])
    except MissingColumnError:
        return None
    return [
        (
            row.cells.get("speaker", "").lower(),
            times_of(row.cells.get("start", ""), row.cells.get("end", ""), row.origin),
            row.cells.get("value", ""),
        )
        for row in table.rows
        if ("speaker" in row.cells or "speaker" not in table.columns)
        and not NOT_SPEECH.search(row.cells.get("value", ""))
    ]
