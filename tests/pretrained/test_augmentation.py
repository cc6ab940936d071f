import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rbafe.core.signal.augmentation import augmented


@given(
    st.integers(0, 31),
    st.integers(16000, 40000),
    st.sampled_from([11025, 16000, 48000]),
    st.floats(1e-4, 1),
    st.booleans(),
)
def test_a_copy_is_repeatable_changed_and_about_as_loud(number, length, rate, gain, harsh):
    signal = (gain * np.random.default_rng(length).normal(size=length)).astype("float32")
    before = signal.copy()
    copy = augmented(signal, rate, number, seconds=60, harsh=harsh)
    np.testing.assert_array_equal(signal, before)
    np.testing.assert_array_equal(copy, augmented(signal, rate, number, seconds=60, harsh=harsh))
    assert copy.dtype == signal.dtype
    assert len(copy) >= length - rate / 40
    assert not np.array_equal(copy, signal)
    assert not np.array_equal(copy, augmented(signal, rate, number + 1, seconds=60, harsh=harsh))
    assert 0.1 < copy.std() / signal.std() < 4


def test_the_copies_of_an_interview_are_different_minutes_of_it():
    signal = np.repeat(np.arange(1, 601, dtype="float32"), 11025) * np.resize(np.float32([1, 1, -1, -1]), 600 * 11025)
    copies = [augmented(signal, 11025, number, seconds=60, harsh=False) for number in (1, 5, 9)]
    assert {len(copy) for copy in copies} == {60 * 11025}
    assert len({round(copy.std() / 10) for copy in copies}) == 3
