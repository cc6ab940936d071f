import csv
import io
import math

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid

from rbafe.core.config.settings import DataSettings
from rbafe.core.corpora import readings, tables
from rbafe.core.corpora.manifest import read_manifest
from rbafe.core.data.turns import intersect_spans, merge_spans, subtract_spans, total_seconds
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.files import decode_text
from rbafe.core.utils.spreadsheet import to_csv, unescape
from tests.corpora.makers import chat, load, said, workbook, write

CLEAN = "path,speaker,score,site\naudio/José.wav,007,12.5,Zürich\naudio/b.wav,010,-3.25,Köln\n"
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "windows": CLEAN.replace("\n", "\r\n").replace("/", "\\").encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace("2.5", "2,5").replace("3.25", "3,25"),
    "quoted decimal commas": CLEAN.replace("12.5", '"12,5"').replace("-3.25", '"−3,25"'),
    "headers": CLEAN.replace("path,speaker,score,site", " File Name ,Participant_ID, SCORE\u00a0,Site"),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows and columns": "\n" + CLEAN.replace("\n", ",,\n,,,\n\n"),
    "title": "File,of our study\nexported on Monday\n\n" + CLEAN + "# the end\n",
    "repeated header": CLEAN.replace("audio/b", "path,speaker,score,site\naudio/b"),
    "text formulas": CLEAN.replace("007", '="007"').rstrip(),
    "row numbers": '"",path,speaker,score,site\n1,audio/José.wav,007,12.5,Zürich\n2,audio/b.wav,010,-3.25,Köln\n',
}


def manifest(folder, text, name="m.csv", **settings):
    return load(write(folder / name, text), **settings)


def assert_is_clean(corpus, folder):
    assert not corpus.problems
    assert [(each.audio.path, each.speaker, dict(each.values)) for each in corpus.recordings] == [
        (folder / "audio/José.wav", "007", {"score": "12.5", "site": "Zürich"}),
        (folder / "audio/b.wav", "010", {"score": "-3.25", "site": "Köln"}),
    ]


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_clean_result(tmp_path, way):
    assert_is_clean(manifest(tmp_path, SAVED[way]), tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "17",
        "é",
        "a,b\nMüller,1\n",
        "it’s a café\n",
        "perché è così",
        "a.wav,Hélène,1\nb.wav,Peña,0\n",
        "p;s\nÅsa Öberg;1\nJoão;2\nGroß;3\n",
    ],
)
def test_short_western_text_is_decoded(text, encoding):
    assert decode_text(text.encode(encoding), "a.csv") == text


@given(st.text(st.characters(exclude_categories=["C"]), max_size=8), st.sampled_from([0, 3, 30_000]))
def test_utf_8_is_never_taken_for_anything_else(word, rows_before):
    text = "a.wav,\x150_9\x15\n" * rows_before + f"b.wav,{word}\n"
    assert decode_text(text.encode(), "a.csv") == text


def test_chinese_windows_text_is_decoded():
    text = "path,speaker,label\n录音一.wav,张三,抑郁\n录音二.wav,李四,健康\n"
    assert decode_text(text.encode("gbk"), "a.csv") == text


def test_a_workbook_is_read_from_the_sheet_that_has_the_table(tmp_path):
    rows = [["Study"], [], ["path", "speaker", "score", "site"]]
    rows += [["audio/José.wav", 7, 12.5, "Zürich"], ["audio/b.wav", "010", -3.25, "Köln"]]
    path = workbook(tmp_path / "m.xlsx", about=[["file", "means the audio"]], data=rows)
    book = openpyxl.load_workbook(path)
    book["data"]["B4"].number_format = "000"
    book.save(path)
    assert_is_clean(load(path), tmp_path)
    with pytest.raises(InputError, match=r"several sheets \(one, two\)"):
        load(workbook(path, one=rows, two=rows))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a.wav,p1,1\n", 'no "path" column'),
        ("path,speaker\n", "no rows"),
        ("path,id,label\na.wav,1,1\n", "one_recording_per_speaker=true"),
        ("path,speaker,label,Label\na.wav,p,1,0\n", 'two "label" columns'),
        ('path,speaker,note\na.wav,p,"hm\nb.wav,q,\n', "row 2: a quotation mark"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
        (b"PK\x03\x04 cut", "cannot be read as an .xlsx"),
    ],
)
def test_a_broken_table_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        manifest(tmp_path, text)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_TABLE_BYTES", "MAX_WORKBOOK_BYTES"])
def test_limits(tmp_path, monkeypatch, limit):
    path = workbook(tmp_path / "m.xlsx", data=[["path", "speaker", "label"]] + [["a.wav", "p", 1]] * 3)
    monkeypatch.setattr(tables if limit == "MAX_TABLE_BYTES" else readings, limit, 2)
    with pytest.raises(InputError, match="the limit"):
        load(path)


