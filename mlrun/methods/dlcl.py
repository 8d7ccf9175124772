"""DLCL (Huang, Xu, Wang, Feng and Yamanishi, 2020), from the paper's Algorithm 1."""

from functools import cache, lru_cache
from typing import Any, Literal

import numpy as np
from sklearn.utils import check_random_state

from mlrun.arrays import Array, compact, csr
from mlrun.methods.base import (
    Count,
    CountOrZero,
    DiscoveringEstimator,
    PathScores,
    Point,
    Positive,
    Seed,
    Weight,
    estimator,
)
from mlrun.methods.llsf import Descent
from mlrun.methods.numerics.algebra import inner, laplacian, min_max
from mlrun.methods.numerics.features import Features, fingerprint
from mlrun.methods.numerics.products import add_product, product
from mlrun.methods.numerics.ridge import Ridge

START_ALPHA = 1.0
BLEND_STEPS = 20  # β is a multiple of 1/20


def _padded_inverse(A: Array, dtype: np.dtype) -> Array:
    """Invert a Gram matrix, which is singular if a column is empty or repeated. The padding just exceeds rounding."""
    padding = 100 * np.finfo(dtype).eps * A.diagonal() + 1e-12
    return np.linalg.inv(A.astype(np.float64) + np.diag(padding))


class _Factors:
    """X ≈ UV, where U's first columns are held near Y by `ratio` = λ₂/λ₁. W has no part in this."""

    def __init__(self, features: Features, Y: Array, V: Array, ratio: float, dtype: np.dtype) -> None:
        self.X, self.Y, self.V, self.ratio = features.typed(dtype), csr(Y).astype(dtype), V, ratio
        self._positives, self._squared_X = np.nonzero(Y), float(features.squared_lengths().sum())

    def update(self) -> None:
        """Step 2. The inverse is applied to V and P, so that only sparse products have a row for each row of X."""
        q, dtype = self.Y.shape[1], self.X.dtype
        held = np.diag(self.ratio * (np.arange(len(self.V)) < q))
        inverse = _padded_inverse(self.V @ self.V.T + held, np.dtype(np.float64))
        U = product(self.X, (self.V.T @ inverse).astype(dtype))
        add_product(U, self.Y, (self.ratio * inverse[:q]).astype(dtype))
        low, scale = min_max(U.min(axis=0), U.max(axis=0))
        U -= low
        U *= scale
        self.U = U.clip(0, 1, out=U)
        UU, UX = U.T @ U, product(self.X.T, U).T
        self.V = _padded_inverse(UU, dtype) @ UX
        ones = U[self._positives]
        # ‖X − UV‖² + ratio·‖UP − Y‖², where the residual of a least-squares V is orthogonal to U.
        label_error = UU[:q, :q].trace(dtype=np.float64) - 2 * ones.sum(dtype=np.float64) + ones.size
        self.error = self._squared_X - inner(self.V, UX) + self.ratio * float(label_error)


def _best_blend(Y: Array, U: Array, scores: Array, step: int) -> int:
    """Step 3's β, in twentieths. ‖Y − βU − (1 − β)scores‖₁ is convex in β, so walk downhill from the last `step`."""
    residual, direction = Y - scores, U - scores

    @cache
    def error(step: int) -> float:
        left = direction * (step / BLEND_STEPS)
        left -= residual
        return float(np.abs(left, out=left).sum(axis=1).sum(dtype=np.float64))

    for move in (1, -1):
        while 0 < step + move < BLEND_STEPS and error(step + move) < error(step):
            step += move
    return step


