"""ADReSSo 2021 (diagnosis task): English picture descriptions without transcripts, with a diagnosis and an MMSE."""

import re
from functools import partial
from pathlib import Path

from rbafe.core.corpora.builder import CorpusBuilder
from rbafe.core.corpora.tables import read_table
from rbafe.core.corpora.tree import AUDIO, TABLE
from rbafe.core.corpora.turn_files import COLUMNS as TURN_COLUMNS
from rbafe.core.corpora.turn_files import times_of
from rbafe.core.data.recording import Corpus, Source
from rbafe.core.data.turns import EVERYTHING, Turns, split_turns, subtract_spans
from rbafe.core.utils.errors import InputError

SUBSETS = ("diagnosis",)
LANGUAGE = "en"
HOW_TO_OBTAIN = "Join DementiaBank (TalkBank), then download ADReSSo 2021; the test labels are separate files."
LAYOUT = """\
  train/audio/{ad,cn}/adrso024.wav   train/segmentation/{ad,cn}/adrso024.csv   train/adresso-train-mmse-scores.csv
  test-dist/audio/adrsdt1.wav   test-dist/segmentation/adrsdt1.csv   task1.csv and task2.csv (if you have them)"""
COLUMNS = {"id": ("adressfname", "addressfname"), "dx": (), "mmse": ()}
DIAGNOSES = {"ad": "1", "probablead": "1", "probable_ad": "1", "1": "1", "cn": "0", "control": "0", "0": "0"}
STEM = r"(adrso|adrsdt)(\d+)"
LABEL_FILES = rf"(?:task[12]|.*task[12].*groundtruth|.*mmse.scores)(?: ?\(\d+\))?{TABLE}"


def load(builder: CorpusBuilder) -> Corpus:
    tree = builder.tree
    for path in [*tree.paths(rf"{LABEL_FILES}|.*(?:label|truth).*{TABLE}"), *tree.beside(LABEL_FILES, levels=2)]:
        is_named = re.fullmatch(LABEL_FILES, path.name, re.IGNORECASE)
        for row in builder.rows(path, COLUMNS, ["id"], optional=not is_named):
            if is_named and not {"dx", "mmse"} & set(row.columns):
                builder.problems.append(f'{path.name} has no "Dx" or "MMSE" column; restore its header.')
                break
            if match := re.match(STEM, row.cells["id"].lower()):
                label = builder.label(row, "dx", DIAGNOSES)
                builder.state(_person(match), row.origin, label=label, score=row.cells.get("mmse"))

    def by_person(pattern: str) -> dict[str, Path]:
        files = tree.find(pattern)
        return builder.deduplicate((_person(m), path) for path, m in files if "progression" not in tree.folders(path))

    segmentations = by_person(STEM + r"\.csv")
    for person, path in by_person(STEM + AUDIO).items():
        label = {"ad": "1", "cn": "0"}.get(path.parent.name.lower())
        builder.state(person, tree.name(path), label=label, split="train" if person.startswith("adrso") else "test")
        builder.add(person, Source(path), turns=partial(_turns, builder, segmentations.get(person)))
    builder.notes.append("Label 1 is probable Alzheimer's disease (ad), and 0 a control (cn).")
    builder.notes.append("A few people are reported to have two recordings, which the file names do not reveal.")
    return builder.corpus(expected=237, labels="adresso-train-mmse-scores.csv", scale="MMSE")


def _person(match: re.Match[str]) -> str:
    """Training names are padded to three digits, and test names are not."""
    prefix = match[1].lower()
    return prefix + str(int(match[2])).zfill(3 if prefix == "adrso" else 0)


def _turns(builder: CorpusBuilder, path: Path | None) -> Turns:
    if path is None:
        return Turns()
    spoken = []
    for row in read_table(path, TURN_COLUMNS, need=["start", "end", "speaker"]).rows:
        if row.problem:
            raise InputError(f"{row.origin}: {row.problem}")
        if {"start", "end"} <= row.cells.keys():
            start, end = times_of(row.cells["start"], row.cells["end"], row.origin)
            spoken.append((row.cells.get("speaker", "").upper(), (start / 1000, end / 1000)))
    turns = split_turns(spoken, "PAR")
    if turns.participant or not turns.interviewer:
        return turns if turns.participant else Turns()
    builder.remark("Only the investigator is marked, so the rest is taken as the participant's", path.stem)
    return Turns(subtract_spans(EVERYTHING, turns.interviewer), turns.interviewer, "all but the interviewer's turns")
