"""DementiaBank's Pitt corpus: yearly English visits. The diagnosis and MMSE are in each transcript's header."""

import re
from functools import partial
from pathlib import Path

from rbafe.core.corpora.builder import CorpusBuilder, sex_of, whole_id
from rbafe.core.corpora.chat_turns import timed_turns
from rbafe.core.corpora.tree import AUDIO
from rbafe.core.data.recording import Corpus, Source
from rbafe.core.data.turns import Turns
from rbafe.core.text.reading import load_transcript
from rbafe.core.text.transcript import Transcript
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError

SUBSETS = ("cookie", "fluency", "recall", "sentence")
LANGUAGE = "en"
HOW_TO_OBTAIN = "Join DementiaBank (TalkBank), then download the English Pitt corpus: its transcripts and its media."
LAYOUT = "  {Control,Dementia}/cookie/001-0.cha   {Control,Dementia}/cookie/001-0.mp3   (in one tree or two)"
# Other diagnoses, such as MCI and Vascular, get no label; `diagnosis` keeps them for --target.
DIAGNOSES = {"control": "0", "probablead": "1", "possiblead": "1"}
FOLDERS = {"control": "0", "dementia": "1"}


def load(builder: CorpusBuilder) -> Corpus:
    transcripts, media = _visits(builder, r"\.cha"), _visits(builder, AUDIO)
    scores = _workbook_scores(builder)
    for (visit, group), path in media.items():
        transcript = transcripts.pop((visit, group), None) or transcripts.pop((visit, ""), None)
        if not group and not transcript:  # Flattened media take the folder of their transcript.
            transcript = next(filter(None, (transcripts.pop((visit, name), None) for name in FOLDERS)), None)
        try:
            chat = load_transcript(transcript) if transcript else None
        except InputError as error:
            builder.problems.append(str(error))
            continue
        values = _header(chat)
        if "diagnosis" not in values and group:
            values["label"] = FOLDERS[group]
            builder.remark("Labelled by their folder alone, as no transcript gives a diagnosis", visit)
        elif "label" not in values and "diagnosis" in values:
            builder.remark(f'With the diagnosis "{values["diagnosis"]}", which has no label', visit)
        builder.state(visit, builder.tree.name(transcript or path), **{"score": scores.get(visit), **values})
        turns = partial(timed_turns, chat) if chat else Turns
        builder.add(visit, Source(path), speaker=visit.split("-")[0], transcript=transcript, turns=turns)
    for visit, _ in transcripts:
        builder.remark("Left out, as they have a transcript but no audio", visit)
    builder.notes.append("Label 1 is probable or possible Alzheimer's disease, and 0 a control.")
    return builder.corpus(
        expected=552 if builder.subset == "cookie" else None, labels="the .cha transcripts", scale="MMSE"
    )


def _visits(builder: CorpusBuilder, extension: str) -> dict[tuple[str, str], Path]:
    """The task's files by visit and group. Names repeat across tasks; a file in no task's folder is a cookie one."""
    files = []
    for path, match in builder.tree.find(rf"(\d+)-(\d+){extension}"):
        folders = builder.tree.folders(path)
        if next((folder for folder in folders if folder in SUBSETS), "cookie") == builder.subset:
            group = next((folder for folder in folders if folder in FOLDERS), "")
            files.append(((f"{match[1].zfill(3)}-{int(match[2])}", group), path))
    return builder.deduplicate(files)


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


def _workbook_scores(builder: CorpusBuilder) -> dict[str, str]:
    """MMSE by visit from the optional workbook, for headers that have none: `mms` is visit 0, `mmse2` visit 1."""
    columns = ["mms", *(f"mmse{number}" for number in range(2, 11))]
    return {
        f"{whole_id(row.cells['id']).zfill(3)}-{visit}": row.cells[column]
        for path in builder.tree.paths(r"Pitt[-_ ]data.*\.xlsx")
        for row in builder.rows(path, dict.fromkeys(["id", *columns], ()), ["id", "mms"], optional=True)
        for visit, column in enumerate(columns)
        if (score := cells.as_number(row.cells.get(column, ""))) is not None and 0 <= score <= 30
    }
