from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model

from rbafe.core.data.task import Task
from rbafe.core.model import linear_probe, ridge
from rbafe.core.model.examples import Examples
from rbafe.core.model.linear_probe import FeatureGroup, StackedProbe


@pytest.mark.parametrize("columns", [10, 50])
def test_one_recording_each_and_one_penalty_is_ridge_regression(monkeypatch, columns):
    monkeypatch.setattr(ridge, "PENALTIES", np.array([0.5]))
    random, everyone = np.random.default_rng(0), np.arange(30)
    inputs, targets = random.normal(size=(30, columns)), random.normal(20, 3, 30)
    fit = ridge.Ridge(targets, everyone, everyone, 0).fit(inputs)
    theirs = linear_model.Ridge(0.5 * inputs.var(axis=0).sum()).fit(inputs, targets)
    np.testing.assert_allclose((inputs @ fit.kernel + fit.bias)[:, 0] + targets.mean(), theirs.predict(inputs))


@given(st.integers(0, 1000))
def test_held_out_answers_are_those_of_a_refit_without_the_speaker(seed):
    random = np.random.default_rng(seed)
    speakers, inputs, targets = random.integers(5, size=20), random.normal(size=(20, 6)), random.normal(size=20)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ridge, "PENALTIES", np.array([2.0]))
        fit = ridge.Ridge(targets, speakers, np.arange(20), 0).fit(inputs)
    out, design = speakers == speakers[0], np.column_stack([inputs, np.ones(20)])
    errors = (np.eye(20) + ridge.SPEAKER_VARIANCE * (speakers[:, None] == speakers)) / 2
    weighted = design[~out].T @ np.linalg.inv(errors[~out][:, ~out])
    penalty = np.diag([2 * inputs.var(axis=0).sum()] * 6 + [0])
    refit = design[out] @ np.linalg.solve(weighted @ design[~out] + penalty, weighted @ targets[~out])
    np.testing.assert_allclose(fit.held_out[out, 0] + targets.mean(), refit, atol=1e-5)


class Row(SimpleNamespace):
    __hash__ = object.__hash__

    def array(self, name):
        return getattr(self, name)


def people(count, seed, classes=3):
    """Their class shifts every `useful` statistic a little, and no `other`."""
    random, targets = np.random.default_rng(seed), np.arange(count) % classes
    shifts = np.random.default_rng(0).normal(0, 0.4, (classes, 1, 80))
    useful, other = random.normal(size=(2, count, 1, 80)).astype("float32")
    rows = [
        Row(useful=(a + shifts[k]).astype("float32"), other=b) for a, b, k in zip(useful, other, targets, strict=True)
    ]
    return Examples(rows, targets.astype(float), np.arange(count))


def new_probe():
    return StackedProbe(
        Task("label", ("a", "b", "c")), [FeatureGroup(name, name, 0, 80) for name in ("other", "useful")], 0
    )


def accuracy(probe):
    test = people(150, seed=9)
    return np.mean([np.argmax(probe.score(vars(row))) for row in test.entries] == test.targets)


@pytest.mark.parametrize("shard_rows", [1000, 100])
def test_the_useful_source_wins_whole_or_in_shards(monkeypatch, shard_rows):
    monkeypatch.setattr(linear_probe, "SHARD_ROWS", shard_rows)
    probe = new_probe()
    probe.fit(people(300, seed=1))
    other, useful = np.abs(probe.kernel.numpy()).reshape(2, -1).sum(axis=1)
    assert other < 0.1 * useful
    assert accuracy(probe) > 0.9


def test_a_few_speakers_go_further_from_a_trained_probe():
    trained, alone, started = new_probe(), new_probe(), new_probe()
    trained.fit(people(150, seed=1))
    alone.fit(people(9, seed=2))
    started.fit(people(9, seed=2), trained)
    assert accuracy(started) > accuracy(alone) + 0.1
