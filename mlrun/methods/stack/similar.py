"""Views by cosine similarity: to each label's mean row, and to single training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, Matrix, dense
from mlrun.compiled import compiled
from mlrun.methods.stack.labels import LeftOut, TrainingLabels, narrow
from mlrun.methods.stack.ridge import row_products

NEIGHBOURS = 30
MOST_REFERENCES = 20_000  # neighbours are sought among this many rows, so that time stays linear in the rows


@dataclass(frozen=True, eq=False)
class Centroids:
    """A row's cosine with the sum of each label's rows, shrunk a little for labels with few."""

    sums: Matrix
    squared_lengths: Array

    @classmethod
    def fit(cls, X: Matrix, labels: TrainingLabels) -> Self:
        sums = (labels.sparse.T @ X).T
        sums = narrow(sums) if labels.many and sparse.issparse(sums) else np.ascontiguousarray(dense(sums))
        return cls(sums, (sums * sums).sum(axis=0))

    def evidence(self, X: Matrix, left_out: LeftOut) -> list[Array]:
        products = row_products(X, self.sums).astype(np.float32, copy=False)
        cosines = products / np.sqrt(self.squared_lengths + 0.5)
        if left_out.rows is not None:
            row, label = np.nonzero(left_out.positive > 0)
            count, product = left_out.positive[row, label], products[row, label]
            own_share = count * (X * X).sum(axis=1)[row]
            squared_lengths = self.squared_lengths[label] - count * (2 * product - own_share)
            cosines[row, label] = (product - own_share) / np.sqrt(np.maximum(squared_lengths, 0) + 0.5)
        return [cosines]


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The weighted vote of a row's nearest training rows, and the similarity of the nearest that has the label."""

    rows: Array
    columns: Matrix
    """The features of those training rows, transposed."""
    positive: Matrix
    unknown: Matrix

    def __post_init__(self) -> None:
        if not len(self.rows) == self.columns.shape[1] == self.positive.shape[0] == self.unknown.shape[0] > 0:
            raise ValueError("the neighbours differ in number")  # compiled loops trust the shapes

    @classmethod
    def fit(cls, X: Matrix, labels: TrainingLabels, random: np.random.Generator) -> Self:
        rows = np.sort(random.permutation(labels.n)[:MOST_REFERENCES])
        columns = X[rows].T.tocsr() if sparse.issparse(X) else np.ascontiguousarray(X[rows].T)
        return cls(rows, columns, labels.sparse[rows], labels.unknown[rows])

    def evidence(self, X: Matrix, left_out: LeftOut) -> list[Array]:
        found, similarity = self._nearest(X, left_out)
        starts = np.arange(len(found) + 1) * NEIGHBOURS
        weights = sparse.csr_array((similarity.ravel() ** 2, found.ravel(), starts), (len(found), len(self.rows)))
        voters = weights.sum(axis=1)[:, None]
        if self.unknown.size:
            voters = np.maximum(voters - dense(weights @ self.unknown), 0)
        votes = dense(weights @ self.positive) / (voters + 1e-3)
        nearest = np.zeros_like(votes)
        neighbour, label = self.positive[found.ravel()].nonzero()
        np.maximum.at(nearest, (neighbour // NEIGHBOURS, label), similarity.ravel()[neighbour])
        return [np.sqrt(votes), nearest]

    def _nearest(self, X: Matrix, left_out: LeftOut) -> tuple[Array, Array]:
        similarity = row_products(X, self.columns).astype(np.float32, copy=False)
        if left_out.copies is not None:
            similarity[left_out.copies[:, self.rows].nonzero()] = 0
        return _largest(similarity, NEIGHBOURS)


@compiled
def _largest(A: Array, count: int) -> tuple[Array, Array]:
    """The columns and values of each row's largest positive entries, padded with zeros. The lower column wins a tie."""
    columns, values = np.zeros((len(A), count), np.int32), np.zeros((len(A), count), np.float32)
    for row in range(len(A)):
        least = values[row, -1]
        for column in range(A.shape[1]):
            value = A[row, column]
            if value > least:
                place = count - 1
                while place and values[row, place - 1] < value:
                    columns[row, place], values[row, place] = columns[row, place - 1], values[row, place - 1]
                    place -= 1
                columns[row, place], values[row, place] = column, value
                least = values[row, -1]
    return columns, values
