import math
from functools import partial

import pytest

from mlrun import load_dataset
from mlrun.experiment.cell import Workbench
from mlrun.experiment.spec import Cell, Method, Tuning
from mlrun.experiment.tuning import budget, planned_fits, search, searched_grid
from mlrun.methods import MCUL, Glocal
from mlrun.protocol import Condition, Split

GRID = {"a": [1, 2, 3, 4, 5], "b": [10, 20, 30, 40]}


def run_search(value, allowance, default=None):
    tried = []

    def evaluate(point):
        tried.append(point)
        return value(**point)

    return search(GRID, default or {"a": 2, "b": 20}, evaluate, lambda *_: 1.0, allowance), tried


def bowl(a, b):
    return -abs(a - 4) - abs(b - 10)


def test_an_affordable_grid_is_searched_in_full_from_the_default():
    best, tried = run_search(lambda a, b: (a, b) == (5, 40), math.inf)
    assert (best, tried[0], len(tried)) == ({"a": 5, "b": 40}, {"a": 2, "b": 20}, 20)


def test_the_walk_finds_the_bottom_of_a_bowl_without_repeating_a_point():
    best, tried = run_search(bowl, 12)
    assert best == {"a": 4, "b": 10}
    assert len({tuple(point.values()) for point in tried}) == len(tried) < 12


@pytest.mark.parametrize("allowance", [0.1, 1, 3, 5.5])
def test_the_allowance_is_kept_and_the_default_always_tried(allowance):
    _, tried = run_search(bowl, allowance)
    assert (tried[0], len(tried)) == ({"a": 2, "b": 20}, max(1, int(allowance)))


def test_the_walk_crosses_a_plateau():
    assert run_search(lambda a, b: a == 1, 12, {"a": 5, "b": 10})[0]["a"] == 1


@pytest.mark.parametrize("value", [0.5, math.nan])
@pytest.mark.parametrize("allowance", [6, math.inf])
def test_the_default_wins_ties(value, allowance):
    assert run_search(lambda a, b: value, allowance)[0] == {"a": 2, "b": 20}


def test_a_grid_without_the_default_starts_nearest_to_it():
    assert run_search(bowl, 1, {"a": 100, "b": 1})[0] == {"a": 5, "b": 10}


def test_fixed_parameters_leave_the_grid():
    assert searched_grid(Method("m", "mlknn", params={"k": 10}), Tuning()) == {}
    assert "lambda0" not in searched_grid(Method("m", "mcul", params={"lambda0": 1}), Tuning())
    assert searched_grid(Method("m", "br"), Tuning(search="none")) == {}


def test_iterative_methods_share_one_budget_which_grows_on_small_data():
    names = "mcul", "mcul-o", "lsml", "lsml-u", "glocal", "glocal-u"
    assert {budget(Method(name, name), Tuning(), 7416, 246) for name in names} == {3}
    assert {budget(Method(name, name), Tuning(), 474, 5) for name in names} == {40}
    assert planned_fits(Method("m", "mcul"), Tuning(budget=7), 7416, 246) == 8


def test_auto_recovers_from_a_bad_default(monkeypatch):
    bench = Workbench(load_dataset("synthetic"), Split())

    def precision(search):
        cell = Cell("synthetic", Split(), Condition(), Method("mcul", "mcul"), Tuning(search, budget=3))
        return bench.run(cell).values["average_precision"]

    good = precision("none")
    monkeypatch.setitem(MCUL.__init__.__kwdefaults__, "lambda4", 10.0)
    assert precision("none") < good - 0.2
    assert precision("auto") > good - 0.01


def visited(grid, default, cost, allowance, *magnitude):
    seen = []
    search(grid, default, lambda point: seen.append(point) or -len(seen), cost, allowance, *magnitude)
    return seen


@pytest.mark.parametrize(
    ("values", "labels", "first"), [([1, 10, 20], 25, 20), ([1, 10, 20], 9, 10), ([1, 0.5], 30, 0.5)]
)
def test_glocals_k_starts_nearest_to_all_labels(values, labels, first):
    seen = visited({"k": values}, {"k": 1.0}, lambda point, tried: 1, 1, partial(Glocal().magnitude, n_labels=labels))
    assert seen == [{"k": first}]


def test_whether_the_budget_covers_a_grid_is_judged_by_every_points_price():
    grid, middle = {"a": [1, 2, 3], "b": [1, 2, 3]}, {"a": 2, "b": 2}
    assert len(visited(grid, middle, lambda point, tried: 0.1 if tried else 1, 2)) == 9
    # Here only the first point is cheap, so the search walks from it and does not start in a corner.
    assert visited(grid, middle, lambda point, tried: 1 if tried else 0.1, 2) == [middle, {"a": 3, "b": 2}]
