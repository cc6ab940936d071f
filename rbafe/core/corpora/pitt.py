"""DementiaBank's Pitt corpus: yearly English visits. The diagnosis and MMSE are in each transcript's header."""

import re
from functools import partial
from pathlib import Path

from rbafe.core.corpora import cells
from rbafe.core.corpora.chat_turns import timed_turns
from rbafe.core.corpora.collector import Collector, sex_of, whole_id
from rbafe.core.corpora.tree import AUDIO
from rbafe.core.corpora.turns import Turns
from rbafe.core.errors import InputError
from rbafe.core.recording import Corpus, Source
from rbafe.core.text.reading import load_transcript
from rbafe.core.text.transcript import Transcript

SUBSETS = ("cookie", "fluency", "recall", "sentence")
LANGUAGE = "en"
HOW_TO_OBTAIN = "Join DementiaBank (TalkBank), then download the English Pitt corpus: its transcripts and its media."
LAYOUT = "  {Control,Dementia}/cookie/001-0.cha   {Control,Dementia}/cookie/001-0.mp3   (in one tree or two)"
# Other diagnoses, such as MCI and Vascular, get no label; `diagnosis` keeps them for --target.
DIAGNOSES = {"control": "0", "probablead": "1", "possiblead": "1"}
FOLDERS = {"control": "0", "dementia": "1"}


def load(found: Collector) -> Corpus:
    transcripts, media = _visits(found, r"\.cha"), _visits(found, AUDIO)
    scores = _workbook_scores(found)
    for (visit, group), path in media.items():
        transcript = transcripts.pop((visit, group), None) or transcripts.pop((visit, ""), None)
        if not group and not transcript:  # Flattened media take the folder of their transcript.
            transcript = next(filter(None, (transcripts.pop((visit, name), None) for name in FOLDERS)), None)
        try:
            chat = load_transcript(transcript) if transcript else None
        except InputError as error:
            found.problems.append(str(error))
            continue
        values = _header(chat)
        if "diagnosis" not in values and group:
            values["label"] = FOLDERS[group]
            found.remark("Labelled by their folder alone, as no transcript gives a diagnosis", visit)
        elif "label" not in values and "diagnosis" in values:
            found.remark(f'With the diagnosis "{values["diagnosis"]}", which has no label', visit)
        found.state(visit, found.tree.name(transcript or path), **{"score": scores.get(visit), **values})
        turns = partial(timed_turns, chat) if chat else Turns
        found.add(visit, Source(path), speaker=visit.split("-")[0], transcript=transcript, turns=turns)
    for visit, _ in transcripts:
        found.remark("Left out, as they have a transcript but no audio", visit)
    found.notes.append("Label 1 is probable or possible Alzheimer's disease, and 0 a control.")
    return found.corpus(
        "pitt",
        expected=552 if found.subset == "cookie" else None,
        label_files="the .cha transcripts",
        positive="1",
        scale="MMSE",
        score_range=(0, 30),
    )


def _visits(found: Collector, extension: str) -> dict[tuple[str, str], Path]:
    """The task's files by visit and group. Names repeat across tasks; a file in no task's folder is a cookie one."""
    files = []
    for path, match in found.tree.find(rf"(\d+)-(\d+){extension}"):
        folders = found.tree.folders(path)
        if next((folder for folder in folders if folder in SUBSETS), "cookie") == found.subset:
            group = next((folder for folder in folders if folder in FOLDERS), "")
            files.append(((f"{match[1].zfill(3)}-{int(match[2])}", group), path))
    return found.one_each(files)


def _header(chat: Transcript | None) -> dict[str, str]:
    if chat is None or (person := chat.participants.get("PAR")) is None:
        return {}
    values = {
        "label": DIAGNOSES.get(cells.column_name(person.group).replace("_", "")),
        "diagnosis": person.group.strip(),
        "score": person.education.strip(),
        "sex": sex_of(person.sex),
        "age": re.split(r"\D", person.age.strip())[0],
    }
    return {column: text for column, text in values.items() if text and text.lower() not in cells.MISSING}


def _workbook_scores(found: Collector) -> dict[str, str]:
    """MMSE by visit from the optional workbook, for headers that have none: `mms` is visit 0, `mmse2` visit 1."""
    columns = ["mms", *(f"mmse{number}" for number in range(2, 11))]
    return {
        f"{whole_id(row.cells['id']).zfill(3)}-{visit}": row.cells[column]
        for path in found.tree.paths(r"Pitt[-_ ]data.*\.xlsx")
        for row in found.rows(path, dict.fromkeys(["id", *columns], ()), ["id", "mms"], optional=True)
        for visit, column in enumerate(columns)
        if (score := cells.as_number(row.cells.get(column, ""))) is not None and 0 <= score <= 30
    }
