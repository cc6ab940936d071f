"""What every loader does: choose among copies of a file, join labels by id, and record what it left out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rbafe.core.audio.probing import probe_recording
from rbafe.core.corpora.manifest import SPLITS
from rbafe.core.corpora.tables import MissingColumnError, Names, Row, parse_grid, read_bytes, read_table
from rbafe.core.corpora.tree import FileTree
from rbafe.core.data.recording import Corpus, Recording, Source, Split
from rbafe.core.data.turns import Turns
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError

BEST_FIRST = (".wav", ".flac", ".mp3", ".m4a", ".ogg", ".opus", ".mp4", ".csv", ".txt", ".cha")  # then archives
SCALES = {"BDI-II": (0, 63), "MMSE": (0, 30), "PHQ-8": (0, 24), "PHQ-9": (0, 27), "SDS": (25, 100)}
LISTED = 30  # ids in one note


class CorpusBuilder:
    """A loader's work in progress."""

    def __init__(
        self, name: str, tree: FileTree, subset: str, participant_only: bool, with_words: bool = False
    ) -> None:
        self.name = name
        self.tree = tree
        self.subset, self.with_words = subset, with_words
        self.notes = [] if participant_only else ["participant_only is off: whole files are used."]
        self.problems: list[str] = []
        self.known: dict[str, dict[str, str]] = {}  # id -> what the label files say about it
        self._participant_only = participant_only
        self._stated_in: dict[tuple[str, str], str] = {}
        self._recordings: list[Recording] = []
        self._remarks: dict[str, list[str]] = defaultdict(list)

    def deduplicate(self, files: Iterable[tuple[Any, Path]]) -> dict[Any, Path]:
        """One file per key, where a copy holds several: unpacked before archived, lossless before lossy."""

        def rank(path: Path) -> tuple[int, int]:
            suffix = path.suffix.lower()
            return BEST_FIRST.index(suffix) if suffix in BEST_FIRST else len(BEST_FIRST), len(path.parts)

        chosen: dict[Any, Path] = {}
        for key, path in sorted(files, key=lambda file: (file[0], rank(file[1]), file[1])):
            if chosen.setdefault(key, path) != path:
                self.remark("Not used, as another copy is", self.tree.name(path))
        return chosen

    def rows(self, path: Path, names: Names, need: list[str], *, optional: bool = False) -> list[Row]:
        """A label file's sound rows. An `optional` file that cannot be read as one may just be some other table."""
        try:
            table = read_table(path, names, need=need)
        except InputError as error:
            if not optional:
                self.problems.append(str(error))
            elif not isinstance(error, MissingColumnError):
                self.notes.append(f"Not searched for labels: {error}")
            return []
        self.problems += [f"{row.origin}: {row.problem}." for row in table.rows if row.problem]
        return [row for row in table.rows if not row.problem and need[0] in row.cells]

    def lone_number(self, path: Path) -> str | None:
        """The content of a label file that holds one number. An empty file is a missing label."""
        where = self.tree.name(path)
        try:
            data = read_bytes(path)
            # The comma in a lone "52,5" is a decimal one; a header or a title holds no number.
            texts = [",".join(filter(None, line)) for _, line in parse_grid(data, where)]
        except InputError as error:
            self.problems.append(str(error))
            return None
        texts = [text for text in texts if text.lower() not in cells.MISSING]
        points = (cells.with_decimal_point(text) if cells.has_decimal_comma(text) else text for text in texts)
        numbers = [value for value in map(cells.as_number, points) if value is not None]
        if texts and len(numbers) != 1:
            self.problems.append(f"{where} should hold one number, the score; correct it, or download it again.")
        return cells.plain(numbers[0]) if len(numbers) == 1 else None

    def state(self, key: str, origin: str, **values: str | None) -> None:
        """Record what a label file says about an id. Two that disagree on a label, score or split are a problem."""
        known = self.known.setdefault(key, {})
        for column, text in values.items():
            if text is None:
                continue
            text = text if (value := cells.as_number(text)) is None else cells.plain(value)
            first = self._stated_in.setdefault((key, column), origin)
            if known.setdefault(column, text) != text and column in ("label", "score", "split", "fold"):
                self.problems.append(
                    f"{origin}: {key} has {column} {text} here, but {known[column]} in {first}; correct or delete one."
                )

    def label(self, row: Row, column: str, meanings: Mapping[str, str]) -> str | None:
        """The class, "0" or "1", that a row's word stands for."""
        if (text := row.cells.get(column)) is None:
            return None
        label = meanings.get(cells.class_key(text))
        if label is None:
            self.problems.append(f'{row.origin}: {column} "{text}" is not one of {", ".join(meanings)}; correct it.')
        return label

    def split_of(self, path: Path) -> Split | None:
        """The partition that the nearest telling folder names."""
        names = (folder.removesuffix("_depressionlabels").removesuffix("-dist") for folder in self.tree.folders(path))
        return next((SPLITS[name] for name in names if name in SPLITS), None)

    def remark(self, what: str, about: str) -> None:
        """Add to a note that lists everything of one kind."""
        self._remarks[what].append(about)

    def add(
        self,
        key: str,
        audio: Source,
        *,
        speaker: str | None = None,
        turns: Callable[[], Turns] | None = None,
        transcript: Path | None = None,
        broken_at_source: bool = False,
        **values: str,
    ) -> None:
        """Add a recording of the session `key`, with all that is known about it."""
        values = {**self.known.get(key, {}), **values}
        split, fold, problem = SPLITS.get(values.pop("split", "")), values.pop("fold", None), None
        name = self.tree.name(audio.path) + (f"/{audio.member}" if audio.member else "")
        marked = Turns()
        if turns and self._participant_only:
            try:
                marked = turns()
            except InputError as error:
                problem = str(error).removesuffix(".")
            if marked.participant is None and problem is None:
                self.remark("Used whole, with any interviewer's speech, as nothing marks who speaks", key)
        audio = replace(audio, turns=marked.participant, may_overrun=True)
        recording = Recording(
            name, audio, name, speaker or key, key, split, fold, transcript, marked.interviewer, values, problem
        )
        recording = replace(recording, turns_of=marked.whose)
        if broken_at_source and isinstance(reason := probe_recording(recording), str):
            self.notes.append(f"Left out {name}, which is known to be broken at the source: {reason}.")
        else:
            self._recordings.append(recording)

    def corpus(self, *, expected: int | None, labels: str, scale: str | None = None) -> Corpus:
        """The finished table. `expected` is the owner's count of recordings, and `labels` says where those are."""
        recordings = self._recordings
        for key in sorted(self.known.keys() - {each.session for each in recordings}):
            self.remark("In the label files, but with no audio to use", key)
        if recordings and not any({"label", "score"} & each.values.keys() for each in recordings):
            self.problems.append(f"No labels were found in {self.tree.root}; add {labels}.")
        if any(each.split for each in recordings):
            for each in recordings:
                if each.split is None:
                    self.remark("Left out, as they are in no partition", each.name)
            recordings = [each for each in recordings if each.split]
        if expected and len(recordings) != expected:
            self.notes.append(f"Found {len(recordings)} recordings; a complete copy of {self.name} gives {expected}.")
        for what, about in self._remarks.items():
            about = list(dict.fromkeys(about))
            is_long = len(about) > LISTED and not what.startswith(("Left out", "Corrected"))
            self.notes.append(f"{what} ({len(about)}): {', '.join([*about[:LISTED], '...'] if is_long else about)}.")
        return Corpus(
            self.name, tuple(recordings), tuple(self.notes), tuple(self.problems), "1", scale, SCALES.get(scale or "")
        )


def sex_of(text: str | None, *, female: str = "", male: str = "") -> str | None:
    """One spelling for a sex given as a word, a letter or the corpus's own code."""
    return {**cells.SEXES, female: "female", male: "male"}.get(cells.class_key(text)) if text else None


def whole_id(text: str) -> str:
    """A numeric id as it was before a spreadsheet made it 301.0 or dropped its zeros."""
    value = cells.as_number(text)
    return text if value is None else cells.plain(value)
