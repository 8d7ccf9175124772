"""MCUL: multi-label learning with missing and completely unobserved labels."""

from typing import Literal

import numpy as np

from mlrun.arrays import Array
from mlrun.methods.base import Count, CountOrZero, DiscoveringEstimator, PathScores, Positive, Seed, Weight, estimator
from mlrun.methods.mcul.solver import Lambdas, Regression, Solver
from mlrun.methods.numerics.algebra import fixed_seed, prime_blas
from mlrun.methods.numerics.clustering import random_memberships
from mlrun.methods.numerics.features import Features, fingerprint
from mlrun.methods.numerics.kernel import LANDMARKS, RANK, KernelKind, similarity
from mlrun.methods.numerics.products import product
from mlrun.methods.numerics.ridge import Ridge
from mlrun.methods.registry import Point

START_ALPHA = 2.0
PATH_H_ROUNDS, PATH_W_ROUNDS, PATH_C_EVERY = 6, 10, 4


@estimator
class MCUL(DiscoveringEstimator):
    """Minimise, over W, C and the completed labels 0 ≤ H = [H_o, H_u] ≤ 1,

        ½‖XW − HC‖² + (λ₀/4)‖S − HHᵀ‖² + (λ₁/2)‖H_o − Y‖² + (λ₂/2)‖HC − H‖² + (λ₃/2)tr(WLWᵀ) + λ₄‖W‖₁.

    S is a Gaussian kernel of the rows, L the Laplacian of the cosines between H's columns, and H_u has
    `n_unobserved` columns; with none this is MCUL-O. After each step H is clipped at 0, and then its columns are
    rescaled by min-max as in the paper, or with `bounds="clip"` clipped at 1. The fit ends after `max_iter` rounds,
    or once ‖ΔW‖² is below `tol`·‖W‖² and the objective has stopped falling: ten rounds have moved it by less than
    `tol` of itself, or 25 in a row have raised it. The observed labels' columns of H and W sit out up to nine rounds
    after a step that is small beside √`tol`. With `tol=0`, every round updates everything.
    """

    ignores_known = True

    n_unobserved: CountOrZero = 0
    lambda0: Weight = 0.1
    lambda1: Positive = 100.0
    lambda2: Weight = 100.0
    lambda3: Weight = 1.0
    lambda4: Weight = 0.03
    max_iter: Count = 100
    tol: Weight = 1e-4
    bounds: Literal["min-max", "clip"] = "min-max"
    kernel: KernelKind = "auto"
    n_landmarks: Count = LANDMARKS
    kernel_rank: Count = RANK
    dtype: Literal["float32", "float64"] = "float32"
    random_state: Seed = None

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        solver = self._solve(features, Y, self.max_iter)
        self._keep_weights(solver.regression.W)
        self.H_ = np.hstack([block.H for block in solver.columns])
        self.C_ = solver.regression.E + np.eye(self.H_.shape[1], dtype=self.dtype)
        self.objective_, self.n_iter_ = solver.pace.objective, len(solver.pace.objective)

    def _solve(self, features: Features, Y: Array, rounds: int) -> Solver:
        solver = self._start(features, Y)
        while len(solver.pace.objective) < rounds and not solver.settled():
            solver.round()
        return solver

    def _start(self, features: Features, Y: Array) -> Solver:
        """Start from H = [Y, random], W by ridge regression on H, and C = I."""
        prime_blas()
        dtype, seed = np.dtype(self.dtype), fixed_seed(self.random_state)
        kernel = similarity(features, Y, self.kernel, dtype, seed, self.n_landmarks, self.kernel_rank)
        H_u = random_memberships(features.n, self.n_unobserved, seed)
        W = features.shared(("mcul start", fingerprint(Y)), lambda: _ridge_weights(features, Y))
        if self.n_unobserved:
            W = np.hstack([W, _ridge_weights(features, H_u)])
        regression = Regression(features.with_constant(), W.astype(dtype, order="C"), self._lambdas())
        return Solver(regression, kernel, Y, H_u, clip=self.bounds == "clip", tol=self.tol)

    def _lambdas(self) -> Lambdas:
        return Lambdas(*map(float, (self.lambda0, self.lambda1, self.lambda2, self.lambda3, self.lambda4)))

    def _path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        """H barely depends on λ₂, λ₃ and λ₄: find it once for the other values, then solve for W and C alone."""
        seeded = {"random_state": fixed_seed(self.random_state)}

        def scores(point: Point) -> Array:
            model, base = self._at(point), self._at(seeded | _deciding_H(point))
            name = "mcul path", fingerprint(Y), repr(base.get_params())
            regression = train.shared(name, lambda: base._solve(train, Y, base._H_rounds()).regression)
            W = regression.refit(model._lambdas(), model._W_rounds(), PATH_C_EVERY)
            return product(valid.with_constant().X, W[:, : Y.shape[1]])

        return scores

    def _W_rounds(self) -> int:
        """W nears its solution in rounds that grow as 1/√λ₃. Before that it is near ridge's, and looks too good."""
        return min(self.max_iter, round(PATH_W_ROUNDS / min(max(self.lambda3, 1e-6), 1) ** 0.5))

    def _H_rounds(self) -> int:
        """A few rounds are enough if λ₁ keeps H_o near Y. If not, H_o drifts, and a short run looks too good."""
        held = self.lambda1 >= max(100, 1000 * self.lambda0)
        return min(PATH_H_ROUNDS, self.max_iter) if held else self.max_iter


def _deciding_H(point: Point) -> Point:
    return {name: value for name, value in point.items() if name not in ("lambda2", "lambda3", "lambda4")}


def _ridge_weights(features: Features, H: Array) -> Array:
    ridge = Ridge(features, H)
    W = ridge.weights(START_ALPHA)
    return np.vstack([W, ridge.intercept(W)])