def test_faulty_rows_are_all_listed_and_never_stop_prediction(tmp_path):
    rows = ["a.wav,,train,", "b.wav,p,holdout,", "c.wav,q,Training,0,5", "http://x.invalid/d.wav,r,val,", ",s,test,"]
    path = write(tmp_path / "m.csv", "\n".join(["path,speaker,split,channel", *rows, "f.wav,t,TEST,middle"]))
    problems = load(path).problems
    assert said(problems, "row 2", "speaker is empty") and said(problems, "row 3", "holdout")
    assert said(problems, "row 4", "more cells")
    corpus = read_manifest(path, DataSettings(), for_training=False)
    assert not corpus.problems
    assert [each.split for each in corpus.recordings] == ["train", None, "train", "dev", "test", "test"]
    reasons = [each.problem for each in corpus.recordings]
    assert reasons[:2] == [None, None]
    assert all(part in reason for part, reason in zip(["cells", "URL", "empty", "middle"], reasons[2:], strict=True))


def test_one_column_is_enough_to_predict_or_when_declared(tmp_path):
    path = write(tmp_path / "m.csv", "file\na;1.wav\nb.wav\n")
    assert [each.name for each in read_manifest(path, DataSettings(), for_training=False).recordings] == [
        "a;1.wav",
        "b.wav",
    ]
    assert len({each.speaker for each in load(path, one_recording_per_speaker=True).recordings}) == 2


def test_respelled_speakers_never_pass_as_different_people(tmp_path):
    corpus = manifest(tmp_path, "path,speaker\na,P 01\nb,p01\nc,1-11\nd,11-1\n")
    assert [each.speaker for each in corpus.recordings] == ["P 01", "P 01", "1-11", "11-1"]
    assert said(corpus.notes, "p01") and not corpus.problems
    for one, other in ("007", "7"), ("7", "7.0"), ("p-7", "P07"):
        assert said(manifest(tmp_path, f"path,speaker\na,{one}\nb,{other}\n").problems, f'"{one}"', f'"{other}"')


def test_shared_session_names_become_one_session_per_speaker(tmp_path):
    corpus = manifest(tmp_path, "path,speaker,visit,fold\na,p,1,1\nb,p,1.0,01\nc,q,1,2.0\nd,q,,2\n")
    assert [each.session for each in corpus.recordings] == ["p/1", "p/1", "q/1", None]
    assert [each.fold for each in corpus.recordings] == ["1", "1", "2", "2"]


def test_start_end_and_channel(tmp_path):
    text = "path;speaker;start;end;channel\na;p;1,5;1:02,5;R\nb;q;2;;0\nc;r;5;4;\nd;s;1.200;1300,5;\n"
    first, second, third, fourth = manifest(tmp_path, text).recordings
    assert (first.audio.turns, first.audio.channel) == (((1.5, 62.5),), 1)
    assert (second.audio.turns, second.audio.channel) == (((2, math.inf),), 0)
    assert "start is 5" in third.problem and "thousands" in fourth.problem


SEGMENTS = {
    "a.rttm": ";; made by a diariser\n"
    + "".join(
        f"SPEAKER {file} 1 {start} {duration} <NA> <NA> {who} <NA> <NA>\n"
        for file, start, duration, who in [
            ("a", 0, 1, "INV"),
            ("a", 4, 2, "PAR"),
            ("a", 1, 1.5, "PAR"),
            ("b", 8, 1, "PAR"),
        ]
    ),
    "audacity.txt": "0,0\t1,0\tInterviewer\n1,0\t2,5\tClient\n\\\t100\t4000\n4,0\t6,0\tClient\n",
    "a.csv": "Speaker;Start Time;End Time\nDoctor;0;1\npatient;1;2,5\nPatient.;0:04;0:06\n",
    "lasting.csv": "onset,duration,role\n0,1,x\n1,1.5,p1\n4,1,p1\n4.5,1.5,p1\n",
}


def segmented(folder, name, **settings):
    return manifest(folder, f"path,speaker,segments\na.wav,p1,{name}\n", **settings).recordings[0]


