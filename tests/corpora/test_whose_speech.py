"""Turns and audio that were once misread in silence."""

import math

import av
import numpy as np
import pytest
from praatio import textgrid

from rbafe.core.audio.reading import load_audio, read_source
from rbafe.core.config.settings import Settings
from rbafe.core.corpora.inputs import list_recordings
from rbafe.core.data.recording import Source
from rbafe.core.utils.errors import AudioError, InputError
from rbafe.core.utils.spreadsheet import to_csv
from tests.corpora.makers import RATE, check, encoded, load, said, sound, wav, write


def recordings(folder, *rows, header="path,speaker,segments", **settings):
    return load(write(folder / "m.csv", "\n".join([header, *rows])), **settings).recordings


def marked(folder, *labels, **settings):
    """A recording whose seconds have these labels, in turn."""
    write(folder / "s.csv", "start,end,speaker\n" + "".join(f"{n},{n + 1},{who}\n" for n, who in enumerate(labels)))
    return recordings(folder, "a.wav,p1,s.csv", **settings)[0]


@pytest.mark.parametrize("labels", [["Researcher"], ["Interviewer 1"], ["INT"], ["Dr Lee"], ["interviewer", "cough"]])
def test_where_only_the_interviewer_is_marked_they_are_what_is_cut(tmp_path, labels):
    assert marked(tmp_path, *labels).audio.turns == ((1, math.inf),)


@pytest.mark.parametrize(
    "labels", [["interviewer", "spouse"], ["INV", "Anna"], ["Befrager"], ["SPEAKER_00"], ["PAR0", "PAR1"], ["1", "2"]]
)
def test_nobody_is_the_participant_by_being_left_over(tmp_path, labels):
    assert "cannot tell which" in marked(tmp_path, *labels).problem


@pytest.mark.parametrize("name", ["Participant 7", "PAR0", "Respondent", "P1"])
def test_a_usual_name_or_the_rows_id_is_found_among_others(tmp_path, name):
    assert marked(tmp_path, "INT", name, "wife", "Anna", "laughs").audio.turns == ((1, 2),)


def test_a_diarizers_label_is_neither_an_id_nor_a_setting_for_many_files(tmp_path):
    marked(tmp_path, "1", "2")
    assert "cannot tell" in recordings(tmp_path, "a.wav,1,s.csv")[0].problem
    for label in "SPEAKER_00", "spk1", "Speaker 2", "1", "B":
        with pytest.raises(InputError, match="segments_speaker column"):
            recordings(tmp_path, "a.wav,p,s.csv", "b.wav,q,s.csv", participant=label)


def grid(folder, tier, labels, form="long_textgrid"):
    saved = textgrid.Textgrid()
    saved.addTier(textgrid.IntervalTier(tier, [(n, n + 1, label) for n, label in enumerate(labels)], 0, len(labels)))
    saved.save(str(folder / "a.TextGrid"), form, includeBlankSpaces=True)
    write(folder / "a.TextGrid", (folder / "a.TextGrid").read_text().rstrip())
    return recordings(folder, "a.wav,p1,a.TextGrid")[0]


def test_a_word_is_not_a_speaker(tmp_path):
    sentence = ["i", "am", "a", "patient", "here"]
    assert "cannot tell" in grid(tmp_path, "words", ["the", "patient"]).problem
    assert "may be words" in grid(tmp_path, "Mary", sentence).problem
    assert "may be words" in marked(tmp_path, *sentence).problem


def test_a_short_textgrid_keeps_its_last_interval_without_a_line_end(tmp_path):
    assert grid(tmp_path, "who", ["PAR", "INV", "PAR"], "short_textgrid").audio.turns == ((0, 1), (2, 3))


def test_a_turn_with_no_speaker_is_refused_by_its_row(tmp_path):
    assert "s.csv, row 4: the speaker is empty" in marked(tmp_path, "INV", "PAR", "").problem


