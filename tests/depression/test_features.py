import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rbafe
from rbafe.core.audio.reading import JOIN_SECONDS
from rbafe.core.audio.synthetic import RATE as DEMO_RATE
from rbafe.core.audio.synthetic import synthetic_voice
from rbafe.core.backend.tracing import trace_on_waveforms
from rbafe.core.signal.level import trim_by_loudness
from rbafe.features import summary
from rbafe.front_end import AcousticFrontEnd

RATE = 22050


@pytest.fixture(scope="module")
def voice():
    """Long enough to be analysed in two chunks."""
    signal = synthetic_voice(np.random.default_rng(0), 140, 0.3, 26)
    return librosa.resample(signal, orig_sr=DEMO_RATE, target_sr=RATE).astype("float32")


@pytest.fixture(scope="module")
def levelled(voice):
    return voice * trim_by_loudness(voice, trim_db=None).gain.numpy()


@pytest.fixture(scope="module")
def front_end():
    return trace_on_waveforms(AcousticFrontEnd(sample_rate=RATE, trim_db=30, trim_reach=0.1, hop=512), reads_text=False)


def pulse_train(pitch, jitter=0.0, seconds=2.0):
    """The signal, and its true local jitter. `pitch` is in Hz, or a function of time."""
    random, times = np.random.default_rng(0), [0.01]
    while times[-1] < seconds - 0.02:
        times.append(times[-1] + random.normal(1, jitter) / (pitch(times[-1]) if callable(pitch) else pitch))
    clock = np.arange(int(seconds * RATE)) / RATE
    signal = sum(np.exp(-(((clock - time) / 2e-4) ** 2)) for time in times)
    return signal.astype("float32"), np.abs(np.diff(times, 2)).mean() / np.diff(times).mean()


def pitch_and_jitter(signal):
    return rbafe.extract_features(signal, sample_rate=RATE)[2:-2, 0, 4:].T


def test_mfcc_and_deltas_equal_librosa(voice, levelled):
    power = librosa.feature.melspectrogram(y=levelled, sr=RATE, n_fft=1024, hop_length=1024)
    mfcc = librosa.feature.mfcc(S=librosa.power_to_db(power, amin=10**-3.5, top_db=None), n_mfcc=64)
    expected = np.stack([mfcc, librosa.feature.delta(mfcc), librosa.feature.delta(mfcc, order=2)]).T
    np.testing.assert_allclose(rbafe.extract_features(voice, sample_rate=RATE)[..., :3], expected, atol=5e-3)


def test_cqt_is_librosas(voice, levelled):
    expected = np.abs(librosa.cqt(levelled, sr=RATE, hop_length=1024, fmin=55, n_bins=64, sparsity=0)).T
    ours = 10 ** (rbafe.extract_features(voice, sample_rate=RATE)[..., 3] / 20)
    assert np.linalg.norm(ours - expected) / np.linalg.norm(expected) < 0.03


@pytest.mark.parametrize("pitch", [70, 110, 220, 400, 550])
def test_pitch_of_a_pulse_train(pitch):
    measured, jitter = pitch_and_jitter(pulse_train(pitch)[0])
    np.testing.assert_allclose(measured, pitch, rtol=0.005)
    assert jitter.mean() < 0.002


@pytest.mark.parametrize("pitch", [110, 220])
@pytest.mark.parametrize("irregularity", [0.005, 0.01, 0.03])
def test_jitter_of_a_pulse_train(pitch, irregularity):
    signal, truth = pulse_train(pitch, irregularity)
    assert pitch_and_jitter(signal)[1].mean() == pytest.approx(truth, rel=0.2)


def test_a_glide_is_not_jitter():
    signal, change_per_cycle = pulse_train(lambda time: 100 * 2**time, seconds=1.5)
    pitch, jitter = pitch_and_jitter(signal)
    assert pitch[-1] > 2 * pitch[0]
    assert jitter.mean() < min(change_per_cycle / 3, 0.0015)


