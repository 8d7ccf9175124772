import numpy as np
import pytest
from scipy.optimize import approx_fprime

from mlrun import load_dataset
from mlrun.arrays import compact, dense
from mlrun.methods import LSML, LSMLU, MCUL, Glocal, GlocalU
from mlrun.methods.numerics.algebra import Pace, laplacian, norm_bound
from mlrun.methods.numerics.clustering import factorise, random_memberships, unobserved_labels
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.kernel import similarity
from mlrun.metrics import average_precision
from mlrun.protocol.folds import make_fold
from mlrun.protocol.settings import Split
from tests.methods.partial_cases import SHAPES, problem

LAMBDAS = {"lambda0": 0.5, "lambda1": 20.0, "lambda2": 3.0, "lambda3": 2.0, "lambda4": 0.05}
F64 = np.dtype(np.float64)


def gaussian(X, Y):
    Z = np.hstack([X / np.sqrt((X**2).sum(axis=1).mean()), Y])
    return np.exp(-((Z[:, None] - Z) ** 2).sum(axis=2) / 2)


def min_max(H):
    H = np.maximum(H, 0)
    return (H - H.min(axis=0)) / np.ptp(H, axis=0)


class Printed:
    """Eq. 5, 7, 10 and 16 with every n x n matrix written out."""

    def __init__(self, X, Y, S):
        self.X, self.Y, self.S = np.hstack([X, np.ones((len(X), 1))]), Y, S
        self.l0, self.l1, self.l2, self.l3, self.l4 = LAMBDAS.values()

    def smooth(self, H, W, C, L):
        return (
            ((self.X @ W - H @ C) ** 2).sum() / 2
            + self.l0 / 4 * ((self.S - H @ H.T) ** 2).sum()
            + self.l1 / 2 * ((H[:, : self.Y.shape[1]] - self.Y) ** 2).sum()
            + self.l2 / 2 * ((H @ C - H) ** 2).sum()
            + self.l3 / 2 * np.trace(W @ L @ W.T)
        )

    def gradient_H(self, H, W, C):
        P = np.eye(H.shape[1], self.Y.shape[1])
        return (
            (1 + self.l2) * H @ C @ C.T
            - self.X @ W @ C.T
            + self.l0 * (H @ H.T - self.S) @ H
            + self.l1 * (H @ P - self.Y) @ P.T
            + self.l2 * (H - H @ (C + C.T))
        )

    def gradient_W(self, H, W, C, L):
        return self.X.T @ (self.X @ W - H @ C) + self.l3 * W @ L

    def best_C(self, H, W, ridge=0):
        HH = H.T @ H + ridge
        return np.linalg.solve((1 + self.l2) * HH, H.T @ self.X @ W + ridge + self.l2 * HH)

    def fit(self, H, rounds, bound=min_max, first_order=True, tol=0):
        A, identity = self.X.T @ self.X, np.eye(H.shape[1])
        diagonal = np.maximum(np.diag(A), 1e-12)
        curvature = diagonal * np.linalg.eigvalsh(A / np.sqrt(np.outer(diagonal, diagonal)))[-1]
        W = np.linalg.solve(A + np.diag([2.0] * (len(A) - 1) + [0]), self.X.T @ H)
        C, H_before, W_before, a_before, a, history = identity, H, W, 1, 1, []
        held = self.l1 * (np.arange(H.shape[1]) < self.Y.shape[1])
        observed, H_due, W_due, H_last = held > 0, 0, 0, -1

        def rest(slack, now, before, pull=1):
            distance = np.linalg.norm((now - before)[:, observed]) / pull
            return min(9, int(slack * np.sqrt(tol) * np.linalg.norm(now[:, observed]) / distance))

        for count in range(rounds):
            theta, a_before, a = (a_before - 1) / a, a, (1 + np.sqrt(1 + 4 * a * a)) / 2
            H_moves, W_moves = count == H_due, count in (H_due, W_due)
            Z, V = H + theta * (H - H_before), W + theta * (W - W_before)
            if not H_moves:
                Z[:, observed] = H[:, observed]
            coupling = C @ C.T + self.l2 * (C - identity) @ (C - identity).T
            lipschitz = 3 * self.l0 * norm_bound(H.T @ H) + held + norm_bound(coupling)
            gradient = self.gradient_H(Z, W, C)
            if first_order:
                gradient += self.l0 * Z @ ((1 + theta) * H.T @ H - theta * H_before.T @ H_before - Z.T @ Z)
            H_before, H = H, np.where(~observed | H_moves, bound(Z - gradient / lipschitz), H)
            unit = H / np.linalg.norm(H, axis=0)
            L = laplacian(unit.T @ unit)
            step = 1 / (curvature[:, None] + 2 * self.l3 * np.diag(L))
            moved = V - step * self.gradient_W(H, V, C, L)
            moved = np.sign(moved) * np.maximum(abs(moved) - self.l4 * step, 0)
            W_before, W = W, np.where(~observed | W_moves, moved, W)
            if W_moves:
                C = self.best_C(H, W, np.diag(1e-4 * (H**2).sum(axis=0) + 1e-6))
                W_due = count + 1 + rest(0.5, W, W_before)
            history.append(self.smooth(H, W, C, L) + self.l4 * abs(W).sum())
            if count and history[-1] > history[H_last if H_moves else -2]:
                a_before, a = 1, 1
            if H_moves:
                H_last, H_due = count, count + 1 + rest(4, H, H_before, self.l1 / lipschitz[0])
        return H, W, history


