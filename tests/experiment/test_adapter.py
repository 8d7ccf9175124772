import json
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier

import mlrun
from mlrun.experiment import building
from mlrun.experiment.adapter import Adapter
from mlrun.experiment.spec import Method
from mlrun.methods import BR
from mlrun.methods.numerics.features import Features
from tests.methods.test_decisions import regret

LOGISTIC = {"class": "sklearn.linear_model.LogisticRegression"}
SCALER = {"class": "sklearn.preprocessing.StandardScaler"}
MINE = """
from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from helper import ridge


@dataclass
class Mine:
    alpha: float = 1.0
    n_unobserved: int = 0
    random_state: int | None = None

    def fit(self, X, Y):
        print("fitting")
        self.W = ridge(X, Y, self.alpha)
        self.V = np.random.default_rng(self.random_state).normal(size=(X.shape[1], self.n_unobserved))
        X[:] = 0

    def decision_function(self, X):
        return X @ self.W

    def discovered_scores(self, X):
        return X @ self.V
"""
HELPER = """
import numpy as np

def ridge(X, Y, alpha):
    return np.linalg.solve(X.T @ X + alpha * np.eye(X.shape[1]), X.T @ Y)
"""


@pytest.fixture
def data():
    """Label 0 is never present and label 4 always."""
    random = np.random.default_rng(0)
    X = random.normal(size=(80, 4))
    return X, np.column_stack([np.zeros(80), X[:, :3] > 0, np.ones(80)]) > 0


def build(target, point=None, **params):
    return building.build(Method("it", target, "class", params), point or {}, random_state=5, n_unobserved=2)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("target", "params"),
    [
        (LOGISTIC["class"], {}),
        ("sklearn.svm.LinearSVC", {}),
        ("sklearn.svm.SVR", {}),
        ("sklearn.linear_model.Ridge", {}),
        ("sklearn.naive_bayes.GaussianNB", {}),
        ("sklearn.ensemble.RandomForestClassifier", {"n_estimators": 5}),
        ("sklearn.multioutput.ClassifierChain", {"estimator": {"class": "sklearn.linear_model.RidgeClassifier"}}),
        ("sklearn.multioutput.MultiOutputClassifier", {"estimator": LOGISTIC}),
        ("sklearn.multiclass.OneVsRestClassifier", {"estimator": {"class": "sklearn.naive_bayes.GaussianNB"}}),
        ("sklearn.pipeline.Pipeline", {"steps": [["scale", SCALER], ["fit", LOGISTIC]], "fit__C": 3}),
        ("skmultilearn.problem_transform.LabelPowerset", {"classifier": LOGISTIC}),
        ("skmultilearn.problem_transform.BinaryRelevance", {"classifier": LOGISTIC}),
        ("skmultilearn.problem_transform.ClassifierChain", {"classifier": LOGISTIC}),
    ],
)
def test_library_estimators_learn_and_cope_with_constant_labels(data, layout, target, params):
    pytest.importorskip(target.partition(".")[0])
    X, Y = data
    model = build(target, **params).fit(layout(X), Y)
    scores = model.decision_function(layout(X))
    assert ((scores > 0.5) == Y).mean() > 0.9
    assert (scores[:, 0] == scores.min()).all()
    assert (scores[:, 4] == scores.max()).all()
    assert not hasattr(model, "discovered_scores")
    assert not hasattr(model, "confidences_")


def test_a_single_label_classifier_is_fitted_once_per_label(data):
    X, Y = data
    scores = build(LOGISTIC["class"], {"C": 0.1}).fit(X, Y).decision_function(X)
    np.testing.assert_allclose(scores[:, 2], LogisticRegression(C=0.1).fit(X, Y[:, 2]).predict_proba(X)[:, 1])


def test_margins_are_put_on_the_scale_of_the_built_in_methods(data):
    X, Y = data[0], data[1][:, 1:4]
    scores = build("sklearn.linear_model.RidgeClassifier", alpha=2.0).fit(X, Y).decision_function(X)
    np.testing.assert_allclose(scores, BR(alpha=2.0).fit(X, Y).decision_function(X), atol=1e-6)