@pytest.mark.parametrize(
    "turns", ["0,4000,PAR", "00:00:00,00:04:00,PAR", "4000,8000,INV", "0,40000,PAR", "0,2,PAR\n50,60,PAR"]
)
def test_times_that_are_not_this_files_seconds_are_refused(tmp_path, turns):
    wav(tmp_path / "a.wav", sound(12)), write(tmp_path / "s.csv", f"start,end,speaker\n{turns}\n")
    (recording,) = recordings(tmp_path, "a.wav,p,s.csv")
    if recording.problem:
        assert "milliseconds" in recording.problem
    else:
        with pytest.raises(AudioError, match=r"lasts 12\.00 s.*milliseconds"):
            read_source(recording.audio, RATE)


@pytest.mark.parametrize("root", ["", "./", "C:\\old\\"])
def test_one_table_tells_files_of_one_name_apart_by_their_folders(tmp_path, root):
    write(tmp_path / "s.csv", f"path,start,end,speaker\n{root}p0/talk.wav,0,2,PAR\n{root}p1/talk.wav,5,7,PAR\n")
    first, second, third = recordings(tmp_path, *(f"p{n}/talk.wav,p{n},s.csv" for n in range(3)))
    assert (first.audio.turns, second.audio.turns) == (((0, 2),), ((5, 7),))
    assert "cannot tell whether" in third.problem


def test_a_recordings_turns_serve_no_other(tmp_path):
    def problems(name, *rows):
        for row in rows:
            write(tmp_path / row.split(",")[2], f"SPEAKER {name} 1 0 2 <NA> <NA> PAR <NA> <NA>\n")
        return [each.problem is not None for each in recordings(tmp_path, *rows)]

    assert problems("p11", "p1.wav,a,s.rttm", "p11.wav,b,s.rttm") == [True, False]
    assert problems("p11", "p1.wav,a,s.rttm") == [True]
    assert problems("p11", "p1.wav,a,p1.rttm", "p11.wav,b,p11.rttm") == [True, False]
    assert problems("talk", "a/talk.wav,a,s.rttm", "b/talk.wav,b,s.rttm") == [True, True]
    assert problems("talk", "a/talk.wav,a,a/s.rttm", "b/talk.wav,b,b/s.rttm") == [False, False]
    assert problems("waveform", "a.wav,a,1.rttm", "b.wav,b,2.rttm") == [False, False]


def test_a_row_is_used_whole_beside_cut_ones_only_if_it_says_so(tmp_path):
    marked(tmp_path, "INV", "PAR")
    rows = "a.wav,a,s.csv,", "b.wav,b,,", "c.wav,c,Whole,", "d.wav,d,,left"
    _, blank, whole, channel = recordings(tmp_path, *rows, header="path,speaker,segments,channel")
    assert "nothing marks" in blank.problem
    assert (whole.problem, whole.audio.turns, channel.problem) == (None, None, None)


def chatted(folder, name, *lines):
    text = "".join(f"*{who}:\tone two .{f' {chr(21)}{times}{chr(21)}' * bool(times)}\n" for who, times in lines)
    write(folder / name, f"@Begin\n{text}@End\n")
    return recordings(folder, f"a.wav,p,{name}", header="path,speaker,transcript")[0]


@pytest.mark.parametrize(("name", "code"), [("a.cha", "PAR"), ("a.txt", "PAR"), ("a.cha", "PAR0")])
def test_untimed_chat_lines_fill_the_time_between_their_neighbours(tmp_path, name, code):
    lines = [("INV", "0_1000"), (code, "1000_2000"), *[(code, "")] * 9, ("INV", "9000_10000")]
    assert chatted(tmp_path, name, *lines).audio.turns == ((1, 9),)
    assert list_recordings([tmp_path / "a.wav"], Settings())[0].audio.turns == ((1, 9),)


def test_untimed_chat_lines_among_the_interviewers_cannot_be_placed(tmp_path):
    lines = [("PAR", "0_1000"), *[("INV", ""), ("PAR", "")] * 9]
    assert "18 of the participant's 20 words have no time mark" in chatted(tmp_path, "a.cha", *lines).problem


