import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rbafe.core.signal.augmentation import augmented


@given(st.integers(0, 31), st.integers(16000, 40000), st.sampled_from([11025, 16000, 48000]), st.floats(1e-4, 1))
def test_a_copy_is_repeatable_changed_and_about_as_loud(number, length, rate, gain):
    signal = (gain * np.random.default_rng(length).normal(size=length)).astype("float32")
    before = signal.copy()
    copy = augmented(signal, rate, number)
    np.testing.assert_array_equal(signal, before)
    np.testing.assert_array_equal(copy, augmented(signal, rate, number))
    assert (copy.shape, copy.dtype) == (signal.shape, signal.dtype)
    assert not np.array_equal(copy, signal)
    assert not np.array_equal(copy, augmented(signal, rate, number + 1))
    assert 0.1 < copy.std() / signal.std() < 4
