"""Views by cosine similarity: to each label's mean row, and to single training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, Matrix, dense
from mlrun.methods.stack.labels import LeftOut, TrainingLabels

NEIGHBOURS = 30
MOST_REFERENCES = 20_000  # neighbours are sought among this many rows, so that time stays linear in the rows


@dataclass(frozen=True, eq=False)
class Centroids:
    """A row's cosine with the sum of each label's rows, shrunk a little for labels with few."""

    sums: Array
    squared_lengths: Array

    @classmethod
    def fit(cls, X: Matrix, labels: TrainingLabels) -> Self:
        sums = np.ascontiguousarray(dense(labels.sparse.T @ X).T)
        return cls(sums, np.einsum("ij,ij->j", sums, sums))

    def evidence(self, X: Matrix, left_out: LeftOut) -> list[Array]:
        products = (X @ self.sums).astype(np.float32, copy=False)
        itself = (X * X).sum(axis=1).astype(np.float32)[:, None]
        squared_lengths = self.squared_lengths - left_out.positive * (2 * products - itself)
        return [(products - left_out.positive * itself) / np.sqrt(np.maximum(squared_lengths, 0) + 0.5)]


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
        unknown = sparse.csr_array((len(rows), labels.q) if labels.known is None else ~labels.known[rows])
        return cls(rows, columns, labels.sparse[rows], unknown.astype(np.float32))

    def evidence(self, X: Matrix, left_out: LeftOut) -> list[Array]:
        found, similarity = self._nearest(X, left_out)
        starts = np.arange(len(found) + 1) * NEIGHBOURS
        weights = sparse.csr_array((similarity.ravel() ** 2, found.ravel(), starts), (len(found), len(self.rows)))
        voters = weights.sum(axis=1)[:, None] - dense(weights @ self.unknown)
        votes = dense(weights @ self.positive) / (np.maximum(voters, 0) + 1e-3)
        nearest = np.zeros_like(votes)
        neighbour, label = self.positive[found.ravel()].nonzero()
        np.maximum.at(nearest, (neighbour // NEIGHBOURS, label), similarity.ravel()[neighbour])
        return [np.sqrt(votes), nearest]

    def _nearest(self, X: Matrix, left_out: LeftOut) -> tuple[Array, Array]:
        from mlrun.methods.numerics.loops import pairs
        from mlrun.methods.stack.loops import largest

        others = self.columns
        if sparse.issparse(X) and sparse.issparse(others):
            # Not through `product`, whose rounding depends on the number of rows.
            similarity = np.zeros((X.shape[0], others.shape[1]), np.float32)
            pairs(similarity, X.indptr, X.indices, X.data, others.indptr, others.indices, others.data)
        else:
            similarity = dense(X @ others).astype(np.float32, copy=False)
        if left_out.rows is not None:
            _, asking, itself = np.intersect1d(left_out.rows, self.rows, assume_unique=True, return_indices=True)
            similarity[asking, itself] = 0
        return largest(similarity, NEIGHBOURS)
