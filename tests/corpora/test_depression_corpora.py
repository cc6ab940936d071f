import numpy as np
import pytest

from rbafe.core.corpora.load import CORPUS_NAMES, load_corpus
from rbafe.core.text.words import read_all_words
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.spreadsheet import to_csv
from rbafe.settings import RbafeSettings
from tests.corpora.makers import by_session, check, cut, encoded, load, pack, said, sound, wav, workbook, write


@pytest.mark.parametrize("name", CORPUS_NAMES[1:])
def test_an_absent_corpus_says_how_to_get_it(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for data in None, tmp_path, tmp_path / "absent":
        with pytest.raises(InputError, match=rf"(?s)No {name} recordings.*--data DIR.*layout expected"):
            load(name, data)


def test_where_a_corpus_is_looked_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, folder in enumerate(["given", "env/eatd", "data/eatd"]):
        wav(tmp_path / folder / f"t_{number}/neutral.wav")
    assert list(by_session(load("eatd"))) == ["t_2"]
    monkeypatch.setenv("RBAFE_DATA", "env")
    assert [*by_session(load("eatd")), *by_session(load("eatd", "given"))] == ["t_1", "t_0"]
    with pytest.raises(InputError, match="No eatd recordings"):
        load("eatd", "absent")
    with pytest.raises(InputError, match='did you mean "daic_woz"'):
        load("DAIC-WOZ")
    with pytest.raises(InputError, match='did you mean "denoised"'):
        load("eatd", subset="denoise")


VISITS = {"901_1": (0, "17"), "902_1": (0, "3"), "903_2": (1, "0"), "901_2": (2, "25")}
AVEC_LAYOUTS = {
    "owner's": (
        ["Training", "Development", "Testing"],
        "AVEC2014_AudioVisual/Video/{split}/{task}/{visit}_{task}_video.mp4",
        "Labels/Labels/{split}_DepressionLabels/{visit}_Depression.csv",
    ),
    "one label folder": (
        ["train", "dev", "test"],
        "AVEC2014/{split}/{task}/{visit}_{task}_video.mp4",
        "AVEC2014/label/DepressionLabels/{visit}_Depression.csv",
    ),
    "flat media": (
        ["Training", "Development", "Testing"],
        "{visit}_{task}_audio.MP4",
        "Label/{split}/DepressionLabels/{visit}_depression.csv",
    ),
}


def avec(root, layout="owner's"):
    splits, media, label = AVEC_LAYOUTS[layout]
    for visit, (split, score) in VISITS.items():
        write(root / label.format(split=splits[split], visit=visit), f"\ufeff{score}\r\n")
        for task in "Freeform", "Northwind":
            encoded(root / media.format(split=splits[split], visit=visit, task=task), video="video" in media)
    return root


@pytest.mark.parametrize("layout", AVEC_LAYOUTS)
def test_avec2014_layouts(tmp_path, layout):
    write(tmp_path / "__MACOSX/905_1_Freeform_video.mp4", "x"), write(tmp_path / "._901_1_Depression.csv", "x")
    result = check("avec2014", avec(tmp_path, layout))
    assert not result.problems and said(result.warnings, "share 1 speakers: 901")
    assert (result.task.scale, result.task.score_range, len(result.audio_info)) == ("BDI-II", (0, 63), 8)
    assert {
        key: (each.speaker, each.split, each.values["score"]) for key, each in by_session(result.corpus).items()
    } == {visit: (visit[:3], ["train", "dev", "test"][split], score) for visit, (split, score) in VISITS.items()}


def test_avec2014_counts_a_clip_once_and_keeps_unlabelled_test_rows(tmp_path):
    wav(avec(tmp_path) / "AVEC2014_AudioVisual/Audio/Testing/Freeform/901_2_Freeform_audio.wav")
    next(tmp_path.rglob("901_2_Depression.csv")).unlink()
    result = check("avec2014", tmp_path, subset="Freeform")
    assert [each.audio.path.suffix for each in result.corpus.recordings] == [".mp4", ".wav", ".mp4", ".mp4"]
    np.testing.assert_array_equal(result.targets, [17, np.nan, 3, 0])


def test_avec2014_refuses_labels_that_it_cannot_trust(tmp_path):
    wav(tmp_path / "train/901_1_Freeform_audio.wav"), write(tmp_path / "label/train_label.mat", "x")
    assert said(load("avec2014", tmp_path).problems, "train_label.mat", "without ids")
    write(tmp_path / "a/901_1_Depression.csv", "4"), write(tmp_path / "b/901_1_Depression.csv", "5")
    write(tmp_path / "a/902_1_Depression.csv", "4\n5\n")
    problems = load("avec2014", tmp_path).problems
    assert said(problems, "score 5 here, but 4") and said(problems, "902_1", "one number")


def test_modma(tmp_path):
    root = tmp_path / "audio_lanzhou_2015"
    header = ["subject id", "type", "age", "gender", "education（years）", "PHQ-9", "LES", None, None]
    rows = [[2010004, "MDD", 33, "F", 12, 19, -20, None, "PHQ-9: a scale"], ["02029902", "NC", 27, "M", 16, 2, 0]]
    workbook(root / "subjects_information_audio_lanzhou_2015.xlsx", one=[header, *rows, [None] * 8 + ["legend"]])
    write(root / "~$subjects_information_audio_lanzhou_2015.xlsx", "lock")
    for name in "02010004/01.wav", "02010004/25.wav", "02029902/19.wav", "02029902/2.wav", "02039903/01.wav":
        wav(root / name, sound() / 30, subtype="PCM_24")
    write(root / "02010004/24.wav", np.random.default_rng(0).bytes(50_000))
    result = check("modma", tmp_path)
    assert not result.problems and list(result.targets) == [1, 1, 0, 0]
    assert result.corpus.recordings[0].values == {
        **{"label": "1", "score": "19", "sex": "female", "age": "33", "education": "12", "task": "interview"}
    }
    assert said(result.corpus.notes, "24.wav", "broken at the source") and said(result.corpus.notes, "02039903")
    assert [each.audio.path.name for each in load("modma", tmp_path, subset="passage").recordings] == ["19.wav"]
    write(root / "02029902/24.wav", "junk")
    assert said(check("modma", tmp_path).problems, "02029902/24.wav")


TRANSCRIPT = """start_time\tstop_time\tspeaker\tvalue
0.1\t0.3\tParticipant\t<synch>
0.3\t0.5\tParticipant\t[syncing]
0.5\t1.0\tEllie\tgarden_q (do you have a garden)

1.0\t2.0\tParticipant\ti wear scrubs <laughter> xxx
2.1\t2.4\tParticipant\tscrubbed_entry
2.5\t3.0\tparticipant\t
"""


def daic_woz(root, packed=False):
    header = "Participant_ID,PHQ8_Binary,PHQ8_Score,Gender,PHQ8_Sleep\n"
    write(root / "train_split_Depression_AVEC2017.csv", header + "409,0,10,0,1\n319,0,9,1,\n")
    write(root / "dev_split_Depression_AVEC2017.csv", header + "440,1,19,0,1\n")
    write(root / "test_split_Depression_AVEC2017.csv", "participant_ID,Gender\n487,1\n")
    for person in "409", "319", "440", "487":
        files = [
            write(root / f"{person}_P/._{person}_TRANSCRIPT.csv", b"\0\5\x16\7"),
            write(root / f"{person}_P/{person}_TRANSCRIPT.csv", TRANSCRIPT.replace("\n", "\r\n")),
            wav(root / f"{person}_P/{person}_AUDIO.wav", sound(3)),
        ]
        if packed:
            pack(root / f"{person}_P.zip", {path.name: path for path in files})
    return root


@pytest.mark.parametrize("packed", [False, True])
def test_daic_woz(tmp_path, packed):
    result = check("daic_woz", daic_woz(tmp_path, packed))
    assert not result.problems and [info.seconds for info in result.audio_info] == [1.5] * 4
    np.testing.assert_array_equal(result.targets, [0, 1, 1, np.nan])
    found = by_session(result.corpus)
    assert (found["409"].audio.turns, found["409"].interviewer_turns) == (((1, 2), (2.5, 3)), ((0.5, 1),))
    assert (found["409"].values["sex"], found["440"].split, found["487"].split) == ("female", "dev", "test")
    assert said(result.corpus.notes, "Corrected", "409")
    assert check(write(tmp_path / "table.csv", to_csv(result.table()))).audio_info == result.audio_info
    assert [info.seconds for info in check("daic_woz", tmp_path, participant_only=False).audio_info] == [3] * 4
    write(tmp_path / "later/full_test_split.csv", "Participant_ID,PHQ_Binary,PHQ_Score,Gender\n487,0,4,1\n,,,\n")
    assert list(check("daic_woz", tmp_path, target="score").targets) == [9, 10, 19, 4]


def test_daic_woz_skips_only_the_archive_that_is_broken_at_the_source(tmp_path):
    cut(daic_woz(tmp_path, packed=True) / "440_P.zip")
    result = check("daic_woz", tmp_path)
    assert not result.problems and said(result.corpus.notes, "440_P.zip", "broken at the source")
    cut(tmp_path / "487_P.zip")
    assert said(check("daic_woz", tmp_path).problems, "487_P.zip", "damaged")
    assert not check("daic_woz", tmp_path, skip_unreadable=True).problems


@pytest.mark.parametrize(
    ("person", "turns"),
    [
        ("318", [(134.319917, 534.319917)]),
        ("321", [(103.8379167, 503.8379167)]),
        ("341", [(106.1892, 506.1892)]),
        ("362", [(116.8582, 516.8582)]),
        ("373", [(100, 352), (428, 500)]),
        ("444", [(100, 286), (387, 500)]),
        ("451", [(100, 500)]),
    ],
)
def test_daic_woz_corrects_known_sessions(tmp_path, person, turns):
    write(tmp_path / "train_split_Depression_AVEC2017.csv", f"Participant_ID,PHQ8_Score\n{person},3\n")
    write(tmp_path / f"{person}_TRANSCRIPT.csv", b"start_time\tstop_time\tspeaker\tvalue\n100\t500\tParticipant\ta\x81")
    wav(tmp_path / f"{person}_AUDIO.wav")
    corpus = load("daic_woz", tmp_path)
    np.testing.assert_allclose(corpus.recordings[0].audio.turns, turns, atol=1e-6)
    assert said(corpus.notes, f"Session {person}") == (person != "451")


def test_daic_woz_never_falls_back_to_the_interviewers_speech(tmp_path):
    write(daic_woz(tmp_path) / "409_P/409_TRANSCRIPT.csv", "Start_Time,End_Time,Text,Confidence\n0,1,yes,0.9\n")
    assert said(check("daic_woz", tmp_path).problems, "409_TRANSCRIPT.csv", "participant_only=false")


@pytest.mark.parametrize("packed", [False, True])
def test_e_daic(tmp_path, packed):
    header = "Participant_ID,Gender,PHQ_Binary,PHQ_Score,PCL-C (PTSD),PTSD Severity\n"
    write(tmp_path / "labels/train_split.csv", header + "318,female ,0,12,0,22\n601,male,0,2,0,22\n")
    write(tmp_path / "labels/test_split.csv", header + "602,male,1,15,0,22\n")
    write(tmp_path / "labels/Detailed_PHQ8_Labels.csv", "Participant_ID,PHQ_8Total\n318,12\n")
    plain = 'Start_Time,End_Time,Text,Confidence\n2,1,"yes, a garden",0.91\n'
    marked = "Start_Time,End_Time,Text,Speaker\n1,9,so,Participant\n8,0.2,hm,Participant\n0,1,hi,Ellie\n"
    for person, text in {"318": plain, "601": plain, "602": marked}.items():
        folder = tmp_path / f"data/{person}_P"
        files = [wav(folder / f"{person}_AUDIO.wav", sound(3)), write(folder / f"{person}_Transcript.csv", text)]
        if packed:
            pack(folder.with_suffix(".tar.gz"), {f"{folder.name}/{path.name}": path for path in files})
    result = check("e_daic", tmp_path)
    assert not result.problems and list(result.targets) == [1, 0, 1]
    assert [info.seconds for info in result.audio_info] == [3, 3, 2]
    assert result.corpus.recordings[0].values["sex"] == "female"
    assert said(result.corpus.notes, "Corrected", "318") and said(result.corpus.notes, "Used whole", "318, 601")


@pytest.mark.parametrize("folders", [("t_79", "t_8", "v_79"), ("train/79", "train/8", "validation/79")])
def test_eatd(tmp_path, folders):
    for folder, score in zip(folders, ["53.750000", "52,5", None], strict=True):
        write(tmp_path / folder / "label.txt", "44.0")
        write(tmp_path / folder / "neutral.txt", "还好"), write(tmp_path / folder / "neutral.txt.txt", "还好")
        if score:
            write(tmp_path / folder / "new_label.txt", score)
        for name in "neutral", "neutral_out":
            wav(tmp_path / folder / f"{name}.wav", np.stack([sound()] * 2, 1))
    wav(tmp_path / folders[2] / "positive.wav", sound(0.5)), wav(tmp_path / folders[2] / "positive_out.wav", sound(0))
    for subset, name in ("raw", "neutral.wav"), ("denoised", "neutral_out.wav"):
        result = check("eatd", tmp_path, subset=subset)
        assert not result.problems and said(result.corpus.notes, "positive", "broken at the source")
        assert [(r.speaker, r.split, r.values["label"], r.values["score"]) for r in result.corpus.recordings] == [
            ("t_79", "train", "1", "53.75"),
            ("t_8", "train", "0", "52.5"),
            ("v_79", "dev", "1", "55"),
        ]
        assert {(r.audio.path.name, r.transcript.name) for r in result.corpus.recordings} == {(name, "neutral.txt")}


@pytest.mark.parametrize("fold_file", ["fold-lists.csv", "fold-list.csv"])
def test_androids(tmp_path, fold_file):
    for task in "Reading-Task", "Interview-Task":
        for name in "PT/07_PF44_3", "HC/07_CM50_x":
            wav(tmp_path / f"{task}/audio/{name}.wav", sound(4))
    wav(tmp_path / "Interview-Task/audio_clip/07_PF44_3/07_PF44_3_1.wav")
    headers = "Read,,,,,,,Interview,,,,\nfold1,fold2,fold3,fold4,fold5,,,fold1,fold2,fold3,fold4,fold5\n"
    write(tmp_path / fold_file, headers + "'07_PF44_3','07_CM50_x',,,,,,,,'07_PF44_3'\n,,,,,,,,,,,'07_CM50_X'\n")
    write(tmp_path / "interview_timedata.csv", "\ufeff07_PF44_3,0.5,1.5,2,3.5\n07_CM50_x,1,3,,\n")
    result = check("androids", tmp_path)
    assert not result.problems and [info.seconds for info in result.audio_info] == [2, 2.5]
    baseline, patient = result.corpus.recordings
    assert (baseline.speaker, baseline.fold, patient.speaker, patient.fold) == ("07_C", "5", "07_P", "3")
    assert baseline.values == {"label": "0", "sex": "male", "age": "50", "task": "interview"}
    assert (patient.values["label"], patient.interviewer_turns) == ("1", ((0, 0.5), (1.5, 2)))
    reading = load("androids", tmp_path, subset="reading").recordings
    assert [(each.fold, each.audio.turns) for each in reading] == [("2", None), ("1", None)]
    assert [each.fold for each in load("androids", tmp_path, subset="both").recordings] == [None] * 4


@pytest.mark.parametrize("packed", [False, True])
def test_daic_woz_brings_the_participants_words(tmp_path, packed):
    settings = RbafeSettings(dataset="daic_woz", data=str(daic_woz(tmp_path, packed)), modality="both")
    assert {words.text for words in read_all_words(load_corpus(settings).recordings, settings)} == {"i wear scrubs"}
