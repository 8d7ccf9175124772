"""The array types that cross package boundaries, and the choice between dense and sparse."""

from collections.abc import Hashable, Iterable
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Array | sparse.csr_array

SPARSE_BELOW = 0.15  # the density under which sparse products beat BLAS


def compact(X: Matrix) -> Matrix:
    """X in float64, as CSR if it is mostly zero and dense if not, however it came."""
    filled = np.count_nonzero(X) if isinstance(X, np.ndarray) else X.count_nonzero()
    if filled < SPARSE_BELOW * X.shape[0] * X.shape[1]:
        rows = csr(X)
        if max(rows.nnz, *rows.shape) < 2**31:  # parts of scikit-learn take no wider indices
            rows.indices, rows.indptr = sparse.safely_cast_index_arrays(rows, np.int32)
        return rows
    return np.ascontiguousarray(dense(X), dtype=np.float64)


def csr(A: Matrix) -> sparse.csr_array:
    """A as CSR in float64."""
    if isinstance(A, np.ndarray) and A.dtype == bool:  # NumPy searches a flat mask many times faster than a matrix
        rows, columns = np.divmod(np.flatnonzero(A), max(A.shape[1], 1))
        index = np.int32 if A.size < 2**31 else np.int64
        starts = rows.searchsorted(np.arange(len(A) + 1))
        return sparse.csr_array((np.ones(rows.size), columns.astype(index), starts.astype(index)), A.shape)
    return sparse.csr_array(A, dtype=np.float64)


def dense(A: Matrix) -> Array:
    return A.toarray() if sparse.issparse(A) else A


def row_groups(X: Matrix, *others: Iterable[Hashable]) -> Array:
    """Number the rows so that equal ones share a number, counting from 0 in the order of first appearance.

    Each of `others` holds one more value for each row, such as its text. An empty row is a copy of nothing.
    """
    if isinstance(X, np.ndarray):
        some = X[:, :: X.shape[1] // 16 + 1]
        sums = (some * np.cos(np.arange(some.shape[1]))).sum(axis=1)
    else:
        X = X if X.has_sorted_indices else X.sorted_indices()
        sums = X @ np.cos(np.arange(X.shape[1]))
    # Equal rows have equal weighted sums, so only rows that share theirs need to be compared.
    _, which, counts = np.unique(sums, return_inverse=True, return_counts=True)
    suspects, further = np.flatnonzero(counts[which] > 1), [list(values) for values in others]
    rows = csr(X[suspects])
    rows.eliminate_zeros()
    first_copy = np.arange(X.shape[0])
    seen: dict[Hashable, int] = {}
    for row, (start, stop) in zip(suspects.tolist(), pairwise(rows.indptr.tolist()), strict=True):
        content = (
            rows.indices[start:stop].tobytes(),
            rows.data[start:stop].tobytes(),
            *(each[row] for each in further),
        )
        if any(content):
            first_copy[row] = seen.setdefault(content, row)
    return np.unique(first_copy, return_inverse=True)[1]
