import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rbafe.core.audio import reading as audio
from rbafe.core.checks.audit import audit
from rbafe.core.config.settings import DataSettings
from rbafe.core.data.recording import Corpus, Recording, Source
from rbafe.core.data.targets import read_targets
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.spreadsheet import to_csv
from tests.corpora.makers import RATE, check, load, said, sound, wav, write


def targets(texts, column="label", facts=None, **settings):
    rows = [{} if text is None else {column: text} for text in texts]
    recordings = (Recording("a", Source(Path("a")), f"row {index}", values=row) for index, row in enumerate(rows))
    return read_targets(Corpus("m.csv", tuple(recordings), **(facts or {})), DataSettings(**settings))


@pytest.mark.parametrize(
    "classes",
    [
        *[("0", "1"), ("-1", "1"), ("no", "yes"), ("HC", "MDD"), ("control", "AD"), ("healthy", "depressed")],
        *[("Not depressed", "Depressed"), ("nonAD", "AD"), ("FALSE", "TRUE"), ("control", "aphasia"), ("x", "patient")],
    ],
)
def test_the_positive_class_is_recognised_in_either_order(classes):
    for texts in classes, classes[::-1]:
        task, values = targets(texts)
        assert task.classes == classes and [classes[int(value)] for value in values] == list(texts)


@pytest.mark.parametrize("classes", [("a", "b"), ("1", "2"), ("MCI", "AD"), ("control", "healthy")])
def test_the_positive_class_is_never_left_to_the_alphabet(classes):
    with pytest.raises(InputError, match="positive=NAME"):
        targets(classes)
    assert targets(classes, positive=classes[0].upper())[0].classes == classes[::-1]
    assert targets(classes, facts={"positive": classes[0]})[0].classes == classes[::-1]


def test_spellings_of_one_class_are_one_class():
    task, values = targets(["1.0", "0", None, "1", "00"])
    assert task.classes == ("0", "1")
    np.testing.assert_array_equal(values, [1, 0, np.nan, 1, 0])
    assert targets(["MDD", "hc", "mdd.", "ＨＣ"])[0].classes == ("hc", "MDD")
    assert targets(["10", "2", "1"])[0].classes == ("1", "2", "10")


def test_scores_ranges_and_cutoffs():
    facts = {"scale": "PHQ-8", "score_range": (0, 24), "positive": "MDD"}
    task, values = targets(["9.5", None, "10"], "score", facts)
    assert (task.classes, task.scale, task.score_range) == ((), "PHQ-8", (0, 24))
    np.testing.assert_array_equal(values, [9.5, np.nan, 10])
    task, values = targets(["9.5", None, "10"], "score", facts, cutoff=10)
    assert (task.classes, task.score_range) == (("0", "1"), None)
    np.testing.assert_array_equal(values, [0, np.nan, 1])
    np.testing.assert_array_equal(targets(["20", "28"], "score", cutoff=24, positive="0")[1], [1, 0])
    task, _ = targets(["30", "40", "50"], "age", facts, target=" Age")
    assert (task.target, task.classes, task.scale, task.score_range) == ("age", (), None, None)


@pytest.mark.parametrize(
    ("texts", "column", "settings", "message"),
    [
        (["1", "<5", "nan%"], "score", {}, r'row 1: score "<5".*\nrow 2'),
        (["1", "1,234"], "score", {}, "decimal comma or thousands"),
        (["1", "-999"], "score", {"score_range": (0, 24)}, "row 1.*outside the scale"),
        (["1", "2"], "score", {"cutoff": 5}, "leaves one class"),
        (["1", "1.0"], "label", {}, "only one class"),
        (["a", "b"], "label", {"positive": "c"}, '"c" is not in'),
        (list(map(str, range(30))), "label", {}, 'rename it "score"'),
        (["1", "2"], "phq", {}, "phq with --target"),
        (["1", "2"], "phq_8", {"target": "phq9"}, 'did you mean "phq_8"'),
    ],
)
def test_bad_targets(texts, column, settings, message):
    with pytest.raises(InputError, match=message):
        targets(texts, column, **settings)


def corpus_of(folder, *rows, header="path,speaker,label,split"):
    """A sound manifest of two people, and then `rows`. Files that are not there yet are made, unless named absent."""
    blanks = "," * (header.count(",") - 3)
    rows = [f"a.wav,a,1,train{blanks}", f"b.wav,b,0,train{blanks}", *rows]
    for name in (row.split(",")[0] for row in rows):
        if not (folder / name).exists() and "absent" not in name:
            wav(folder / name)
    return write(folder / "m.csv", "\n".join([header, *rows]))


def test_a_sound_corpus_is_summarised(tmp_path):
    wav(tmp_path / "c.wav", sound(72))
    result = check(corpus_of(tmp_path, "c.wav,c,1,test", "d.wav,d,,test", "absent.wav,e,NA,train"))
    result.raise_problems()
    assert [each.speaker for each in result.corpus.recordings] == list("abcd")
    np.testing.assert_array_equal(result.targets, [1, 0, 1, np.nan])
    assert [(info.seconds, info.sample_rate, info.codec, info.channels) for info in result.audio_info[1:3]] == [
        (1.2, RATE, "pcm_s16le", 1),
        (72, RATE, "pcm_s16le", 1),
    ]
    assert said(result.corpus.notes, "row 6", "no label") and said(result.warnings, "1 test recordings")
    assert "test 2 2 0.02 0: 0, 1: 1, unlabelled: 1" in " ".join(result.summary().split())
    assert 'positive class is "1"' in result.summary()


