import numpy as np
import pytest

from mlrun.methods import Schirn
from tests.methods import printed_baselines as printed
from tests.methods.partial_cases import SHAPES, plus_one, problem


@pytest.mark.parametrize("name", ["emotions", "yeast"])
def test_scores_equal_the_authors_program_with_its_step_corrected(mirror, reference, name):
    X, Y, X_test = plus_one(name)
    scores = Schirn(fit_intercept=False).fit(X, Y).decision_function(X_test)
    assert abs(scores - np.load(reference / "scores" / f"schirn-diag_{name}_plus1.npy")).max() < 1e-8


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("params", [{}, {"alpha": 0.1, "beta": 0.1, "lambda0": 100, "max_iter": 130}])
def test_rounds_equal_the_printed_ones(shape, fit_intercept, params):
    X, Y = problem(**SHAPES[shape])
    model = Schirn(fit_intercept=fit_intercept, **params).fit(X, Y)
    columns = printed.with_constant(X) if fit_intercept else X
    W, N = printed.schirn(columns, Y, **params)
    np.testing.assert_allclose(model.decision_function(X), columns @ W, atol=1e-9)
    assert np.array_equal(model.predict(X), columns @ W > 0.8)
    assert N.any() or not params
    assert np.array_equal(Y & (model.confidences_ < 0.5), N)
    assert np.array_equal(model.confidences_ > 0, Y)


def test_equal_labels_get_equal_scores_in_any_order_of_the_rows():
    X, Y = problem()
    Y = np.column_stack([Y, Y[:, 0], np.zeros((len(Y), 2), bool)])  # so G has singular values of 0
    scores, backwards = (Schirn().fit(X[::step], Y[::step]).decision_function(X) for step in (1, -1))
    np.testing.assert_allclose(backwards, scores, atol=1e-8)
    np.testing.assert_allclose(scores[:, [0, 5]], scores[:, [4, 6]], atol=1e-8)
