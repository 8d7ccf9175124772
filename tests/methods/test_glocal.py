import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.preprocessing import MinMaxScaler

from mlrun import load_dataset
from mlrun.arrays import compact
from mlrun.methods import Glocal, GlocalU
from mlrun.methods.glocal.solver import Groups, Solver, Targets, Weights
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.ridge import Spectrum
from mlrun.metrics import average_precision, macro_auc, ranking_loss
from tests.methods.partial_cases import problem

C = Weights(c0=0.7, local=0.3, whole=0.2, V=0.4, U=0.5, W=0.6)


def printed_objective(X, Y, J, groups, U, V, W, Z):
    total = ((J * (2 * Y - 1 - V @ U.T)) ** 2).sum() + C.c0 * ((V - X @ W) ** 2).sum()
    for m, Z_m in enumerate(np.hsplit(Z, 2)):
        X_m = X[groups == m]
        K = C.whole * len(X_m) / len(X) * X.T @ X + C.local * X_m.T @ X_m
        total += np.trace(Z_m @ Z_m.T @ U @ W.T @ K @ W @ U.T)
    return (total + C.V * (V**2).sum() + C.U * (U**2).sum() + C.W * (W**2).sum()) / 2


def numerical_gradient(f, blocks, name):
    at = blocks[name]
    return approx_fprime(at.ravel(), lambda flat: f(**blocks | {name: flat.reshape(at.shape)}), 1e-7).reshape(at.shape)


def setting(d, known_share):
    """A solver with its correlation terms on, the printed objective, and a reader of the solver's blocks."""
    random = np.random.RandomState(0)
    X, known = random.randn(14, d) / 2, random.rand(14, 5) < [1, 1, known_share, known_share, 1]
    Y, groups = (random.rand(14, 5) < 0.4) & known, np.arange(14) % 3 % 2
    spectrum = Spectrum(Features(X), centre=False)
    solver = Solver(Targets(spectrum, Y, known), C, random.rand(5, 3))
    solver.round()
    solver.correlate(Groups(spectrum, groups, 2, np.float64), random.rand(2, 5, 2))

    def blocks(T):
        V = (T @ solver.U_for_V + C.c0 * spectrum.apply(solver.W_for_V)) @ solver.P
        return {"U": solver.U, "V": V, "W": spectrum.lift(solver.W), "Z": solver.Z}

    def targets():
        T = 2.0 * Y - 1
        T[:, solver.targets.columns] = solver.targets.filled
        return T

    return solver, lambda **at: printed_objective(X, Y, known, groups, **at), blocks, targets


@pytest.mark.parametrize("d", [4, 20])
def test_gradients_are_those_of_the_objective(d):
    solver, objective, blocks, targets = setting(d, known_share=1)
    solver.round()
    solver.update_V()
    at = blocks(targets())
    found = {"V": 0, "U": solver.gradient_U(), "W": solver.spectrum.lift(solver.gradient_W()), "Z": solver.gradient_Z()}
    for name, gradient in found.items():
        np.testing.assert_allclose(numerical_gradient(objective, at, name), gradient, atol=1e-4)


@pytest.mark.parametrize("d", [4, 20])
@pytest.mark.parametrize("known_share", [1, 0.5])
def test_rounds_descend_to_a_stationary_point_of_the_masked_objective(d, known_share):
    solver, objective, blocks, targets = setting(d, known_share)
    history = []
    for done in range(1000):
        T = targets()
        history.append(solver.round())
        if done < 10:
            assert history[-1] == pytest.approx(objective(**blocks(T)))
    assert (np.diff(history) < 1e-9).all()
    assert all(abs(numerical_gradient(objective, blocks(T), name)).max() < 0.01 for name in "UVW")
    np.testing.assert_allclose(np.linalg.norm(solver.Z.reshape(5, 2, 2), axis=2), 1)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_emotions_falls_in_the_band_of_the_authors_program(mirror, masked, fit_intercept):
    data = load_dataset("emotions")
    n = len(data.Y) * 4 // 5
    X, known = MinMaxScaler((-1, 1)).fit(data.X[:n]).transform(data.X), np.ones_like(data.Y[:n], dtype=bool)
    known.flat[np.flatnonzero(data.Y[:n])[4::5]] = not masked
    for seed in (1, 2, 3):
        model = Glocal(k=3, k2=3, fit_intercept=fit_intercept, random_state=seed)
        scores = model.fit(X[:n], data.Y[:n], known).decision_function(X[n:])
        assert 0.78 <= average_precision(data.Y[n:], scores) <= 0.80
        assert 0.175 <= ranking_loss(data.Y[n:], scores) <= 0.19
        assert 0.825 <= macro_auc(data.Y[n:], scores) <= 0.84


def test_the_intercept_spares_the_features_from_imitating_a_constant():
    X, Y = problem(n=300)
    Y[:, 0] &= np.arange(300) % 10 == 0
    with_it, without = (Glocal(fit_intercept=flag, random_state=0).fit(X, Y) for flag in (True, False))
    assert (without.intercept_ == 0.5).all()
    np.testing.assert_allclose(with_it.decision_function(X).mean(axis=0), Y.mean(axis=0), atol=0.1)


def test_glocal_u_observes_only_confident_memberships():
    X, Y = problem()
    model = GlocalU(n_unobserved=2, random_state=0)
    wider, known = model._targets(Features(compact(X)), Y > 0, np.ones(Y.shape, bool))
    assert known[:, :-2].all()
    assert (known[:, -2:] == wider[:, -2:]).all()
    assert 0 < wider[:, -2:].mean() < 1
    assert model.fit(X, Y).discovered_scores(X).shape == (len(Y), 2)


@pytest.mark.parametrize("point", [{}, {"k": 0.5}, {"k": 1}, {"lambda3": 0.01, "lambda4": 0.01, "lambda5": 0.01}])
def test_the_path_equals_whole_fits_to_single_precision(point):
    X, Y = problem(n=200, d=30, q=20)
    features, model = Features(X), Glocal(random_state=0)
    for known in (None, Y | (np.arange(Y.size).reshape(Y.shape) % 7 > 0)):
        whole = model._at(point).fit(X, Y, known).decision_function(X)
        np.testing.assert_allclose(model.path(features, Y, known, features)(point), whole, atol=1e-3)
