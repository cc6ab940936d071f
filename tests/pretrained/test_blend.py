from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from rbafe.core.data.task import Task
from rbafe.core.model import linear_probe as linear_path
from rbafe.core.model import ridge as blend
from rbafe.core.model.examples import Examples
from rbafe.core.model.linear_probe import FeatureGroup, LinearProbe, RidgeProbe
from rbafe.core.model.ridge import Columns, fit_ridge_ensemble


def test_one_view_and_penalty_is_ridge_regression(monkeypatch):
    monkeypatch.setattr(blend, "PENALTIES", [0.5])
    random, everyone = np.random.default_rng(0), np.arange(30)
    inputs, targets = random.normal(size=(30, 50)), random.normal(20, 3, 30)
    kernel, bias = fit_ridge_ensemble(
        inputs, targets, speakers=everyone, recordings=everyone, classes=0, views=[{Columns(0, 50): 1}]
    )
    theirs = Ridge(0.5 * 50 * (1 + blend.SPEAKER_VARIANCE)).fit(inputs, targets)
    np.testing.assert_allclose((inputs @ kernel + bias)[:, 0], theirs.predict(inputs), atol=1e-3)


@given(st.integers(0, 1000))
def test_held_out_answers_are_those_of_a_refit_without_the_speaker(seed):
    random = np.random.default_rng(seed)
    speakers, inputs, wanted = random.integers(5, size=20), random.normal(size=(20, 6)), random.normal(size=(20, 2))
    errors, gram = np.eye(20) + (speakers[:, None] == speakers), inputs @ inputs.T
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blend, "PENALTIES", [2.0])
        fit = blend._Ridge(wanted, np.ones(20), errors, speakers).fit(gram)
    out, gram = speakers == speakers[0], gram + blend.INTERCEPT_VARIANCE
    refit = gram[out][:, ~out] @ np.linalg.solve((gram + 2 * errors)[~out][:, ~out], wanted[~out])
    np.testing.assert_allclose(fit.held_out[out], refit, atol=1e-6)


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


def new_path(kind):
    task, sizes = Task("label", ("a", "b", "c")), {"useful": 80, "other": 80}
    return (
        LinearProbe(task, sizes)
        if kind == "plain"
        else RidgeProbe(task, sizes, [{FeatureGroup(name): 1} for name in sizes])
    )


def accuracy(path):
    test = people(150, seed=9)
    return np.mean([np.argmax(path.score(vars(row))) for row in test.entries] == test.targets)


@pytest.mark.parametrize("shard_rows", [1000, 100])
def test_the_useful_view_wins_whole_or_in_shards(monkeypatch, shard_rows):
    monkeypatch.setattr(linear_path, "SHARD_ROWS", shard_rows)
    path = new_path("blended")
    path.fit(people(300, seed=1))
    other, useful = np.abs(path.kernel.numpy()).reshape(2, -1).sum(axis=1)
    assert other < 0.01 * useful
    assert accuracy(path) > 0.9


@pytest.mark.parametrize("kind", ["plain", "blended"])
def test_a_few_speakers_go_further_from_a_trained_path(kind):
    trained, alone, started = (new_path(kind) for _ in range(3))
    trained.fit(people(150, seed=1))
    alone.fit(people(9, seed=2))
    started.fit(people(9, seed=2), trained)
    assert accuracy(started) > accuracy(alone) + 0.1
