"""AVEC2014: German video clips of two tasks, with a BDI-II score for each visit."""

from dataclasses import replace

from rbafe.core.corpora.builder import CorpusBuilder
from rbafe.core.corpora.tree import AUDIO, TABLE
from rbafe.core.data.recording import Corpus, Source

SUBSETS = ("both", "freeform", "northwind")
LANGUAGE = "de"
HOW_TO_OBTAIN = "Ask the organisers of the AVEC 2014 challenge for its depression data, under their licence agreement."
LAYOUT = """\
  {Training,Development,Testing}/{Freeform,Northwind}/203_1_Freeform_video.mp4   (or _audio.mp4, _audio.wav)
  DepressionLabels/203_1_Depression.csv"""


def load(builder: CorpusBuilder) -> Corpus:
    tree = builder.tree
    label_splits = {}
    for path, match in tree.find(rf"(\d+_\d+)_Depression{TABLE}"):
        builder.state(match[1], tree.name(path), score=builder.lone_number(path))
        label_splits[match[1]] = builder.split_of(path)
    if not builder.known and (vectors := tree.paths(r".*label.*\.mat")):
        builder.problems.append(
            f"{tree.name(vectors[0])} lists scores without ids, so they cannot be matched to visits safely; "
            "use the owner's label files, one per visit."
        )
    clips = tree.find(rf"((\d+)_\d+)_(freeform|northwind)(?:_(?:video|audio))?{AUDIO}")
    files = (((match[1], match[2], match[3].lower()), path) for path, match in clips)
    for (visit, person, task), path in builder.deduplicate(files).items():
        if builder.subset in ("both", task):
            builder.state(visit, tree.name(path), split=builder.split_of(path) or label_splits.get(visit))
            builder.add(visit, Source(path), speaker=person, task=task)
    return replace(
        builder.corpus(
            expected=300 if builder.subset == "both" else 150,
            labels="the files named like 203_1_Depression.csv",
            scale="BDI-II",
        ),
        splits_share_speakers=True,
    )
