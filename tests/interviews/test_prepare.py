import pandas as pd
import pytest

import dementia
import rbafe
from rbafe import InputError
from tests.corpora.makers import wav, workbook, write

PATTERN = "{record_id}/{visit}/{task}.wav"
SHEET = """record_id,visit,age,sex,phq9,medication
1,baseline,61,f,14,yes
1,month_6,,,9,no
2,baseline,70,m,3,no
2,month_6,,,4,
3,baseline,55,f,20,yes
"""
OPTIONS = {"speaker": "record_id", "session": "visit"}


@pytest.fixture
def study(tmp_path):
    for person in ("001", "002", "004"):
        for visit in ("Baseline", "month_6"):
            wav(tmp_path / "audio" / person / visit / "reading.wav")
    wav(tmp_path / "audio" / "test recording.wav")
    write(tmp_path / "redcap.csv", SHEET)
    return tmp_path


def prepared(study, sheet="redcap.csv", pattern=PATTERN, package=rbafe, **options):
    return package.prepare(study / "audio", table=study / sheet, pattern=pattern, **OPTIONS | options)


def test_what_is_filled_once_holds_for_all_visits_and_nothing_else_does(study):
    found = prepared(study)
    assert found.per_person == ["age", "sex"]
    assert found.table[["speaker", "session", "task", "age", "phq9", "medication"]].fillna("").to_numpy().tolist() == [
        ["1", "baseline", "reading", "61", "14", "yes"],
        ["1", "month_6", "reading", "61", "9", "no"],
        ["2", "baseline", "reading", "70", "3", "no"],
        ["2", "month_6", "reading", "70", "4", ""],
    ]


def test_the_command_lists_all_that_found_no_partner(study, cli):
    (study / "lists").mkdir()
    options = ["--table", "redcap.csv", "--pattern", PATTERN, "--speaker", "record_id", "--session", "visit"]
    done = cli("dementia.prepare", "audio", *options, "--out", "lists/m.csv", cwd=study)
    for part in ("004/Baseline/reading.wav", "004/month_6/", "test recording.wav", "record_id 3", "age, sex"):
        assert part in done.stdout
    assert all((study / "lists" / path).is_file() for path in pd.read_csv(study / "lists" / "m.csv").path)


def test_a_workbook_or_another_separator_gives_the_same(study):
    rows = [line.split(",") for line in SHEET.splitlines()]
    workbook(study / "redcap.xlsx", Export=[["Study export"], [], *rows])
    write(study / "other.csv", SHEET.replace(",", ";").replace("record_id", "Record ID").replace("\n", ";\r\n"))
    for sheet in ("redcap.xlsx", "other.csv"):
        pd.testing.assert_frame_equal(prepared(study, sheet, package=dementia).table, prepared(study).table)


def test_one_row_for_each_person_serves_every_visit(study):
    write(study / "people.csv", "record_id,label\n001,case\n002,control\n")
    table = prepared(study, "people.csv").table
    assert table.label.tolist() == ["case", "case", "control", "control"]
    assert table.session.tolist() == ["Baseline", "month_6"] * 2


@pytest.mark.parametrize("pattern", [None, "{visit}/{record_id}/{task}.mp3"])
def test_the_suggested_pattern_works(study, pattern):
    with pytest.raises(InputError, match="Try --pattern") as error:
        prepared(study, pattern=pattern)
    assert len(prepared(study, pattern=str(error.value).split('"')[-2]).table) == 4


def test_visits_that_differ_are_never_merged(study):
    with pytest.raises(InputError, match=r"row 3 .* Put the visit's column in the pattern"):
        prepared(study, pattern="{record_id}/{folder}/{task}.wav", session=None)


def test_the_sheet_is_never_overwritten(study):
    with pytest.raises(InputError):
        prepared(study, out=study / "redcap.csv", overwrite=True)
    assert (study / "redcap.csv").read_text() == SHEET
