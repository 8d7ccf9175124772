"""Numbers from text: one at a time, and in bulk."""

import math
from itertools import pairwise

import numpy as np
from scipy import sparse

from mlrun.arrays import Array

_NUMBER_CHARACTERS = b"0123456789.eE+-?"
_BLOCK_CHARACTERS = 2**18


def parse_number(text: str) -> float | None:
    """A number, or None. Python's own `float` would also take 1_000 and the digits of other scripts."""
    try:
        return float(text) if text.isascii() and "_" not in text else None
    except ValueError:
        return None


def parse_finite(text: str) -> float | None:
    number = parse_number(text)
    return number if number is not None and math.isfinite(number) else None


def blocks(rows: list[str]) -> list[slice]:
    """Runs of rows that are small enough for their scratch arrays to stay in the processor's cache."""
    ends = np.cumsum([len(row) for row in rows]) // _BLOCK_CHARACTERS
    cuts = [0, *(np.flatnonzero(np.diff(ends)) + 1).tolist(), len(rows)]
    return [slice(start, stop) for start, stop in pairwise(cuts)]


def parse_bulk(text: str, separators: str, repeats: int) -> Array | None:
    """Parse `repeats` groups of finite numbers or ?, each number followed by the next of `separators`.

    Returns None for anything else, and leaves it to a slower reader that can name the fault.
    """
    data = text.encode()
    if not repeats or data.translate(None, _NUMBER_CHARACTERS) != separators.encode() * repeats:
        return None
    count = len(separators) * repeats
    if len(data) == 2 * count:
        digits = np.frombuffer(data, dtype=np.uint8)[::2] - np.uint8(ord("0"))
        if (digits <= 9).all() and not data[1::2].translate(None, separators.encode()):
            return digits.astype(np.float64).reshape(repeats, -1)
    if b"?" in data:
        if b"-?" in data or b"+?" in data:
            return None
        data = data.replace(b"?", b"nan")
    line = data[:-1].translate(bytes.maketrans(b" :\n", b",,,"))
    if not line:
        return None
    kind = np.float64 if line.translate(None, b"0123456789,") else np.int64  # whole numbers parse far faster
    try:
        numbers = np.loadtxt([line.decode()], kind, delimiter=",", comments=None, ndmin=1).astype(np.float64)
    except ValueError:
        return None
    return numbers.reshape(repeats, -1) if numbers.size == count and not np.isinf(numbers).any() else None


def rows_from_pairs(pairs: Array, counts: list[int], width: int) -> sparse.csr_array | None:
    """CSR rows from (index, value) pairs and their number per row; None if an index is wrong or repeated."""
    index = pairs[:, 0]
    if not ((index >= 0) & (index < width) & (index == np.floor(index))).all():
        return None
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    rows = sparse.csr_array((pairs[:, 1].copy(), index.astype(np.int32), starts), shape=(len(counts), width))
    rows.sum_duplicates()
    return rows if rows.nnz == len(pairs) else None
