"""E-DAIC: DAIC-WOZ's people and 86 more, in new partitions. Its transcripts seldom say who speaks."""

from functools import partial

from rbafe.core.corpora import daic
from rbafe.core.corpora.builder import CorpusBuilder
from rbafe.core.corpora.tree import TABLE
from rbafe.core.data.recording import Corpus
from rbafe.core.data.turns import Turns, split_turns

SUBSETS = ("all",)
LANGUAGE = "en"
HOW_TO_OBTAIN = "Apply to the USC Institute for Creative Technologies, and sign its licence for the Extended DAIC."
LAYOUT = """\
  labels/{train,dev,test}_split.csv
  data/300_P.tar.gz   or, unpacked, 300_AUDIO.wav"""


def load(builder: CorpusBuilder) -> Corpus:
    splits = builder.tree.find(rf"(train|dev|test)_split(?: ?\(\d+\))?{TABLE}")
    daic.read_splits(builder, [(path, match[1].lower()) for path, match in splits])
    for person, session in daic.sessions(builder).items():
        builder.add(person, session.audio, turns=partial(_turns, session), transcript=session.transcript(builder))
    builder.notes.append("Sessions 300-492 are DAIC-WOZ's people: never train on one corpus and test on the other.")
    return daic.corpus(builder, 275, "train_split.csv, dev_split.csv and test_split.csv")


def _turns(session: daic.Session) -> Turns:
    spoken = session.spoken()
    return Turns() if spoken is None else split_turns(spoken, "participant")
