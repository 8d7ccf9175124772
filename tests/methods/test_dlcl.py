import numpy as np
import pytest
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import normalize

from mlrun.arrays import compact
from mlrun.methods import DLCL
from mlrun.methods.numerics.features import Features
from tests.methods import printed_baselines as printed
from tests.methods.partial_cases import AWKWARD, SHAPES, problem

OTHER = {"lambda1": 1e3, "lambda2": 1e3, "lambda3": 4.0, "lambda4": 1.0, "alpha": 0.4, "max_iter": 7}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("r", "constant", "params"), [(2, False, {}), (3, True, OTHER), (0, True, {})])
def test_rounds_equal_the_printed_ones(shape, r, constant, params):
    X, Y = problem(**SHAPES[shape])
    model = DLCL(n_unobserved=r, fit_intercept=constant, dtype="float64", random_state=1, **params).fit(X, Y)
    W, new = printed.dlcl(X, Y, r, 1, constant=constant, **params)
    scores = (printed.with_constant(X) if constant else X) @ W
    np.testing.assert_allclose(np.hstack([model.decision_function(X), model.discovered_scores(X)]), scores, atol=1e-8)
    np.testing.assert_allclose(model.latent_, new, atol=1e-8)


def test_single_precision_changes_little():
    X, Y = problem(n=200, d=30, density=0.1)
    single, double = (DLCL(n_unobserved=2, dtype=dtype, random_state=0).fit(X, Y) for dtype in ("float32", "float64"))
    np.testing.assert_allclose(single.coef_, double.coef_, atol=1e-3)


def test_a_topic_that_no_label_explains_is_discovered():
    random = np.random.RandomState(0)
    topics = random.rand(400, 5) < 0.3
    X = normalize(1.0 * (random.rand(400, 50) < 0.02 + 0.6 * np.repeat(topics, 10, axis=1)))
    model = DLCL(n_unobserved=1, random_state=0).fit(X[:300], topics[:300, :4])
    assert average_precision_score(topics[300:, 4], model.discovered_scores(X[300:])[:, 0]) > 0.9


@pytest.mark.parametrize("case", AWKWARD)
def test_more_new_labels_than_features_without_an_intercept(case):
    X, Y = AWKWARD[case]
    model = DLCL(n_unobserved=12, fit_intercept=False, max_iter=10, random_state=0).fit(X, Y)
    assert abs(model.discovered_scores(X)).max() < 3
    assert abs(model.decision_function(X)).max() < 3


def test_the_path_scores_nearly_as_whole_fits_do():
    X, Y = problem(n=200)
    model = DLCL(n_unobserved=2, random_state=0)
    path = model.path(Features(compact(X[50:])), Y[50:], None, Features(compact(X[:50])))
    for point in ({}, {"lambda4": 10.0}, {"lambda3": 16.0, "fit_intercept": False}, {"lambda2": 100.0}):
        whole = model._at(point).fit(X[50:], Y[50:]).decision_function(X[:50])
        np.testing.assert_allclose(path(point), whole, atol=0.02)
