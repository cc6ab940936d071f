import math

import numpy as np
import pytest

from tests.corpora.makers import by_session, chat, check, encoded, load, said, wav, workbook, write

TEST_LABELS = "ID   ; age;gender;Label ;mmse\nS952 ; 60; 0; 0; 29\nS951 ; 70; 1; 1; 18\n"


def adress(root, flat=False):
    for person, split, group in [
        ("S901", "train", "cc"),
        ("S902", "train", "cd"),
        ("S951", "test", ""),
        ("S952", "test", ""),
    ]:
        wav(root / ("" if flat else f"{split}/Full_wave_enhanced_audio/{group}") / f"{person}.wav")
        wav(root / split / "Normalised_audio-chunks" / group / f"{person}-12-1500-4200-1-0-900.wav")
        chat(root / split / "transcription" / group / f"{person}.cha", marks=person != "S952")
    write(root / "train/cc_meta_data.txt", "ID   ; age; gender ;mmse\nS901 ; 66; female ; NA\n")
    write(root / "train/cd_meta_data.txt", "ID   ; age; gender ;mmse\nS902 ; 71; male ; 12\n")
    write(root / "test/meta_data.txt", "S951 ; 70; female\nS952 ; 60; male\n")
    write(root / "test/test_results.txt", "ID   ; Prediction\nS951 ;\nS952 ;\n")
    return root


@pytest.mark.parametrize("flat", [False, True])
def test_adress_without_test_labels(tmp_path, flat):
    result = check("adress", adress(tmp_path / "a/b", flat))
    assert not result.problems and [info.seconds for info in result.audio_info] == [1.05, 1.05, 1.05, 1.2]
    np.testing.assert_array_equal(result.targets, [0, 1, np.nan, np.nan])
    assert [each.split for each in result.corpus.recordings] == ["train", "train", "test", "test"]
    first = result.corpus.recordings[0]
    assert first.values == {"label": "0", "sex": "female", "age": "66"}
    assert (first.transcript.name, first.interviewer_turns) == ("S901.cha", ((0, 0.1),))
    assert said(result.corpus.notes, "Used whole", "S952")


@pytest.mark.parametrize(
    "name",
    [
        "2020Labels.txt",
        "a/meta_data_test.txt",
        "a/b/test/meta_data.txt",
        "a/b/meta_data_with_labels.csv",
        "a/b/key.txt",
    ],
)
def test_adress_finds_test_labels_by_their_column(tmp_path, name):
    root = adress(tmp_path / "a/b")
    write(tmp_path / name, TEST_LABELS)
    assert list(check("adress", root).targets) == [0, 1, 1, 0]
    result = check("adress", root, target="score")
    assert list(result.targets) == [12, 18, 29] and said(result.corpus.notes, "S901", "no score")
    assert (result.task.scale, by_session(result.corpus)["S951"].values["sex"]) == ("MMSE", "female")


def test_adress_refuses_a_folder_that_contradicts_the_label_file(tmp_path):
    root = adress(tmp_path / "a/b")
    write(root / "train/cd_meta_data.txt", "ID;age;gender;mmse\nS901;66;female;20\n")
    assert said(load("adress", root).problems, "S901 has label")


@pytest.mark.parametrize("names", ["task{}.csv", "mine/test_results_task{}_groundtruth.csv", "../task{}.csv"])
def test_adresso(tmp_path, names):
    root = tmp_path / "a/ADReSSo21"
    train, test = root / "diagnosis/train", root / "diagnosis/test-dist"
    wav(train / "audio/ad/adrso024.wav"), encoded(train / "audio/cn/adrso025.mp3", codec="libmp3lame")
    wav(test / "audio/adrsdt1.wav"), wav(test / "audio/adrsdt10.wav")
    wav(root / "progression/train/audio/decline/adrsp003.wav")
    header = '"","speaker","begin","end"\n'
    write(train / "segmentation/ad/adrso024.csv", header + '"1","INV",0,100\n"2","PAR",100,1.15e+03\n')
    write(train / "segmentation/cn/adrso025.csv", header + '"1","INV",0,150\n')
    scores = '"","adressfname","mmse","dx"\n"1","adrso025",28,"cn"\n"2","adrso024",19,"ad"\n'
    write(train / "adresso-train-mmse-scores.csv", scores)
    write(test / "test_results_task1.csv", "ID,Prediction\nadrsdt1,0\nadrsdt10,\n")
    result = check("adresso", root)
    found = by_session(result.corpus)
    assert not result.problems and list(found) == ["adrsdt1", "adrsdt10", "adrso024", "adrso025"]
    np.testing.assert_array_equal(result.targets, [np.nan, np.nan, 1, 0])
    assert [each.audio.turns for each in found.values()] == [None, None, ((0.1, 1.15),), ((0.15, math.inf),)]
    assert said(result.corpus.notes, "Used whole", "adrsdt1") and said(result.corpus.notes, "investigator", "adrso025")
    write(root / names.format(1), "ID,Dx\nadrsdt10,Control\nadrsdt1,ProbableAD\n")
    write(root / names.format(2), "ID,MMSE\nadrsdt10,29\nadrsdt1,17\n")
    assert list(check("adresso", root).targets) == [1, 0, 1, 0]
    assert list(check("adresso", root, target="score").targets) == [17, 29, 19, 28]


@pytest.mark.parametrize(("texts", "media"), [("Pitt", "Pitt"), ("transcripts", "media")])
def test_pitt(tmp_path, texts, media):
    for stem, header in {
        "Control/cookie/172-0": ("Control", "30", "72;03."),
        "Dementia/cookie/172-1": ("ProbableAD", "", ""),
        "Dementia/cookie/001-0": ("PossibleAD", "19"),
        "Dementia/cookie/002-0": ("MCI", "27"),
        "Dementia/fluency/001-0": ("ProbableAD", "5"),
    }.items():
        chat(tmp_path / texts / f"{stem}.cha", *header)
        encoded(tmp_path / media / f"{stem}.mp3", codec="libmp3lame")
    chat(tmp_path / texts / "Control/cookie/003-0.cha", "Control")
    result = check("pitt", tmp_path)
    assert not result.problems
    assert [(each.speaker, each.session, dict(each.values)) for each in result.corpus.recordings] == [
        ("001", "001-0", {"label": "1", "diagnosis": "PossibleAD", "score": "19", "sex": "female", "age": "72"}),
        ("172", "172-0", {"label": "0", "diagnosis": "Control", "score": "30", "sex": "female", "age": "72"}),
        ("172", "172-1", {"label": "1", "diagnosis": "ProbableAD", "sex": "female"}),
    ]
    assert [info.seconds for info in result.audio_info] == [1.05] * 3
    assert said(result.corpus.notes, "MCI", "002-0") and said(result.corpus.notes, "no audio", "003-0")
    assert [each.values["score"] for each in load("pitt", tmp_path, subset="fluency").recordings] == ["5"]
    rows = [["Pitt"], [], ["id", "mms", "mmse2"], [172, 29, 21]]
    workbook(tmp_path / "Pitt-data.xlsx", readme=[["id", "the person"]], data=rows)
    assert list(check("pitt", tmp_path, target="score").targets) == [19, 27, 30, 21]


def test_pitt_without_transcripts_is_labelled_by_folder(tmp_path):
    wav(tmp_path / "Control/cookie/002-0.wav"), wav(tmp_path / "Dementia/cookie/001-0.wav")
    result = check("pitt", tmp_path)
    assert list(result.targets) == [1, 0] and said(result.corpus.notes, "folder alone")
