"""DLCL (Huang, Xu, Wang, Feng and Yamanishi, 2020), from the paper's Algorithm 1."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils import check_random_state

from mlrun.arrays import Array, Matrix, csr
from mlrun.methods.base import Count, CountOrZero, DiscoveringEstimator, PathScores, Positive, Seed, Weight, estimator
from mlrun.methods.llsf import Descent
from mlrun.methods.numerics.algebra import laplacian, min_max
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.products import add_product, product
from mlrun.methods.numerics.ridge import Ridge

START_ALPHA = 1.0
BLEND_STEPS = 20  # β is a multiple of 1/20


def _padded_inverse(A: Array) -> Array:
    """Invert a Gram matrix, which is singular if a column is empty or repeated. The padding just exceeds rounding."""
    return np.linalg.inv(A.astype(np.float64) + np.diag(100 * np.finfo(A.dtype).eps * A.diagonal() + 1e-12))


def _memberships(X: Matrix, Y: Array, V: Array, ratio: float) -> Iterator[Array]:
    """Yield each round's U of X ≈ UV, whose first columns are held near Y by `ratio` = λ₂/λ₁."""
    labels, q = csr(Y).astype(X.dtype), Y.shape[1]
    while True:
        inverse = _padded_inverse(V @ V.T + np.diag(ratio * (np.arange(len(V)) < q)))
        U = add_product(product(X, (V.T @ inverse).astype(X.dtype)), labels, (ratio * inverse[:q]).astype(X.dtype))
        low, scale = min_max(U.min(axis=0), U.max(axis=0))
        U -= low
        U *= scale
        yield U.clip(0, 1, out=U)
        V = _padded_inverse(U.T @ U) @ product(X.T, U).T


def _best_blend(residual: Array, direction: Array, step: int) -> int:
    """Find the β, in twentieths, with the least ‖residual − β·direction‖₁. That is convex, so walk down from `step`."""
    error = cache(lambda step: abs(step / BLEND_STEPS * direction - residual).sum(axis=1).sum(dtype=np.float64))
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
        random = check_random_state(self.random_state)
        latent = random.random_sample((features.n, self.n_unobserved)).astype(self.dtype)
        V = random.random_sample((Y.shape[1] + self.n_unobserved, features.d))
        memberships = _memberships(features.typed(latent.dtype), Y, V, self.lambda2 / self.lambda1)
        self._descend(features, Y, latent, memberships if self.n_unobserved else None)

    def _path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        """Ȳ reaches the observed labels only through L. So find it at the default λ₃, λ₄ and α, then fit W alone."""
        defaults = {name: getattr(DLCL, name) for name in ("lambda3", "lambda4", "alpha")}

        @lru_cache(maxsize=2)
        def latent(**point: Any) -> Array:
            return self._at(point)._learn(train, Y, known).latent_

        return lambda point: self._at(point)._descend(train, Y, latent(**(point | defaults)), None)._scores(valid)

    def _descend(self, features: Features, Y: Array, latent: Array, memberships: Iterator[Array] | None) -> Self:
        """Run the rounds from this Ȳ. Without `memberships`, it is held."""
        features, q, step = features.with_constant() if self.fit_intercept else features, Y.shape[1], BLEND_STEPS // 2
        X, labels, cross = features.typed(latent.dtype), csr(Y).astype(latent.dtype), features.cross(Y)
        start = Ridge(features, np.hstack([Y, latent]), centre=False).weights(START_ALPHA)
        descent, observed = Descent(features, start.astype(latent.dtype)), product(labels.T, labels)
        for count in range(self.max_iter):
            if memberships or not count:
                mixed = self.alpha * product(labels.T, latent)
                links = np.block([[observed, mixed], [mixed.T, self.alpha * latent.T @ latent]])
                lengths = np.sqrt(np.append(observed.diagonal(), (latent**2).sum(axis=0))).clip(1e-6)
                L = laplacian(links / lengths / lengths[:, None])
                descent.set_problem(np.hstack([cross, product(X.T, latent)]), self.lambda3 * L)
            descent.step(self.lambda4)
            if memberships:
                scores = product(X, descent.W)
                direction = next(memberships) - scores
                step = _best_blend(Y - scores[:, :q], direction[:, :q], step)
                latent = scores[:, q:] + step / BLEND_STEPS * direction[:, q:]
        self._keep_weights(descent.W, self.fit_intercept)
        self.latent_, self.n_labels_, self.n_iter_ = latent, q, self.max_iter
        return self
