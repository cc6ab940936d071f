"""AVEC2014: German video clips of two tasks, with a BDI-II score for each visit."""

from rbafe.core.corpora.collector import Collector
from rbafe.core.corpora.tree import AUDIO, TABLE
from rbafe.core.recording import Corpus, Source

SUBSETS = ("both", "freeform", "northwind")
LANGUAGE = "de"
HOW_TO_OBTAIN = "Ask the organisers of the AVEC 2014 challenge for its depression data, under their licence agreement."
LAYOUT = """\
  {Training,Development,Testing}/{Freeform,Northwind}/203_1_Freeform_video.mp4   (or _audio.mp4, _audio.wav)
  DepressionLabels/203_1_Depression.csv"""


def load(found: Collector) -> Corpus:
    tree = found.tree
    label_splits = {}
    for path, match in tree.find(rf"(\d+_\d+)_Depression{TABLE}"):
        found.state(match[1], tree.name(path), score=found.lone_number(path))
        label_splits[match[1]] = found.split_of(path)
    if not found.known and (vectors := tree.paths(r".*label.*\.mat")):
        found.problems.append(
            f"{tree.name(vectors[0])} lists scores without ids, so they cannot be matched to visits safely; "
            "use the owner's label files, one per visit."
        )
    clips = tree.find(rf"((\d+)_\d+)_(freeform|northwind)(?:_(?:video|audio))?{AUDIO}")
    files = (((match[1], match[2], match[3].lower()), path) for path, match in clips)
    for (visit, person, task), path in found.one_each(files).items():
        if found.subset in ("both", task):
            found.state(visit, tree.name(path), split=found.split_of(path) or label_splits.get(visit))
            found.add(visit, Source(path), speaker=person, task=task)
    return found.corpus(
        "avec2014",
        expected=300 if found.subset == "both" else 150,
        label_files="the files named like 203_1_Depression.csv",
        scale="BDI-II",
        score_range=(0, 63),
        splits_share_speakers=True,
    )
