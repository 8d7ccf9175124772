"""Matrix products with a dense result, whichever factors are sparse."""

import math
from typing import Any

import numpy as np
from numpy import uint64
from scipy import linalg, sparse

from mlrun.arrays import Array, dense
from mlrun.compiled import compiled

# For fewer multiplications or columns SciPy's own product serves, and Numba need not be loaded.
FEW_MULTIPLICATIONS, FEW_COLUMNS = 1 << 20, 12
WIDTH, ROWS = 64, 256  # a loop works on this many columns and rows at a time, which stay in cache


def product(A: Any, B: Any) -> Array:
    """AB. Where A is sparse, this is several times faster than SciPy's."""
    if not _worth_compiling(A, B):
        return np.ascontiguousarray(dense(A @ B))
    return add_product(np.zeros((A.shape[0], B.shape[1]), np.result_type(A.dtype, B.dtype, np.float32)), A, B)


def add_product(out: Array, A: Any, B: Any) -> Array:
    """out += AB, in the precision of `out`, and with no temporary copy if it is in C order."""
    if _worth_compiling(A, B):
        _add_sparse_product(out, A, B)
    elif isinstance(A, np.ndarray) and isinstance(B, np.ndarray) and A.size and B.size and out.flags.c_contiguous:
        linalg.get_blas_funcs("gemm", [out])(1, B.T, A.T, 1, out.T, overwrite_c=True)
    else:
        out += dense(A @ B)
    return out


def _worth_compiling(A: Any, B: Any) -> bool:
    if getattr(A, "format", "") not in ("csr", "csc") or B.ndim != 2:
        return False
    if A.shape[1] != B.shape[0]:  # compiled loops check no bounds
        raise ValueError(f"matrices of shapes {A.shape} and {B.shape} cannot be multiplied")
    return B.shape[1] > FEW_COLUMNS and A.nnz * B.shape[1] > FEW_MULTIPLICATIONS


def _add_sparse_product(out: Array, A: Any, B: Any) -> None:
    def parts(M: Any) -> tuple[Array, Array, Array]:
        # One type of index, as each further one would be compiled anew.
        places = M.indices.astype(np.int32, copy=False).view(np.uint32)
        return M.indptr.astype(np.int64), places, M.data.astype(out.dtype, copy=False)

    if sparse.issparse(B):
        add_sparse_by_sparse(out, *parts(A.tocsr()), *parts(B.tocsr()))
        return
    columns = [slice(left, left + WIDTH) for left in range(0, B.shape[1], WIDTH)]
    strips = _aligned_zeros((len(columns), len(B if A.format == "csr" else out), WIDTH), out.dtype)
    spare_row = _aligned_zeros((WIDTH,), out.dtype)
    if A.format == "csr":
        for strip, part in zip(strips, columns, strict=True):
            strip[:, : B.shape[1] - part.start] = B[:, part]
        _add_rows(out, *parts(A), strips, spare_row)
    else:
        _add_transposed(strips, *parts(A), np.ascontiguousarray(B, out.dtype), spare_row)
        for strip, part in zip(strips, columns, strict=True):
            out[:, part] += strip[:, : B.shape[1] - part.start]


def _aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """Zeros that start on a cache line. Vectors that straddle two lines load at half the speed."""
    room = np.zeros(math.prod(shape) + 64, dtype)
    first = -room.ctypes.data % 64 // dtype.itemsize
    return room[first : first + math.prod(shape)].reshape(shape)


# In these loops a CSR matrix comes as its three arrays: `starts`, `places` and `values`. Indices are made unsigned,
# which spares Numba's test for negative ones.


@compiled
def _add_rows(out: Array, starts: Array, places: Array, values: Array, strips: Array, total: Array) -> None:
    """out += AB, for B as `strips` of WIDTH columns. Adding four rows of B at a time saves storing the `total`."""
    for top in range(0, len(out), ROWS):
        for s in range(len(strips)):
            B, left = strips[s], uint64(s * WIDTH)
            for i in range(top, min(top + ROWS, len(out))):
                for k in range(WIDTH):
                    total[k] = 0
                rest = starts[i + 1] - (starts[i + 1] - starts[i]) % 4
                for at in range(starts[i], rest, 4):
                    a0, a1, a2, a3 = values[at], values[at + 1], values[at + 2], values[at + 3]
                    j0, j1, j2, j3 = places[at], places[at + 1], places[at + 2], places[at + 3]
                    for k in range(WIDTH):
                        total[k] += a0 * B[j0, k] + a1 * B[j1, k] + a2 * B[j2, k] + a3 * B[j3, k]
                for at in range(rest, starts[i + 1]):
                    a0, j0 = values[at], places[at]
                    for k in range(WIDTH):
                        total[k] += a0 * B[j0, k]
                for k in range(uint64(min(WIDTH, out.shape[1] - s * WIDTH))):
                    out[i, left + k] += total[k]


@compiled
def _add_transposed(strips: Array, starts: Array, places: Array, values: Array, B: Array, row: Array) -> None:
    """The `strips` of a matrix += AᵀB."""
    for top in range(0, len(B), ROWS):
        for s in range(len(strips)):
            out, left = strips[s], uint64(s * WIDTH)
            for i in range(top, min(top + ROWS, len(B))):
                for k in range(uint64(min(WIDTH, B.shape[1] - s * WIDTH))):
                    row[k] = B[i, left + k]
                for at in range(uint64(starts[i]), uint64(starts[i + 1])):
                    a, j = values[at], places[at]
                    for k in range(WIDTH):
                        out[j, k] += a * row[k]


@compiled
def add_sparse_by_sparse(
    out: Array, starts: Array, places: Array, values: Array, B_starts: Array, B_places: Array, B_values: Array
) -> None:
    """out += AB for CSR matrices A and B."""
    for i in range(len(out)):
        for at in range(starts[i], starts[i + 1]):
            a, scale = places[at], values[at]
            for other in range(uint64(B_starts[a]), uint64(B_starts[a + 1])):
                out[i, B_places[other]] += scale * B_values[other]
