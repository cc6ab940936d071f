import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dementia import read_transcript
from rbafe.core.text.chat import parse_chat
from rbafe.core.text.reading import load_transcript
from rbafe.core.text.transcript import Participant
from rbafe.core.utils.errors import InputError

HEADER = (
    "@UTF8\n@Begin\n@Participants:\tPAR Participant, INV Investigator\n"
    "@ID:\teng|Pitt|PAR|68;|male|ProbableAD||Participant|21||\n@ID:\teng|Pitt|INV|||||Investigator|||\n"
)
CHAT = HEADER + (
    "*INV:\ttell me more . \x150_900\x15\n"
    "*PAR:\t&-uh the café \x15900_2000\x15 is <a b> [//]\n\topen . \x152000_3500\x15\n"
    "%mor:\tn|mismatch\n\tn|continued .\n%wor:\tuh the café .\n"
    "@Comment:\tProbableAD\n\tconfirmed\n"
    "*PAR:\txxx .\n*PAR:\tyes .\n@End\n"
)
WORDS = "uh the café is a b open yes"


def spoken(line):
    return parse_chat(f"{HEADER}*PAR:\t{line}\n@End\n", "a.cha").utterances[0].words


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("<a <b c> [/] c> [//] d [///] e [/-] f [/?] g .", "a b c c d e f g"),
        ("+< the [/] the [/] the jar .", "the the the jar"),
        ("+< <oh no> [<] [/] <oh no> [>] .", "oh no oh no"),
        ("well no [x 3] <it fell> [x 2] .", "well no no no it fell it fell"),
        ("&uh &-um &b &+co &~gaga &-you_know jar .", "uh um b co gaga you know jar"),
        ("&=laughs a &=clears:throat [=! sighs] [^ door shuts] &*INV:mhm jar &=coughs .", "a jar"),
        ("a (.) b (..) c (...) d (2.5) e (1:02.5) f .", "a b c d e f"),
        ("(be)cause washin(g) .", "cause washin"),
        ("stoo [: stool] [* p:n] tap [:: sink] .", "stoo tap"),
        ("a [= text] b [% text] c [?] d [!] [unknown code] e . [+ exc]", "a b c d e"),
        ("a [* long\n\tcode] b .", "a b"),
        ("xxx yyy www 0 0is .", ""),
        ("b@l boom@o kind_of bird+house s:o it’s x-ray .", "b boom kind of bird house so it's x-ray"),
        ('+" well ‡ “go” , now „ okay +"/.', "well go now okay"),
        ("++ °soft° ↑high +//.", "soft high"),
    ],
)
def test_words_are_as_spoken(line, words):
    assert spoken(line) == words


@given(st.lists(st.sampled_from(["jar", "[/]", "[//]", "[* s:r]", "[new]", "(.)", "&=sighs", "xxx", "\x151_2\x15"])))
def test_no_mix_of_codes_adds_or_loses_a_word(tokens):
    assert spoken(" ".join([*tokens, "."])).split() == ["jar"] * tokens.count("jar")


def test_speakers_times_and_headers_are_read_in_silence(tmp_path, capfd, recwarn):
    (tmp_path / "a.cha").write_text(CHAT, encoding="utf-8")
    chat = load_transcript(tmp_path / "a.cha")
    turns = [(line.speaker, line.span) for line in chat.utterances]
    assert turns == [("INV", (0, 0.9)), ("PAR", (0.9, 3.5)), ("PAR", None), ("PAR", None)]
    assert chat.participants == {
        "PAR": Participant("68;", "male", "ProbableAD", "21", "Participant"),
        "INV": Participant("", "", "", "", "Investigator"),
    }
    assert (*capfd.readouterr(), len(recwarn)) == ("", "", 0)
    assert [read_transcript(tmp_path / "a.cha", who) for who in ("INV", "CHI")] == ["tell me more", ""]


@pytest.mark.parametrize("name", ["a.cha", "A.CHA", "a.txt"])
@pytest.mark.parametrize(
    "data",
    [
        CHAT.encode(),
        CHAT.encode("utf-8-sig"),
        CHAT.encode("utf-16"),
        CHAT.replace("\n", "\r\n").encode(),
        CHAT.replace("\n", "\r").encode(),
        CHAT.replace("\t", "    ").encode(),
        CHAT.replace("\n\t", "\n").encode(),
        CHAT.replace("\n", "\n  ").encode(),
        CHAT.removeprefix(HEADER).encode(),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "cr", "spaces", "unindented", "indented", "headless"],
)
def test_chat_reads_alike_however_it_was_saved(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert read_transcript(tmp_path / name) == WORDS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["Uh, the café (I think)\r\n is open. ", "perché è così", ""])
def test_plain_text_is_kept_whole(tmp_path, encoding, text):
    (tmp_path / "a.TXT").write_bytes(text.encode(encoding))
    assert read_transcript(str(tmp_path / "a.TXT")) == " ".join(text.split())


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.cha", None, "cannot be read"),
        ("a.docx", "secret", "not a transcript"),
        ("a.cha", "secret words", "no CHAT header"),
        ("a.cha", HEADER + "*PAR:\tsecret [* p:n words .\n", "utterance 1: a square bracket"),
    ],
)
def test_a_fault_is_named_without_quoting_the_patient(tmp_path, name, text, message):
    if text is not None:
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message) as error:
        read_transcript(tmp_path / name)
    assert "secret" not in str(error.value).replace(str(tmp_path), "")


@pytest.mark.shared
def test_talkbanks_test_files_give_clean_words_or_a_clear_error(shared):
    def check(path):
        chat = load_transcript(path)
        assert len(chat.utterances) == len(re.findall(rb"(?m)^\*", path.read_bytes())) or path.parent.name == "bad"
        for speaker in {line.speaker for line in chat.utterances}:
            assert not re.search(r"[^\w' \-\u0300-\u036f]|_|\b(xxx|yyy|www)\b", read_transcript(path, speaker)), path

    good = list((shared / "chat/good").glob("*.cha"))
    assert good
    for path in good:
        check(path)
    for path in (shared / "chat/bad").glob("*.cha"):
        with suppress(InputError):
            check(path)
