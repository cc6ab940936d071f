"""Plain-text transcripts, their encodings and their language."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dementia
from dementia import read_transcript
from dementia.settings import SPEC
from rbafe.core.runs.job import run_settings
from rbafe.core.text.plain_text import parse_plain_text
from rbafe.core.text.vocabulary import MULTILINGUAL, SPECIAL_TOKENS, read_vocabulary
from rbafe.core.utils.errors import InputError
from tests.corpora.makers import wav, write
from tests.dementia_model.test_tokenizer import folder_with

TURNS = [
    ("Interviewer", "how are you"),
    ("Participant", "tired at 10:30"),
    ("Interviewer", "why"),
    ("Participant", "no"),
]
ENGLISH = [*SPECIAL_TOKENS, "although", "because", "themselves", "throughout", "whether"]


@pytest.mark.parametrize(
    "form",
    [
        *["{}: {}\n", "{}:{}\r\n", "{}:\n{}\n\n", "**{}:** {}\n", "[{}] {}\n", "{}\t{}\n", "{} - {}\n", "{}: {} "],
        *["[00:01:02] {}: {}\n", "{} (0:03): {}\n", "{}  0:03\n{}\n\n", "{}: {} #00:01:02-3#\n", "{} 1: {}\n"],
        *["{}: [laughs] {} (long pause) ... --\n", "7\n00:00:01,000 --> 00:00:02,000\n{}: {}\n\n"],
        *["00:01.000 --> 00:02.000\n<v {}>{}</v>\n\n", "{}\n{}\n"],
    ],
)
def test_a_dialogue_gives_one_speakers_words(tmp_path, form):
    path = write(tmp_path / "a.txt", "".join(form.format(*turn) for turn in TURNS))
    assert read_transcript(path) == read_transcript(path, "participant") == "tired at 10:30 no"
    assert read_transcript(path, "Interviewer" + " 1" * (" 1" in form)) == "how are you why"


def test_names_need_naming_and_a_colon_in_a_sentence_starts_no_turn(tmp_path):
    path = write(tmp_path / "a.txt", "Diagnosis: AD\nBob: hello\nAnna Lee: well\nand she said: go\nBob: yes\n")
    assert read_transcript(path, "anna lee") == "well and she said: go"
    with pytest.raises(InputError, match="cannot tell which"):
        read_transcript(path)
    prose = "Note: I sleep badly.\nMy doctor knows.\nMother"
    assert read_transcript(write(path, prose)) == " ".join(prose.split())


@pytest.mark.parametrize("text", ["0.000000\t4.000000\tinterviewer\n", "start,end,who\n0,4,PAR\n", '{"text": "a"}'])
def test_other_formats_are_not_taken_for_words(tmp_path, text):
    with pytest.raises(InputError, match="is no transcript"):
        read_transcript(write(tmp_path / "a.txt", text))


@given(st.lists(st.sampled_from(["jar", "[00:01]", "(0:02)", "00:00:03", "<sync>", "{noise}", "*sighs*", "…", "\n"])))
def test_no_mix_of_marks_adds_or_loses_a_word(tokens):
    assert parse_plain_text(" ".join(tokens), "a.txt").words_of("").split() == ["jar"] * tokens.count("jar")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Мама моет посуду, мальчик берёт печенье.", "cp1251"),
        ("男の子がクッキーを取っています。", "shift_jis"),
        ("Chłopiec bierze ciastka, a woda się leje na podłogę.", "cp1250"),
        ("남자 아이가 과자를 꺼내고 있어요.", "euc-kr"),
    ],
)
def test_other_scripts_are_decoded(tmp_path, text, encoding):
    assert read_transcript(write(tmp_path / "a.txt", text.encode(encoding))) == text


def test_an_encoding_in_doubt_is_refused(tmp_path):
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_transcript(write(tmp_path / "a.txt", b"name \x81\xe0"))


def study(folder, language="eng", lines="*PAR0:\tla madre .\n*INV:\tbien .", **columns):
    for number in range(10):
        wav(folder / f"{number}.wav"), write(folder / f"{number}.cha", f"@Languages:\t{language}\n{lines}\n")
    table = pd.DataFrame({"speaker": list("abcdefghij"), "label": [0, 1] * 5, **columns})
    table.assign(path=table.index.map("{}.wav".format), transcript=table.index.map("{}.cha".format)).to_csv(
        folder / "m.csv", index=False
    )
    return folder / "m.csv"


def test_the_check_says_whose_words_it_kept(tmp_path):
    assert 'those of "PAR0" in 10 transcripts, 20 words' in dementia.check(study(tmp_path)).findings
    two = "*PAR0:\tla madre .\n*PAR1:\tbien ."
    assert "cannot tell which" in dementia.check(study(tmp_path, lines=two)).problems[0]
    assert "10 words" in dementia.check(study(tmp_path, lines=two, segments_speaker="PAR1")).findings


def test_the_check_knows_when_whisper_is_wanting(tmp_path):
    table = pd.read_csv(study(tmp_path)).drop(columns="transcript").assign(relative_to=str(tmp_path))
    assert "Whisper" in dementia.check(table, asr_model=str(tmp_path)).problems[0]
    assert not dementia.check(table, modality="audio").problems


def test_a_declared_language_is_followed(tmp_path):
    def followed(dataset, **chosen):
        settings = run_settings(SPEC, None, {"dataset": str(dataset), **chosen})
        return settings.language, settings.text_encoder

    assert followed("eatd") == ("zh", MULTILINGUAL)
    assert followed(study(tmp_path, "spa, eng"), text_encoder="random") == ("es", "random")
    assert followed(tmp_path / "m.csv", language="ca") == ("ca", MULTILINGUAL)
    with pytest.raises(InputError, match='only English, but the language is "es"'):
        followed(tmp_path / "m.csv", text_encoder=folder_with(tmp_path, ENGLISH))


def test_a_cased_tokenizer_keeps_its_case_and_one_that_needs_mecab_is_refused(tmp_path):
    vocabulary = {token: number for number, token in enumerate(ENGLISH)}
    stored = {"model": {"type": "WordPiece", "vocab": vocabulary}}
    write(
        tmp_path / "tokenizer.json", json.dumps(stored | {"normalizer": {"type": "BertNormalizer", "lowercase": False}})
    )
    options = read_vocabulary(str(tmp_path)).options
    assert not options["lowercase"] and not options["strip_accents"]
    with pytest.raises(InputError, match="mecab"):
        read_vocabulary(folder_with(tmp_path, ENGLISH, word_tokenizer_type="mecab"))


@pytest.mark.shared
@pytest.mark.parametrize("name", ["writing", "narratives", "accent"])
def test_real_running_text_loses_no_sentence(shared, name):
    for path in (shared / name / "text").iterdir():
        words = [word for word in path.read_text("utf-8").split() if any(map(str.isalnum, word))]
        assert len(read_transcript(path).split()) >= 0.9 * len(words), path