@pytest.mark.parametrize("name", SEGMENTS)
def test_segments_files_give_the_participants_turns(tmp_path, name):
    write(tmp_path / name, SEGMENTS[name])
    recording = segmented(tmp_path, name)
    assert (recording.audio.turns, recording.interviewer_turns) == (((1, 2.5), (4, 6)), ((0, 1),))
    assert segmented(tmp_path, name, participant_only=False).audio.turns is None


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize(
    "tiers",
    [
        {"Interviewer": [(0, 1, "how are you")], "Participant": [(1, 2.5, "très bien"), (4, 6, "yes")]},
        {"who": [(0, 1, "INV"), (1, 2.5, "PAR"), (3, 4, "silent"), (4, 6, "PAR")], "words": [(0, 6, "hello")]},
    ],
)
def test_textgrids_name_speakers_by_tier_or_by_label(tmp_path, form, tiers):
    grid, path = textgrid.Textgrid(), tmp_path / "a.TextGrid"
    for name, entries in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, entries, 0, 7))
    grid.save(str(path), form, includeBlankSpaces=True)
    write(path, path.read_text("utf-8").replace("\n", "\r\n").encode("utf-16"))
    recording = segmented(tmp_path, path.name)
    assert (recording.audio.turns, recording.interviewer_turns) == (((1, 2.5), (4, 6)), ((0, 1),))


def test_the_participant_is_never_guessed(tmp_path):
    write(tmp_path / "s.csv", "start,end,speaker\n0,1,SPEAKER_00\n1,9,SPEAKER_01\n")
    assert segmented(tmp_path, "s.csv").problem.endswith("segments_speaker column")
    assert "cannot tell" in segmented(tmp_path, "s.csv", participant="Anna").problem
    assert segmented(tmp_path, "s.csv", participant="speaker_00").audio.turns == ((0, 1),)
    corpus = manifest(tmp_path, "path,speaker,segments,segments_speaker,end\na.wav,p,s.csv,SPEAKER_01,5\n")
    assert corpus.recordings[0].audio.turns == ((1, 5),)


def test_segments_without_both_speakers(tmp_path):
    write(tmp_path / "s.csv", "start,end\n1,3\n")
    assert segmented(tmp_path, "s.csv").audio.turns == ((1, 3),)
    write(tmp_path / "s.csv", "start,end,speaker\n1,3,interviewer\n")
    assert segmented(tmp_path, "s.csv").audio.turns == ((0, 1), (3, math.inf))


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("s.csv", "start,end,speaker\n3,1,PAR\n", "row 2: the turn runs from 3 to 1"),
        ("s.csv", "start,end,speaker\nsoon,1,PAR\n", '"soon" is not a number'),
        ("s.csv", "start,end,voice\n0,1,A\n1,2,B\n", 'no "speaker" column'),
        ("s.csv", "start,end,speaker\n0,1,\n", "names no speaker"),
        ("s.csv", "start,end,speaker\n0,1,Participant\n1,2,Partcipant\n", 'is "partcipant" also'),
        ("s.csv", "", "no turns"),
        ("s.rttm", "SPEAKER a 1 0 1\n", "line 1"),
        ("s.TextGrid", "not a grid", "TextGrid"),
    ],
)
def test_a_broken_segments_file_is_its_rows_problem(tmp_path, name, text, reason):
    write(tmp_path / name, text)
    assert reason in segmented(tmp_path, name).problem


def test_a_chat_transcript_marks_the_turns(tmp_path):
    chat(tmp_path / "a.cha"), chat(tmp_path / "b.cha", marks=False)
    timed, untimed = manifest(tmp_path, "path,speaker,transcript\na.wav,p,a.cha\nb.wav,q,b.cha\n").recordings
    assert timed.audio.turns == ((0.1, 1.15),) and "nothing marks" in untimed.problem
    assert said(manifest(tmp_path, "path,speaker,transcript\nb.wav,q,b.cha\n").notes, "1 CHAT transcripts")


SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=6)


@given(SPANS, SPANS)
def test_span_arithmetic_equals_that_of_sets(first, second):
    def covered(spans):
        return {second for start, end in spans for second in range(int(start), int(end))}

    assert total_seconds(merge_spans(first)) == len(covered(first))
    assert covered(intersect_spans(merge_spans(first), merge_spans(second))) == covered(first) & covered(second)
    assert covered(subtract_spans(merge_spans(first), merge_spans(second))) == covered(first) - covered(second)


def test_written_cells():
    frame = pd.DataFrame({"=a": ["=1+1", "-20", "x;@y", None], "b": [-1.5, -1e-9, math.nan, 2], "c": [1, 2, 3, -4]})
    assert to_csv(frame) == "'=a,b,c\n'=1+1,-1.500000,1\n-20,0.000000,2\n\"x;@y\",,3\n,2.000000,-4\n"


@given(st.text("=+-@'\",; \t\r\na1", max_size=6))
def test_written_text_is_no_formula_and_reads_back(text):
    (_, (cell, _)) = csv.reader(io.StringIO(to_csv(pd.DataFrame({"a": [text], "b": [1]})), newline=""))
    assert unescape(cell) == text
    assert not cell.lstrip().startswith(("=", "@", "+", "-")) or float(cell) == float(text)