@pytest.mark.filterwarnings("ignore:A column-vector y")
@pytest.mark.parametrize("columns", [[1], [0], [0, 1]])
@pytest.mark.parametrize("target", [LOGISTIC["class"], "sklearn.tree.DecisionTreeClassifier"])
def test_one_label_or_none_that_varies(data, target, columns):
    X, Y = data[0], data[1][:, columns]
    assert ((build(target).fit(X, Y).decision_function(X) > 0.5) == Y).mean() > 0.9


def test_seeds_and_grid_points_reach_nested_classes_but_yield_to_the_user(data):
    tree = {"class": "sklearn.tree.DecisionTreeClassifier"}
    target = "sklearn.multioutput.ClassifierChain"
    (chain,) = build(target, {"estimator__max_depth": 2}, estimator=tree, random_state=9).fit(*data)._models
    assert (chain.random_state, chain.estimator.random_state, chain.estimator.max_depth) == (9, 5, 2)
    assert "params" not in tree


def test_a_class_beside_the_config_is_tuned_and_gets_discovery_metrics(lab):
    (lab.folder / "code").mkdir()
    (lab.folder / "code/mine.py").write_text(MINE)
    (lab.folder / "code/helper.py").write_text(HELPER)
    lab.config("[{class: code/mine.py:Mine, grid: {alpha: [1e-2, 1]}}, br]", "unobserved: 0.2", tuning="auto")
    assert "fitting" not in lab.run().out
    rows = lab.rows()
    assert (rows[0]["method"], rows[0]["estimator"]) == ("Mine", "mine.py:Mine")
    assert json.loads(rows[0]["params"])["alpha"] in (0.01, 1)
    assert float(rows[0]["matched_ap"]) > 0
    assert min(float(row["macro_auc"]) for row in rows) > 0.7  # br is unharmed by Mine's writing to X
    (lab.folder / "code/helper.py").write_text(HELPER.replace("alpha *", "2 * alpha *"))
    assert "Computed 3 cells" in lab.run().err


def test_label_powerset_runs_from_a_config(lab):
    pytest.importorskip("skmultilearn")
    lab.config(
        "[{class: skmultilearn.problem_transform.LabelPowerset, grid: {classifier__C: [1, 100]},"
        " params: {classifier: {class: sklearn.linear_model.LogisticRegression}}}]",
        tuning="{folds: 2}",
    )
    lab.run()
    assert all(float(row["macro_auc"]) > 0.7 and "classifier__C" in row["params"] for row in lab.rows())


TREE = {"class": "sklearn.tree.DecisionTreeClassifier"}


@pytest.mark.parametrize("order", [[4, 3, 2, 1, 0], [2, 0, 3, 4, 1]])
@pytest.mark.parametrize(
    ("target", "params"),
    [
        ("skmultilearn.problem_transform.ClassifierChain", {"classifier": LOGISTIC}),
        ("sklearn.multioutput.ClassifierChain", {"estimator": TREE}),
    ],
)
def test_a_chain_in_any_order_scores_each_label_in_its_own_column(data, target, params, order):
    pytest.importorskip(target.partition(".")[0])
    X, Y = data
    model = build(target, order=order, **params).fit(X, Y)
    assert ((model.decision_function(X) > 0.5) == Y).mean() > 0.95


@pytest.mark.filterwarnings("ignore:it gives only 0/1")
def test_probabilities_that_only_raise_give_way_to_predictions(data):
    pytest.importorskip("skmultilearn")
    X, Y = data
    model = build("skmultilearn.ensemble.RakelO", base_classifier=LOGISTIC, labelset_size=2, model_count=2).fit(X, Y)
    assert ((model.decision_function(X) > 0.5) == Y).mean() > 0.9


class Memoriser:
    """Scores its training rows exactly, and has no 0/1 rule."""

    def fit(self, X, Y):
        self.trees = ExtraTreesRegressor(30, random_state=0).fit(X, Y)

    def decision_function(self, X):
        return self.trees.predict(X)


