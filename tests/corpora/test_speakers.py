import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbafe.core.data.speakers import normalised_id


@given(st.text("abcdé", max_size=3), st.integers(0, 999), st.sampled_from(["", " ", "-", "_"]), st.integers(0, 5))
def test_case_punctuation_and_zeros_do_not_tell_ids_apart(prefix, number, joint, width):
    assert normalised_id(f"{prefix.upper()}{joint}{number:0{width}}") == normalised_id(f"{prefix}{number}")
    assert normalised_id(f"{prefix}{number}") != normalised_id(f"{prefix}{number + 1}")


@pytest.mark.parametrize(("one", "other"), [("1_10", "11_0"), ("10", "1"), ("p1", "1p"), ("राम", "रम"), ("+", "*")])
def test_different_people_stay_apart(one, other):
    assert normalised_id(one) != normalised_id(other)
