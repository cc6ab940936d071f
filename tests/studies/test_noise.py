import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch

from rbafe.core.audio.reading import resample
from rbafe.core.signal.noise import at_levels, in_room, noise_for

RATE = 22050
WIDE = np.random.default_rng(0).normal(0, 0.1, 4 * RATE).astype("float32")


@pytest.mark.parametrize(("colour", "decibels_per_octave"), [("pink", -3), ("blue", 3), ("purple", 6)])
def test_colours_have_their_slopes(colour, decibels_per_octave):
    frequencies, power = welch(noise_for(WIDE, RATE, colour), RATE, nperseg=2048)
    band = (frequencies > 200) & (frequencies < 10000)
    slope = np.polyfit(np.log2(frequencies[band]), 10 * np.log10(power[band]), 1)[0]
    assert slope == pytest.approx(decibels_per_octave, abs=0.15)


@given(st.integers(-20, 20), st.integers(0, 5), st.floats(0.01, 5))
def test_the_level_is_relative_to_active_speech_however_long_the_pauses(level, pause, gain):
    signal = np.pad(WIDE * gain, (0, pause * RATE))
    (mixed,) = at_levels(signal, noise_for(signal, RATE, "pink"), [level])
    assert 20 * np.log10((mixed - signal).std() / (0.1 * gain)) == pytest.approx(level, abs=0.1)


@pytest.mark.parametrize("recordings", [(), [WIDE[::-1]]])
def test_noise_stays_within_a_telephone_recordings_band(recordings):
    frequencies, power = welch(noise_for(resample(WIDE, 8000, RATE), RATE, "purple", recordings), RATE)
    assert power[frequencies < 4300].sum() > 0.99 * power.sum()


def test_a_recording_always_gets_the_same_draw_and_another_its_own():
    np.testing.assert_array_equal(noise_for(WIDE, RATE, "blue"), noise_for(WIDE.copy(), RATE, "blue"))
    assert abs(np.corrcoef(noise_for(WIDE, RATE, "blue"), noise_for(-WIDE, RATE, "blue"))[0, 1]) < 0.05


def test_a_mostly_silent_clip_of_noise_still_makes_noise():
    bark = np.pad(WIDE[:2000], (20 * RATE, 20 * RATE))
    assert noise_for(WIDE, RATE, "recorded", [bark]).std() == pytest.approx(0.1, rel=0.05)


def test_a_room_adds_its_echo_and_no_delay():
    expected = WIDE + 0.5 * np.pad(WIDE, (2, 0))[:-2]
    np.testing.assert_allclose(in_room(WIDE, [np.float32([0, 0, 0, 1, 0, 0.5])]), expected, atol=1e-6)
