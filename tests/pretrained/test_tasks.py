"""Several speech tasks in one visit."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import tensorflow as tf

import rbafe
from rbafe.core.audio.synthetic import RATE, synthetic_voice

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    """The reading follows the score, and the vowel does not."""
    folder, random, rows = tmp_path_factory.mktemp("visits"), np.random.default_rng(0), []
    for person in range(40):
        severity, pitch = random.uniform(), random.uniform(100, 200)
        for task, heard in (("reading", severity), ("vowel", random.uniform())):
            soundfile.write(path := folder / f"{person}{task}.wav", synthetic_voice(random, pitch, heard, 2), RATE)
            rows.append((str(path), f"p{person}", task, round(24 * severity), "test" if person < 12 else "train"))
    return pd.DataFrame(rows, columns=["path", "speaker", "task", "score", "split"])


def train(table, folder):
    return rbafe.train(table, out=folder, linear_share=1, copies=0)


@pytest.fixture(scope="module")
def fused(visits, tmp_path_factory):
    return train(visits, tmp_path_factory.mktemp("run"))


def test_an_uninformative_task_costs_next_to_nothing(visits, fused, tmp_path):
    alone = train(visits.query("task == 'reading'"), tmp_path)
    both, reading = (each.record["results"]["session"]["rmse"]["value"] for each in (fused, alone))
    assert both < 1.05 * reading < 0.7 * visits.score.std()


def test_a_missing_task_is_noted_and_an_interval_is_as_wide_as_its_task_needs(visits, fused):
    answers = rbafe.load(fused).predict(visits.iloc[[0, 1, 2, 30]])
    assert answers.speaker.tolist() == ["p0", "p0", "p1", "p15"]
    assert answers.session_prediction[0] == answers.session_prediction[1]
    assert answers.session_prediction[2] == pytest.approx(answers.prediction[2])
    assert ["lacks vowel" in note for note in answers.note] == [False, False, True, True]
    assert ["trained on" in note for note in answers.note] == [False, False, False, True]
    reading, vowel = (answers.high - answers.low)[:2]
    assert 0 < reading < vowel


def test_the_export_takes_the_task_in_its_detailed_signature_alone(visits, fused, tmp_path):
    model = rbafe.load(fused)
    exported, expected = tf.saved_model.load(model.export(tmp_path)), model.predict(visits[:2]).iloc[1]
    waveform = tf.constant(rbafe.load_audio(expected.path, sample_rate=model.settings.sample_rate))
    assert exported.signatures["serving_default"](waveform=waveform).keys() == {"prediction"}
    answer = exported.signatures["detailed"](waveform=waveform, task=tf.constant("Vowel"))
    assert answer["task"] == "vowel"
    for name in ("prediction", "low", "high"):
        assert float(answer[name]) == pytest.approx(expected[name], abs=1e-3)
