import numpy as np
import pytest

from mlrun import load_dataset
from mlrun.experiment.cell import Workbench
from mlrun.experiment.spec import Cell, Method, Tuning
from mlrun.experiment.tuning import Learner, budget, inner_splits, planned_fits, searched_grid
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
    bench = Workbench(load_dataset("synthetic"), Split())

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
