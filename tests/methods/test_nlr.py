import numpy as np
import pytest

from mlrun.methods import NLR
from tests.methods import printed_partial as printed
from tests.methods.partial_cases import AWKWARD, SHAPES, plus_one, problem


@pytest.mark.parametrize("name", ["emotions", "yeast"])
def test_scores_equal_the_authors_program(mirror, reference, name):
    X, Y, X_test = plus_one(name)
    scores = NLR(fit_intercept=False).fit(X, Y).decision_function(X_test)
    assert abs(scores - np.load(reference / "scores" / f"nlr_{name}_plus1.npy")).max() < 1e-8


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("params", [{"lambda0": 1.0}, {"beta": 1.0, "gamma": 5.0, "lambda0": 1.3, "max_iter": 7}])
def test_rounds_equal_the_printed_ones(shape, fit_intercept, params):
    X, Y = problem(**SHAPES[shape])
    model = NLR(fit_intercept=fit_intercept, **params).fit(X, Y)
    columns = printed.with_constant(X) if fit_intercept else X
    P, _, N = printed.nlr(columns, Y, **params)
    np.testing.assert_allclose(model.decision_function(X), columns @ P, atol=1e-9)
    assert N.any() or shape == "wide"  # which fits every candidate
    assert np.array_equal(Y & (model.confidences_ < 0.5), N)
    assert np.array_equal(model.confidences_ > 0, Y)


def test_rounds_end_where_the_objectives_gradient_is_zero():
    X, Y = problem()
    model = NLR(beta=1.0, gamma=2.0, lambda0=1.3, fit_intercept=False).fit(X, Y)
    _, Q, N = printed.nlr(X, Y, beta=1.0, gamma=2.0, lambda0=1.3)

    def objective(P):
        fit = printed.squared(X @ P - Y + N) + printed.squared(X @ Q - 1 + Y - N)
        return fit + printed.squared(X @ (P + Q) - 1) + 2 * (printed.squared(P) + printed.squared(Q))

    P = model.coef_.T
    step = 1e-3 * np.random.RandomState(0).standard_normal(P.shape)
    assert objective(P + step) == pytest.approx(objective(P - step), abs=1e-9)


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_without_an_intercept(case):
    X, Y = AWKWARD[case]
    scores = NLR(fit_intercept=False).fit(X, Y).decision_function(X)
    np.testing.assert_allclose(scores, X @ printed.nlr(X, Y)[0], atol=1e-9)
