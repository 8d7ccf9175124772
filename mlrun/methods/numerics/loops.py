"""Loops that Numba compiles on first use, and keeps on disk. Importing Numba takes a second, so import this late.

A sparse matrix comes as its three arrays: `starts`, `places` and `values`. Dense arrays are in C order.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import uint32, uint64
from numba.core import cgutils
from numba.extending import intrinsic

from mlrun.arrays import Array
from mlrun.compiled import compiled

WIDTH, ROWS = 64, 256  # a product works on this many columns and rows at a time, which stay in cache


def _vector_step(_: Any, target: Any, i: Any, scale: Any, source: Any, j: Any) -> Any:
    """Row i of `target` += `scale` · row j of `source`, for rows of WIDTH numbers.

    As one vector operation this is twice as fast as Numba's loop, which tests for overlap and length every time.
    """

    def generate(context: Any, code: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(args[2].type, WIDTH)
        starts = (context.make_array(signature.args[k])(context, code, args[k]).data for k in (0, 3))
        to, of = (code.gep(code.bitcast(p, vector.as_pointer()), [k]) for p, k in zip(starts, args[1::3], strict=True))
        first = code.insert_element(vector(None), args[2], ir.IntType(32)(0))
        spread = code.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))
        scaled = code.fmul(spread, code.load(of, align=1), flags=["contract"])
        code.store(code.fadd(code.load(to, align=1), scaled, flags=["contract"]), to, align=1)

    return numba.void(target, numba.intp, target.dtype, source, numba.intp), generate


def _stack_room(_: Any, like: Any) -> Any:
    """Room for WIDTH numbers on the stack. No array can overlap it, so a loop keeps it in registers."""

    def generate(context: Any, code: Any, signature: Any, args: Any) -> Any:
        number = context.get_data_type(like.dtype)
        return code.bitcast(cgutils.alloca_once(code, ir.VectorType(number, WIDTH)), number.as_pointer())

    return numba.types.CPointer(like.dtype)(like), generate


_add_row: Any = intrinsic(_vector_step)
_room: Any = intrinsic(_stack_room)


@compiled
def gather(out: Array, starts: Array, places: Array, values: Array, strips: Array) -> None:
    """out += AB for a CSR matrix A, and B as `strips` of WIDTH columns."""
    total = numba.carray(_room(out), WIDTH)
    for top in range(0, len(out), ROWS):
        for s in range(len(strips)):
            strip, left = strips[s], uint64(s * WIDTH)
            for i in range(top, min(top + ROWS, len(out))):
                for k in range(WIDTH):
                    total[k] = 0
                for at in range(uint64(starts[i]), uint64(starts[i + 1])):
                    _add_row(total, 0, values[at], strip, places[at])
                for k in range(uint64(min(WIDTH, out.shape[1] - s * WIDTH))):
                    out[i, left + k] += total[k]


@compiled
def scatter(strips: Array, starts: Array, places: Array, values: Array, B: Array) -> None:
    """The `strips` of a matrix += AᵀB for a CSR matrix A."""
    row = numba.carray(_room(B), WIDTH)
    row[:] = 0
    for top in range(0, len(B), ROWS):
        for s in range(len(strips)):
            strip, left = strips[s], uint64(s * WIDTH)
            for i in range(top, min(top + ROWS, len(B))):
                for k in range(uint64(min(WIDTH, B.shape[1] - s * WIDTH))):
                    row[k] = B[i, left + k]
                for at in range(uint64(starts[i]), uint64(starts[i + 1])):
                    _add_row(strip, places[at], values[at], row, 0)


@compiled
def pairs(
    out: Array, starts: Array, places: Array, values: Array, B_starts: Array, B_places: Array, B_values: Array
) -> None:
    """out += AB for CSR matrices A and B."""
    for i in range(len(out)):
        for at in range(starts[i], starts[i + 1]):
            a, scale = places[at], values[at]
            for other in range(uint64(B_starts[a]), uint64(B_starts[a + 1])):
                out[i, uint32(B_places[other])] += scale * B_values[other]


@compiled
def finish_chain(total: Array, scores: Array, order: Array, effects: Array) -> None:
    """Pass each prediction of 1 down a classifier chain, and add the `scores`, which are in `order`, to `total`."""
    for i in range(len(scores)):
        row = scores[i]
        for link in range(len(row)):
            total[i, uint64(order[link])] += row[link]
            if row[link] > 0.5:
                for later in range(link + 1, len(row)):
                    row[later] -= effects[later, link]


@compiled
def sum_where(A: Array, mask: Array, slope: float, offset: float) -> Array:
    """Per column, the sum of slope·A + offset over the entries of `mask`."""
    total = np.zeros(A.shape[1])
    for i in range(len(A)):
        for k in range(A.shape[1]):
            total[k] += mask[i, k] * (slope * A[i, k] + offset)
    return total


@compiled
def add_where(out: Array, A: Array, mask: Array, slopes: Array, offsets: Array) -> None:
    """out += slopes·A + offsets in the entries of `mask`, with a slope and an offset for each column."""
    for i in range(len(A)):
        for k in range(A.shape[1]):
            out[i, k] += mask[i, k] * (slopes[k] * A[i, k] + offsets[k])