def test_the_printed_gradients_are_those_of_the_objective():
    random = np.random.RandomState(0)
    X, Y = random.rand(8, 3), random.rand(8, 2) < 0.5
    printed, H, W, C = Printed(X, Y, gaussian(X, Y)), random.rand(8, 4), random.rand(4, 4), random.rand(4, 4)
    L = laplacian(H.T @ H)

    def numerical(f, at):
        return approx_fprime(at.ravel(), lambda flat: f(flat.reshape(at.shape)), 1e-7).reshape(at.shape)

    close = {"rtol": 1e-4, "atol": 1e-4}
    np.testing.assert_allclose(printed.gradient_H(H, W, C), numerical(lambda H: printed.smooth(H, W, C, L), H), **close)
    np.testing.assert_allclose(
        printed.gradient_W(H, W, C, L), numerical(lambda W: printed.smooth(H, W, C, L), W), **close
    )
    np.testing.assert_allclose(numerical(lambda C: printed.smooth(H, W, C, L), printed.best_C(H, W)), 0, **close)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kernel", ["exact", "nystrom"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-8), ("float32", 2e-3)])
def test_the_fast_path_equals_the_printed_updates(shape, kernel, dtype, tolerance):
    X, Y = problem(**SHAPES[shape])
    S = gaussian(dense(X), Y)
    if kernel == "nystrom":
        marks = np.random.RandomState(3).permutation(len(Y))[:12]
        S = S[:, marks] @ np.linalg.pinv(S[np.ix_(marks, marks)], 1e-6) @ S[marks]
        values, vectors = np.linalg.eigh(S)
        S = vectors[:, -8:] * values[-8:] @ vectors[:, -8:].T
        np.fill_diagonal(S, 1)
    model = MCUL(n_unobserved=2, kernel=kernel, n_landmarks=12, kernel_rank=8, dtype=dtype, tol=0, random_state=3)
    model.set_params(**LAMBDAS, max_iter=25).fit(X, Y)
    printed = Printed(dense(X), Y, S)
    H, W, history = printed.fit(np.hstack([Y, random_memberships(len(Y), 2, 3)]), model.max_iter)
    np.testing.assert_allclose(model.H_, H, atol=tolerance)
    np.testing.assert_allclose(model.objective_, history, rtol=tolerance)
    scores = np.hstack([model.decision_function(X), model.discovered_scores(X)])
    np.testing.assert_allclose(scores, printed.X @ W, atol=tolerance)


