"""Typed columns before any is a feature or a label: what ARFF files, R files and tables have in common."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, Matrix

_TRUE = {"1", "+1", "1.0", "true", "t", "yes", "y", "x", "on", "pos", "positive", "✓", "✔"}
_FALSE = {"0", "-1", "0.0", "-1.0", "false", "f", "no", "n", "off", "neg", "negative", "-"}
# Spreadsheets write booleans in the language of their user.
_TRUE |= {"wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "ja", "oui", "sí", "si"}
_FALSE |= {"falsch", "faux", "falso", "onwaar", "nein", "nee", "non"}

EXACT_BELOW = 1e15  # a float is sure to keep only 15 digits
Kind = Literal["numeric", "nominal", "string", "date", "empty"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    levels: Sequence[str] = ()
    """The texts that the column's values index, unless it is numeric."""


@dataclass(eq=False)
class Frame:
    name: str
    """The file's name, for messages."""
    columns: list[Column]
    values: Matrix
    """Rows x columns, dense or CSR: numbers, or positions in a column's levels. NaN is missing."""
    locate: Callable[[int], str]
    """Where a row stands in its file, as in "a.arff line 7"."""
    train_rows: int | None = None
    notices: list[str] = field(default_factory=list)
    row_numbers: list[str] | None = None
    """A table's rows as a spreadsheet numbers them, or a DataFrame's index."""
    index_name: str | None = None
    is_table: bool = False
    """In a table, a row without a category has none of them. Elsewhere its category is missing."""

    def __len__(self) -> int:
        return self.values.shape[0]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def names_of(self, columns: Iterable[int]) -> list[str]:
        return [self.columns[index].name for index in columns]

    @cached_property
    def by_column(self) -> Array | sparse.csc_array:
        return self.values if isinstance(self.values, np.ndarray) else self.values.tocsc()

    def column(self, index: int) -> Array:
        values = self.by_column
        if isinstance(values, np.ndarray):
            return values[:, index]
        stored = slice(*values.indptr[index : index + 2])
        column = np.zeros(values.shape[0])
        column[values.indices[stored]] = values.data[stored]
        return column

    def recode(self, index: int, kind: Kind, meanings: Sequence[float | None], levels: Sequence[str] = ()) -> None:
        """Give a column of a dense frame another kind, and each of its present levels a new value."""
        self.column(index)[:] = look_up(self.column(index), meanings)
        self.columns[index] = Column(self.columns[index].name, kind, levels)

    def place(self, index: int, cell: str) -> str:
        """Say where a column first holds a text."""
        return self.locate(self.strings(index).index(cell))

    def strings(self, index: int) -> list[str]:
        """A column as text; a missing value is empty."""
        column, values = self.columns[index], self.column(index).tolist()
        if column.kind == "numeric":
            return ["" if value != value else f"{value:.15g}" for value in values]
        return ["" if value != value else column.levels[int(value)] for value in values]

    def is_rounded(self, index: int) -> bool:
        """Whether a column has numbers too long to have kept all their digits."""
        return self.columns[index].kind == "numeric" and bool((np.abs(self.column(index)) >= EXACT_BELOW).any())


def truth(text: str) -> bool | None:
    """Read a text as a yes or a no. Return None if it is neither."""
    word = text.strip().casefold()
    return True if word in _TRUE else False if word in _FALSE else None


def look_up(codes: Array, table: Sequence[float | None] | Array) -> Array:
    """Return `table[codes]`, with NaN for a missing code or an entry of None."""
    padded = np.append(np.array(table, dtype=float), np.nan)
    return padded[np.where(np.isnan(codes), -1, codes).astype(np.intp)]
