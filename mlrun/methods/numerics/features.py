"""A feature matrix together with the work that fits on it can share."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from time import perf_counter
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from mlrun.arrays import Array, Matrix, compact, csr, row_groups
from mlrun.compiled import compiled
from mlrun.methods.numerics.algebra import largest_eigenvalue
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


class _Item(NamedTuple):
    value: Any
    size: int
    work: dict[Hashable, float]
    """The seconds that it took, and those of each result that it was computed from."""


class Cache:
    """Results by name. Past `limit` bytes the least recently used are dropped, and computed again on demand.

    It also keeps a clock on which a result takes its time whether it is computed or found, so that a method is
    charged for the shared work that it uses, whichever method did that work first.
    """

    def __init__(self, limit: int = CACHE_BYTES) -> None:
        self.limit, self._held = limit, 0
        self._items: OrderedDict[Hashable, _Item] = OrderedDict()
        self._computing: list[dict[Hashable, float]] = []
        self._charged: set[Hashable] = set()
        self._saved = 0.0

    def get(self, name: Hashable, compute: Callable[[], T]) -> T:
        if name not in self._items:
            self._items[name] = self._compute(name, compute)
            self._held += self._items[name].size
            # The newest item always stays: its user holds it in memory anyway.
            while len(self._items) > 1 and self._held > self.limit:
                self._held -= self._items.popitem(last=False)[1].size
        self._items.move_to_end(name)
        item = self._items[name]
        self._saved += sum(seconds for part, seconds in item.work.items() if part not in self._charged)
        self._charged.update(item.work)
        if self._computing:
            self._computing[-1].update(item.work)
        return item.value

    def stopwatch(self) -> Callable[[], float]:
        """Start charging anew. The function gives the seconds that would have passed since, from an empty cache."""
        self._charged.clear()
        started = self._clock()
        return lambda: self._clock() - started

    def _clock(self) -> float:
        return perf_counter() + self._saved - compiled.startup_seconds

    def _compute(self, name: Hashable, compute: Callable[[], Any]) -> _Item:
        work: dict[Hashable, float] = {}
        paid_before, started = set(self._charged), self._clock()
        self._computing.append(work)
        try:
            value = compute()
        finally:
            self._computing.pop()
        of_parts = sum(seconds for part, seconds in work.items() if part not in paid_before)
        work[name] = max(self._clock() - started - of_parts, 0.0)
        self._charged.add(name)
        return _Item(value, _size(value), work)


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

    def stopwatch(self) -> Callable[[], float]:
        return self._cache.stopwatch()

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

    def variance(self) -> float:
        """The sum of the columns' variances."""
        return float(self.squared_lengths().mean() - self.mean() @ self.mean())

    def groups(self) -> Array:
        """A number for each row, which equal rows share."""
        return self.shared("equal rows", lambda: row_groups(self.X))

    def gram(self) -> Array:
        """XᵀX, which is d x d: ask for it only when d is small."""
        return self.shared("gram", lambda: product(self.X.T, self.X))

    def gram_norm(self) -> float:
        """‖XᵀX‖₂, its largest eigenvalue."""

        def compute() -> float:
            trace = float(self.squared_lengths().sum())
            if self.d == 1 or trace == 0:  # Lanczos cannot start
                return trace
            return largest_eigenvalue(self.normal(np.dtype(np.float64)), self.d)

        return self.shared("gram norm", compute)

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
