"""Linear and kernel ridge regression, with the closed form for leaving a row out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, sparse

from mlrun.arrays import Array, Matrix
from mlrun.methods.numerics.products import product
from mlrun.methods.stack.labels import LeftOut, TrainingLabels

LARGEST_FACTOR = 6000  # with more rows and more columns than this, only the first columns are used
LANDMARKS = 1024
GAMMA = 2.0
_ROWS = 4096  # at a time


@dataclass(frozen=True, eq=False)
class Ridge:
    """min ‖XW + b − T‖² + alpha(‖W‖² + ‖b‖²)."""

    weights: Array
    intercept: Array
    leverage: Array
    """The share of each training row's own target in its fitted value."""

    @classmethod
    def fit(cls, X: Matrix, labels: TrainingLabels, alpha: float) -> Self:
        unused = X.shape[1] - LARGEST_FACTOR if min(X.shape) > LARGEST_FACTOR else 0
        if unused:
            X = X[:, :-unused]
        alpha = max(alpha, 1e-5 * labels.n)  # less would be lost in the rounding of float32 sums
        ones = np.ones((labels.n, 1), np.float32)
        X = sparse.hstack([X, ones], format="csr") if sparse.issparse(X) else np.hstack([X, ones])
        W, leverage = (_dual if X.shape[1] > labels.n else _primal)(X, labels.targets, alpha)
        return cls(np.pad(W[:-1], ((0, unused), (0, 0))), W[-1].copy(), leverage)

    def evidence(self, X: Matrix, left_out: LeftOut) -> list[Array]:
        scores = X @ self.weights + self.intercept
        if left_out.rows is not None:
            leverage = self.leverage[left_out.rows, None]
            scores = (scores - leverage * left_out.targets) / (1 - leverage)
        return [scores.astype(np.float32, copy=False)]


def _primal(X: Matrix, T: Array, alpha: float) -> tuple[Array, Array]:
    inverse = _inverse_gram(X.T, alpha)
    blocks = (X[start : start + _ROWS] for start in range(0, len(T), _ROWS))
    leverage = np.concatenate([(block * product(block, inverse)).sum(axis=1) for block in blocks])
    return inverse @ product(X.T, T), leverage


def _dual(X: Matrix, T: Array, alpha: float) -> tuple[Array, Array]:
    inverse = _inverse_gram(X, alpha)
    return product(X.T, inverse @ T), 1 - alpha * inverse.diagonal()


def _inverse_gram(A: Matrix, alpha: float) -> Array:
    """(AAᵀ + alpha I)⁻¹."""
    gram = product(A, A.T)
    gram[np.diag_indices_from(gram)] += alpha
    return np.ascontiguousarray(linalg.inv(gram.T, overwrite_a=True, check_finite=False, assume_a="pos").T)


@dataclass(frozen=True, eq=False)
class KernelRidge:
    """Ridge on the Gaussian similarity of unit rows to some of the training rows (Nyström's method)."""

    landmarks: Array
    ridge: Ridge

    @classmethod
    def fit(cls, X: Array, labels: TrainingLabels, alpha: float, random: np.random.Generator) -> Self:
        landmarks = X[random.permutation(labels.n)[:LANDMARKS]]
        among = _gaussian(landmarks.astype(np.float64), landmarks) + 0.01 * np.eye(len(landmarks))
        whiten = linalg.inv(linalg.cholesky(among), assume_a="upper triangular").astype(np.float32)
        fitted = Ridge.fit(_gaussian(X, landmarks) @ whiten, labels, alpha)
        return cls(landmarks, Ridge(whiten @ fitted.weights, fitted.intercept, fitted.leverage))

    def evidence(self, X: Array, left_out: LeftOut) -> list[Array]:
        return self.ridge.evidence(_gaussian(X, self.landmarks), left_out)


def _gaussian(X: Array, landmarks: Array) -> Array:
    similarity = X @ (GAMMA * landmarks.T)
    similarity -= GAMMA
    return np.exp(similarity, out=similarity)
