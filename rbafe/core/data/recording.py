"""The table of recordings that every loader returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Span = tuple[float, float]  # start and end, in seconds
Split = Literal["train", "dev", "test"]


@dataclass(frozen=True)
class Source:
    """Where the audio is, and which part of it is the participant's."""

    path: Path
    member: str | None = None  # the file's name inside the archive at `path`
    channel: int | None = None  # counted from 0; None mixes all channels
    turns: tuple[Span, ...] | None = None  # sorted and disjoint; None keeps everything
    may_overrun: bool = field(default=False, compare=False)  # Known corpora's own marks can outlast their files.
    has_sound: bool = True  # If not, `path` is the transcript of words that come alone.


@dataclass(frozen=True)
class Recording:
    name: str  # the `path` column of everything we write
    audio: Source
    origin: str = ""  # where a message sends the user, such as "manifest.csv, row 12"
    speaker: str = ""
    session: str | None = None
    split: Split | None = None
    fold: str | None = None
    transcript: Path | None = None
    interviewer_turns: tuple[Span, ...] = ()
    # label, score, sex, age and any other column, as clean text with a decimal point. A missing value has no key.
    values: Mapping[str, str] = field(default_factory=dict)
    problem: str | None = None  # why it cannot be used, where that is known without decoding; the reason alone
    participant: str | None = None  # their name in this row's turns and transcript, where the row gives it
    turns_of: str = ""  # whose turns are kept, as the check prints it; empty if nothing marks who speaks
    as_written: Mapping[str, str] = field(default_factory=dict)  # its row's session, split, fold and the like
    speaks_alone: bool = False  # as its row declares
    language: str | None = None  # Whisper's code for it, where the corpus declares it


@dataclass(frozen=True)
class Corpus:
    name: str
    recordings: tuple[Recording, ...]
    notes: tuple[str, ...] = ()  # every correction and exclusion, for the run's record
    problems: tuple[str, ...] = ()  # faults in single rows or files, which the audit lists all at once and refuses
    positive: str | None = None  # the class that the corpus itself treats as the condition
    scale: str | None = None  # what `score` measures, such as "BDI-II"
    score_range: Span | None = None
    splits_share_speakers: bool = False  # the owner's partitions overlap: report it, do not refuse
    synthetic: bool = False

    @property
    def has_sound(self) -> bool:
        return all(each.audio.has_sound for each in self.recordings)
