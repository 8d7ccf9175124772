"""LLSF (Huang, Li, Huang and Wu, 2015), as its first author's program computes it."""

import math
from typing import Self

import numpy as np

from mlrun.arrays import Array
from mlrun.methods.base import Count, MultiLabelEstimator, PathScores, Positive, Weight, estimator
from mlrun.methods.numerics.algebra import ahead, inner, momentum, prime_blas, soft
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.products import add_product
from mlrun.methods.numerics.ridge import Ridge


class Descent:
    """Accelerated proximal steps on ½‖XW − Y‖² + ½tr(WRWᵀ) + β‖W‖₁. DLCL takes them too.

    AW = XᵀXW is linear in W, so the one product of a step serves both the objective and the next extrapolation.
    """

    def __init__(self, features: Features, start: Array) -> None:
        prime_blas()
        self._normal, self._momentum = features.normal(start.dtype), momentum()
        self._norm = features.gram_norm()
        self.W = self._W_before = np.ascontiguousarray(start)
        self.AW = self._AW_before = self._normal(self.W)

    def set_problem(self, XY: Array, R: Array) -> None:
        self.XY, self.R = XY.astype(self.W.dtype), R.astype(self.W.dtype)
        # Where this bound is 0, so is the gradient, and any step length serves.
        self._lipschitz = math.sqrt(2) * math.hypot(self._norm, abs(np.linalg.eigvalsh(self.R)).max()) or 1.0

    def step(self, beta: float) -> None:
        theta = next(self._momentum)
        W, gradient = ahead(self.W, self._W_before, theta), ahead(self.AW, self._AW_before, theta)
        gradient -= self.XY
        W -= add_product(gradient, W, self.R) / self._lipschitz
        self._W_before, self.W = self.W, soft(W, float(beta) / self._lipschitz)
        self._AW_before, self.AW = self.AW, self._normal(self.W)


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

    def _solve(self, features: Features, Y: Array, dtype: type[np.floating]) -> Self:
        X = features.with_constant() if self.fit_intercept else features
        ridge, previous = Ridge(X, Y, centre=False), 0.0
        descent = Descent(X, ridge.weights(self.gamma).astype(dtype))
        columns = Y + 2.0**-52  # which gives a direction to a label that no row has
        columns /= np.linalg.norm(columns, axis=0)
        descent.set_problem(ridge.cross, self.alpha * (1 - columns.T @ columns))
        positives, self.objective_ = np.count_nonzero(Y), []
        for _ in range(self.max_iter):
            descent.step(self.beta)
            W = descent.W
            squares = inner(W, descent.AW) - 2 * inner(W, descent.XY) + positives + inner(W.T @ W, descent.R)
            self.objective_.append(progress := float(squares + self.beta * np.count_nonzero(W != 0)))
            if progress <= 0 or abs(progress - previous) <= self.tol:
                break
            previous = progress
        self._keep_weights(W, self.fit_intercept)
        self.n_labels_, self.n_iter_ = Y.shape[1], len(self.objective_)
        return self
