"""Ridge regression for all labels at once, in whichever of the primal and the dual is smaller."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import linalg
from sklearn.utils import gen_batches

from mlrun.arrays import Array
from mlrun.methods.numerics.algebra import conjugate_gradient
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.products import product

# Sides of the square matrix, which is the smaller of the numbers of rows and features.
SMALL, LARGEST_SPECTRUM, LARGEST_FACTOR = 3000, 8000, 16000
LABELS = 1024  # at a time, which bounds the temporary arrays


def _normal_matrix(features: Features, centre: bool) -> Array:
    """Return a new array with XᵀX, or XXᵀ when d > n, of the centred features if asked."""
    X, n = features.X, features.n
    if centre and isinstance(X, np.ndarray):
        X = X - features.mean()  # more accurate than correcting the product, when columns are far from 0
        return X.T @ X if features.d <= n else X @ X.T
    if features.d <= n:
        return features.scatter() if centre else features.gram().copy()
    K = np.empty((n, n))
    transposed = X.T if isinstance(X, np.ndarray) else X.T.tocsr()
    for rows in gen_batches(n, 512):  # in blocks, as the sparse form of a full n x n product is large
        K[rows] = product(X[rows], transposed)
    if centre:
        K -= K.mean(axis=0)
        K -= K.mean(axis=1, keepdims=True)
    return K


class Spectrum:
    """The features in the basis Q of their principal directions, where (XQ)ᵀ(XQ) = diag(`values`).

    Q spans the rows of X, and so holds the weights of every ridge-like problem. It is never formed when d > n.
    """

    def __init__(self, features: Features, *, centre: bool) -> None:
        def decompose() -> tuple[Array, Array]:
            values, vectors = linalg.eigh(_normal_matrix(features, centre).T, overwrite_a=True, driver="evd")
            first = np.count_nonzero(values <= 1e-13 * max(values[-1], 0.0))
            return values[first:], vectors[:, first:]

        self.features, self.centre, self.dual = features, centre, features.d > features.n
        self.values, self._vectors = features.shared(("spectrum", centre), decompose)

    def rows(self, indices: Array) -> Array:
        """Return these rows of XQ."""
        if self.dual:
            return self._vectors[indices] * np.sqrt(self.values)
        rotated = product(self.features.X[indices], self._vectors)
        return rotated - self.features.mean() @ self._vectors if self.centre else rotated

    def project(self, Y: Array) -> Array:
        """Return (XQ)ᵀY."""
        if self.dual:
            return np.sqrt(self.values)[:, None] * (self._vectors.T @ Y)
        return self._vectors.T @ self.features.cross(Y, self.centre)

    def lift(self, W: Array) -> Array:
        """Return QW, which turns weights in this basis into weights of the original features."""
        if self.dual:
            return self.features.cross(self._vectors @ (W / np.sqrt(self.values)[:, None]), self.centre)
        return self._vectors @ W

    def apply(self, W: Array) -> Array:
        """Return XQW. The spectrum must not be centred."""
        if self.dual:  # with few labels, BLAS is up to twice as fast when the thin factor comes first
            return ((W.T * np.sqrt(self.values)) @ self._vectors.T).T
        return product(self.features.X, self.lift(W))


class Ridge:
    """min ‖XW + b − Y‖² + alpha‖W‖², with a free intercept b if `centre` and none otherwise.

    With `many_alphas`, one eigendecomposition serves every alpha of a small problem. Otherwise each alpha gets a
    Cholesky factor or conjugate gradients, whichever is less arithmetic, so that time grows smoothly with size.
    A caller that needs the eigendecomposition anyway gives the size up to which it has one, as `spectrum_up_to`.
    """

    def __init__(
        self, features: Features, Y: Array, *, centre: bool = True, many_alphas: bool = False, spectrum_up_to: int = 0
    ) -> None:
        self.features, self.Y, self.centre, self.many_alphas = features, Y, centre, many_alphas
        self._side = min(features.n, features.d)
        self._spectral = self._side <= max(spectrum_up_to, SMALL if many_alphas else 0)

    @cached_property
    def cross(self) -> Array:
        """XᵀY, centred if there is an intercept."""
        return self.features.cross(self.Y, self.centre)

    @cached_property
    def _normal(self) -> Array:
        return _normal_matrix(self.features, self.centre)

    @cached_property
    def _projected(self) -> tuple[Spectrum, Array]:
        spectrum = Spectrum(self.features, centre=self.centre)
        return spectrum, spectrum.project(self.Y)

    def weights(self, alpha: float) -> Array:
        features, q = self.features, self.Y.shape[1]
        if self._spectral:
            spectrum, projected = self._projected
            return spectrum.lift(projected / (spectrum.values + alpha)[:, None])
        solve, W = self._solver(alpha), np.empty((features.d, q))
        for labels in gen_batches(q, LABELS):
            if features.d <= features.n:
                W[:, labels] = solve(self.cross[:, labels])
            else:
                targets = self.Y[:, labels].astype(np.float64)
                W[:, labels] = features.cross(solve(self._centred(targets)), self.centre)
        return W

    def intercept(self, W: Array) -> Array:
        """Return b for the weights of a centred problem."""
        return self.Y.mean(axis=0) - self.features.mean() @ W

    def _solver(self, alpha: float) -> Callable[[Array], Array]:
        """Return a function that gives (A + alpha I)⁻¹B for the normal matrix A."""
        if self._side > SMALL and self._iterating_is_cheaper(alpha):
            return lambda B: conjugate_gradient(lambda V: self._apply(V, alpha), B)[0]
        if self.many_alphas:
            factor = _factor(self._normal.copy(), alpha)
        else:
            name = "cholesky", self.centre, alpha
            factor = self.features.shared(name, lambda: _factor(_normal_matrix(self.features, self.centre), alpha))
        return lambda B: linalg.cho_solve((factor, True), B, check_finite=False)

    def _iterating_is_cheaper(self, alpha: float) -> bool:
        """Tell whether conjugate gradients are less work than a factor, from the steps that a random column takes."""
        X, m, q = self.features.X, self._side, self.Y.shape[1]
        if m * (m - 5 * q) > LARGEST_FACTOR**2:  # the factor would take far more memory than the labels
            return True
        if isinstance(X, np.ndarray):  # work is counted in operations of a dense product
            forming, multiplying = m * X.size, 4 * X.size
        else:
            forming, multiplying = 100 * m * m, 16 * X.size
        factoring = forming + m**3 / 3 + 2 * m * m * q
        step = (q + 4) * (multiplying + 200 * m + 50 * max(X.shape))
        probe, affordable = np.random.RandomState(0).randn(m, 1), int(factoring / step)
        return conjugate_gradient(lambda V: self._apply(V, alpha), probe, affordable)[1] < affordable

    def _apply(self, V: Array, alpha: float) -> Array:
        features = self.features
        if features.d <= features.n:
            return features.cross(product(features.X, V), self.centre) + alpha * V
        return self._centred(product(features.X, features.cross(V, self.centre))) + alpha * V

    def _centred(self, columns: Array) -> Array:
        return columns - columns.mean(axis=0) if self.centre else columns


def _factor(A: Array, alpha: float) -> Array:
    A[np.diag_indices_from(A)] += alpha
    try:
        return linalg.cholesky(A.T, lower=True, overwrite_a=True, check_finite=False)
    except linalg.LinAlgError:
        cause = f"a ridge penalty of {alpha:g} is lost in rounding beside features this large"
        raise linalg.LinAlgError(f"{cause}; scale the features or raise the penalty") from None
