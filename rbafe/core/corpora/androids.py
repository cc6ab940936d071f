"""The Androids Corpus: Italian readings and interviews by people with and without a diagnosis of depression."""

import re
from functools import partial

from rbafe.core.corpora.builder import CorpusBuilder, sex_of
from rbafe.core.corpora.readings import Line
from rbafe.core.corpora.tables import parse_grid, read_bytes
from rbafe.core.corpora.tree import AUDIO, TABLE
from rbafe.core.corpora.turn_files import times_of
from rbafe.core.data.recording import Corpus, Source
from rbafe.core.data.turns import Turns, merge_spans, subtract_spans
from rbafe.core.utils.errors import InputError

SUBSETS = ("interview", "reading", "both")
LANGUAGE = "it"
HOW_TO_OBTAIN = "Follow the download link, and the terms, in the GitHub repository androidscorpus/data."
LAYOUT = """\
  {Reading-Task,Interview-Task}/audio/{HC,PT}/01_PF44_3.wav
  fold-lists.csv   interview_timedata.csv"""
NAME = r"(?P<number>\d+)_(?P<group>[PC])(?P<sex>[MF])(?P<age>\d+)_(?P<education>[\dX])"
FOLD_COLUMNS = {"reading": [0, 1, 2, 3, 4], "interview": [7, 8, 9, 10, 11]}


def load(builder: CorpusBuilder) -> Corpus:
    times = {_person(line[0]): (where, line[1:]) for where, line in _lines(builder, rf"interview[_-]timedata{TABLE}")}
    named = []
    for path, match in builder.tree.find(NAME + AUDIO):  # The clips cut from the interviews have longer names.
        folders = (re.match(r"reading|interview", folder) for folder in builder.tree.folders(path))
        task = next((folder[0] for folder in folders if folder), None)
        if task is None:
            builder.problems.append(
                f"{builder.tree.name(path)}: put it in Reading-Task or Interview-Task, to tell which."
            )
        elif builder.subset in ("both", task):
            named.append(((_person(match[0]), task), path))
    files = builder.deduplicate(named)
    folds = _folds(builder)
    if not all(person in folds for person, _ in files):
        builder.notes.append("The official folds are not used: they hold for one task, and must list every speaker.")
        folds = {}
    for (person, task), path in files.items():
        builder.state(person, builder.tree.name(path), **_named_values(path.name), fold=folds.get(person))
        turns = partial(_turns, *times.get(person, ("", []))) if task == "interview" else None
        builder.add(person, Source(path), turns=turns, task=task)
    builder.notes.append("Label 1 is a patient with depression (PT), and 0 a control (HC).")
    expected = {"reading": 112, "interview": 116, "both": 228}[builder.subset]
    return builder.corpus(expected=expected, labels="the original file names")


def _person(name: str) -> str | None:
    """Numbers repeat across the two groups, so the group's letter is part of the id."""
    match = re.match(NAME, name.strip("'‘’ ").upper())
    return match and f"{int(match['number']):02}_{match['group']}"


def _named_values(name: str) -> dict[str, str | None]:
    parts = next(re.finditer(NAME, name.upper()))
    return {
        "label": str(int(parts["group"] == "P")),
        "sex": sex_of(parts["sex"]),
        "age": parts["age"],
        "education": parts["education"].strip("X") or None,
    }


def _lines(builder: CorpusBuilder, pattern: str) -> list[tuple[str, list[str]]]:
    lines: list[Line] = []
    for path in builder.deduplicate((0, path) for path in builder.tree.paths(pattern)).values():
        try:
            lines = parse_grid(read_bytes(path), path.name)
        except InputError as error:
            builder.problems.append(str(error))
        return [(f"{path.name}, row {number}", line) for number, line in lines]
    return []


def _folds(builder: CorpusBuilder) -> dict[str | None, str]:
    columns = FOLD_COLUMNS.get(builder.subset, [])
    folds: dict[str | None, str] = {}
    for where, line in _lines(builder, rf"fold[_-]lists?{TABLE}"):
        headed = [index for index, cell in enumerate(line) if re.fullmatch(r"fold ?\d", cell.lower())]
        if len(headed) == 10 and columns:
            columns = headed[:5] if builder.subset == "reading" else headed[5:]
        for fold, column in enumerate(columns, 1):
            person = _person(line[column]) if column < len(line) else None
            if person and folds.setdefault(person, str(fold)) != str(fold):
                builder.problems.append(f"{where}: {person} is in folds {folds[person]} and {fold}; keep one.")
    return folds


def _turns(where: str, cells: list[str]) -> Turns:
    edges = [cell for cell in cells if cell]
    if len(edges) % 2:
        raise InputError(f"{where}: a turn has a start but no end; correct it")
    spans = merge_spans(times_of(start, end, where) for start, end in zip(edges[::2], edges[1::2], strict=True))
    # The file marks only the participant, so the interviewer has what lies between.
    return Turns(spans, subtract_spans(((0.0, spans[-1][1]),), spans), "every marked turn") if spans else Turns()
