import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize

from mlrun.arrays import compact
from mlrun.methods import PMLNI, pml_ni
from mlrun.methods.numerics.features import Features
from mlrun.methods.pml_ni import Krylov
from tests.methods import printed_partial as printed
from tests.methods.partial_cases import AWKWARD, SHAPES, plus_one, problem


@pytest.fixture(params=["spectrum", "krylov"])
def either_basis(request, monkeypatch):
    if request.param == "krylov":
        monkeypatch.setattr(pml_ni, "SMALL_SPECTRUM", 0)
        monkeypatch.setattr(pml_ni, "KRYLOV_DEPTH", 0)


def assert_as_printed(model, X, Y):
    U, V, objective, rounds = printed.pml_ni(X, Y, **model.get_params())
    np.testing.assert_allclose(model.decision_function(X), printed.with_constant(X) @ U, atol=1e-8)
    np.testing.assert_allclose(model.noise_, V.T, atol=1e-8)
    assert model.objective_[-1] == pytest.approx(objective, rel=1e-8)
    assert model.n_iter_ == rounds


@pytest.mark.parametrize("name", ["emotions", "yeast"])
def test_scores_equal_the_authors_program(mirror, reference, either_basis, name):
    X, Y, X_test = plus_one(name)
    scores = PMLNI().fit(X, Y).decision_function(X_test)
    assert abs(scores - np.load(reference / "scores" / f"pmlni_{name}_plus1.npy")).max() < 1e-8


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("params", [{}, {"lambda0": 1, "beta": 4, "gamma": 5}])
def test_skipping_the_noise_part_changes_nothing(either_basis, shape, params):
    X, Y = problem(**SHAPES[shape])
    assert_as_printed(PMLNI(**params).fit(X, Y), X, Y)


@pytest.mark.parametrize("shape", SHAPES)
def test_noise_part_equals_the_printed_one(shape):
    X, Y = problem(**SHAPES[shape])
    model = PMLNI(beta=2, gamma=0.5).fit(X, Y)
    assert_as_printed(model, X, Y)
    assert model.coef_.any()
    assert 0 < np.count_nonzero(model.noise_) < model.noise_.size


@pytest.mark.parametrize("either_basis", ["krylov"], indirect=True)
@pytest.mark.parametrize("lambda0", [1, 10])
def test_a_krylov_basis_far_smaller_than_the_features_is_enough(either_basis, lambda0):
    X, Y = problem(n=250, d=300, q=3, density=0.05)
    X = normalize(abs(X))
    assert len(Krylov(Features(compact(X)).with_constant(), Y, lambda0).values) < 100
    assert_as_printed(PMLNI(lambda0=lambda0).fit(X, Y), X, Y)


@pytest.mark.parametrize("threshold", [0, 1, 5, 100])
def test_svt_equals_shrinking_the_singular_values(threshold):
    M = problem(n=30, d=6)[0][:, [0, 1, 2, 3, 4, 4]]
    left, singular, right = np.linalg.svd(M, full_matrices=False)
    shrunk = np.maximum(singular - threshold, 0)
    result, size = pml_ni.svt(M, threshold)
    np.testing.assert_allclose(result, left * shrunk @ right, atol=1e-10)
    assert size == pytest.approx(shrunk.sum())


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("either_basis", "gamma"), [("spectrum", 0.5), ("krylov", 0.5), ("spectrum", 0.2)], indirect=["either_basis"]
)
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data(either_basis, case, gamma, layout):
    X, Y = AWKWARD[case]
    U = printed.pml_ni(X, Y, gamma=gamma)[0] if Y.any() else np.zeros((X.shape[1] + 1, Y.shape[1]))
    scores = PMLNI(gamma=gamma).fit(layout(X), Y).decision_function(layout(X))
    np.testing.assert_allclose(scores, printed.with_constant(X) @ U, atol=1e-7)