def test_every_problem_is_listed_at_once(tmp_path):
    wav(tmp_path / "silent.wav", np.zeros(2 * RATE)), write(tmp_path / "junk.wav", "junk")
    path = corpus_of(tmp_path, "silent.wav,c,1,test", "junk.wav,d,0,test", "absent.wav,A,1,test", "e.wav,,1,dev")
    with pytest.raises(InputError, match="5 problems") as caught:
        check(path).raise_problems()
    lines = str(caught.value).splitlines()
    assert said(lines, "row 4", "is silent") and said(lines, "row 5", "decoded") and said(lines, "row 6", "missing")
    assert said(lines, "row 6", '"a" is in both train and test') and said(lines, "row 7", "speaker is empty")
    skipped = check(path, skip_unreadable=True)
    assert len(skipped.problems) == 1 and len(skipped.corpus.notes) == 4 and len(skipped.table()) == 6


def test_the_same_audio_is_found_under_any_name_or_format(tmp_path):
    corpus_of(tmp_path)
    wav(tmp_path / "copy.flac", soundfile.read(tmp_path / "a.wav", dtype="int16")[0])
    assert said(check(corpus_of(tmp_path, "copy.flac,c,1,train")).problems, "copy.flac", "a.wav", "another speaker")
    result = check(corpus_of(tmp_path, "copy.flac,a,1,train"))
    assert not result.problems and said(result.warnings, "copy.flac", "counts twice")
    assert said(check(corpus_of(tmp_path, "copy.flac,a,0,train")).problems, "copy.flac", "another label")


@pytest.mark.parametrize(("start", "is_leak"), [(1, True), (3.5, False)])
def test_cuts_of_one_file_may_not_mostly_overlap(tmp_path, start, is_leak):
    wav(tmp_path / "c.wav", sound(8))
    path = corpus_of(
        tmp_path, "c.wav,c,1,train,0,4", f"c.wav,d,0,test,{start},", header="path,speaker,label,split,start,end"
    )
    assert said(check(path).problems, "same segment") == is_leak


def test_folds_sessions_and_classes_are_checked(tmp_path):
    path = corpus_of(tmp_path, "c.wav,c,1,test,1,v", "d.wav,c,0,test,2,v", header="path,speaker,label,split,fold,visit")
    assert said(check(path).problems, "folds 1 and 2") and said(check(path).problems, 'session "v"', "row 4", "row 5")
    assert said(check(corpus_of(tmp_path, "c.wav,c,mci,train")).problems, "row 4", 'only this speaker has class "mci"')
    path = corpus_of(tmp_path, "c.wav,c,2,test", "d.wav,d,2,test", "e.wav,e,0,test", "f.wav,f,1,test")
    assert said(check(path).problems, 'Class "2"', "train partition")


def test_clipping_overruns_and_confounds_are_warned_of(tmp_path):
    header = "path,speaker,label,split,end"
    assert not said(check(corpus_of(tmp_path, header=header)).warnings, "differs")
    wav(tmp_path / "a.wav", np.clip(sound(3, 16000) * 9, -1, 1), 16000, subtype="PCM_24")
    wav(tmp_path / "c.wav", sound(3, 16000), 16000, subtype="PCM_24")
    result = check(corpus_of(tmp_path, "c.wav,c,1,test,4.5", header=header))
    assert not result.problems
    assert said(result.warnings, "a.wav", "clipped") and said(result.warnings, "c.wav", "1.5 s past the end")
    assert all(said(result.warnings, f"{what} differs by class") for what in ("Sample rate", "Codec", "Duration"))


def test_a_missing_transcript_stops_only_a_model_that_reads_it(tmp_path):
    corpus = load(corpus_of(tmp_path, "c.wav,c,1,test,c.txt", header="path,speaker,label,split,transcript"))
    assert not audit(corpus, DataSettings()).problems
    assert said(audit(corpus, DataSettings(), needs_transcripts=True).problems, "row 4", "c.txt")


def test_a_second_audit_decodes_only_what_changed(tmp_path, monkeypatch):
    path = corpus_of(tmp_path)
    first = check(path)
    decoded, survey = [], audio.probe_audio
    monkeypatch.setattr(audio, "probe_audio", lambda source: decoded.append(source.path.name) or survey(source))
    assert check(path).audio_info == first.audio_info and not decoded
    wav(tmp_path / "b.wav", sound(2))
    assert check(path).audio_info[1].seconds == 2 and decoded == ["b.wav"]


def test_the_table_loads_again_as_the_same_manifest(tmp_path):
    wav(tmp_path / "in/c.wav", np.stack([sound(5), sound(5)], 1))
    write(tmp_path / "in/s.csv", "start,end,speaker\n0.00001,0.5,INV\n2,3,INV\n")
    header = "path,speaker,label,split,channel,segments,note"
    path = corpus_of(tmp_path / "in", "c.wav,=1+1,1,test,1,s.csv,@home", header=header)
    first = check(write(path, path.read_text().replace("train,,", "train,,whole")))
    text = to_csv(first.table())
    again = check(write(tmp_path / "out/m.csv", text))
    assert ",'=1+1," in text and to_csv(again.table()) == text and not again.problems
    assert [each.audio for each in again.corpus.recordings] == [each.audio for each in first.corpus.recordings]


def test_loading_and_auditing_import_no_model_library(tmp_path):
    script = (
        "import sys; from tests.corpora.makers import check; check(sys.argv[1]).summary();"
        "print({'keras', 'tensorflow', 'librosa'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, corpus_of(tmp_path)]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True).strip() == "set()"
