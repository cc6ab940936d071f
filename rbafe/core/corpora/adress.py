"""ADReSS 2020: English picture descriptions, balanced for age and sex, with a diagnosis and an MMSE score."""

import re
from functools import partial

from rbafe.core.corpora.chat_turns import chat_turns
from rbafe.core.corpora.collector import Collector, sex_of
from rbafe.core.corpora.tree import AUDIO, TABLE
from rbafe.core.corpora.turns import Turns
from rbafe.core.recording import Corpus, Source

SUBSETS = ("all",)
LANGUAGE = "en"
HOW_TO_OBTAIN = "Join DementiaBank (TalkBank), then download ADReSS 2020; the test labels are a separate file."
LAYOUT = """\
  train/Full_wave_enhanced_audio/{cc,cd}/S001.wav   train/transcription/{cc,cd}/S001.cha   train/{cc,cd}_meta_data.txt
  test/Full_wave_enhanced_audio/S160.wav   test/transcription/S160.cha   2020Labels.txt (if you have it)"""
COLUMNS = {"id": (), "label": (), "mmse": (), "age": (), "gender": ("sex",)}
GROUPS = {"cc": "0", "cd": "1"}
LABEL_FILES = rf".*(?:meta[_ ]?data|label).*{TABLE}"


def load(found: Collector) -> Corpus:
    tree = found.tree
    in_training = set()
    for path in [*tree.paths(rf"(?!S\d+\W).*{TABLE}"), *tree.beside(LABEL_FILES, levels=2)]:
        group = re.match(r"(cc|cd)_meta", path.name.lower())
        is_named = re.fullmatch(LABEL_FILES, path.name, re.IGNORECASE)
        # Under any other name, only a table with both a label and an MMSE column is taken for the owner's.
        need = ["id", "mmse"] if group else ["id"] if is_named else ["id", "label", "mmse"]
        for row in found.rows(path, COLUMNS, need, optional=not (group or path.name.lower().startswith("2020label"))):
            if not re.fullmatch(r"S\d+", person := row.cells["id"].upper()):
                continue
            in_training |= {person} if group else set()
            found.state(
                person,
                row.origin,
                label=GROUPS[group[1]] if group else found.label(row, "label", {"0": "0", "1": "1", **GROUPS}),
                score=row.cells.get("mmse"),
                sex=sex_of(row.cells.get("gender"), female="1", male="0"),
                age=row.cells.get("age"),
            )
    transcripts = found.one_each((match[1].upper(), path) for path, match in tree.find(r"(S\d+)\.cha"))
    # The chunks cut from these recordings have longer names.
    for person, path in found.one_each((m[1].upper(), path) for path, m in tree.find(rf"(S\d+){AUDIO}")).items():
        label = next((GROUPS[folder] for folder in tree.folders(path) if folder in GROUPS), None)
        split = found.split_of(path) or ("train" if label or person in in_training else "test")
        found.state(person, tree.name(path), label=label, split=split)
        transcript = transcripts.get(person)
        turns = partial(chat_turns, transcript) if transcript else Turns
        found.add(person, Source(path), transcript=transcript, turns=turns)
    found.notes.append("Label 1 is Alzheimer's dementia (cd), and 0 a control (cc).")
    return found.corpus(
        "adress",
        expected=156,
        label_files="cc_meta_data.txt and cd_meta_data.txt",
        positive="1",
        scale="MMSE",
        score_range=(0, 30),
    )
