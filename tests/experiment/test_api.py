"""`mlrun.run` and `mlrun.read_results`, as a notebook uses them."""

import importlib
import sys
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler

import mlrun
from mlrun.experiment.usercode import fingerprint
from mlrun.methods import BR, ECC

NOTEBOOK = """
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator

SHRINK = 1.0

def solve(X, Y, alpha):
    return np.linalg.solve(X.T @ X + alpha * SHRINK * np.eye(X.shape[1]), X.T @ Y)

@dataclass
class Mine(BaseEstimator):
    alpha: float = 1.0
    random_state: int | None = None

    def fit(self, X, Y, known=None):
        self.W_ = solve(X, Y, self.alpha)
        return self

    def decision_function(self, X):
        return X @ self.W_

def top_hit(Y, scores):
    return Y[np.arange(len(Y)), scores.argmax(axis=1)].mean()
"""


@pytest.fixture
def notebook(monkeypatch):
    """Run some cells in a new `__main__`, as after a restart."""

    def start(text=NOTEBOOK):
        monkeypatch.setitem(sys.modules, "__main__", module := ModuleType("__main__"))
        exec(compile(text, f"<cell {id(module)}>", "exec"), vars(module))
        return module

    return start


def config(*methods, **more):
    protocol = {"repeats": 1, "folds": 3, "missing_rates": np.array([0.1])}
    return {"datasets": [{"path": "tiny.arff", "labels": -5}], "methods": methods, "protocol": protocol, **more}


def numbers(frame):
    return frame.drop(columns=["tune_seconds", "fit_seconds"])


def test_a_dict_and_a_file_give_the_same_rows(lab):
    from_file = mlrun.run(
        lab.config("[br, {name: mlknn, params: {k: 3}}]", "missing_rates: 10%", tuning="auto"), jobs=1
    )
    from_dict = mlrun.run(config("br", {"name": "mlknn", "params": {"k": 3}}), out="other", jobs=1)
    pd.testing.assert_frame_equal(numbers(from_file), numbers(from_dict))
    pd.testing.assert_frame_equal(from_file, mlrun.read_results("results/trial"))
    assert (len(from_file), from_file.params[5], from_file.fold.tolist()[:3]) == (6, {"k": 3, "s": 1.0}, [0, 1, 2])
    assert from_file.ranking_loss.tolist() == [float(row["ranking_loss"]) for row in lab.rows()]
    assert set(mlrun.read_results("results").experiment) == {"trial"}


def test_a_notebooks_estimator_and_metric_run_on_workers_and_resume_after_a_restart(lab, notebook, capfd):
    def run(text, jobs):
        cells = notebook(text)
        entry = {"class": cells.Mine(), "grid": {"alpha": [0.1, 10]}}
        rows = mlrun.run(config(entry, "br", metrics=[{"function": cells.top_hit, "better": "higher"}]), jobs=jobs)
        return rows, capfd.readouterr().err

    rows, _ = run(NOTEBOOK, jobs=2)
    assert (rows.method.unique().tolist(), rows.top_hit.min() > 0.4) == (["Mine", "br"], True)
    again, said = run(f"# moved down\n\n{NOTEBOOK}", jobs=1)
    assert "Computed" not in said
    pd.testing.assert_frame_equal(rows, again)
    assert "Computed 3 cells" in run(NOTEBOOK.replace("SHRINK = 1.0", "SHRINK = 2.0"), jobs=1)[1]


def test_a_run_leaves_the_notebooks_class_alone_so_that_later_edits_count(lab, notebook):
    def loss():
        return mlrun.run(config(cells.Mine), jobs=1, fold=0).ranking_loss[0]

    cells = notebook()
    fit, first = cells.Mine.fit, loss()
    cells.SHRINK = 1e4
    assert (cells.Mine.fit is fit, loss() != first) == (True, True)
    cells.SHRINK = 1.0
    assert mlrun.run(config(cells.Mine), jobs=1, fold=0, fresh=True).ranking_loss[0] == first


@pytest.mark.parametrize("use", ["from my_method import Mine", "import my_helpers"])
def test_a_users_modules_count_and_run_as_they_are_loaded(lab, notebook, monkeypatch, use):
    def loss(**options):
        return mlrun.run(config(cells.Mine), jobs=1, fold=0, **options).ranking_loss[0]

    helpers = lab.folder / "my_helpers.py"
    helpers.write_text(NOTEBOOK)
    method = "import my_helpers\n" + NOTEBOOK.replace("= solve(", "= my_helpers.solve(")
    (lab.folder / "my_method.py").write_text(method)
    monkeypatch.syspath_prepend(lab.folder)
    try:
        cells = notebook(use if "Mine" in use else method)
        first = loss()
        helpers.write_text(NOTEBOOK.replace("SHRINK = 1.0", "SHRINK = 10000.0"))
        assert loss() == loss(fresh=True) == first
        importlib.reload(sys.modules["my_helpers"])
        assert loss() != first
    finally:
        for name in ("my_helpers", "my_method"):
            sys.modules.pop(name, None)


def test_the_fingerprint_sees_into_a_cached_function(notebook):
    text = "import functools\n@functools.cache\ndef size(): return 1\ndef use(): return size()"
    assert fingerprint(notebook(text).use) != fingerprint(notebook(text.replace("1", "2")).use)


