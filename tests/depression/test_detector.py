"""The speech detector, and the features behind it, on synthetic voices with sounds that are not speech."""

from functools import cache

import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from benchmarks.disturbances import disturbed
from dementia.front_end import SpeechAndWordsFrontEnd
from rbafe.core.audio.synthetic import RATE, synthetic_voice
from rbafe.core.backend.tracing import trace_on_waveforms
from rbafe.core.signal.detector import detect_speech
from rbafe.features import six, summary
from rbafe.front_end import AcousticFrontEnd

SHARED = {"sample_rate": RATE, "trim_db": 30, "trim_reach": 0.1}


def voice(seed=0, pitch=140, seconds=3):
    return synthetic_voice(np.random.default_rng(seed), pitch, 0.3, seconds).astype("float32")


def sneeze():
    """A brief high voice, then a burst of noise."""
    burst = np.random.default_rng(0).normal(size=RATE // 3) * np.exp(-np.arange(RATE // 3) / 1500)
    return np.concatenate([np.zeros(RATE), voice(pitch=480)[: RATE // 10], burst]).astype("float32")


@cache
def detector(reach):
    def detect(inputs):
        found = detect_speech(inputs["waveform"], sample_rate=RATE, trim_db=30, reach=reach)
        count = (found.end - found.start) // 160
        return {"start": found.start, "end": found.end, "gain": found.gain, "active": found.activity(0, count, 160)}

    return trace_on_waveforms(detect, reads_text=False)


@pytest.fixture(scope="module", params=[0.1, 1.0], ids=["default", "paper"])
def detect(request):
    return detector(request.param)


@pytest.fixture(scope="module")
def front_end():
    return trace_on_waveforms(AcousticFrontEnd(hop=512, **SHARED), reads_text=False)


@given(st.integers(0, 999), st.floats(85, 280))
def test_no_sound_outside_the_speech_moves_its_ends_or_its_level(detect, seed, pitch):
    signal = np.pad(voice(seed, pitch), RATE // 2)
    plain = detect(signal)
    for name, version in disturbed(signal, RATE, [sneeze()]).items():
        found = detect(version)
        assert float(found["gain"]) == pytest.approx(plain["gain"], rel=0.05), name
        if "twice" not in name:
            assert found["end"] - found["start"] == pytest.approx(plain["end"] - plain["start"], abs=0.1 * RATE), name


@given(st.integers(0, 999), st.floats(85, 280), st.integers(0, RATE))
def test_the_papers_rule_trims_clean_speech_as_librosa_does(seed, pitch, before):
    signal = np.pad(voice(seed, pitch), (before, RATE))
    found = detector(1.0)(signal)
    # librosa's frames are 2,048 samples long, and ours 256.
    np.testing.assert_allclose([found["start"], found["end"]], librosa.effects.trim(signal, top_db=30)[1], atol=1600)


def test_a_door_in_a_pause_is_part_of_the_pause(detect):
    pause = np.zeros(2 * RATE, "float32")
    pause[RATE : RATE + 4000] = np.random.default_rng(0).normal(size=4000) * np.exp(-np.arange(4000) / 800)
    found = detect(np.concatenate([voice(0), pause, voice(1)]))
    seconds = (found["start"] + 160 * np.arange(len(found["active"]))) / RATE
    assert not found["active"][(seconds > 3.2) & (seconds < 4.8)].any()
    assert found["active"][(seconds < 3) | (seconds > 5)].mean() > 0.5


def test_a_whisper_and_a_held_vowel_are_kept(detect):
    random, formant = np.random.default_rng(0), [1, -1.8 * np.cos(2 * np.pi * 700 / RATE), 0.81]
    pulses = np.zeros(3 * RATE)
    pulses[np.cumsum(random.normal(100, 1, 470)).astype(int)] = 1
    whisper = random.normal(size=3 * RATE) * np.abs(np.sin(4 * np.pi * np.arange(3 * RATE) / RATE))
    for source in (pulses, whisper):
        found = detect(np.pad(lfilter([1], formant, source), RATE).astype("float32"))
        np.testing.assert_allclose([found["start"] / RATE, found["end"] / RATE], [1, 4], atol=0.15)


def test_no_statistic_grows_with_the_recording(front_end):
    """Against how much each differs between speakers. The logarithm of length would move by ten times that."""
    voices = [voice(seed, 100 + 15 * seed, 8 + seed / 4) for seed in range(8)]
    once, often = (np.concatenate([front_end(np.tile(each, n))["summary"] for each in voices]) for n in (1, 6))
    shifts = np.abs((often - once).mean(axis=0)) / (once.std(axis=0) + 1e-3)
    assert shifts.max() < 1, [name for name, part in summary.LAYOUT.items() if shifts[part].max() >= 1]


def test_frames_say_which_are_speech(front_end):
    active = front_end(np.concatenate([voice(0), np.zeros(3 * RATE, "float32"), voice(1)]))["frames"][:, six.ACTIVE]
    thirds = [third.mean() for third in np.array_split(active, 3)]
    assert thirds[1] < 0.15 < 0.6 < min(thirds[0], thirds[2])


def test_the_dementia_model_does_not_see_a_click():
    front_end = trace_on_waveforms(SpeechAndWordsFrontEnd(tokenizer=None, **SHARED), reads_text=False)
    signal = np.pad(voice(), 64 * 128)
    clicked = signal.copy()
    clicked[100:116] = 5
    np.testing.assert_allclose(front_end(clicked)["image"], front_end(signal)["image"], atol=0.02)
