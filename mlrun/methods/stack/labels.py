"""The training labels in the forms that the views need."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, safely_cast_index_arrays

from mlrun.arrays import Array, Matrix, csr, row_groups

MANY_LABELS = 1000  # with more, Stack weighs a shortlist for each row, and keeps its state sparse
MOST_COPIES = 10


def copy_groups(X: Matrix, *others: Iterable[Hashable]) -> Array:
    """Number the rows so that copies of a row share a number, and so are left out together.

    More than `MOST_COPIES` equal rows are not copies but a common case, such as a category, which new rows will repeat.
    """
    groups = row_groups(X, *others)
    common = np.bincount(groups)[groups] > MOST_COPIES
    return np.unique(np.where(common, len(groups) + np.arange(len(groups)), groups), return_inverse=True)[1]


@dataclass(frozen=True, eq=False)
class LeftOut:
    """The training labels of the rows being scored, summed over each row's copies, so that they can be left out."""

    rows: Array | None
    """Their places among the training rows. None for new rows, which have nothing to leave out."""
    copies: csr_array | None
    """Rows x training rows: 1 for the row itself and for its copies."""
    count: Array
    """Rows x 1: the number of those."""
    positive: Array
    known: Array
    targets: Array

    @classmethod
    def nothing(cls, rows: int, labels: int) -> "LeftOut":
        zeros = np.zeros((rows, labels), np.float32)
        return cls(None, None, zeros[:, :1], zeros, zeros, zeros)


class TrainingLabels:
    def __init__(self, Y: Matrix, known: Array | None, groups: Array | None = None) -> None:
        self.n, self.q = Y.shape
        self.many = self.q > MANY_LABELS
        self.sparse = narrow(csr(Y).astype(np.float32))
        self.known = None if known is None or known.all() else known
        self.unknown = csr_array(Y.shape, dtype=np.float32) if known is None else csr(~known).astype(np.float32)
        self.positives = self.sparse.sum(axis=0)
        self.totals = self.n - self.unknown.sum(axis=0)
        """On how many rows each label is known."""
        self.groups = np.arange(self.n) if groups is None else groups
        self.members = csr_array((np.ones(self.n, np.float32), (self.groups, np.arange(self.n))))
        """Groups of copies x rows."""
        self.originals = np.unique(self.groups, return_index=True)[1]
        """The first row of each group."""

    @cached_property
    def targets(self) -> Matrix:
        """What ridge regresses on."""
        if self.known is None:
            return self.sparse if self.many else self.sparse.toarray()
        return self._targets(self.sparse.toarray(), self.known, 1)

    def left_out(self, rows: Array) -> LeftOut:
        copies = self.members[self.groups[rows]]
        count, positive = copies.sum(axis=1)[:, None], (copies @ self.sparse).toarray()
        if self.known is None:
            return LeftOut(rows, copies, count, positive, np.broadcast_to(count, positive.shape), positive)
        known = count - (copies @ self.unknown).toarray()
        return LeftOut(rows, copies, count, positive, known, self._targets(positive, known, count))

    def _targets(self, positive: Array, known: Array, count: Array | int) -> Array:
        """An unknown entry is its label's mean, and the known ones are spread to make up for it."""
        totals = np.maximum(self.totals, 1)
        mean = self.positives / totals
        return count * mean + (positive - known * mean) * (self.n / totals)


def narrow(A: Matrix) -> csr_array:
    """A as CSR with 32-bit indices, which SciPy's products do not always keep."""
    A = csr_array(A)
    A.indices, A.indptr = safely_cast_index_arrays(A, np.int32)
    return A


def listed(values: Array, shortlist: Array | None) -> Array:
    """The values of each row's shortlisted labels, from rows x labels or from one value for each label."""
    if shortlist is None:
        return values
    return values[shortlist] if values.ndim == 1 else np.take_along_axis(values, shortlist, axis=1)
