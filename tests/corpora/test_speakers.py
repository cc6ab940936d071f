import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbafe.core.corpora.speakers import likeness


@given(st.text("abcdé", max_size=3), st.integers(0, 999), st.sampled_from(["", " ", "-", "_"]), st.integers(0, 5))
def test_case_punctuation_and_zeros_do_not_tell_ids_apart(prefix, number, joint, width):
    assert likeness(f"{prefix.upper()}{joint}{number:0{width}}") == likeness(f"{prefix}{number}")
    assert likeness(f"{prefix}{number}") != likeness(f"{prefix}{number + 1}")


@pytest.mark.parametrize(("one", "other"), [("1_10", "11_0"), ("10", "1"), ("p1", "1p"), ("राम", "रम"), ("+", "*")])
def test_different_people_stay_apart(one, other):
    assert likeness(one) != likeness(other)
