import numpy as np
import pytest
from sklearn.preprocessing import normalize

from mlrun import load_dataset
from mlrun.arrays import compact, dense
from mlrun.methods import LLSF
from mlrun.methods.numerics.features import Features
from tests.methods import printed_baselines as printed
from tests.methods.partial_cases import AWKWARD, SHAPES, problem


@pytest.mark.parametrize("name", ["emotions", "yeast", "medical"])
def test_scores_equal_the_authors_program(mirror, reference, name):
    data = load_dataset(name)
    X, n = normalize(dense(data.X) + 2.0**-52), len(data.Y) * 4 // 5
    scores = LLSF(fit_intercept=False).fit(X[:n], data.Y[:n]).decision_function(X[n:])
    assert abs(scores - np.load(reference / "scores" / f"llsf_{name}_clean.npy")).max() < 1e-8


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("params", [{}, {"alpha": 1, "beta": 1, "gamma": 10}, {"alpha": 1024.0, "beta": 2.0**-10}])
def test_rounds_equal_the_printed_ones(shape, fit_intercept, params):
    X, Y = problem(**SHAPES[shape])
    model = LLSF(fit_intercept=fit_intercept, **params).fit(X, Y)
    columns = printed.with_constant(X) if fit_intercept else X
    W, history = printed.llsf(columns, Y, **params)
    np.testing.assert_allclose(model.decision_function(X), columns @ W, atol=1e-9)
    np.testing.assert_allclose(model.objective_, history, rtol=1e-9, atol=1e-9)
    assert np.array_equal(model.predict(X), columns @ W >= 0.5)


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_without_an_intercept(case):
    X, Y = AWKWARD[case]
    scores = LLSF(fit_intercept=False).fit(X, Y).decision_function(X)
    np.testing.assert_allclose(scores, X @ printed.llsf(X, Y)[0], atol=1e-8)


def test_the_path_scores_as_whole_fits_do():
    X, Y = problem()
    path = LLSF().path(Features(compact(X[10:])), Y[10:], None, Features(compact(X[:10])))
    for point in ({}, {"beta": 4.0}, {"gamma": 10.0, "max_iter": 3}, {"alpha": 4.0, "fit_intercept": False}):
        np.testing.assert_allclose(path(point), LLSF(**point).fit(X[10:], Y[10:]).decision_function(X[:10]), atol=1e-3)