@pytest.mark.parametrize("make", [Memoriser, partial(ExtraTreesRegressor, 30, random_state=0)])
def test_a_method_that_memorises_false_labels_still_gets_a_good_cut(make):
    random = np.random.RandomState(0)
    X = random.normal(size=(700, 4))
    truth = X + 0.3 * random.normal(size=X.shape) > 0.8
    model = Adapter(make).fit(X[:400], truth[:400] | (random.rand(400, 4) < 0.3))
    assert model.default_rule() == "fitted"
    assert regret(truth[400:], model.decision_function(X[400:]), model.threshold_) < 0.07


class EarlyStopped:
    def fit(self, X, Y, known, X_val, Y_val, known_val):
        self.seen = X, Y, known, X_val, Y_val, known_val
        self.confidences_ = np.full(Y.shape, 7.0)

    def decision_function(self, X):
        return X[:, :3]


def test_validation_rows_come_out_of_the_training_rows_and_share_no_twin():
    random = np.random.RandomState(0)
    X = np.tile(random.normal(size=(50, 4)), (2, 1))
    Y, known = X[:, :3] > 0, np.tile(random.rand(50, 3) < 0.8, (2, 1))
    model = Adapter(EarlyStopped).fit(X, Y, known)
    X_fit, Y_fit, known_fit, X_val, Y_val, known_val = model._models[0].seen
    assert (len(X_fit), len(X_val)) == (80, 20)
    assert set(X_fit[:, 0]).isdisjoint(X_val[:, 0])
    assert np.array_equal(Y_fit, (X_fit[:, :3] > 0) & known_fit)
    assert np.array_equal(Y_val, (X_val[:, :3] > 0) & known_val)
    expected = np.where(np.isin(X[:, 0], X_fit[:, 0]), 7, np.nan)
    np.testing.assert_array_equal(model.training_confidences(Features(X))[:, 0], expected)


def test_cleaning_metrics_do_not_depend_on_the_scale_of_an_early_stopped_methods_confidences(tmp_path):
    class Scaled:
        def __init__(self, factor):
            self.factor = factor

        def fit(self, X, Y, X_val, Y_val):
            self.ridge = BR().fit(X, Y)
            self.confidences_ = self.factor * self.ridge.decision_function(X)

        def decision_function(self, X):
            return self.ridge.decision_function(X)

    methods = [{"class": Scaled, "label": f"x{factor}", "params": {"factor": factor}} for factor in (1, 128)]
    protocol = {"split": "holdout", "repeats": 1, "false_labels": [2]}
    rows = mlrun.run({"datasets": ["synthetic"], "protocol": protocol, "methods": methods}, out=tmp_path, jobs=1)
    assert rows.cleaning_auc[0] == rows.cleaning_auc[1] > 0.5


def test_rows_without_a_known_label_reach_only_a_fit_that_takes_the_mask(data):
    X, Y = data[0], data[1][:, 1:4]
    known = np.tile(np.arange(80)[:, None] < 30, 3)
    assert build("sklearn.neighbors.KNeighborsClassifier").fit(X, Y, known)._models[0].n_samples_fit_ == 30
    seen = Adapter(EarlyStopped).fit(X, Y, known)._models[0].seen
    assert len(seen[0]) + len(seen[3]) == 80


@pytest.mark.parametrize("tilt", [0, 0.6])
def test_a_method_that_sees_what_no_linear_one_can_still_gets_a_good_cut(tilt):
    X = np.random.RandomState(0).normal(size=(900, 3))
    Y = X * np.roll(X, 1, axis=1) + tilt * X > 0.3
    model = Adapter(partial(KNeighborsRegressor, 9)).fit(X[:600], Y[:600])
    assert regret(Y[600:], model.decision_function(X[600:]), model.threshold_) < 0.05


class OnlyPredicts:
    """Its `predict` gives scores, which are exactly 0 and 1 on the training rows."""

    def fit(self, X, Y):
        self.neighbours = KNeighborsRegressor(9, weights="distance").fit(X, Y)

    def predict(self, X):
        return self.neighbours.predict(X)


def test_scores_that_memorise_the_training_rows_are_no_rule(data):
    assert Adapter(OnlyPredicts).fit(*data).default_rule() == "fitted"


class OwnTree(DecisionTreeClassifier):
    pass


def test_a_label_that_training_never_showed_ranks_last_in_a_users_subclass_too(data):
    X, Y = data
    assert np.array_equal(Adapter(OwnTree).fit(X, Y).decision_function(X), Y)
