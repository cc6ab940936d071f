"""EATD-Corpus: three Mandarin answers from each of 162 people, with a Zung SDS score."""

import re
from pathlib import Path

from rbafe.core.corpora.builder import CorpusBuilder
from rbafe.core.corpora.tree import AUDIO
from rbafe.core.data.recording import Corpus, Source
from rbafe.core.utils import cells

SUBSETS = ("raw", "denoised")
LANGUAGE = "zh"
HOW_TO_OBTAIN = "Follow the download link in the GitHub repository speechandlanguageprocessing/ICASSP2022-Depression."
LAYOUT = "  {t_1,v_1}/{positive,neutral,negative}.wav and new_label.txt   (or train/1/ and validation/1/)"
CUTOFF = 53
RAW_TO_STANDARD = 1.25
BROKEN = {("v_79", "positive")}


def load(builder: CorpusBuilder) -> Corpus:
    def by_person(pattern: str) -> dict[tuple[str, str], Path]:
        named = ((_person(builder, path), match[1].lower(), path) for path, match in builder.tree.find(pattern))
        return builder.deduplicate(((person, name), path) for person, name, path in named if person)

    labels = by_person(r"(new_label|label)\.txt")
    for (person, name), path in labels.items():
        if (name == "new_label" or (person, "new_label") not in labels) and (text := builder.lone_number(path)):
            score = float(text) * (1 if name == "new_label" else RAW_TO_STANDARD)
            if name == "label":
                builder.remark(f"With no new_label.txt, so scored as label.txt times {RAW_TO_STANDARD}", person)
            builder.state(person, builder.tree.name(path), score=cells.plain(score), label=str(int(score >= CUTOFF)))
    texts = by_person(r"(positive|neutral|negative)\.txt")
    ending = "_out" if builder.subset == "denoised" else ""
    for answer, path in by_person(rf"(positive|neutral|negative){ending}{AUDIO}").items():
        person, question = answer
        builder.add(
            person,
            Source(path),
            transcript=texts.get(answer),
            broken_at_source=answer in BROKEN,
            split="train" if person.startswith("t") else "dev",
            task=question,
        )
    builder.notes.append(f"Label 1 is a standard SDS score of {CUTOFF} or more.")
    return builder.corpus(expected=485, labels="new_label.txt for each person", scale="SDS")


def _person(builder: CorpusBuilder, path: Path) -> str | None:
    """Numbers repeat across the partitions, so the prefix is part of the id."""
    match = re.fullmatch(r"(?:([tv])_)?(\d+)", path.parent.name.lower())
    prefix = match and (match[1] or {"train": "t", "dev": "v", "test": "v"}.get(builder.split_of(path) or ""))
    return f"{prefix}_{int(match[2])}" if match and prefix else None
