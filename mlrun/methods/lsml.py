"""LSML (Huang et al., 2019), as its first author's program computes it."""

import math
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Self

import numpy as np
from scipy import linalg

from mlrun.arrays import Array, compact
from mlrun.methods.base import Count, MultiLabelEstimator, PathScores, Point, Positive, Weight, estimator
from mlrun.methods.numerics.algebra import ahead, inner, laplacian, momentum, prime_blas, soft
from mlrun.methods.numerics.features import Features, fingerprint
from mlrun.methods.numerics.products import add_product, product
from mlrun.methods.numerics.ridge import Ridge, Spectrum

SMALL_SPECTRUM = 2500  # up to this size the eigendecomposition costs less than tuning saves by it
NEGLIGIBLE = 1e-5  # a change in a weight


class _Products:
    """A = XᵀX, B = XᵀY, G = YᵀY and their spectral norms: all that the rounds need of the data.

    If `rotated`, the weights are in the basis of X's principal directions, where A is diagonal.
    """

    def __init__(self, features: Features, Y: Array, dtype: np.dtype, rotated: bool = False) -> None:
        features, labels = features.with_constant(), compact(Y)
        self.start: Callable[[float], Array]
        self.A: Callable[[Array], Array]
        self.lift: Callable[[Array], Array]
        if rotated:
            basis = Spectrum(features, centre=False)
            B, values = basis.project(Y), basis.values[:, None]
            diagonal = values.astype(dtype)
            self.start, self.A, self.lift = lambda rho: B / (values + rho), lambda W: diagonal * W, basis.lift
        else:
            ridge = Ridge(features, Y, centre=False)
            B, self.start, self.A, self.lift = ridge.cross, ridge.weights, features.normal(dtype), np.asarray
        G = product(labels.T, labels)
        self.B, self.G = B.astype(dtype, order="C"), G.astype(dtype)
        self.norm_A = features.gram_norm()
        self.norm_B, self.norm_G = math.sqrt(linalg.eigvalsh(B.T @ B)[-1]), float(linalg.eigvalsh(G)[-1])


