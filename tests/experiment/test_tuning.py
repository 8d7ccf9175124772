import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlrun import load_dataset
from mlrun.experiment.cell import FoldRunner
from mlrun.experiment.spec import Cell, Method, Tuning
from mlrun.experiment.tuning import Learner, budget, inner_splits, nearest, planned_fits, search, searched_grid
from mlrun.methods import MCUL
from mlrun.methods.numerics.features import Features
from mlrun.methods.registry import REGISTRY
from mlrun.protocol.settings import Condition, Split


def test_fixed_parameters_leave_the_grid():
    assert searched_grid(Method("m", "mlknn", params={"k": 10}), Tuning()) == {}
    assert "lambda0" not in searched_grid(Method("m", "mcul", params={"lambda0": 1}), Tuning())
    assert searched_grid(Method("m", "br"), Tuning(search="none")) == {}


def test_iterative_methods_share_one_budget_which_grows_on_small_data():
    methods = [Method(name, name) for name in ("mcul", "mcul-o", "lsml", "lsml-u", "glocal", "glocal-u")]
    for size, fits, folds in ((7416, 246), 3.2, 1), ((474, 5), 100, 5):
        found = {(budget(method, Tuning(), *size), inner_splits(method, Tuning(), *size)) for method in methods}
        assert found == {(fits, folds)}
    assert planned_fits(Method("m", "mcul"), Tuning(budget=7), 7416, 246) == 8


@pytest.mark.parametrize("name", REGISTRY)
def test_a_grid_holds_its_start_and_its_defaults(name):
    spec = REGISTRY[name]
    defaults = spec.load()().defaults()
    assert spec.start.keys() <= spec.grid.keys()
    assert all(
        point[axis] in values for point in (defaults, defaults | spec.start) for axis, values in spec.grid.items()
    )


def test_auto_recovers_from_a_bad_start(monkeypatch):
    bench = FoldRunner(load_dataset("synthetic"), Split())

    def precision(search, **params):
        cell = Cell("synthetic", Split(), Condition(), Method("mcul", "mcul", params=params), Tuning(search, budget=4))
        return bench.run(cell).values["average_precision"]

    good = precision("none")
    monkeypatch.setitem(MCUL.__init__.__kwdefaults__, "lambda4", 10.0)
    assert precision("none", lambda4=10.0) < good - 0.2
    assert precision("auto") > good - 0.01


def choice(method, labels=4, **tuning):
    random = np.random.RandomState(0)
    X, Y = random.randn(60, 3), random.rand(60, labels) < 0.3
    return Learner(method, Tuning(**tuning), 0, 0).fit(Features(X), Y, None).point


@pytest.mark.parametrize(
    ("values", "labels", "first"), [([1, 10, 20], 25, 20), ([1, 10, 20], 9, 10), ([1, 0.5], 30, 0.5)]
)
def test_glocals_k_starts_nearest_to_all_labels(values, labels, first):
    assert choice(Method("g", "glocal", grid={"k": values}), labels, budget=0.1) == {"k": first}


def test_a_users_class_starts_at_its_own_default_even_inside_another():
    params = {"estimator": {"class": "sklearn.linear_model.Ridge"}}
    grid = {"estimator__alpha": [1 + 1e-9, 1.0, 1 - 1e-9]}
    assert choice(Method("m", "sklearn.multioutput.MultiOutputRegressor", "class", params, grid)) == {
        "estimator__alpha": 1
    }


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
