"""Matrix products with a dense result, whichever factors are sparse."""

import math
from typing import Any

import numpy as np
from scipy import linalg, sparse

from mlrun.arrays import Array, dense

# For fewer multiplications or columns SciPy's own product serves, and Numba need not be loaded.
FEW_MULTIPLICATIONS, FEW_COLUMNS = 1 << 20, 12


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
    from mlrun.methods.numerics import loops

    def parts(M: Any) -> tuple[Array, Array, Array]:
        # One type of index, as each further one would be compiled anew.
        return M.indptr.astype(np.int64), M.indices.astype(np.int32, copy=False), M.data.astype(out.dtype, copy=False)

    if sparse.issparse(B):
        loops.pairs(out, *parts(A.tocsr()), *parts(B.tocsr()))
        return
    columns = [slice(left, left + loops.WIDTH) for left in range(0, B.shape[1], loops.WIDTH)]
    strips = _aligned((len(columns), len(B if A.format == "csr" else out), loops.WIDTH), out.dtype)
    if A.format == "csr":
        for strip, part in zip(strips, columns, strict=True):
            strip[:, : B.shape[1] - part.start] = B[:, part]
        loops.gather(out, *parts(A), strips)
    else:
        loops.scatter(strips, *parts(A), np.ascontiguousarray(B, out.dtype))
        for strip, part in zip(strips, columns, strict=True):
            out[:, part] += strip[:, : B.shape[1] - part.start]


def _aligned(shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """Zeros that start on a cache line. Vectors that straddle two lines load at half the speed."""
    room = np.zeros(math.prod(shape) + 64, dtype)
    return room[-room.ctypes.data % 64 // dtype.itemsize :][: math.prod(shape)].reshape(shape)
