from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbafe.core.config.settings import Settings
from rbafe.core.data.recording import Recording, Source
from rbafe.core.data.splits import make_splits, speaker_means
from rbafe.core.data.task import Task
from rbafe.core.utils.errors import InputError

CLASSES, SCORE = Task("label", ("no", "yes")), Task("score")


def corpus(rows):
    """From (speaker, target, split, fold)."""
    recordings = [Recording("x", Source(Path("x")), speaker=str(s), split=p, fold=f) for s, _, p, f in rows]
    return recordings, np.array([row[1] for row in rows], float)


def people(split, first, count, labelled=True):
    return [(number, number % 2 if labelled else np.nan, split, None) for number in range(first, first + count)]


def speakers(recordings, positions):
    return {int(recordings[position].speaker) for position in positions}


@given(st.lists(st.integers(1, 5), min_size=10, max_size=40), st.integers(0, 99), st.booleans())
def test_folds_never_share_a_speaker_and_test_everyone_once(clips, seed, classes):
    rows = [
        (who, who % 2 if classes else who * 7 % 11 + n, None, None) for who, c in enumerate(clips) for n in range(c)
    ]
    recordings, targets = corpus(rows)
    plan = make_splits(recordings, targets, CLASSES if classes else SCORE, Settings(seed=seed))
    assert sorted(np.concatenate([fold.test for fold in plan.folds])) == list(range(len(rows)))
    for fold in plan.folds:
        parts = [speakers(recordings, part) for part in (fold.train, fold.validation, fold.test)]
        assert all(parts)
        assert sum(map(len, parts)) == len(set.union(*parts)) == len(clips)
        assert len(set(targets[fold.train])) >= 2


def test_folds_and_validation_are_stratified():
    recordings, targets = corpus([(number, number < 10, None, None) for number in range(50)])
    for fold in make_splits(recordings, targets, CLASSES, Settings()).folds:
        assert (len(fold.test), targets[fold.test].sum()) == (10, 2)
        assert targets[fold.validation].sum() in (1, 2)


def test_a_seed_repeats_and_repeats_redraw():
    data = *corpus(people(None, 0, 30)), CLASSES
    first, second = ([f.test.tolist() for f in make_splits(*data, Settings(seed=seed)).folds] for seed in (3, 4))
    assert first != second
    assert [f.test.tolist() for f in make_splits(*data, Settings(seed=3, repeats=2)).folds] == first + second


def test_given_folds_are_kept():
    recordings, targets = corpus([(number, number % 2, None, "ab"[number // 10]) for number in range(20)])
    plan = make_splits(recordings, targets, CLASSES, Settings())
    assert {f.name: speakers(recordings, f.test) for f in plan.folds} == {"a": set(range(10)), "b": set(range(10, 20))}


def test_a_share_of_speakers_can_be_held_out():
    (fold,) = make_splits(*corpus(people(None, 0, 52)), CLASSES, Settings(test_share=0.2)).folds
    assert (len(fold.test), len(fold.train) + len(fold.validation)) == (10, 42)


def test_dev_less_training_speakers_validates():
    recordings, targets = corpus(people("train", 0, 10) + people("dev", 8, 6) + people("test", 20, 4))
    (fold,) = make_splits(recordings, targets, CLASSES, Settings()).folds
    assert speakers(recordings, fold.train) == set(range(10))
    assert speakers(recordings, fold.validation) == {10, 11, 12, 13}


@pytest.mark.parametrize("asked", [True, False])
def test_dev_is_scored_on_request_or_for_want_of_test_labels(asked):
    recordings, targets = corpus(people("train", 0, 10) + people("dev", 10, 4) + people("test", 20, 4, labelled=asked))
    plan = make_splits(recordings, targets, CLASSES, Settings(score_on="dev" if asked else "test"))
    assert speakers(recordings, plan.folds[0].test) == {10, 11, 12, 13}
    assert speakers(recordings, plan.folds[0].validation) < set(range(10))
    assert (len(plan.notices), len(plan.unlabelled)) == ((0, 0) if asked else (1, 4))


def test_with_no_dev_and_no_test_labels_training_speakers_are_cross_validated():
    plan = make_splits(*corpus(people("train", 0, 20) + people("test", 20, 4, labelled=False)), CLASSES, Settings())
    assert len(plan.folds) == 5
    assert plan.unlabelled.tolist() == [20, 21, 22, 23]
    assert "cross-validated" in plan.notices[0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (people(None, 0, 4), "4 speakers cannot fill 5 folds"),
        ([(number, number == 0, None, None) for number in range(12)], 'no training speaker has the class "yes"'),
        (people("train", 0, 2) + people("test", 2, 2), "at least 4 are needed"),
    ],
)
def test_too_few_speakers_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        make_splits(*corpus(rows), CLASSES, Settings())


def test_speaker_means_stay_within_a_partition():
    rows = [(1, 10, "train", None), (1, 20, "train", None), (1, 40, "test", None), (1, np.nan, "test", None)]
    np.testing.assert_array_equal(speaker_means(*corpus(rows)), [15, 15, 40, np.nan])