def test_the_check_says_whose_turns_it_kept_and_a_failed_ones_table_fails_too(tmp_path):
    wav(tmp_path / "a.wav", sound(4)), wav(tmp_path / "b.wav", sound(4))
    marked(tmp_path, "INV", "Patient", "Patient"), write(tmp_path / "t.csv", "start,end,speaker\n0,2,Anna\n")
    result = check(write(tmp_path / "m.csv", "path,speaker,label,segments\na.wav,a,0,s.csv\nb.wav,b,1,t.csv\n"))
    assert 'Audio kept: the turns of "patient" in 1 recordings, 2.0 s.' in result.summary()
    assert said(check(write(tmp_path / "again.csv", to_csv(result.table()))).problems, "row 3", '"anna"')


def muted_call(path, codec):
    """12 s: a low tone until 4 s, no packets until 8 s, then a high one."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=48000, layout="mono")
        time = np.arange(12 * 48000) / 48000
        tones = 0.3 * np.sin(2 * np.pi * np.where(time < 6, 200, 1000) * time)
        frame = av.AudioFrame.from_ndarray(tones.astype("float32")[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = 48000, 0
        container.mux(
            [each for each in stream.encode(frame) + stream.encode() if not 4 <= each.pts * each.time_base < 8]
        )
    return path


@pytest.mark.parametrize(("suffix", "codec"), [("webm", "libopus"), ("mka", "flac"), ("ts", "aac")])
def test_time_with_no_packets_is_silence_and_turns_keep_their_place(tmp_path, suffix, codec):
    path = muted_call(tmp_path / f"a.{suffix}", codec)
    whole = load_audio(path, sample_rate=RATE)
    assert len(whole) / RATE == pytest.approx(12, abs=0.1) and not whole[5 * RATE : 7 * RATE].any()
    turn = read_source(Source(path, turns=((8.5, 11.5),)), RATE)
    assert np.abs(np.fft.rfft(turn)).argmax() / 3 == pytest.approx(1000, abs=1)


@pytest.mark.parametrize(("suffix", "chunk", "order"), [("wav", b"data", "little"), ("aiff", b"SSND", "big")])
def test_audio_past_the_end_that_a_header_states_is_never_dropped(tmp_path, suffix, chunk, order):
    data = wav(tmp_path / f"a.{suffix}", sound(20)).read_bytes()
    size = data.index(chunk) + 4
    for longer in data[:size] + (6 * RATE).to_bytes(4, order) + data[size + 4 :], data + data:
        with pytest.raises(AudioError, match="more audio than its header says"):
            load_audio(write(tmp_path / f"b.{suffix}", longer))
    for harmless in bytes(50_000), b"JUNK" + (50_000).to_bytes(4, order) + b"x" * 50_000:
        assert len(load_audio(write(tmp_path / f"b.{suffix}", data + harmless), sample_rate=RATE)) == 20 * RATE


def test_further_audio_tracks_are_mentioned(tmp_path):
    with av.open(str(tmp_path / "a.mka"), "w") as container:
        for stream in [container.add_stream("flac", rate=RATE, layout="mono") for _ in range(2)]:
            frame = av.AudioFrame.from_ndarray(sound()[None], format="fltp", layout="mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux(stream.encode(frame) + stream.encode())
    assert said(check(write(tmp_path / "m.csv", "path,speaker,label\na.mka,a,0\n")).warnings, "2 audio tracks")


def test_the_gaps_of_a_telephone_recording_keep_their_time(tmp_path):
    assert len(load_audio(write(tmp_path / "a.amr", b"#!AMR\n" + b"\x7c" * 300), sample_rate=16000)) == 6 * 16000


def test_a_dictaphones_file_is_not_called_damaged(tmp_path):
    with pytest.raises(AudioError, match="convert it to WAV"):
        load_audio(write(tmp_path / "a.DS2", b"\3ds2" + bytes(3000)))


def test_a_folders_files_are_all_scored_or_mentioned(tmp_path, capsys):
    names = ["a.m4v", "b.MTS", "c.mka", "d.ds2"]
    for name in [*names, "notes.docx", "a.txt"]:
        write(tmp_path / name, "x")
    encoded(tmp_path / "e.mp4").rename(tmp_path / "e.export")
    assert [each.audio.path.name for each in list_recordings([tmp_path], Settings())] == [*names, "e.export"]
    assert "passed over (.docx)" in capsys.readouterr().err
