"""The array types that cross package boundaries, and the choice between dense and sparse."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # an ndarray or a SciPy CSR array; SciPy ships no types to name the union

SPARSE_BELOW = 0.15  # the density under which sparse products beat BLAS


def compact(X: Matrix) -> Matrix:
    """X in float64, as CSR if it is mostly zero and dense if not, however it came."""
    filled = X.count_nonzero() if sparse.issparse(X) else np.count_nonzero(X)
    if filled < SPARSE_BELOW * X.shape[0] * X.shape[1]:
        X = sparse.csr_array(X, dtype=np.float64)
        if max(X.nnz, *X.shape) < 2**31:  # parts of scikit-learn take no wider indices
            X.indices, X.indptr = sparse.safely_cast_index_arrays(X, np.int32)
        return X
    return np.ascontiguousarray(dense(X), dtype=np.float64)


def dense(A: Matrix) -> Array:
    return A.toarray() if sparse.issparse(A) else A
