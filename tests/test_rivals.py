"""The outside competitors of configs/rivals.yaml."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

from configs.rivals import Forest, LibMultiLabel, NapkinXC, _stops
from mlrun.metrics import average_precision
from tests.methods.partial_cases import problem


def test_a_tree_that_is_cut_back_equals_one_that_stopped_early():
    X, _ = problem(n=200)
    y = np.random.RandomState(0).standard_normal(200)
    tree = DecisionTreeRegressor(random_state=0).fit(X, y)
    cut = tree.tree_.value.ravel()[_stops(tree.tree_, 20)[tree.apply(X)]]
    np.testing.assert_allclose(cut, DecisionTreeRegressor(min_samples_split=20).fit(X, y).predict(X))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_the_forest_learns_through_projections(layout):
    X, Y = problem(n=400, d=4, q=20)
    forest = Forest(n_trees=20, random_state=0).fit(layout(X[:300]), Y[:300])
    assert average_precision(Y[300:], forest.predict_proba(layout(X[300:]))) > 0.85


def test_the_forest_chooses_large_nodes_for_labels_that_are_noise():
    X, _ = problem(n=400)
    Y = np.random.RandomState(0).random_sample((400, 4)) < [0.6, 0.4, 0.3, 0.1]
    assert Forest(n_trees=20, sizes=(2, 128), random_state=0).fit(X, Y).size_ == 128


def test_libmultilabel_is_liblinears_svm():
    pytest.importorskip("libmultilabel.linear", reason="needs the `rivals` extra")
    X, Y = problem()
    margins = np.column_stack([LinearSVC(C=0.3).fit(X, y).decision_function(X) for y in Y.T])
    np.testing.assert_allclose(LibMultiLabel(0.3).fit(X, Y * 1).decision_function(X), (1 + margins) / 2, atol=0.05)


def test_napkinxc_learns_and_repeats_itself():
    pytest.importorskip("napkinxc", reason="needs the `rivals` extra")
    X, Y = problem(n=400, d=4, q=20)
    first, second = (NapkinXC().fit(X[:300], Y[:300]).predict_proba(X[300:]) for _ in range(2))
    assert average_precision(Y[300:], first) > 0.85
    np.testing.assert_array_equal(first, second)


def test_libmultilabel_gives_the_same_scores_each_time():
    pytest.importorskip("libmultilabel.linear", reason="needs the `rivals` extra")
    X, Y = problem()
    np.testing.assert_array_equal(*(LibMultiLabel().fit(X, Y * 1).decision_function(X) for _ in range(2)))
