"""The transport solver in graph ops, against POT."""

import numpy as np
import ot
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from dementia.layers import ExactTransport
from dementia.layers.assignment import cheapest_assignment
from rbafe.core.backend.loops import is_portable, portable


def traced(function, *specs):
    with portable():
        graph = tf.function(function, autograph=False).get_concrete_function(*specs)
    assert not is_portable()
    assert "PyFunc" not in str(graph.graph.as_graph_def())
    return lambda *arrays: graph(*map(tf.constant, arrays)).numpy()


@pytest.fixture(scope="module")
def solve():
    return traced(cheapest_assignment, tf.TensorSpec([None] * 3))


@pytest.fixture(scope="module")
def match():
    return traced(ExactTransport().match, *[tf.TensorSpec([None] * 3)] * 2, tf.TensorSpec([None] * 2, tf.bool))


@given(st.integers(1, 40), st.integers(0, 999), st.sampled_from([1, 2, 5, 2**20]), st.floats(0, 1))
def test_the_total_is_pots_however_many_costs_tie(solve, count, seed, levels, padded):
    random = np.random.default_rng(seed)
    costs = np.float32((random.integers(levels, size=(2, count, count)) - 1) * (random.random((2, count, 1)) > padded))
    for cost, columns in zip(costs.astype(float), solve(costs), strict=True):
        assert sorted(columns) == list(range(count))
        assert cost[np.arange(count), columns].mean() == pytest.approx(ot.emd2([], [], cost), rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(
    ("count", "words", "rank", "spread"), [(24, 1, 8, 1), (64, 64, 2, 1e-3), (512, 150, 3, 1e-3), (512, 512, 16, 1e-4)]
)
def test_nearly_tied_rows_get_pots_plan_and_the_one_used_in_training(match, count, words, rank, spread):
    random = np.random.default_rng(count)
    mask = (np.arange(count) < words)[None]
    text = np.float32(1 + random.normal(size=(1, count, 16)))
    image = np.float32(3 + spread * random.normal(size=(1, count, rank)) @ random.normal(size=(rank, 16)))
    plan = ot.emd([], [], ot.dist(np.float64(text[0] * mask.T), np.float64(image[0])), numItermax=10**7)
    columns = match(text, image, mask)
    np.testing.assert_array_equal(columns[0, :words], plan.argmax(axis=1)[:words])
    np.testing.assert_array_equal(columns, ExactTransport().match(text, image, mask))


def test_costs_that_overflowed_still_give_a_permutation(solve):
    costs = np.float32([[[np.nan, 1, 2], [np.inf, -np.inf, 0], [3e38, -3e38, np.nan]]])
    assert sorted(solve(costs)[0]) == [0, 1, 2]
