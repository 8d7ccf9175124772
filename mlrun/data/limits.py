"""Size limits, so that a small damaged file is refused before it exhausts memory."""

import math
import os
from collections.abc import Sequence
from typing import NamedTuple

from mlrun.data.cells import parse_finite
from mlrun.errors import DataError

FACTOR = "MLRUN_LIMIT_FACTOR"


class Limit(NamedTuple):
    default: int
    unit: str

    @property
    def value(self) -> int:
        text = os.environ.get(FACTOR) or "1"
        if not 0 < (factor := parse_finite(text) or 0) < 1e9:
            raise DataError(f"{FACTOR} is {text!r}; it must be a positive number, such as 10")
        return int(self.default * factor)

    def check(self, amount: float, what: str) -> None:
        if amount > self.value:
            advice = f"If the file is sound and you have the memory, raise the limits with {FACTOR}=10."
            raise DataError(f"{what} is past the limit of {self.value:,} {self.unit}. {advice}")


BYTES = Limit(2**30, "bytes")
STREAMED = Limit(2**33, "bytes")  # for a file that is never held whole
LABELS = Limit(200_000, "labels")
WIDTH = Limit(5_000_000, "columns")
LINES = Limit(20_000_000, "lines")
CELLS = Limit(250_000_000, "cells")
# Values that a file only implies. A few bytes can ask for any number of them, so fewer are allowed.
IMPLIED = Limit(25_000_000, "values")


def check_shape(shape: Sequence[int], what: str, *, dense: bool) -> None:
    WIDTH.check(max(shape, default=0), what)
    CELLS.check(math.prod(shape) if dense else 0, what)


def check_labels(rows: int, labels: int, file: str) -> None:
    LABELS.check(labels, f"The number of labels in {file}")
    CELLS.check(rows * labels, f"The label matrix of {file}")
