"""PML-MA (Chen, Lv, Huang, Fang, Wen, Xu and Li, 2026), as its authors' program computes it."""

import math
import warnings
from bisect import bisect_right
from typing import Literal

import numpy as np
from scipy import linalg, sparse
from sklearn.utils import check_random_state
from sklearn.utils.extmath import row_norms

from mlrun.arrays import Array, Matrix, compact, csr
from mlrun.methods.base import Count, MultiLabelEstimator, Positive, Seed, Weight, estimator
from mlrun.methods.numerics.algebra import inner, inverse, prime_blas, svt
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.neighbours import has_unit_rows, nearest
from mlrun.methods.numerics.products import product

NEIGHBOURS = 5
FEWER_ANCHORS = 1000, 5000, 9000  # from these numbers of rows, a half, a third and a quarter of them are anchors


def anchor_count(n: int) -> int:
    return math.ceil(n / (1 + bisect_right(FEWER_ANCHORS, n)))


def _graph(features: Features) -> sparse.csr_array:
    """A: the identity, plus a Gaussian weight for each row's nearest other rows."""
    n, X, k = features.n, features.X, min(NEIGHBOURS, features.n - 1)
    if not k:
        return csr(np.eye(n))
    neighbours = nearest(features, None, k, empty_apart=has_unit_rows(X))
    D = np.column_stack([row_norms(X - X[column], squared=True) for column in neighbours.T])
    weights = np.exp(-D / max(2 * D[:, 0].mean() ** 2, 1e-100))  # the mean is 0 if every row has a copy
    return sparse.eye_array(n) + sparse.csr_array((weights.ravel(), neighbours.ravel(), k * np.arange(n + 1)), (n, n))


def _squared_distances(features: Features, anchors: Matrix) -> Array:
    D = product(features.X, -2 * anchors.T)
    D += features.squared_lengths()[:, None]
    D += row_norms(anchors, squared=True)
    return D


@estimator
class PMLMA(MultiLabelEstimator):
    """Partial multi-label learning by modal alignment. Over W, the cleaned labels R, a rotation Q and V, reduce

        ‖KW − R‖² + ‖Y − RQᵀ‖² + λ₀‖R‖_* + α Σ S_ij‖(KW)_i − R_j‖² + β‖diag(R·1)K − RVᵀ‖² + γ‖W‖².

    K is a centred Gaussian kernel between the rows and some `anchors` among them, with a constant column. S links
    each row to its five nearest, and V holds each label's mean row of K. A score of ½ or more predicts a label.
    `confidences_` is R, which is 0 off the candidates.

    The program's slips are kept: its gradient counts YQ twice, `objective_` sums the lengths of R's columns in place
    of its singular values, and the rounds stop one after that has fallen by less than `tol` of itself.
    """

    ignores_known = True

    lambda0: Weight = 10.0
    alpha: Weight = 0.1
    beta: Weight = 0.1
    gamma: Positive = 1.0
    anchors: Literal["random", "first"] = "random"
    max_iter: Count = 50
    tol: Weight = 1e-4
    random_state: Seed = None

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        prime_blas()
        random = check_random_state(self.random_state)
        order = np.arange(features.n) if self.anchors == "first" else random.permutation(features.n)
        self.anchors_ = features.X[order[: anchor_count(features.n)]]
        K = _squared_distances(features, self.anchors_)
        # Where all rows are equal, their distances are only rounding error.
        self.width_ = 2 * K.mean() if K.mean() > 1e-14 * features.squared_lengths().mean() else math.inf
        means = np.exp(np.divide(K, -self.width_, out=K), out=K).mean(axis=0)
        K = np.hstack([np.subtract(K, means, out=K), np.ones((features.n, 1))])
        A = features.shared("neighbour graph", lambda: _graph(features))
        W, self.confidences_ = self._alternate(K, csr(A + A.T) / 2, A.sum(axis=1)[:, None], Y.astype(np.float64))
        self.dual_coef_, self.intercept_ = W[:-1].T, W[-1] - means @ W[:-1]
        self.n_iter_ = len(self.objective_)
        if abs(self.confidences_).max() > 100:
            warnings.warn("PMLMA diverged, as some rows are very many rows' neighbours; lower alpha", stacklevel=1)

    def _scores(self, features: Features) -> Array:
        return np.exp(_squared_distances(features, self.anchors_) / -self.width_) @ self.dual_coef_.T + self.intercept_

    def _own_predictions(self, features: Features, scores: Array) -> Array:
        return scores >= 0.5

    def _alternate(self, K: Array, S: Matrix, degrees: Array, Y: Array) -> tuple[Array, Array]:
        """Return W and R, given Δ's diagonal. R is as sparse as Y, and no RVᵀ is formed."""
        alpha, beta, squared_K, R = self.alpha, self.beta, row_norms(K, squared=True), Y
        M = inverse(Features(np.sqrt(1 + alpha * degrees) * K).gram() + self.gamma * np.eye(K.shape[1]))
        smoothed = (sparse.eye_array(len(K)) + alpha * S) @ K
        self.objective_: list[float] = []
        for _ in range(self.max_iter):
            labels, totals = compact(R.T), R.sum(axis=0)[:, None]
            W, V = product(labels, smoothed) @ M, product(labels, K) / np.where(totals, totals, 1)  # transposed
            Z, KV = np.hsplit((np.vstack([W, V]) @ K.T).T, 2)
            YQ, VV = Y @ linalg.polar(R.T @ Y)[0], V @ V.T

            alignment = R @ VV - R.sum(axis=1, keepdims=True) * KV
            gradient = 2 * ((2 + alpha * degrees) * R - Z - alpha * (S @ Z) - 2 * YQ + beta * alignment)
            lipschitz = 2 * np.linalg.norm(2 * np.eye(len(VV)) + beta * VV) + alpha * degrees.max()
            shrunk = svt(R - gradient / lipschitz, self.lambda0 / lipschitz)[0]
            R = (R * shrunk - Y * np.maximum(R - Y, 0)) / (R + 2.0**-52)

            sums = R.sum(axis=1)
            fit = inner(Z - R, Z - R) + Y.sum() - 2 * inner(YQ, R) + inner(R, R) + self.gamma * inner(W, W)
            smoothness = inner(degrees * Z, Z) + inner(degrees * R, R) - 2 * inner(Z, S @ R)
            misalignment = sums**2 @ squared_K + inner(R @ VV - 2 * sums[:, None] * KV, R)
            size = np.linalg.norm(R, axis=0).sum()
            self.objective_.append(float(fit + self.lambda0 * size + alpha * smoothness + beta * misalignment))
            if len(self.objective_) >= 3 and self.objective_[-2] > (1 - self.tol) * self.objective_[-3]:
                break
        return W.T, R