@pytest.mark.parametrize("bounds", ["min-max", "clip"])
def test_a_long_run_is_paced_as_printed_and_does_not_drift(bounds):
    X, Y = problem()
    model = MCUL(n_unobserved=2, bounds=bounds, dtype="float64", tol=0, random_state=3, **LAMBDAS).fit(X, Y)
    bound = min_max if bounds == "min-max" else lambda H: H.clip(0, 1)
    start = np.hstack([Y, random_memberships(len(Y), 2, 3)])
    _, _, history = Printed(dense(X), Y, gaussian(dense(X), Y)).fit(start, 100, bound)
    np.testing.assert_allclose(model.objective_, history, rtol=1e-6)
    assert history[-1] < 1.01 * min(history)
    assert model.set_params(tol=1e-3).fit(X, Y).n_iter_ < 100


@pytest.mark.parametrize("shape", SHAPES)
def test_resting_blocks_sit_out_the_printed_updates(shape):
    X, Y = problem(**SHAPES[shape])
    model = MCUL(n_unobserved=2, dtype="float64", random_state=3, **LAMBDAS).fit(X, Y)
    printed, start = Printed(dense(X), Y, gaussian(dense(X), Y)), np.hstack([Y, random_memberships(len(Y), 2, 3)])
    H, W, history = printed.fit(start, model.n_iter_, tol=model.tol)
    np.testing.assert_allclose(model.H_, H, atol=1e-7)
    np.testing.assert_allclose(model.coef_, W[:-1].T, atol=1e-7)
    np.testing.assert_allclose(model.objective_, history, rtol=1e-7)
    assert not np.allclose(history, printed.fit(start, model.n_iter_)[2], rtol=1e-5)


@pytest.mark.parametrize("n_unobserved", [0, 2])
def test_resting_moves_no_fixed_point(n_unobserved):
    X, Y = problem()
    model = MCUL(n_unobserved=n_unobserved, dtype="float64", random_state=3, **LAMBDAS)
    resting, busy = (model.set_params(tol=tol)._start(Features(X), Y) for tol in (1e-4, 0))
    for _ in range(1500):
        resting.round()
        busy.round()
    assert (resting.H_rest.length, busy.H_rest.length) == (9, 0)
    np.testing.assert_allclose(resting.observed.H, busy.observed.H, atol=1e-4)
    np.testing.assert_allclose(resting.regression.W, busy.regression.W, atol=1e-4)


def test_extrapolating_the_gram_matrix_leads_where_the_exact_gradient_does():
    X, Y = problem()
    model = MCUL(n_unobserved=2, dtype="float64", tol=0, random_state=3, **LAMBDAS).fit(X, Y)
    start = np.hstack([Y, random_memberships(len(Y), 2, 3)])
    H, _, history = Printed(dense(X), Y, gaussian(dense(X), Y)).fit(start, 100, first_order=False)
    assert model.objective_[-1] == pytest.approx(history[-1], rel=1e-3)
    assert abs(model.H_ - H).mean() < 1e-3


def paced(objectives):
    pace = Pace()
    for objective in objectives:
        pace.record(objective)
    return pace


def test_a_rise_restarts_the_momentum():
    assert paced([9, 8, 7]).theta > 0
    assert paced([9, 8, 7, 7.5]).theta == 0


def test_a_descent_ends_when_it_is_quiet_or_only_rises_and_not_where_it_turns():
    assert paced([9, *[8] * 11]).settled(1e-4)
    assert paced([9, *np.linspace(8, 8.1, 26)]).settled(1e-4)
    hump = 8 - 1e-4 * np.arange(-15, 15) ** 2
    assert not any(paced([9, *hump[:end]]).settled(1e-4) for end in range(len(hump)))


def test_a_weak_penalty_is_tuned_on_weights_that_have_converged():
    X, Y = problem()
    train, valid, point = Features(compact(X[10:])), Features(compact(X[:10])), {"lambda3": 0.01, "lambda4": 0.001}
    model = MCUL(lambda1=1000.0, tol=0, random_state=0)
    on_path = model.path(train, Y[10:], None, valid)(point)
    np.testing.assert_allclose(
        on_path, model.set_params(**point).fit(train, Y[10:]).decision_function(valid), atol=0.02
    )