def test_noise_and_silence_are_unvoiced():
    noise = np.random.default_rng(0).normal(size=2 * RATE)
    features = rbafe.extract_features(np.concatenate([noise, np.zeros(RATE)]), sample_rate=RATE)
    assert np.mean(features[:, 0, 4] > 0) < 0.1
    assert not features[-15:, :, 4:].any()
    assert np.isfinite(features).all()


def test_no_pitch_or_jitter_spans_a_join():
    for shift in range(0, 1024, 128):
        first, second = pulse_train(120, seconds=1)[0][shift:-500], pulse_train(150, seconds=1)[0][300:]
        pitch, jitter = pitch_and_jitter(np.concatenate([first, np.zeros(round(JOIN_SECONDS * RATE)), second]))
        assert not np.any((pitch > 125) & (pitch < 145))
        assert jitter.max() < 0.01


@pytest.mark.parametrize("gain", [0.003, 2.5])
def test_features_do_not_depend_on_level(voice, gain):
    original, scaled = (rbafe.extract_features(voice[: 5 * RATE] * g, sample_rate=RATE) for g in (1, gain))
    np.testing.assert_allclose(scaled, original, atol=0.02)


def test_any_sample_rate_gives_the_same_frames():
    signal = pulse_train(200)[0]
    features = rbafe.extract_features(librosa.resample(signal, orig_sr=RATE, target_sr=44100), sample_rate=44100)
    assert features.shape == (1 + len(signal) // 1024, 64, 6)
    np.testing.assert_allclose(features[2:-2, :, 4], 200, rtol=0.005)


@given(st.integers(0, 9000), st.integers(500, 30000), st.integers(0, 9000), st.sampled_from([20, 30, 60]))
def test_trimming_by_loudness_equals_librosa(before, length, after, decibels):
    envelope = np.concatenate([np.full(before, 2e-4), np.hanning(length + 2)[1:-1], np.full(after, 2e-4)])
    signal = (np.sin(np.arange(len(envelope)) * np.pi / 2 + 1) * envelope).astype("float32")
    speech = trim_by_loudness(signal, trim_db=decibels)
    assert [int(speech.start), int(speech.end)] == list(librosa.effects.trim(signal, top_db=decibels)[1])


def test_a_constant_offset_is_not_sound(voice):
    signal = np.pad(voice[: 100 * 512], 40 * 512)[:-1]
    plain, shifted = (trim_by_loudness(signal + offset, trim_db=30) for offset in (0, 0.02))
    assert (int(shifted.start), float(shifted.gain)) == (int(plain.start), pytest.approx(float(plain.gain), rel=1e-3))
    assert shifted.end < 143 * 512


@given(st.integers(RATE, 2 * RATE), st.integers(1, 3 * RATE))
def test_padding_changes_no_feature(front_end, voice, length, padding):
    alone, padded = front_end(voice[:length]), front_end(np.pad(voice[:length], (0, padding)))
    np.testing.assert_allclose(padded["frames"], alone["frames"], rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("signal", [np.eye(1, RATE, 9000)[0], np.ones(RATE), np.sin(np.arange(RATE))])
def test_odd_signals_give_finite_features(front_end, signal):
    assert all(np.isfinite(values).all() for values in front_end(signal.astype("float32")).values())


def test_pauses_and_syllables_are_counted(front_end):
    syllable = pulse_train(150, seconds=0.25)[0] * np.hanning(RATE // 4) ** 0.5
    phrase = np.concatenate([np.tile(syllable, 4), np.zeros(RATE)])  # Five phrases of 1 s, and four pauses of 1 s.
    timing = front_end(np.tile(phrase, 5).astype("float32"))["summary"][0, summary.LAYOUT["timing"]]
    syllables_per_second, _, _, _, pause_share, pauses_per_second = timing[:6]
    assert syllables_per_second == pytest.approx(20 / 9, rel=0.1)
    assert pause_share == pytest.approx(4 / 9, abs=0.04)
    assert pauses_per_second == pytest.approx(4 / 9, rel=0.05)


@pytest.mark.parametrize("signal", [np.zeros((2, 100)), np.zeros(0), np.array([0.0, np.nan])])
def test_bad_signals_are_refused(signal):
    with pytest.raises(rbafe.InputError, match="The signal"):
        rbafe.extract_features(signal, sample_rate=RATE)
