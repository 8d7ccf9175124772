import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlrun.experiment.search import nearest, search

GRID = {"a": [1, 2, 3, 4, 5], "b": [10, 20, 30, 40]}
START = {"a": 2, "b": 20}


def run(value, budget, folds=1, noise=0.0, start=(1, 1), grid=GRID, cautious=True, seed=0):
    """Search a function that is seen with this much noise in each of 20 blocks. Gives the choice and the trials."""
    tried, random = [], np.random.RandomState(seed)

    def trial(point):
        tried.append(point)
        if (level := value(**point)) is None:
            return None
        blocks = level + noise * random.randn(20 // folds)
        return np.array([blocks.mean(), *blocks])

    return search(grid, [trial] * folds, start, budget, cautious=cautious), tried


def bowl(a, b):
    return -abs(a - 4) - abs(b - 10) / 10


@given(st.integers(0, 999), st.booleans(), st.integers(1, 4))
def test_an_affordable_grid_gives_its_best_point(seed, cautious, folds):
    table = np.random.RandomState(seed).permutation(20).reshape(5, 4)
    best, tried = run(lambda a, b: table[a - 1, b // 10 - 1], math.inf, folds, cautious=cautious)
    assert table[best["a"] - 1, best["b"] // 10 - 1] == 19
    assert tried[0] == START
    assert cautious or len(tried) == 20 * folds


def test_the_walk_finds_the_bottom_of_a_bowl_without_repeating_a_point():
    best, tried = run(bowl, 19)
    assert best == {"a": 4, "b": 10}
    assert len({tuple(point.values()) for point in tried}) == len(tried) < 19


def test_the_walk_follows_a_diagonal_valley():
    assert run(lambda a, b: a - 10 * abs(a - b / 10), 19)[0] == {"a": 4, "b": 40}


def test_the_walk_crosses_a_long_plateau_in_few_trials():
    best, _ = run(lambda a: a >= 30, 8, start=(0,), grid={"a": list(range(40))})
    assert best["a"] >= 30


@pytest.mark.parametrize("budget", [0, 1, 3, 5])
def test_the_budget_is_kept_and_the_start_always_tried(budget):
    _, tried = run(bowl, budget)
    assert (tried[0], len(tried)) == (START, max(1, budget))


def test_a_hopeless_point_is_tried_on_one_fold_and_a_winner_on_all():
    best, tried = run(bowl, math.inf, folds=4, noise=0.01)
    assert (tried.count(best), tried.count({"a": 1, "b": 40})) == (4, 1)


@pytest.mark.parametrize("value", [0.5, math.nan, None])
@pytest.mark.parametrize("budget", [6, math.inf])
def test_the_start_wins_ties(value, budget):
    assert run(lambda a, b: value, budget, folds=2)[0] == START


@pytest.mark.parametrize("budget", [12, math.inf])
def test_a_start_that_diverges_is_left(budget):
    assert run(lambda a, b: None if a < 4 else -a, budget)[0]["a"] == 4


def test_noise_alone_seldom_moves_a_cautious_search_and_a_real_gain_does():
    def moves(gain, cautious):
        arguments = {"noise": 1.0, "start": (0,), "grid": {"a": [0, 1]}, "cautious": cautious}
        return np.mean([run(lambda a: gain * a, 9, seed=seed, **arguments)[0]["a"] for seed in range(200)])

    assert moves(0, True) < 0.25 < 0.4 < moves(0, False)
    assert moves(1, True) > 0.95


def test_an_axis_without_the_default_starts_nearest_to_it():
    assert [nearest([1, 10, None], None), nearest([1, 10, 100], 40), nearest(["a", "b"], 3)] == [2, 2, 0]
