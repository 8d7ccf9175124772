"""A feature matrix together with the work that fits on it can share."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from mlrun.arrays import Array, Matrix, compact, csr
from mlrun.methods.numerics.products import add_product, product

T = TypeVar("T")

CACHE_BYTES = 1 << 30


def fingerprint(mask: Array) -> Hashable:
    """A short name for a boolean matrix, for use in the name of a shared result."""
    return mask.shape, hashlib.blake2b(np.packbits(mask).tobytes(), digest_size=16).digest()


def beside(X: Matrix, columns: Array) -> Matrix:
    """X with further columns, sparse if X is."""
    return np.hstack([X, columns]) if isinstance(X, np.ndarray) else sparse.hstack([X, csr(columns)], format="csr")


def label_scatter(Y: Array) -> Array:
    """YᵀY of the centred labels."""
    return Features(compact(Y)).gram() - np.outer(Y.sum(axis=0), Y.sum(axis=0)) / len(Y)


class Cache:
    """Results by name. Past `limit` bytes the least recently used are dropped, and computed again on demand."""

    def __init__(self, limit: int = CACHE_BYTES) -> None:
        self.limit, self._held = limit, 0
        self._items: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()

    def get(self, name: Hashable, compute: Callable[[], T]) -> T:
        if name not in self._items:
            value = compute()
            self._items[name] = value, _size(value)
            self._held += _size(value)
            # The newest item always stays: its user holds it in memory anyway.
            while len(self._items) > 1 and self._held > self.limit:
                self._held -= self._items.popitem(last=False)[1][1]
        self._items.move_to_end(name)
        return self._items[name][0]


def _size(value: Any) -> int:
    if isinstance(value, sparse.csr_array):
        return value.data.nbytes + value.indices.nbytes
    if isinstance(value, tuple):
        return sum(map(_size, value))
    return getattr(value, "nbytes", 0)


class Features:
    """X (float64, dense or CSR) with a bounded cache of what has been derived from it.

    A plain `fit` wraps X for the length of the call. An experiment keeps one `Features` per fold, so that
    Gram matrices, factorisations and neighbours serve every method, condition and grid point. Shared
    results are functions of their names alone and must never be written to.
    """

    def __init__(self, X: Matrix, cache: Cache | None = None, name: Hashable = ()) -> None:
        self.X = X
        self.n, self.d = X.shape
        self.name = uuid4() if name == () else name  # what two matrices share is kept under both names
        self._cache = cache or Cache()

    def shared(self, name: Hashable, compute: Callable[[], T]) -> T:
        return self._cache.get((self.name, name), compute)

    def derived(self, name: Hashable, compute: Callable[[], Matrix]) -> "Features":
        """Another matrix that uses the same cache."""
        return Features(self.shared(name, compute), self._cache, (self.name, name))

    def rows(self, indices: Array) -> "Features":
        name = hashlib.blake2b(indices.tobytes(), digest_size=16).digest()
        return self.derived(("rows", name), lambda: self.X[indices])

    def with_constant(self) -> "Features":
        """X with a last column of ones."""
        return self.derived("constant", lambda: beside(self.X, np.ones((self.n, 1))))

    def typed(self, dtype: DTypeLike) -> Matrix:
        """X in this precision."""
        return self.X if dtype == self.X.dtype else self.shared(np.dtype(dtype).name, lambda: self.X.astype(dtype))

    def mean(self) -> Array:
        return self.shared("mean", lambda: np.asarray(self.X.mean(axis=0)).ravel())

    def squared_lengths(self) -> Array:
        return self.shared("lengths", lambda: np.asarray((self.X * self.X).sum(axis=1)).ravel())

    def gram(self) -> Array:
        """XᵀX, which is d x d: ask for it only when d is small."""
        return self.shared("gram", lambda: product(self.X.T, self.X))

    def scatter(self) -> Array:
        """XᵀX of the centred features, in a new array."""
        return self.gram() - self.n * np.outer(self.mean(), self.mean())

    def normal(self, dtype: np.dtype) -> Callable[[Array], Array]:
        """W ↦ XᵀXW, through the Gram matrix only where that is the cheaper way."""
        if self.d**2 < (6 * self.X.size + 20 * self.n if sparse.issparse(self.X) else 2 * self.X.size):
            return self.gram().astype(dtype, copy=False).dot
        X = self.typed(dtype)
        return lambda W: product(X.T, product(X, W))

    def cross(self, Y: Array, centre: bool = False) -> Array:
        """XᵀY, of the centred features if asked."""
        few = Y.dtype == bool and sparse.issparse(self.X)
        XY = product(self.X.T, compact(Y) if few else np.asarray(Y, dtype=np.float64))
        return add_product(XY, -self.mean()[:, None], Y.sum(axis=0, keepdims=True)) if centre else XY