WRAPPER = """
from sklearn.linear_model import Ridge

class Wrapper:
    def __init__(self, alpha=1.0, weights=1.0):
        self.alpha, self.weights, self.ridge = alpha, weights, Ridge(alpha)

    def fit(self, X, Y):
        self.ridge.fit(X, Y * (2 * self.weights))
        self.objective_ = "squared error"

    def decision_function(self, X):
        return self.ridge.predict(X)
"""


def test_an_objects_parameters_pass_through_its_constructor_and_arrays_stay_arrays(lab, notebook):
    Wrapper, params = notebook(WRAPPER).Wrapper, {"alpha": 1e4, "weights": np.ones(5)}
    entries = {"class": Wrapper(), "params": params}, {"class": Wrapper(**params), "label": "built"}
    rows = mlrun.run(config(*entries, {"class": Wrapper(), "label": "default"}), jobs=1, fold=0)
    assert rows.ranking_loss[0] == rows.ranking_loss[1] != rows.ranking_loss[2]


def test_a_fitted_object_forgets_what_it_learnt_or_is_refused(lab, notebook):
    data = mlrun.load_dataset("tiny.arff", labels=-5)

    def forest():
        return make_pipeline(RandomForestRegressor(3, warm_start=True, random_state=0))

    entries = {"class": forest().fit(data.X, data.Y), "label": "fitted"}, forest()
    assert mlrun.run(config(*entries), jobs=1, fold=0).key.nunique() == 1
    forgetful = notebook(WRAPPER).Wrapper()
    forgetful.fit(data.X, data.Y)
    del forgetful.alpha
    with pytest.raises(mlrun.DataError, match="it is fitted"):
        mlrun.run(config(forgetful), jobs=1)


def test_a_failure_names_the_notebooks_cell(lab, notebook):
    with pytest.warns(UserWarning, match="failed"):
        mlrun.run(config(notebook(NOTEBOOK.replace("X.T @ Y", "Z")).Mine), jobs=1, fold=0)
    assert "'Z' is not defined (<cell " in lab.rows("failures.csv", "results/experiment")[0]["error"]


def test_a_dataset_that_is_edited_in_place_is_another_dataset(lab):
    data = mlrun.load_dataset("tiny.arff", labels=-5)
    first = mlrun.run(config("br", datasets=[data], tuning="none"), jobs=1, fold=0)
    data.X[:, :3] = 0
    assert mlrun.run(config("br", datasets=[data], tuning="none"), jobs=1, fold=0).key[0] != first.key[0]


@pytest.mark.parametrize(
    "edit", [("X.T @ Y)", "X.T @ Y) + 1"), ("= 1.0\n    random", "= 2.0\n    random"), ("X @", "-X @")]
)
def test_any_edit_to_an_objects_code_or_state_changes_its_fingerprint(notebook, edit):
    first = fingerprint(notebook().Mine())
    assert fingerprint(notebook().Mine()) == first != fingerprint(notebook(NOTEBOOK.replace(*edit)).Mine())


def test_objects_classes_and_datasets_stand_where_names_do(lab):
    data = mlrun.load_dataset("tiny.arff", labels=-5)
    nested = {"class": OneVsRestClassifier, "params": {"estimator": Ridge(alpha=3)}}
    methods = {"name": "br", "params": {"alpha": 3}}, BR(alpha=3), Ridge(alpha=3).fit(data.X, data.Y), nested
    rows = mlrun.run(config(*methods, datasets=[data], tuning="none"), jobs=1)
    means = rows.groupby("method", sort=False).average_precision.mean()
    assert means.index.tolist() == ["br", "BR", "Ridge", "OneVsRestClassifier"]
    assert means.tolist()[:3] == pytest.approx([means["br"]] * 3)


def test_the_run_seeds_an_object_unless_its_owner_did(lab):
    entries = [{"class": ECC(random_state=seed), "label": f"seed {seed}"} for seed in (None, 0)]
    rows = mlrun.run(config("ecc", *entries, tuning="none"), jobs=1, fold=0)
    ours, unseeded, seeded = (params["random_state"] for params in rows.params)
    assert (unseeded, seeded) == (ours, 0)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"protocol": {"fols": 3}}, r"config\['protocol'\]\['fols'\]: unknown key 'fols'; did you mean 'folds'"),
        ({"datasets": [pd.DataFrame()]}, "what mlrun.load_dataset returns"),
        ({"datasets": [(np.eye(3), np.eye(3))]}, "what mlrun.load_dataset returns"),
        ({"methods": [Ridge(alpha=(x for x in ()))]}, "Ridge cannot be copied"),
        ({"methods": [object()]}, "has no class 'object'"),
    ],
)
def test_a_mistake_in_a_dict_is_named_by_its_place(lab, more, message):
    with pytest.raises(mlrun.DataError, match=message):
        mlrun.run(config("br") | more, jobs=1)


def test_failed_cells_give_a_warning_and_the_other_rows(lab):
    lab.fault("1 raise")
    with pytest.warns(UserWarning, match="1 cell failed"):
        assert len(mlrun.run(config({"class": "faulty.py:Faulty"}), jobs=1)) == 2


def test_a_dicts_values_reach_the_estimator_as_they_are(lab):
    scaler = {"class": MinMaxScaler, "params": {"feature_range": (0, np.int64(2))}}  # it refuses a list
    entry = {"class": Pipeline, "params": {"steps": [("scale", scaler), ("ridge", Ridge())]}, "label": 7}
    assert mlrun.run(config(entry, sweep=None), jobs=1, fold=0).method.tolist() == ["7"]
