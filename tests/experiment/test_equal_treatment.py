"""A user's class meets the same cell as a built-in method."""

from dataclasses import replace
from textwrap import dedent

import numpy as np
import pytest

from mlrun.data import make_synthetic
from mlrun.experiment import building
from mlrun.experiment.cell import FoldRunner
from mlrun.experiment.spec import Cell, Method, Tuning
from mlrun.experiment.usercode import Code
from mlrun.methods.registry import REGISTRY
from mlrun.protocol.settings import Condition, Split

WHOLE = make_synthetic(150, 60, 10)
KNOWN = np.random.RandomState(0).rand(150, 10) > 0.3
GAPPED = replace(WHOLE, Y=WHOLE.Y * KNOWN, known=KNOWN)
CONDITION, UNTUNED = Condition(unobserved=0.2, missing_rate=0.1), Tuning("none")


def values(method, data=GAPPED, tuning=UNTUNED):
    found = FoldRunner(data, Split()).run(Cell("toy", Split(), CONDITION, method, tuning)).values
    return {name: value for name, value in found.items() if not name.endswith("_seconds")}


def own(source, **fields):
    prelude = "import numpy as np\nfrom mlrun.methods import *\nfrom sklearn.base import *\n"
    return Method("Mine", "mine.py:Mine", "class", code=Code({"mine.py": prelude + dedent(source)}), **fields)


@pytest.mark.parametrize("name", [name for name, spec in REGISTRY.items() if not spec.control])
def test_a_built_in_estimator_gives_the_same_row_as_a_class(name):
    spec = REGISTRY[name]
    as_class = Method(name, f"mlrun.methods.{spec.class_name}", "class", spec.fixed)
    np.testing.assert_equal(values(as_class), values(Method(name, name)))


WRAPPER = """
    class Mine:
        def __init__(self, n_unobserved, random_state):
            self.inner = {}(n_unobserved=n_unobserved, random_state=random_state)

        def fit(self, X, Y, known=None):
            self.inner.fit(X, Y, known)

        def __getattr__(self, name):
            return getattr(self.inner, name)
"""


@pytest.mark.parametrize("name", ["glocal-u", "discover", "mcul"])
def test_a_plain_class_gets_the_mask_and_its_attributes_count(name):
    mine, ours = values(own(WRAPPER.format(REGISTRY[name].class_name))), values(Method(name, name))
    del mine["params"], ours["params"]
    assert mine == pytest.approx(ours, nan_ok=True)


@pytest.mark.parametrize("name", REGISTRY)
def test_a_method_says_truly_whether_it_ignores_a_mask(name):
    model = building.build(Method(name, name), {}, random_state=0, n_unobserved=2)
    X, Y = GAPPED.X, GAPPED.Y
    told, untold = (model.fit(X, Y, known).decision_function(X) for known in (GAPPED.known, None))
    assert np.array_equal(told, untold) == model.ignores_known


def test_a_row_says_whether_a_mask_was_ignored():
    ridge = Method("ridge", "sklearn.linear_model.Ridge", "class")
    assert [values(each)["ignored_mask"] for each in (ridge, Method("g", "glocal"))] == [1, 0]
    assert "ignored_mask" not in values(ridge, replace(GAPPED, known=None))


def test_a_required_mask_is_all_true_where_nothing_is_unknown():
    source = """
        class Mine:
            def fit(self, X, Y, known):
                self.W = X.T @ (Y * known)

            def decision_function(self, X):
                return X @ self.W
    """
    assert values(own(source), replace(GAPPED, known=None))["macro_auc"] > 0.6


def test_a_subclass_is_tuned_by_its_own_fit_and_not_its_parents_path():
    source = """
        class Mine(BR):
            def _fit(self, features, Y, known):
                super()._fit(features, Y, known)
                self.coef_ = self.coef_ * (1 if self.alpha == 1000 else -1)
    """
    assert values(own(source, grid={"alpha": [1.0, 1000.0]}), tuning=Tuning())["params"] == {"alpha": 1000}


def test_a_subclass_that_replaces_fit_gets_plain_matrices():
    source = """
        class Mine(BR):
            def fit(self, X, Y):
                return super().fit(X * 1.0, Y)
    """
    assert values(own(source))["average_precision"] == values(Method("br", "br"))["average_precision"]


@pytest.mark.parametrize("base", ["", "BaseEstimator", "ClassifierMixin, BaseEstimator"])
@pytest.mark.parametrize("message", ["y should be a 1d array", "dense data is required, not sparse"])
def test_a_bug_is_an_error_whatever_it_says(base, message):
    source = f"""
        class Mine({base}):
            def fit(self, X, Y):
                if Y.ndim == 2:
                    raise ValueError({message!r})

            def decision_function(self, X):
                return X[:, 0]
    """
    with pytest.raises(ValueError, match=message):
        values(own(source))


def test_a_users_binary_classifier_is_fitted_per_label_and_told_so():
    source = """
        from sklearn.linear_model import LogisticRegression

        class Mine(ClassifierMixin, BaseEstimator):
            def fit(self, X, y):
                self.predict_proba = LogisticRegression().fit(X, y).predict_proba
    """
    with pytest.warns(UserWarning, match="once per label"):
        assert values(own(source))["macro_auc"] > 0.6


def test_the_global_generators_are_seeded_and_put_back():
    source = """
        import random

        class Mine:
            def fit(self, X, Y):
                self.W = np.random.randn(X.shape[1], Y.shape[1]) + random.random()

            def decision_function(self, X):
                return X @ self.W
    """
    np.random.seed(1)
    first, draw = values(own(source)), np.random.rand()
    assert values(own(source)) == first
    assert draw == np.random.RandomState(1).rand()


def test_a_file_may_send_its_own_function_to_joblibs_processes():
    source = """
        from joblib import Parallel, delayed

        def weights(X, y):
            return X.T @ y

        class Mine:
            def fit(self, X, Y):
                self.W = np.column_stack(Parallel(n_jobs=2)(delayed(weights)(X, y) for y in Y.T))

            def decision_function(self, X):
                return X @ self.W
    """
    method = own(source)
    method.code.sources["mine.py"] = method.code.sources["mine.py"].replace("from mlrun.methods import *", "")
    assert values(method)["macro_auc"] > 0.6


UNSTABLE = """
    class Mine:
        def __init__(self, step):
            self.step = step

        def fit(self, X, Y):
            if self.step == "raises" or (self.step == "late" and len(Y) == 120):
                raise np.linalg.LinAlgError("singular")
            if self.step == "bug":
                raise KeyError("oops")
            self.W = X.T @ Y * {"nan": np.nan, "poor": -1}.get(self.step, 1)

        def decision_function(self, X):
            return X @ self.W
"""


@pytest.mark.parametrize("metric", ["average_precision", "example_f1"])
@pytest.mark.parametrize("bad", ["raises", "nan", "late"])
def test_a_grid_point_that_diverges_is_left_out(bad, metric):
    with pytest.warns(UserWarning, match=f"left out 1 grid point.*{bad}"):
        row = values(own(UNSTABLE, grid={"step": [bad, "poor"]}), tuning=Tuning(metric=metric))
    assert row["params"] == {"step": "poor"}


@pytest.mark.parametrize(("steps", "error"), [(["raises", "nan"], np.linalg.LinAlgError), (["bug", "good"], KeyError)])
def test_a_cell_fails_if_every_point_diverges_or_one_meets_a_bug(steps, error):
    with pytest.raises(error) as failure:
        values(own(UNSTABLE, grid={"step": steps}), tuning=Tuning())
    assert failure.value.grid_point == {"step": steps[0]}
