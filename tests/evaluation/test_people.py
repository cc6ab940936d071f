"""What a report says of people who come several times."""

import numpy as np
import pytest

from rbafe.core.evaluation.verdict import why_not_beaten
from rbafe.core.utils.errors import InputError
from tests.evaluation.made_up import answered, corpus, judged

SPEAKERS = np.repeat(list("abcdefghijkl"), 3)


def test_sex_and_age_on_a_persons_first_row_hold_for_all_their_rows(tmp_path):
    first = np.arange(36) % 3 == 0
    sex = np.where(first, np.repeat(["F", "female", "m", "Male"] * 2 + ["f", "m", "m", ""], 3), "")
    age = np.where(first, np.arange(36) + 40, np.nan)
    job = corpus(tmp_path, {"speaker": SPEAKERS, "session": [1, 2, 3] * 12, "score": range(36), "sex": sex, "age": age})
    record = judged(job, answered(job, np.arange(36) + np.resize([0.0, 1, 1], 36)))
    groups = {name: group for name, group in record["groups"].items() if name.startswith("sex")}
    assert {name: group["speakers"] for name, group in groups.items()} == {"sex f": 5, "sex m": 6, "sex not given": 1}
    assert all(each["results"]["rmse"]["value"] == pytest.approx((2 / 3) ** 0.5) for each in record["groups"].values())


@pytest.mark.parametrize(
    ("labels", "unit", "count"), [([0, 0, 1] * 12, "recording", 36), ([0] * 18 + [1] * 18, "speaker", 12)]
)
def test_the_truth_does_not_choose_what_is_pooled(tmp_path, labels, unit, count):
    job = corpus(tmp_path, {"speaker": SPEAKERS, "label": labels})
    tested = judged(job, answered(job, np.random.default_rng(0).random(36)))["tested"]
    assert (tested["unnamed_sessions"], tested["sessions"]) == (unit, count)


def test_a_test_part_of_one_class_is_refused(tmp_path):
    with pytest.raises(InputError, match='only one class, "1"'):
        corpus(tmp_path, {"label": [0, 1] * 4 + [1] * 4, "split": ["train"] * 8 + ["test"] * 4})


def test_a_shortcut_accounts_for_nothing_in_a_model_at_chance(tmp_path):
    labels = np.arange(40) % 2
    job = corpus(tmp_path, {"label": labels, "age": 30 + 30 * labels + np.arange(40) % 7})
    verdict = judged(job, answered(job, np.random.default_rng(1).random(40)))["verdict"]
    assert verdict["shortcuts"] and not verdict["beats_chance"]
    assert "account for" not in " ".join(verdict["reasons"])


def test_a_small_p_value_that_does_not_beat_chance_is_explained():
    assert "interval" in why_not_beaten({"beats_chance": False, "p_value": 0.015}, "auc")
    assert not why_not_beaten({"beats_chance": False, "p_value": 0.4}, "auc")
