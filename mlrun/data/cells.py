"""What a piece of text means: a number in some country's spelling, a date, or nothing."""

import math
import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy import sparse

from mlrun.arrays import Array
from mlrun.errors import DataError
from mlrun.wording import quoted

_MISSING = {"", "?", "na", "n/a", "n.a.", "nan", "null", "#n/a", "<na>", "#nv", "\\n"}
STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""  # in either quotes, with escapes
MARKS = (".", ",")
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " "})
_GROUPING = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
# A number with something attached: $5, 5 kg, (5), 5-, <5, '5 or ="5".
_DECORATED = re.compile(
    r"""-?(?:[$€£¥<>~('=]"?|[A-Z]{3} )\s?-?[\d.,][\d., ]*[)"]?|-?\d[\d.,]*(?:\s?[$€£¥-]|\s[^\W\d]{1,3})"""
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d){{1,2}}|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{4}})(?:[t, ]+{_TIME})?|{_TIME}",
    re.IGNORECASE,
)
_NUMBER_CHARACTERS = b"0123456789.eE+-?"
_BLOCK_CHARACTERS = 2**18


def _number_pattern(mark: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{3}})+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+| ?%)?")


_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def spelling_key(text: str) -> str:
    """Make a key that ignores letter case, spacing, a final full stop and the encoding of accents."""
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if key.removesuffix(".0").isdecimal():  # pandas writes 3 so in a column that has gaps
        return key.removesuffix(".0")
    return key.removesuffix(".") if key[-2:-1].isalpha() else key


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def read_number(cell: str, mark: str) -> float | None:
    """The number that a cell holds if `mark` is the decimal mark; None if it then holds none."""
    text = cell if cell.isascii() else cell.translate(_TYPOGRAPHY)
    if not _NUMBERS[mark].fullmatch(text):
        return None
    return float(text.translate(_GROUPING[mark]).replace("%", "e-2"))


def looks_like_number(cell: str) -> bool:
    return any(read_number(cell, mark) is not None for mark in MARKS)


def is_quantity(cell: str) -> bool:
    """Whether a cell is a number, perhaps with a unit or a sign attached."""
    return looks_like_number(cell) or (len(cell) < 40 and bool(_DECORATED.fullmatch(cell.translate(_TYPOGRAPHY))))


def is_date(cell: str) -> bool:
    return _DATE.fullmatch(cell) is not None


def parse_number(text: str) -> float | None:
    """Parse a number, or return None. Python's own `float` would also take 1_000 and the digits of other scripts."""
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
    line = data[:-1].replace(b"?", b"nan").translate(bytes.maketrans(b" :\n", b",,,"))
    if not line or (b"?" in data and (b"-?" in data or b"+?" in data)):
        return None
    kind = np.float64 if line.translate(None, b"0123456789,") else np.int64  # whole numbers parse far faster
    try:
        numbers = np.loadtxt([line.decode()], kind, delimiter=",", comments=None, ndmin=1).astype(np.float64)
    except ValueError:
        return None
    return numbers.reshape(repeats, -1) if numbers.size == count and not np.isinf(numbers).any() else None


def parse_pairs(text: str, separators: str, counts: list[int], width: int) -> sparse.csr_array | None:
    """Parse rows of `counts` pairs of an index and a value in bulk. Return None if anything is unusual."""
    pairs = parse_bulk(text, separators, sum(counts))
    if pairs is None or not ((pairs[:, 0] >= 0) & (pairs[:, 0] < width) & (pairs[:, 0] == np.floor(pairs[:, 0]))).all():
        return None
    rows = csr_from_pairs(pairs, counts, width)
    rows.sum_duplicates()
    return rows if rows.nnz == len(pairs) else None


def csr_from_pairs(pairs: Array, counts: list[int], width: int) -> sparse.csr_array:
    starts = np.cumsum([0, *counts], dtype=np.int32)
    return sparse.csr_array((pairs[:, 1].copy(), pairs[:, 0].astype(np.int32), starts), shape=(len(counts), width))


def by_index(pairs: Iterable[tuple[str, str]], width: int, where: str) -> dict[int, str]:
    """Check the indices of a sparse row."""
    cells: dict[int, str] = {}
    for word, value in pairs:
        if (index := parse_finite(word)) is None or not index.is_integer() or not 0 <= index < width:
            raise DataError(f"{where} sets index {quoted(word)}, out of the range 0 to {width - 1}.")
        if index in cells:
            raise DataError(f"{where} sets index {index:.0f} twice. Keep one of the values.")
        cells[int(index)] = value
    return cells
