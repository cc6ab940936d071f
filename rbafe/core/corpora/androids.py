"""The Androids Corpus: Italian readings and interviews by people with and without a diagnosis of depression."""

import re
from functools import partial

from rbafe.core.corpora.collector import Collector, sex_of
from rbafe.core.corpora.readings import Line
from rbafe.core.corpora.tables import parse_grid, read_bytes
from rbafe.core.corpora.tree import AUDIO, TABLE
from rbafe.core.corpora.turn_files import times_of
from rbafe.core.corpora.turns import Turns, merged, without
from rbafe.core.errors import InputError
from rbafe.core.recording import Corpus, Source

SUBSETS = ("interview", "reading", "both")
LANGUAGE = "it"
HOW_TO_OBTAIN = "Follow the download link, and the terms, in the GitHub repository androidscorpus/data."
LAYOUT = """\
  {Reading-Task,Interview-Task}/audio/{HC,PT}/01_PF44_3.wav
  fold-lists.csv   interview_timedata.csv"""
NAME = r"(?P<number>\d+)_(?P<group>[PC])(?P<sex>[MF])(?P<age>\d+)_(?P<education>[\dX])"
FOLD_COLUMNS = {"reading": [0, 1, 2, 3, 4], "interview": [7, 8, 9, 10, 11]}


def load(found: Collector) -> Corpus:
    times = {_person(line[0]): (where, line[1:]) for where, line in _lines(found, rf"interview[_-]timedata{TABLE}")}
    named = []
    for path, match in found.tree.find(NAME + AUDIO):  # The clips cut from the interviews have longer names.
        folders = (re.match(r"reading|interview", folder) for folder in found.tree.folders(path))
        task = next((folder[0] for folder in folders if folder), None)
        if task is None:
            found.problems.append(f"{found.tree.name(path)}: put it in Reading-Task or Interview-Task, to tell which.")
        elif found.subset in ("both", task):
            named.append(((_person(match[0]), task), path))
    files = found.one_each(named)
    folds = _folds(found)
    if not all(person in folds for person, _ in files):
        found.notes.append("The official folds are not used: they hold for one task, and must list every speaker.")
        folds = {}
    for (person, task), path in files.items():
        found.state(person, found.tree.name(path), **_named_values(path.name), fold=folds.get(person))
        turns = partial(_turns, *times.get(person, ("", []))) if task == "interview" else None
        found.add(person, Source(path), turns=turns, task=task)
    found.notes.append("Label 1 is a patient with depression (PT), and 0 a control (HC).")
    expected = {"reading": 112, "interview": 116, "both": 228}[found.subset]
    return found.corpus("androids", expected=expected, label_files="the original file names", positive="1")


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


def _lines(found: Collector, pattern: str) -> list[tuple[str, list[str]]]:
    lines: list[Line] = []
    for path in found.one_each((0, path) for path in found.tree.paths(pattern)).values():
        try:
            lines = parse_grid(read_bytes(path), path.name)
        except InputError as error:
            found.problems.append(str(error))
        return [(f"{path.name}, row {number}", line) for number, line in lines]
    return []


def _folds(found: Collector) -> dict[str | None, str]:
    columns = FOLD_COLUMNS.get(found.subset, [])
    folds: dict[str | None, str] = {}
    for where, line in _lines(found, rf"fold[_-]lists?{TABLE}"):
        headed = [index for index, cell in enumerate(line) if re.fullmatch(r"fold ?\d", cell.lower())]
        if len(headed) == 10 and columns:
            columns = headed[:5] if found.subset == "reading" else headed[5:]
        for fold, column in enumerate(columns, 1):
            person = _person(line[column]) if column < len(line) else None
            if person and folds.setdefault(person, str(fold)) != str(fold):
                found.problems.append(f"{where}: {person} is in folds {folds[person]} and {fold}; keep one.")
    return folds


def _turns(where: str, cells: list[str]) -> Turns:
    edges = [cell for cell in cells if cell]
    if len(edges) % 2:
        raise InputError(f"{where}: a turn has a start but no end; correct it")
    spans = merged(times_of(start, end, where) for start, end in zip(edges[::2], edges[1::2], strict=True))
    # The file marks only the participant, so the interviewer has what lies between.
    return Turns(spans, without(((0.0, spans[-1][1]),), spans), "every marked turn") if spans else Turns()