@estimator
class LSML(MultiLabelEstimator):
    """Label-specific features with missing labels. Over weights W and label correlations C ≥ 0, minimise

        ½‖XW − YC‖² + (λ₁/2)‖YC − Y‖² + λ₂‖W‖₁ + λ₃‖C‖₁ + λ₄ tr(W Lap(C) Wᵀ)

    by accelerated proximal steps from C = 0 and the ridge solution with penalty `rho`. X has a constant
    column, penalised like the rest. The steps are short and W stays near its start, so `rho` matters most.

    `objective_` is the program's own measure of progress, which counts non-zeros in place of the ℓ₁ norms
    and drops the halves. Rounds stop once it moves by at most `tol` of itself. `correlations_` is C.
    """

    ignores_known = True
    _precision = "float64"

    rho: Positive = 1.0
    lambda1: Weight = 100.0
    lambda2: Weight = 1e-5
    lambda3: Weight = 1e-3
    lambda4: Weight = 1e-5
    max_iter: Count = 30
    tol: Weight = 0.01

    def _targets(self, features: Features, Y: Array) -> Array:
        """Return the matrix to learn. It may be real-valued, and have further columns after the observed labels."""
        return Y

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        self._solve(_Products(features, self._targets(features, Y), np.dtype(self._precision)))

    def _path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        """Make fits in single precision, and keep their scores for LSML-U, which is tuned on the same ones.

        They take all their rounds: the penalties act more with each, so a short run favours values that are too large.
        """

        @cache
        def products(rotated: bool) -> _Products:
            return _Products(train, self._targets(train, Y), np.dtype(np.float32), rotated)

        def compute(model: LSML) -> Array:
            data = products(min(train.n, train.d) <= SMALL_SPECTRUM)
            # Only soft thresholding depends on the basis. Momentum carries it about rounds²/8 times.
            if model.lambda2 * model.max_iter**2 / 8 > NEGLIGIBLE * model._lipschitz(data):
                data = products(False)
            return model._solve(data)._linear(valid, slice(Y.shape[1]))

        def scores(point: Point) -> Array:
            model = self._at(point)
            name: tuple[object, ...] = "path", type(self), valid.name, fingerprint(Y), repr(model.get_params())
            return train.shared(name, lambda: compute(model))

        return scores

    def _lipschitz(self, data: _Products) -> float:
        return math.sqrt(2) * math.hypot(data.norm_A, data.norm_B, (1 + self.lambda1) * data.norm_G)

    def _solve(self, data: _Products) -> Self:
        prime_blas()
        lip = self._lipschitz(data)
        W = W_before = W_ahead = np.ascontiguousarray(data.start(self.rho), data.B.dtype)
        AW = AW_before = AW_ahead = data.A(W)
        C = C_before = GC = GC_before = np.zeros_like(data.G)
        BW = data.B.T @ W
        self.objective_: list[float] = []
        # Products are linear, so those made for the objective also give the extrapolated points' products.
        for theta in islice(momentum(), self.max_iter):
            L = laplacian(C)
            if data.norm_A + self.lambda4 * np.linalg.norm(L + L.T, 1) > lip:  # else no direction curves enough
                lip = self._backtrack(lip, W - W_ahead, AW - AW_ahead, L)
            C_ahead, GC_ahead = ahead(C, C_before, theta), ahead(GC, GC_before, theta)
            C, C_before = self._step_C(data, lip, C_ahead, GC_ahead, BW), C
            W_ahead, AW_ahead = ahead(W, W_before, theta), ahead(AW, AW_before, theta)
            W, W_before = self._step_W(data, lip, W_ahead, AW_ahead, C), W
            AW_before, GC_before = AW, GC
            AW, GC, BW = data.A(W), data.G @ C, data.B.T @ W
            self.objective_.append(self._progress(data, W, AW, BW, C, GC, L))
            if self._converged():
                break
        self._keep_weights(data.lift(W))
        self.correlations_, self.n_iter_ = C, len(self.objective_)
        return self

    def _backtrack(self, lip: float, D: Array, AD: Array, L: Array) -> float:
        """Raise `lip` until it bounds the curvature along W's last step D. That step is not redone.

        The smooth part is quadratic in W, so this is the usual test of sufficient decrease.
        """
        curvature, size = inner(D, AD) + 2 * self.lambda4 * inner(D.T @ D, L), inner(D, D)
        while curvature > lip * size > 0:
            lip *= 10
        return lip

    def _step_C(self, data: _Products, lip: float, C: Array, GC: Array, BW: Array) -> Array:
        gradient = (1 + self.lambda1) * GC - BW - self.lambda1 * data.G
        return np.maximum(C - (gradient + self.lambda3) / lip, 0)

    def _step_W(self, data: _Products, lip: float, W: Array, AW: Array, C: Array) -> Array:
        L = laplacian(C)
        gradient = add_product(AW.copy(), data.B, -C)
        if self._correlations_matter(L, lip):
            add_product(gradient, W, self.lambda4 * (L + L.T))
        gradient *= -1 / lip
        gradient += W
        return soft(gradient, self.lambda2 / lip)

    def _correlations_matter(self, L: Array, lip: float) -> bool:
        """Tell whether the term in λ₄ moves a weight by more than rounding does."""
        return bool(self.lambda4 * L.diagonal().max() > 0.1 * np.finfo(L.dtype).eps * lip)

    def _progress(self, data: _Products, W: Array, AW: Array, BW: Array, C: Array, GC: Array, L: Array) -> float:
        """‖XW − YC‖² + λ₁‖YC − Y‖² + λ₂ nnz(W) + λ₃ nnz(C) + λ₄ tr(WLWᵀ), with L from the round's start."""
        YC_squared = inner(C, GC)
        correlation = inner(W.T @ W, L) if self._correlations_matter(L, self._lipschitz(data)) else 0.0
        return float(
            (inner(W, AW) - 2 * inner(BW, C) + YC_squared)
            + self.lambda1 * (YC_squared - 2 * inner(data.G, C) + float(np.trace(data.G)))
            + self.lambda2 * np.count_nonzero(W != 0)
            + self.lambda3 * np.count_nonzero(C > 0)
            + self.lambda4 * correlation
        )

    def _converged(self) -> bool:
        history = self.objective_
        if len(history) > 1 and abs(history[-1] - history[-2]) <= self.tol * history[-2]:
            return True
        return history[-1] <= 0
