import io

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.stats import spearmanr

import rbafe
from rbafe.core.audio.decoder import open_decoder
from rbafe.core.audio.synthetic import RATE, synthetic_voice
from rbafe.core.data.recording import Source
from rbafe.core.measures.timing import measure_timing
from rbafe.core.measures.words import word_measures
from tests.corpora.makers import write


def phrase(random):
    """Speech from its first loud sample to its last, with no pause."""
    signal = synthetic_voice(random, 120, 0, 2)
    signal = signal[ndimage.maximum_filter1d(np.abs(signal), 160) > 0.005][: int(1.2 * RATE)]
    loud = np.flatnonzero(np.abs(signal) > 0.1 * np.abs(signal).max())
    return signal[loud[0] : loud[-1]]


def with_pauses(pauses, seed=0, noise_db=None):
    random = np.random.default_rng(seed)
    parts = [part for seconds in (0.5, *pauses) for part in (np.zeros(int(seconds * RATE)), phrase(random))]
    signal = np.concatenate([*parts, np.zeros(RATE)])
    level = 5e-4 if noise_db is None else parts[1].std() * 10 ** (-noise_db / 20)
    return (signal + random.normal(0, level, len(signal))).astype("float32")


@given(st.lists(st.floats(0.4, 2), min_size=1, max_size=6), st.integers(0, 99), st.sampled_from([None, 20]))
def test_planted_pauses_are_counted_and_timed(pauses, seed, noise_db):
    found = measure_timing(with_pauses(pauses, seed, noise_db))
    assert found["pause_count"] == len(pauses)
    assert found["pause_mean_s"] == pytest.approx(np.mean(pauses), abs=0.1)
    assert found["speech_rate"] < found["articulation_rate"]


def test_the_interviewers_turn_is_no_pause_and_the_wait_after_it_is_latency(tmp_path):
    random = np.random.default_rng(0)
    signal, turns = random.normal(0, 5e-4, 14 * RATE), ["speaker,start,end"]
    for who, start, wait in [
        ("interviewer", 0, 0),
        ("participant", 2, 0.5),
        ("interviewer", 6, 0),
        ("participant", 8, 1.5),
    ]:
        words = phrase(random)
        signal[int((start + wait) * RATE) :][: len(words)] += words
        turns.append(f"{who},{start},{start + 2 + wait}")
    soundfile.write(tmp_path / "a.wav", signal, RATE)
    write(tmp_path / "turns.csv", "\n".join(turns))
    (row,) = rbafe.measures(write(tmp_path / "m.csv", "path,speaker,segments\na.wav,a,turns.csv")).itertuples()
    assert (row.pause_count, row.response_latency_s) == (0, pytest.approx(1.0, abs=0.1))
    assert row.speech_s == pytest.approx(2.3, abs=0.3)
    assert np.isnan(row.pause_mean_s)


def test_words_by_hand():
    found = word_measures("Um, I... I don’t know; my my head — uh", "en")
    assert found == {"word_count": 9, "repetition_share": 2 / 9, "filler_share": 2 / 9, "first_person_share": 4 / 9}
    assert word_measures(" ".join(f"w{number % 10}" for number in range(80)), "fi") == {
        "word_count": 80,
        "mattr": pytest.approx(0.2),
        "repetition_share": 0,
    }


@pytest.mark.integration
def test_the_command_keeps_the_manifests_columns_and_goes_past_a_bad_file(tmp_path, cli):
    soundfile.write(tmp_path / "a.wav", with_pauses([0.5, 1.0]), RATE)
    write(tmp_path / "b.wav", "not audio")
    write(tmp_path / "a.txt", "I sleep badly")
    write(tmp_path / "m.csv", "path;speaker;transcript;site;phq9\nb.wav;008;;=A1;3,5\na.wav;007;a.txt;north;12\n")
    done = cli("dementia.measures", tmp_path / "m.csv")
    table = pd.read_csv(io.StringIO(done.stdout), dtype={"speaker": str})
    assert done.returncode == 1
    assert table[["path", "speaker", "site", "phq9"]].to_numpy().tolist() == [
        ["b.wav", "008", "'=A1", 3.5],
        ["a.wav", "007", "north", 12],
    ]
    assert table.loc[0, "f0_mean_hz":"first_person_share"].isna().all()
    assert table.problem.notna().tolist() == [True, False]
    assert table.loc[1, ["pause_count", "word_count"]].tolist() == [2, 3]
    assert table.loc[1, ["mattr", "response_latency_s"]].isna().all()


def test_voice_values_are_praats(tmp_path):
    parselmouth = pytest.importorskip("parselmouth")
    from benchmarks.peers.praat import voice_of

    soundfile.write(tmp_path / "a.wav", synthetic_voice(np.random.default_rng(0), 130, 0.4, 2), RATE)
    expected = voice_of(parselmouth.Sound(str(tmp_path / "a.wav")))
    assert rbafe.measures(tmp_path / "a.wav").loc[0, list(expected)].to_dict() == pytest.approx(expected, rel=1e-6)
    assert expected["f0_mean_hz"] == pytest.approx(130, rel=0.1)


@pytest.mark.shared
def test_speech_rate_follows_the_transcripts_syllables(shared):
    from benchmarks.speech_rate import rates

    assert spearmanr(*rates(pd.read_csv(shared / "accent" / "manifest.csv")[:30], shared / "accent")).statistic > 0.7


def test_opus_is_measured_at_the_rate_that_it_was_recorded_at(tmp_path):
    soundfile.write(tmp_path / "a.ogg", with_pauses([]), RATE, subtype="OPUS")
    with open_decoder(Source(tmp_path / "a.ogg")) as decoder:
        assert (decoder.sample_rate, decoder.recorded_rate) == (48000, RATE)
