"""LLSF (Huang, Li, Huang and Wu, 2015), as its first author's program computes it."""

import math
from typing import Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import linalg

from mlrun.arrays import Array
from mlrun.methods.base import Count, MultiLabelEstimator, PathScores, Positive, Weight, estimator
from mlrun.methods.numerics.algebra import ahead, inner, largest_eigenvalue, momentum, prime_blas, soft
from mlrun.methods.numerics.features import Features, fingerprint
from mlrun.methods.numerics.products import add_product
from mlrun.methods.numerics.ridge import Ridge


class Descent:
    """Accelerated proximal steps on ½‖XW − Y‖² + ½tr(WRWᵀ) + β‖W‖₁. DLCL takes them too.

    AW = XᵀXW is linear in W, so the one product of a step serves both the objective and the next extrapolation.
    """

    def __init__(self, features: Features, start: Array, dtype: DTypeLike) -> None:
        prime_blas()
        self._normal, self._momentum = features.normal(np.dtype(dtype)), momentum()
        self._norm = features.shared("gram norm", lambda: _gram_norm(features))
        self.W = self._W_before = np.ascontiguousarray(start, dtype)
        self.AW = self._AW_before = self._normal(self.W)

    def lipschitz(self, R: Array) -> float:
        """√(2‖XᵀX‖₂² + 2‖R‖₂²). Where that is 0, so is the gradient, and any step length serves."""
        return math.sqrt(2) * math.hypot(self._norm, abs(linalg.eigvalsh(R, check_finite=False)).max()) or 1.0

    def step(self, XY: Array, R: Array, beta: float, lipschitz: float) -> None:
        theta = next(self._momentum)
        W, gradient = ahead(self.W, self._W_before, theta), ahead(self.AW, self._AW_before, theta)
        gradient -= XY
        add_product(gradient, W, R)
        gradient /= lipschitz
        W -= gradient
        self._W_before, self.W = self.W, soft(W, beta / lipschitz)
        self._AW_before, self.AW = self.AW, self._normal(self.W)

    def quadratic(self, XY: Array, R: Array) -> float:
        """‖XW − Y‖² + tr(WRWᵀ), less ‖Y‖²."""
        return inner(self.W, self.AW) - 2 * inner(self.W, XY) + inner(self.W.T @ self.W, R)


def _gram_norm(features: Features) -> float:
    trace = float(features.squared_lengths().sum())
    if features.d == 1 or trace == 0:  # Lanczos cannot start
        return trace
    return largest_eigenvalue(features.normal(np.dtype(np.float64)), features.d)


def _cosine_distances(Y: Array) -> Array:
    columns = Y + 2.0**-52  # which gives a direction to a label that no row has
    columns /= np.linalg.norm(columns, axis=0)
    return 1 - columns.T @ columns


@estimator
class LLSF(MultiLabelEstimator):
    """Label-specific features. With R = 1 − the cosines between Y's columns, minimise

        ½‖XW − Y‖² + (α/2)tr(WRWᵀ) + β‖W‖₁

    by accelerated proximal steps from the ridge solution with penalty `gamma`. A score of ½ or more predicts a label.
    `fit_intercept` gives X a constant column, which the authors' has not.

    `objective_` is the program's own measure of progress, which counts non-zeros in place of the ℓ₁ norm and drops
    the halves. Rounds stop once it moves by at most `tol`, or is not positive: R is indefinite, so it has no floor.
    """

    ignores_known = True

    alpha: Weight = 2.0**-5
    beta: Weight = 2.0**-3
    gamma: Positive = 0.1
    fit_intercept: bool = True
    max_iter: Count = 100
    tol: Weight = 1e-4

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        self._solve(features, Y, np.float64)

    def _path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        # Single precision is ample for choosing among grid points.
        return lambda point: self._at(point)._solve(train, Y, np.float32)._scores(valid)

    def _own_predictions(self, features: Features, scores: Array) -> Array:
        return scores >= 0.5

    def _solve(self, features: Features, Y: Array, dtype: DTypeLike) -> Self:
        X, labels = features.with_constant() if self.fit_intercept else features, fingerprint(Y)
        ridge, positives = Ridge(X, Y, centre=False), np.count_nonzero(Y)
        descent = Descent(X, X.shared(("llsf start", labels, self.gamma), lambda: ridge.weights(self.gamma)), dtype)
        XY = ridge.cross.astype(dtype)
        R = (self.alpha * features.shared(("cosine distances", labels), lambda: _cosine_distances(Y))).astype(dtype)
        lipschitz, previous = descent.lipschitz(R), 0.0
        self.objective_: list[float] = []
        for _ in range(self.max_iter):
            descent.step(XY, R, float(self.beta), lipschitz)
            progress = float(descent.quadratic(XY, R) + positives + self.beta * np.count_nonzero(descent.W != 0))
            self.objective_.append(progress)
            if progress <= 0 or abs(progress - previous) <= self.tol:
                break
            previous = progress
        self._keep_weights(descent.W if self.fit_intercept else np.vstack([descent.W, np.zeros(Y.shape[1])]))
        self.n_labels_, self.n_iter_ = Y.shape[1], len(self.objective_)
        return self