@estimator
class DLCL(DiscoveringEstimator):
    """Discovering latent class labels. Ŷ = [Y, Ȳ] has `n_unobserved` new columns Ȳ, and P picks the others. Minimise

        ½‖XW − Ŷ‖² + (λ₁/2)‖X − UV‖² + (λ₂/2)‖UP − Y‖² + (λ₃/2)tr(WLWᵀ) + λ₄‖W‖₁  over W, V and 0 ≤ U ≤ 1.

    L is the Laplacian of the cosines between Ŷ's columns; those of a new column count `alpha` times. Each of
    `max_iter` rounds takes an accelerated step on W, solves for U and V, and sets Ȳ to the new columns of the blend of
    U and XW that is nearest to Y in the others. `latent_` is the last Ȳ.

    Ȳ and V start at random, and W by ridge regression. `fit_intercept` gives the X of XW a constant column, which the
    paper's has not.
    """

    ignores_known = True

    n_unobserved: CountOrZero = 0
    lambda1: Positive = 100.0
    lambda2: Positive = 1e4
    lambda3: Weight = 1.0
    lambda4: Weight = 0.1
    alpha: Weight = 0.5
    fit_intercept: bool = True
    max_iter: Count = 40
    dtype: Literal["float32", "float64"] = "float32"
    random_state: Seed = None

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        random, dtype, q = check_random_state(self.random_state), np.dtype(self.dtype), Y.shape[1]
        latent = random.random_sample((features.n, self.n_unobserved)).astype(dtype)
        V = random.random_sample((q + self.n_unobserved, features.d))
        factors, step = _Factors(features, Y, V, self.lambda2 / self.lambda1, dtype), BLEND_STEPS // 2
        targets = _Targets(features.with_constant() if self.fit_intercept else features, Y, latent)
        descent = targets.start()
        self.objective_: list[float] = []
        for _ in range(self.max_iter):
            L = self.lambda3 * targets.laplacian(self.alpha)
            descent.step(targets.cross, L, float(self.lambda4), descent.lipschitz(L))
            factors.update()
            if self.n_unobserved:
                U, scores = factors.U, product(targets.X, descent.W)
                step = _best_blend(Y, U[:, :q], scores[:, :q], step)
                targets.set_latent(scores[:, q:] + step / BLEND_STEPS * (U[:, q:] - scores[:, q:]))
            squares = descent.quadratic(targets.cross, L) + targets.gram.trace() + self.lambda1 * factors.error
            self.objective_.append(float(squares / 2 + self.lambda4 * abs(descent.W).sum(dtype=np.float64)))
        self._keep_weights(descent.W if self.fit_intercept else np.vstack([descent.W, np.zeros(len(V))]))
        self.latent_, self.n_iter_ = targets.latent, self.max_iter

    def _path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        """Ȳ reaches the observed labels only through L. So find it at the default λ₃, λ₄ and α, then fit W alone."""
        defaults = {name: getattr(DLCL, name) for name in ("lambda3", "lambda4", "alpha")}

        @lru_cache(maxsize=2)
        def latent(**point: Any) -> Array:
            model = self._at(point)
            return model._learn(train, Y, known).latent_ if model.n_unobserved else np.empty((train.n, 0), model.dtype)

        def scores(point: Point) -> Array:
            model = self._at(point)
            X, X_valid = (each.with_constant() if model.fit_intercept else each for each in (train, valid))
            targets = _Targets(X, Y, latent(**(point | defaults)))
            descent, L = targets.start(), model.lambda3 * targets.laplacian(model.alpha)
            lipschitz = descent.lipschitz(L)
            for _ in range(model.max_iter):
                descent.step(targets.cross, L, float(model.lambda4), lipschitz)
            return product(X_valid.X, descent.W[:, : Y.shape[1]])

        return scores


class _Targets:
    """Ŷ = [Y, Ȳ], kept as `cross` = XᵀŶ and `gram` = ŶᵀŶ. Only their columns for Ȳ ever change."""

    def __init__(self, features: Features, Y: Array, latent: Array) -> None:
        self.features, self.X, self.Y, self.q = features, features.typed(latent.dtype), Y, Y.shape[1]
        self._labels, new = compact(Y).astype(latent.dtype), latent.shape[1]
        self.cross = np.pad(features.cross(Y), ((0, 0), (0, new))).astype(latent.dtype)
        self.gram = np.pad(product(self._labels.T, self._labels), (0, new))
        self.set_latent(latent)

    def set_latent(self, latent: Array) -> None:
        self.latent, q = latent, self.q
        self.cross[:, q:] = product(self.X.T, latent)
        self.gram[:, q:] = np.vstack([product(self._labels.T, latent), latent.T @ latent])
        self.gram[q:] = self.gram[:, q:].T

    def laplacian(self, alpha: float) -> Array:
        lengths = np.sqrt(np.maximum(self.gram.diagonal(), 1e-12))
        weights = np.full_like(self.gram, alpha)
        weights[: self.q, : self.q] = 1
        return laplacian(weights * self.gram / lengths / lengths[:, None])

    def start(self) -> Descent:
        """The descent on W, from ridge regression on Ŷ."""

        def ridge(targets: Array) -> Array:
            return Ridge(self.features, targets, centre=False).weights(START_ALPHA)

        observed = self.features.shared(("dlcl start", fingerprint(self.Y)), lambda: ridge(self.Y))
        return Descent(self.features, np.hstack([observed, ridge(self.latent)]), self.latent.dtype)
