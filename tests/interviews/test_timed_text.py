"""One file gives both the participant's turns and their words."""

import json

import pytest
from pympi.Elan import Eaf

from dementia import read_transcript
from rbafe import InputError
from tests.corpora.makers import load, sound, wav, write

LINES = [
    ("Interviewer", 0.5, 2.0, "how do you sleep"),
    ("Participant", 2.5, 5.0, "badly I wake at four"),
    ("Interviewer", 5.5, 6.5, "and then"),
    ("Participant", 7.0, 9.0, "I lie there"),
]


def lines(form, head=""):
    return head + "".join(
        form.format(number=number, who=who, start=start, end=end, words=words)
        for number, (who, start, end, words) in enumerate(LINES, 1)
    )


CUE = "00:00:{start:06.3f} --> 00:00:{end:06.3f}\n"
SEGMENTS = [dict(zip(("speaker", "start", "end", "text"), line, strict=True)) for line in LINES]
FILES = {
    "zoom.vtt": lines("{number}\n" + CUE + "{who}: {words}\n\n", "WEBVTT\n\n"),
    "teams.vtt": lines(CUE + "<v {who}>{words}</v>\n\n", "WEBVTT\n\n"),
    "subtitles.srt": lines("{number}\n" + CUE + "{who}: {words}\n\n").replace(".", ",").replace("\n", "\r\n"),
    "elan.txt": lines("{who}\t\t00:00:{start:06.3f}\t{start}\t00:00:{end:06.3f}\t{end}\t{words}\n"),
    "whisperx.json": json.dumps({"segments": SEGMENTS}),
}


def turns_of(path):
    wav(path.parent / "a.wav", sound(10))
    (recording,) = load(
        write(path.parent / "m.csv", f"path,speaker,label,transcript\na.wav,a,1,{path.name}")
    ).recordings
    return recording.audio.turns


def assert_read_rightly(path):
    assert turns_of(path) == ((2.5, 5.0), (7.0, 9.0))
    assert read_transcript(path) == "badly I wake at four I lie there"


@pytest.mark.parametrize("name", FILES)
def test_each_format(name, tmp_path):
    assert_read_rightly(write(tmp_path / name, FILES[name]))


def test_elan_tiers_are_speakers_and_their_translations_are_not(tmp_path):
    document = Eaf()
    for who in ("Interviewer", "Participant"):
        document.add_tier(who)
    for who, start, end, words in LINES:
        document.add_annotation(who, int(start * 1000), int(end * 1000), words)
    document.add_linguistic_type("gloss", "Symbolic_Association", timealignable=False)
    document.add_tier("German", "gloss", parent="Participant")
    document.add_ref_annotation("German", "Participant", 3000, "schlecht")
    document.to_file(str(tmp_path / "a.eaf"))
    assert_read_rightly(tmp_path / "a.eaf")


def test_whispers_table_is_in_milliseconds(tmp_path):
    path = write(tmp_path / "a.tsv", "start\tend\ttext\n500\t2000\tI sleep\n2500\t5000\tbadly\n")
    assert read_transcript(path) == "I sleep badly"
    wav(tmp_path / "a.wav", sound(10))
    (recording,) = load(write(tmp_path / "m.csv", "path,speaker,label,segments\na.wav,a,1,a.tsv")).recordings
    assert recording.audio.turns == ((0.5, 2.0), (2.5, 5.0))


@pytest.mark.parametrize("name", ["a.vtt", "a.srt", "a.eaf", "a.json"])
def test_a_damaged_file_is_named(name, tmp_path):
    with pytest.raises(InputError, match=name):
        read_transcript(write(tmp_path / name, "WEBVTT\n\n00:0x --> later\nhello"))
