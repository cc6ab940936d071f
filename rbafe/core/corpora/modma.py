"""MODMA (Lanzhou 2015 audio): 29 Mandarin clips from each of 52 people, with a diagnosis and a PHQ-9 score."""

import re

from rbafe.core.corpora.builder import CorpusBuilder, sex_of, whole_id
from rbafe.core.corpora.tree import AUDIO, TABLE
from rbafe.core.data.recording import Corpus, Source

TASKS = {"interview": range(1, 19), "passage": range(19, 20), "words": range(20, 26), "pictures": range(26, 30)}
SUBSETS = ("all", *TASKS)
LANGUAGE = "zh"
HOW_TO_OBTAIN = "Register with the MODMA project at Lanzhou University, sign its licence, and download the audio set."
LAYOUT = """\
  subjects_information_audio_lanzhou_2015.xlsx
  02010001/01.wav ... 29.wav"""
COLUMNS = {
    "subject_id": ("subject", "id"),
    "type": (),
    "phq_9": (),
    "gender": ("sex",),
    "age": (),
    "education_years": ("education",),
}
BROKEN = {("02010004", clip) for clip in range(24, 29)}


def load(builder: CorpusBuilder) -> Corpus:
    tree = builder.tree
    for path in tree.paths(rf"subjects?[ _]information.*{TABLE}"):
        if re.search("eeg|channel", path.name, re.IGNORECASE):  # MODMA's other sets have workbooks of their own.
            continue
        for row in builder.rows(path, COLUMNS, ["subject_id", "type"]):
            builder.state(
                whole_id(row.cells["subject_id"]).zfill(8),
                row.origin,
                label=builder.label(row, "type", {"mdd": "1", "hc": "0", "nc": "0"}),
                score=row.cells.get("phq_9"),
                sex=sex_of(row.cells.get("gender")),
                age=row.cells.get("age"),
                education=row.cells.get("education_years"),
            )
    named = (
        (re.fullmatch(rf"(?i)(?:.*/)?(\d{{7,8}})[/_-](\d\d?){AUDIO}", path.as_posix()), path) for path in tree.files
    )
    files = (((match[1].zfill(8), int(match[2])), path) for match, path in named if match)
    for (person, clip), path in builder.deduplicate(files).items():
        task = next((task for task, clips in TASKS.items() if clip in clips), "other")
        if builder.subset in ("all", task):
            builder.add(person, Source(path), task=task, broken_at_source=(person, clip) in BROKEN)
    builder.notes.append("Label 1 is major depressive disorder (MDD), and 0 a healthy control.")
    return builder.corpus(
        expected=1503 if builder.subset == "all" else None,
        labels="subjects_information_audio_lanzhou_2015.xlsx",
        scale="PHQ-9",
    )
