import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from mlrun.methods import Logistic
from mlrun.methods.logistic import estimator
from mlrun.methods.logistic.solver import Design
from mlrun.methods.numerics.features import Features
from tests.methods.partial_cases import AWKWARD, SHAPES, problem


def one_by_one(X, Y, known, C, negative_weight=1.0):
    """scikit-learn's probabilities, from a fit per label on its known rows."""
    weights = {True: 1.0, False: negative_weight}
    model = LogisticRegression(C=C, class_weight=weights, solver="newton-cholesky", tol=1e-12)
    fits = (model.fit(X[rows], y[rows]) for y, rows in zip(Y.T, known.T, strict=True))
    return np.column_stack([fit.predict_proba(X)[:, 1] for fit in fits])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("negative_weight", "share_known"), [(1.0, 1.0), (0.1, 1.0), (0.5, 0.7)])
@pytest.mark.parametrize(("params", "error"), [({}, 0.001), ({"tol": 1e-14}, 1e-7)])
def test_probabilities_equal_scikit_learns(shape, negative_weight, share_known, params, error):
    X, Y = problem(**SHAPES[shape])
    known = np.random.RandomState(0).random_sample(Y.shape) < share_known
    model = Logistic(C=2.0, negative_weight=negative_weight, **params).fit(X, Y, known)
    np.testing.assert_allclose(model.predict_proba(X), one_by_one(X, Y, known, 2.0, negative_weight), atol=error)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_gradient_and_hessian_equal_finite_differences(layout):
    X, Y = problem(density=0.5)
    random = np.random.RandomState(0)
    design, known = Design(Features(layout(X)), np.float64), random.random_sample(Y.shape) < 0.8
    objective = Logistic(C=0.5, negative_weight=0.3)._objective(design, Y & known, known)
    W, V = random.standard_normal((2, X.shape[1] + 1, Y.shape[1]))

    def at(W):
        value, odds = objective.value(W, design.X @ W)
        return value, *objective.derivatives(W, odds)

    (_, gradient, curvature), ahead, behind = at(W), at(W + 1e-6 * V), at(W - 1e-6 * V)
    np.testing.assert_allclose((gradient * V).sum(axis=0), (ahead[0] - behind[0]) / 2e-6, rtol=1e-6)
    np.testing.assert_allclose(objective.hessian(curvature, V), (ahead[1] - behind[1]) / 2e-6, atol=1e-6)


def test_a_label_does_not_depend_on_those_solved_with_it(monkeypatch):
    X, Y = problem(q=7)
    together = Logistic(tol=1e-7).fit(X, Y)
    monkeypatch.setattr(estimator, "BLOCK", 2)
    np.testing.assert_allclose(Logistic(tol=1e-7).fit(X, Y).coef_, together.coef_, atol=1e-9)


@pytest.mark.parametrize("density", [1.0, 0.1])
def test_features_of_very_different_sizes(density):
    X, Y = problem(n=300, density=density)
    X = (X + 5 * (X != 0)) * np.logspace(-2, 3, X.shape[1])
    expected = one_by_one(X, Y, np.ones_like(Y), 3.0)
    np.testing.assert_allclose(Logistic().fit(X, Y).predict_proba(X), expected, atol=0.01)


@pytest.mark.parametrize("shape", SHAPES)
def test_path_equals_cold_fits_in_fewer_steps(shape, monkeypatch):
    X, Y = problem(**SHAPES[shape])
    steps, solve = [], estimator.minimise
    monkeypatch.setattr(estimator, "minimise", lambda *given: (result := solve(*given), steps.append(result[1]))[0])
    points = [{"C": C, "negative_weight": weight} for weight in (1.0, 0.1) for C in (10.0, 30.0, 100.0)]
    cold = [Logistic(tol=1e-10, **point).fit(X[:20], Y[:20]).predict_proba(X[20:]) for point in points]
    path = Logistic(tol=1e-12)._path(Features(X[:20]), Y[:20], None, Features(X[20:]))
    np.testing.assert_allclose([path(point) for point in points], cold, atol=1e-4)
    assert sum(steps[len(points) :]) < sum(steps[: len(points)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("C", [1e-6, 10.0, 1e8])
def test_awkward_data(layout, C):
    for case, (X, Y) in AWKWARD.items():
        scores, constant = Logistic(C=C).fit(layout(X), Y).predict_proba(X), Y.all(axis=0) | ~Y.any(axis=0)
        np.testing.assert_allclose(scores[:, constant], Y[:, constant], atol=1e-9, err_msg=case)
        np.testing.assert_allclose(scores.mean(axis=0), Y.mean(axis=0), atol=0.005, err_msg=case)


def test_a_label_with_nothing_known_ranks_last():
    X, Y = problem()
    known = np.ones_like(Y)
    known[:, 0] = False
    assert Logistic().fit(X, Y, known).predict_proba(X)[:, 0].max() < 1e-15


def test_an_unfinished_fit_warns():
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        Logistic(max_iter=1).fit(*problem())
