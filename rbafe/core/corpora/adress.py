"""ADReSS 2020: English picture descriptions, balanced for age and sex, with a diagnosis and an MMSE score."""

import re
from functools import partial

from rbafe.core.corpora.builder import CorpusBuilder, sex_of
from rbafe.core.corpora.chat_turns import chat_turns
from rbafe.core.corpora.tree import AUDIO, TABLE
from rbafe.core.data.recording import Corpus, Source
from rbafe.core.data.turns import Turns

SUBSETS = ("all",)
LANGUAGE = "en"
HOW_TO_OBTAIN = "Join DementiaBank (TalkBank), then download ADReSS 2020; the test labels are a separate file."
LAYOUT = """\
  train/Full_wave_enhanced_audio/{cc,cd}/S001.wav   train/transcription/{cc,cd}/S001.cha   train/{cc,cd}_meta_data.txt
  test/Full_wave_enhanced_audio/S160.wav   test/transcription/S160.cha   2020Labels.txt (if you have it)"""
COLUMNS = {"id": (), "label": (), "mmse": (), "age": (), "gender": ("sex",)}
GROUPS = {"cc": "0", "cd": "1"}
LABEL_FILES = rf".*(?:meta[_ ]?data|label).*{TABLE}"


def load(builder: CorpusBuilder) -> Corpus:
    tree = builder.tree
    in_training = set()
    for path in [*tree.paths(rf"(?!S\d+\W).*{TABLE}"), *tree.beside(LABEL_FILES, levels=2)]:
        group = re.match(r"(cc|cd)_meta", path.name.lower())
        is_named = re.fullmatch(LABEL_FILES, path.name, re.IGNORECASE)
        # Under any other name, only a table with both a label and an MMSE column is taken for the owner's.
        need = ["id", "mmse"] if group else ["id"] if is_named else ["id", "label", "mmse"]
        for row in builder.rows(path, COLUMNS, need, optional=not (group or path.name.lower().startswith("2020label"))):
            if not re.fullmatch(r"S\d+", person := row.cells["id"].upper()):
                continue
            in_training |= {person} if group else set()
            builder.state(
                person,
                row.origin,
                label=GROUPS[group[1]] if group else builder.label(row, "label", {"0": "0", "1": "1", **GROUPS}),
                score=row.cells.get("mmse"),
                sex=sex_of(row.cells.get("gender"), female="1", male="0"),
                age=row.cells.get("age"),
            )
    transcripts = builder.deduplicate((match[1].upper(), path) for path, match in tree.find(r"(S\d+)\.cha"))
    # The chunks cut from these recordings have longer names.
    for person, path in builder.deduplicate((m[1].upper(), path) for path, m in tree.find(rf"(S\d+){AUDIO}")).items():
        label = next((GROUPS[folder] for folder in tree.folders(path) if folder in GROUPS), None)
        split = builder.split_of(path) or ("train" if label or person in in_training else "test")
        builder.state(person, tree.name(path), label=label, split=split)
        transcript = transcripts.get(person)
        turns = partial(chat_turns, transcript) if transcript else Turns
        builder.add(person, Source(path), transcript=transcript, turns=turns)
    builder.notes.append("Label 1 is Alzheimer's dementia (cd), and 0 a control (cc).")
    return builder.corpus(expected=156, labels="cc_meta_data.txt and cd_meta_data.txt", scale="MMSE")
