"""Exact nearest neighbours with a fixed rule for ties."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from mlrun.arrays import Array, Matrix, dense
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.products import product

_QUERIES = 64  # at a time, so that their distances stay in cache
_DECIMALS = 9


def has_unit_rows(X: Matrix) -> bool:
    """Whether every row has length 1, or is empty."""
    return set(row_norms(X).round(6)) <= {0, 1}


def nearest(train: Features, queries: Features | None, k: int, empty_apart: bool = False) -> Array:
    """Find each query's k nearest training rows, nearest first. The default queries are the training rows.

    A training row is not its own neighbour. Squared Euclidean distances are rounded to 1e-9, and ties go to the lower
    row. With `empty_apart`, the squared distance from a query with features to a training row with none is 1 more.
    """
    asking = train if queries is None else queries
    groups = min(train.n, max(256, 4 * k))
    lengths = train.squared_lengths()[:, None]
    empty = np.flatnonzero(empty_apart & (lengths == 0))
    found = np.empty((asking.n, k), dtype=np.int32)
    for start in range(0, asking.n, _QUERIES):
        part = slice(start, min(start + _QUERIES, asking.n))
        block = -2 * asking.X[part].T
        wide = sparse.issparse(train.X) and train.d > 4 * train.n
        # Training rows x queries, without each query's own squared length, which changes no order.
        distances = product(train.X, block if wide else np.ascontiguousarray(dense(block)))
        distances += lengths
        distances[empty] += asking.squared_lengths()[part] > 0
        size = distances.shape[1]
        if queries is None:
            distances[np.arange(part.start, part.stop), np.arange(size)] = np.inf
        # The k-th smallest of the groups' minima bounds the k-th distance, and leaves few rows to sort.
        minima = distances[: train.n // groups * groups].reshape(-1, groups, size).min(axis=0)
        bound = np.partition(minima, k - 1, axis=0)[k - 1] + 2 * 10.0**-_DECIMALS
        rows, query = np.divmod(np.flatnonzero(distances <= bound), size)
        exact = np.round(distances[rows, query] + asking.squared_lengths()[part][query], _DECIMALS)
        order = np.lexsort((exact, query))  # stable, and the rows already rise
        starts = query[order].searchsorted(np.arange(size))
        found[part] = rows[order][starts[:, None] + np.arange(k)]
    return found
