import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from rbafe.core.audio.reading import load_audio, resample
from rbafe.core.audio.synthetic import RATE, synthetic_voice
from rbafe.core.checks.screening import measure, screen, training_ranges
from rbafe.core.checks.speech import SoundKind
from rbafe.core.utils.errors import AudioError

TIME = np.arange(4 * RATE) / RATE
WHITE = np.random.default_rng(0).normal(size=len(TIME))


def harmonics(hertz, count=10):
    phase = 2 * np.pi * np.cumsum(hertz + 0 * TIME) / RATE
    return sum(np.sin(number * phase) / number for number in range(1, count + 1))


def voice(seed, seconds=4):
    random = np.random.default_rng(seed)
    return synthetic_voice(random, random.uniform(100, 280), random.random(), seconds).astype("float32")


def vowel(hertz=140):
    sound = harmonics(hertz * (1 + 0.005 * np.sin(30 * TIME)), 25)
    for formant in (730, 1090):
        sound = lfilter([1], [1, -1.96 * np.cos(2 * np.pi * formant / RATE), 0.98**2], sound)
    return sound / sound.std() + WHITE / 100


def trained_on(signals):
    return {"usual": training_ranges(np.concatenate([measure(signal, RATE) for signal in signals]))}


def outcome(signal, about, rate=RATE):
    try:
        return "; ".join(screen(signal, rate, about))
    except AudioError as error:
        return f"refused: {error}"


@pytest.fixture(scope="module")
def about():
    return trained_on(voice(seed) for seed in range(16))


NOT_SPEECH = {
    "hiss": WHITE,
    "rumble": lfilter([1], [1, -0.99], WHITE),
    "tone": harmonics(220, 1),
    "sweep": harmonics(100 + 300 * TIME, 1),
    "mains": harmonics(50) + WHITE / 50,
    "buzz": harmonics(120) + WHITE / 20,
    "knocks": WHITE * np.exp(-40 * (TIME % 0.7)),
    "wail": harmonics(480 + 60 * np.sin(5 * TIME), 6) * np.sin(2 * TIME) ** 2,
    "offset and one click": 0.5 + (TIME == 1),
}


@pytest.mark.parametrize("name", NOT_SPEECH)
def test_plain_noise_is_refused_by_new_and_old_models(name, about):
    for known in (about, {}):
        assert outcome(NOT_SPEECH[name], known).startswith("refused: the recording is not speech")


def test_a_tune_or_an_engine_is_doubted(about):
    notes = np.repeat(220 * 2 ** (np.random.default_rng(0).integers(-7, 8, 16) / 12), RATE // 4)
    for sound in (harmonics(notes) * np.exp(-8 * (TIME % 0.25)), harmonics(90 + 20 * TIME) + WHITE / 3):
        assert "not speech" in outcome(sound, about)


@given(st.integers(100, 10_000), st.sampled_from([8000, 22050, 48000]), st.floats(1e-4, 1e6), st.floats(-1, 1))
def test_a_voice_is_speech_at_any_rate_level_and_offset(seed, rate, gain, offset):
    assert measure(gain * (resample(voice(seed, 2), RATE, rate) + offset), rate)[0, 0] == SoundKind.SPEECH


@given(st.integers(0, 10_000), st.floats(0, 1), st.sampled_from([1000, 16000]))
def test_odd_signals_give_finite_measures(seed, density, rate):
    random = np.random.default_rng(seed)
    signal = random.normal(size=rate) * (random.random(rate) < density**6)
    signal[random.choice([0, -1])] = 1
    assert np.isfinite(measure(signal, rate)).all()


def test_each_departure_gets_its_own_note(about):
    speech = voice(99)
    assert outcome(speech, about) == outcome(speech, {}) == ""
    assert outcome(voice(99, 12), about) == "length: 12 s is much longer than in training (4 s)"
    assert "much shorter" in outcome(speech[:RATE], about)
    noisy = speech + WHITE * speech.std()
    assert "much more noise" in outcome(noisy, about)
    assert "much noise" in outcome(noisy, {})

    wide = [voice(seed) + WHITE / 200 for seed in range(4)]
    narrow = [resample(resample(signal, RATE, 8000), 8000, RATE) for signal in wide]
    assert "is narrower" in outcome(narrow[0], trained_on(wide))
    assert "is wider" in outcome(wide[0], trained_on(narrow))


def test_the_training_data_decide_what_is_odd(about):
    vowels = trained_on(map(vowel, (110, 150, 220)))
    assert "one held vowel" in outcome(vowel(), about)
    assert outcome(vowel(), vowels) == ""
    assert "running speech" in outcome(voice(99), vowels)
    assert outcome(WHITE, vowels).startswith("refused")
    assert outcome(NOT_SPEECH["wail"], trained_on([NOT_SPEECH["wail"]])) == ""


def test_a_little_speech_is_found_in_a_long_recording():
    signal = np.tile(WHITE / 1000, 150).astype("float16")
    signal[417 * RATE : 425 * RATE] += voice(1, 8)
    assert measure(signal, RATE)[0, 0] == SoundKind.SPEECH


@pytest.mark.shared
def test_no_real_noise_gets_an_answer(shared):
    for path in sorted((shared / "noise" / "audio").iterdir()):
        for rate in (16000, 22050):
            assert outcome(load_audio(path, sample_rate=rate), {}, rate).startswith("refused"), path


@pytest.mark.shared
@pytest.mark.parametrize("name", ["ravdess", "voiced", "accent", "speechocean"])
def test_real_speech_is_scored_and_seldom_noted(name, shared):
    table = pd.read_csv(shared / name / "manifest.csv")
    paths = table.path[table.split == "train" if "split" in table else table.fold != table.fold.min()]
    signals = [load_audio(shared / name / path, sample_rate=RATE) for path in paths.sample(40, random_state=0)]
    known = trained_on(signals[:20])
    outcomes = [outcome(signal, known) for signal in signals[20:]]
    assert not any(each.startswith("refused") for each in outcomes)
    assert sum(map(bool, outcomes)) <= 3
