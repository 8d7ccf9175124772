"""Linear and kernel ridge regression, with the closed form for leaving a row out."""

from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

from mlrun.arrays import Array, Matrix, dense
from mlrun.methods.numerics.products import add_sparse_by_sparse, product
from mlrun.methods.stack.labels import LeftOut, TrainingLabels

LARGEST_FACTOR = 6000  # with more rows and more columns than this, only the first columns are used
KEPT_WEIGHTS = 400  # of each label, when there are many labels
LANDMARKS = 1024
SMALLEST_GROUP = 4  # of the rows whose centre may be a landmark
GAMMA = 2.0
_AT_A_TIME = 2048  # rows or labels

Parts: TypeAlias = tuple[Array, Array, Array]


def parts(A: sparse.csr_array) -> Parts:
    """A CSR array's row starts, columns and values, always in the same types, so that a loop compiles once."""
    return A.indptr.astype(np.int64, copy=False), A.indices.astype(np.int32, copy=False).view(np.uint32), A.data


def row_products(X: Matrix, W: Matrix) -> Array:
    """XW as a dense array. Unlike `product`, it rounds a sparse row in the same way in any company."""
    if not (sparse.issparse(X) and sparse.issparse(W)):
        return dense(X @ W)
    if X.shape[1] != W.shape[0]:  # compiled loops trust the shapes
        raise ValueError("the views differ in their number of features")
    products = np.zeros((X.shape[0], W.shape[1]), np.float32)
    add_sparse_by_sparse(products, *parts(X), *parts(W))
    return products


@dataclass(frozen=True, eq=False)
class Ridge:
    """min ‖XW + b − T‖² + alpha(‖W‖² + ‖b‖²)."""

    weights: Matrix
    intercept: Array
    leverage: Array
    """The share of each training row's own target in its fitted value. It is not saved."""
    unused: int = 0
    """How many of the last columns have no weights."""

    @classmethod
    def fit(cls, X: Matrix, labels: TrainingLabels, alpha: float) -> Self:
        unused = X.shape[1] - LARGEST_FACTOR if min(X.shape) > LARGEST_FACTOR else 0
        if unused:
            X = X[:, :-unused]
        alpha = max(alpha, 1e-5 * labels.n)  # less would be lost in the rounding of float32 sums
        ones = np.ones((labels.n, 1), np.float32)
        X = sparse.hstack([X, ones], format="csr") if sparse.issparse(X) else np.hstack([X, ones])
        W, leverage = (_dual if X.shape[1] > labels.n else _primal)(X, labels.targets, alpha)
        return cls(W[:-1], W[-1].copy(), leverage, unused)

    def evidence(self, X: Matrix, left_out: LeftOut) -> list[Array]:
        scores = row_products(X[:, : -self.unused] if self.unused else X, self.weights)
        scores += self.intercept
        if left_out.rows is not None:
            leverage = self.leverage[left_out.rows, None]
            scores -= leverage * left_out.targets
            scores /= 1 - leverage * left_out.count
        return [scores.astype(np.float32, copy=False)]

    def pruned(self) -> Self:
        """Keep only each label's largest weights. A training row can no longer be left out."""
        blocks = []
        for start in range(0, len(self.intercept), _AT_A_TIME):
            W = np.ascontiguousarray(self.weights[:, start : start + _AT_A_TIME].T)
            kept = min(KEPT_WEIGHTS, W.shape[1])
            least = np.partition(np.abs(W), -kept, axis=1)[:, [-kept]]
            blocks.append(sparse.csr_array(W * (np.abs(W) >= least)))
        return replace(self, weights=sparse.vstack(blocks).T.tocsr())


def _primal(X: Matrix, T: Matrix, alpha: float) -> tuple[Array, Array]:
    inverse = _inverse_gram(X.T, alpha)
    blocks = (X[start : start + _AT_A_TIME] for start in range(0, X.shape[0], _AT_A_TIME))
    leverage = np.concatenate([(block * product(block, inverse)).sum(axis=1) for block in blocks])
    if sparse.issparse(T):  # then so is TᵀX, for words
        return np.ascontiguousarray(product(T.T.tocsr() @ X, inverse).T), leverage
    return inverse @ product(X.T, T), leverage


def _dual(X: Matrix, T: Matrix, alpha: float) -> tuple[Array, Array]:
    inverse = _inverse_gram(X, alpha)
    return product(X.T, inverse @ T), 1 - alpha * inverse.diagonal()


def _inverse_gram(A: Matrix, alpha: float) -> Array:
    """(AAᵀ + alpha I)⁻¹."""
    gram = product(A, A.T)
    gram[np.diag_indices_from(gram)] += alpha
    return np.ascontiguousarray(linalg.inv(gram.T, overwrite_a=True, check_finite=False, assume_a="pos").T)


@dataclass(frozen=True, eq=False)
class KernelRidge:
    """Ridge on the Gaussian similarity of unit rows to some landmarks (Nyström's method)."""

    landmarks: Array
    ridge: Ridge

    @classmethod
    def fit(cls, X: Array, labels: TrainingLabels, alpha: float, landmarks: Array) -> Self:
        among = _gaussian(landmarks.astype(np.float64), landmarks) + 0.01 * np.eye(len(landmarks))
        whiten = linalg.inv(linalg.cholesky(among), assume_a="upper triangular").astype(np.float32)
        fitted = Ridge.fit(_gaussian(X, landmarks) @ whiten, labels, alpha)
        return cls(landmarks, replace(fitted, weights=whiten @ fitted.weights))

    def evidence(self, X: Array, left_out: LeftOut) -> list[Array]:
        return self.ridge.evidence(_gaussian(X, self.landmarks), left_out)


def group_centres(X: Array, random: np.random.Generator) -> Array:
    """Landmarks that are not rows: the mean direction of each group of similar rows. No row is in two groups."""
    X = random.permutation(np.unique(X, axis=0))[: 16 * LANDMARKS]
    size = max(SMALLEST_GROUP, len(X) // LANDMARKS)
    free, centres = np.ones(len(X), bool), []
    for _ in range(len(X) // size):
        similarity = np.where(free, X @ X[free.argmax()], -2)
        group = np.argpartition(similarity, -size)[-size:]
        centres.append(X[group].mean(axis=0))
        free[group] = False
    return normalize(centres or np.ones((1, X.shape[1]))).astype(np.float32)


def _gaussian(X: Array, landmarks: Array) -> Array:
    similarity = X @ (GAMMA * landmarks.T)
    similarity -= GAMMA
    return np.exp(similarity, out=similarity)
