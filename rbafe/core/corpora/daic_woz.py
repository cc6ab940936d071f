"""DAIC-WOZ: English interviews with a virtual interviewer, with PHQ-8 scores."""

from functools import partial

from rbafe.core.corpora import daic
from rbafe.core.corpora.builder import CorpusBuilder
from rbafe.core.corpora.tree import TABLE
from rbafe.core.data.recording import Corpus
from rbafe.core.data.turns import Turns, split_turns, subtract_spans
from rbafe.core.utils.errors import InputError

SUBSETS = ("all",)
LANGUAGE = "en"
HOW_TO_OBTAIN = "Apply to the USC Institute for Creative Technologies, and sign its licence for DAIC-WOZ."
LAYOUT = """\
  {train,dev,test}_split_Depression_AVEC2017.csv   full_test_split.csv (if you have it)
  300_P.zip   or, unpacked, 300_AUDIO.wav and 300_TRANSCRIPT.csv"""
TRANSCRIPT_LEADS = {"318": 34.319917, "321": 3.8379167, "341": 6.1892, "362": 16.8582}  # seconds
INTERRUPTIONS = {"373": (352.0, 428.0), "444": (286.0, 387.0)}
BROKEN = {"440"}


def load(builder: CorpusBuilder) -> Corpus:
    splits = builder.tree.find(rf"(?:(train|dev|test)_split_Depression_AVEC2017|full_(test)_split).*{TABLE}")
    daic.read_splits(builder, [(path, (match[1] or match[2]).lower()) for path, match in splits])
    for person, session in daic.sessions(builder).items():
        turns = partial(_turns, builder, person, session)
        builder.add(
            person,
            session.audio,
            turns=turns,
            transcript=session.transcript(builder),
            broken_at_source=person in BROKEN,
        )
    return daic.corpus(builder, 189, "train_split_Depression_AVEC2017.csv and the other split files")


def _turns(builder: CorpusBuilder, person: str, session: daic.Session) -> Turns:
    spoken = session.spoken()
    if spoken is None:
        raise InputError(
            f"there is no {person}_TRANSCRIPT.csv with start_time, stop_time and speaker columns to tell who speaks; "
            "add it, or pass --set participant_only=false"
        )
    if lead := TRANSCRIPT_LEADS.get(person, 0.0):
        builder.notes.append(f"Session {person}: the transcript's times are early, so {lead:.2f} s were added.")
    turns = split_turns(((speaker, (start + lead, end + lead)) for speaker, (start, end) in spoken), "participant")
    if gap := INTERRUPTIONS.get(person):
        builder.notes.append(f"Session {person}: an interruption, from {gap[0]:g} to {gap[1]:g} s, is left out.")
        return Turns(
            subtract_spans(turns.participant or (), (gap,)), subtract_spans(turns.interviewer, (gap,)), turns.whose
        )
    return turns