def test_single_precision_hardly_moves_the_fit():
    data = load_dataset("synthetic")
    X, Y = make_fold(data, Split()).X_train, data.Y[make_fold(data, Split()).train]
    fast, exact = (MCUL(n_unobserved=3, max_iter=15, dtype=t, random_state=0).fit(X, Y) for t in ("float32", "float64"))
    np.testing.assert_allclose(fast.objective_, exact.objective_, rtol=1e-4)
    np.testing.assert_allclose(fast.decision_function(X), exact.decision_function(X), atol=1e-3)


def test_the_norm_bound_is_a_bound_and_tight_without_negative_entries():
    A = np.random.RandomState(0).randn(30, 30)
    A += A.T
    assert norm_bound(A) >= np.linalg.norm(A, 2)
    assert 1 <= norm_bound(abs(A)) / np.linalg.norm(abs(A), 2) < 1.001


def test_clustering_equals_the_printed_steps():
    X, Y = problem()
    S, q = gaussian(dense(X), Y), Y.shape[1]
    start = H = random_memberships(len(Y), 3, 0)
    for _ in range(2):  # the first two steps have no momentum
        full = np.hstack([Y, H])
        H = min_max(H - ((full @ full.T - S) @ full)[:, q:] / (3 * (norm_bound(1.0 * Y.T @ Y) + norm_bound(H.T @ H))))
    kernel = similarity(Features(X), Y > 0, "exact", F64, 0)
    np.testing.assert_allclose(factorise(kernel, Y.astype(float), start, rounds=2), H, atol=1e-9)


def test_lsml_u_is_lsml_with_further_columns():
    X, Y = problem()
    np.testing.assert_allclose(LSMLU().fit(X, Y).decision_function(X), LSML().fit(X, Y).decision_function(X), atol=1e-5)
    found = LSMLU(n_unobserved=2, rho=0.01, random_state=0).fit(X, Y).discovered_scores(X)
    clusters = unobserved_labels(Features(compact(X)), Y > 0, 2, 0)
    assert all(np.corrcoef(found[:, i], clusters[:, i])[0, 1] > 0.3 for i in range(2))


@pytest.mark.parametrize(
    ("plain", "wider", "points"),
    [
        (LSML(), LSMLU(random_state=0), [{"rho": 0.25}, {"rho": 4.0}, {"rho": 16.0}]),
        (Glocal(random_state=0), GlocalU(random_state=0), [{"lambda5": 0.001}, {"lambda5": 1.0}, {"lambda5": 100.0}]),
    ],
)
def test_a_u_form_is_tuned_on_its_plain_forms_fits_which_rank_points_as_its_own_do(plain, wider, points):
    data = load_dataset("synthetic")
    fold, wider = make_fold(data, Split()), wider._at({"n_unobserved": 3})
    train, valid, Y, truth = Features(fold.X_train), Features(fold.X_test), data.Y[fold.train] > 0, data.Y[fold.test]
    path, plain_path = (model.path(train, Y, None, valid) for model in (wider, plain))
    assert all(path(point) is plain_path(point) for point in points)
    on_path = [average_precision(truth, path(point)) for point in points]
    whole = [wider._at(point).fit(train, Y).score(valid, truth) for point in points]
    np.testing.assert_allclose(on_path, whole, atol=0.01)
    assert np.argmax(on_path) == np.argmax(whole)
    assert np.array_equal(path({"n_unobserved": 3}), wider.fit(train, Y).decision_function(valid))
    assert not np.array_equal(plain.path(train, ~Y, None, valid)(points[0]), plain_path(points[0]))


def test_the_path_is_close_to_whole_fits_and_forgets_the_order_of_points():
    data = load_dataset("synthetic")
    fold, model = make_fold(data, Split()), MCUL(n_unobserved=3, random_state=0)
    Y, truth = data.Y[fold.train] > 0, data.Y[fold.test]
    path = model._path(Features(fold.X_train), Y, None, Features(fold.X_test))
    points = [{}, {"lambda4": 1.0}, {"lambda3": 125.0}, {"lambda1": 10.0}]
    scores = [path(point) for point in points]
    for point, found in zip(points, scores, strict=True):
        whole = model._at(point).fit(fold.X_train, Y).score(fold.X_test, truth)
        assert average_precision(truth, found) == pytest.approx(whole, abs=0.01)
        assert np.array_equal(path(point), found)
