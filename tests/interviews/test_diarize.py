"""Roles are tested on made-up embeddings, and the whole way on real voices."""

import numpy as np
import pandas as pd
import pytest
import soundfile

import rbafe
from benchmarks.diarization import errors, read_rttm
from rbafe.core.audio.synthetic import synthetic_voice
from rbafe.core.diarization.pieces import Pieces
from rbafe.core.diarization.roles import Interview, assign_roles, turns_by_role
from tests.core.test_project import ROOT
from tests.corpora.makers import wav
from tests.shipping import examples

RATE = 16000
NO_OVERLAPS = np.zeros((0, 2))


def voice(name):
    direction = np.random.default_rng(ord(name)).normal(size=128)
    return direction / np.linalg.norm(direction)


def interview(order, person="p", questions=(), overlaps=NO_OVERLAPS):
    """Each letter is a piece of that voice."""
    noise = np.random.default_rng(list(order.encode())).normal(0, 0.03, (len(order), 128))
    rows = np.array(list(map(voice, order))) + noise
    spans = 2 * np.arange(len(order))[:, None] + [0, 1.5]
    return Interview(Pieces(spans, rows / np.linalg.norm(rows, axis=1, keepdims=True), overlaps), person, questions)


def initials(roles):
    return "".join(roles.names[label][0] for label in roles.labels)


def corpus(*further):
    return [*(interview(f"III{person}" * 6, person) for person in "abcd"), *further]


def test_a_voice_that_recurs_is_the_interviewer_even_if_it_talks_most():
    assert {(initials(roles), roles.doubt) for roles in assign_roles(corpus())} == {("iiip" * 6, "")}


def test_a_participants_own_visits_do_not_make_them_an_interviewer():
    visits = [interview(f"{doctor}aaa" * 6, "a") for doctor in "XYZ"]
    assert {initials(roles) for roles in assign_roles(visits)} == {"ippp" * 6}


def test_even_talk_with_no_other_evidence_is_left_in_doubt():
    even = interview("Ia" * 10)
    assert assign_roles([even])[0].doubt
    (by_sample,) = assign_roles([even], voice("a")[None])
    (by_questions,) = assign_roles([even._replace(questions=even.pieces.spans[::2].tolist())])
    assert (initials(by_sample), by_sample.doubt) == ("pi" * 10, "")
    assert (initials(by_questions), by_questions.doubt) == ("ip" * 10, "")


def test_one_voice_and_a_third_person():
    orders = "e" * 12, "I" * 12, "Iffff" * 6 + "SSS", "IggSS" * 6
    alone, unanswered, spouse, talkative = assign_roles(corpus(*(interview(each, each) for each in orders)))[4:]
    assert (initials(alone), alone.doubt) == ("p" * 12, "")
    assert "only the interviewer" in unanswered.doubt
    assert (initials(spouse), spouse.doubt) == ("ipppp" * 6 + "ooo", "")
    assert "third person" in talkative.doubt


def test_an_overlap_belongs_to_both():
    both = interview("Iaaa" * 6, overlaps=np.array([[2.0, 2.4]]))
    turns = turns_by_role(both.pieces, assign_roles([both])[0])
    assert (2.0, 2.4) in turns["interviewer"]
    assert turns["participant"][0] == (2.0, 3.5)


@pytest.mark.shared
@pytest.mark.weights
def test_interviews_are_refused_until_they_are_diarized(shared, tmp_path, cli):
    pytest.importorskip("onnxruntime")
    listed = pd.read_csv(shared / "accent" / "manifest.csv").query("label == 0").path[:5]
    doctor, *people = (rbafe.load_audio(shared / "accent" / path, sample_rate=RATE)[RATE:] for path in listed)
    for number, person in enumerate(people):
        turns = [doctor[: 4 * RATE], person[: 6 * RATE], doctor[4 * RATE : 8 * RATE], person[6 * RATE : 12 * RATE]]
        soundfile.write(tmp_path / f"{number}.wav", np.concatenate([0.05 * each / each.std() for each in turns]), RATE)
    table = pd.DataFrame(
        {"path": [f"{number}.wav" for number in range(4)], "speaker": list("abcd"), "label": [0, 1] * 2}
    )
    table.to_csv(tmp_path / "m.csv", index=False)

    def refused(manifest, **settings):
        return any("two people speak" in problem for problem in rbafe.check(manifest, **settings).problems)

    assert refused(tmp_path / "m.csv")
    assert not refused(tmp_path / "m.csv", participant_only=False)
    assert "clear in 4 of 4" in cli("rbafe.diarize", "m.csv", "--out", "turns", cwd=tmp_path).stdout
    assert not refused(tmp_path / "turns" / "manifest.csv")
    truth = [("interviewer", 0, 4), ("participant", 4, 10), ("interviewer", 10, 14), ("participant", 14, 20)]
    for number in range(4):
        pauses, _, wrong, _ = errors(truth, read_rttm(tmp_path / "turns" / f"{number}.rttm"))
        assert wrong < 0.5
        assert pauses < 6
    assert (tmp_path / "turns" / "review.html").read_text().count("<audio") == 8
    assert "--overwrite" in cli("rbafe.diarize", "m.csv", "--out", "turns", cwd=tmp_path).stderr


@pytest.mark.weights
def test_the_manuals_page_leads_from_folders_to_a_report(tmp_path, cli):
    random = np.random.default_rng(0)
    scores = random.integers(25, size=12)
    for person, score in enumerate(scores):
        turns = [synthetic_voice(random, *voice) for voice in [(90, 0.6, 3), (190 + 6 * person, score / 24, 5)] * 2]
        wav(tmp_path / "recordings" / f"{person}" / "baseline" / "interview.wav", np.concatenate(turns), RATE)
    pd.DataFrame({"record_id": range(12), "visit": "baseline", "phq9": scores}).to_csv(
        tmp_path / "redcap.csv", index=False
    )
    (block,) = examples.blocks((ROOT / "docs" / "interviews.md").read_text("utf-8"))
    for module, arguments in examples.commands(block.code):
        done = cli(module, *arguments, *["--set", "linear_share=1"] * module.endswith("train"), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    result = rbafe.Result(tmp_path / "runs" / "interviews")
    assert result.metrics.value["session", "spearman"] > 0.7
    assert "interviewer" in result.record["controls"]
