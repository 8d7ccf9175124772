"""Views from what a row resembles: each label's mean row, the nearest training rows, and those in its leaves."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.tree import ExtraTreeRegressor

from mlrun.arrays import Array, Matrix, dense
from mlrun.compiled import compiled
from mlrun.methods.stack.labels import LeftOut, TrainingLabels, narrow
from mlrun.methods.stack.ridge import row_products

NEIGHBOURS = 30
MOST_REFERENCES = 20_000  # neighbours are sought among this many rows, so that time stays linear in the rows
TREES, DEPTH = 100, 24
TREE_SHARE, MOST_TREE_ROWS = 2 / 3, 3000  # of the rows that a tree learns from
PROJECTIONS = 16  # with more labels, a tree chooses its splits on this many random mixtures of them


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
        similarity = row_products(X, self.columns).astype(np.float32, copy=False)
        if left_out.copies is not None:
            similarity[left_out.copies[:, self.rows].nonzero()] = 0
        found, similarity = _largest(similarity, NEIGHBOURS)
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


@dataclass(frozen=True, eq=False)
class Forest:
    """A label's share of the rows in a row's leaves, in extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).

    The trees are held as plain arrays, with all their nodes numbered in one series.
    """

    roots: Array
    columns: Array
    cuts: Array
    children: Array
    """Nodes x 2: where a row goes if its value is up to the cut, and if it is above. A leaf leads to itself."""
    positive: sparse.csr_array
    """Nodes x labels: the share of a leaf's rows that have the label."""
    unknown: sparse.csr_array
    unseen: Array
    """Training rows x trees: whether the tree has seen neither the row nor a copy. It is not saved."""

    def __post_init__(self) -> None:
        if self.roots.shape != (TREES,) or not len(self.columns) == len(self.cuts) == len(self.children):
            raise ValueError("the trees differ in their number of nodes")

    @classmethod
    def fit(cls, X: Array, labels: TrainingLabels, smallest_leaf: int, random: np.random.Generator) -> Self:
        X, size = X.astype(np.float32), min(max(int(TREE_SHARE * len(labels.originals)), 1), MOST_TREE_ROWS)
        tried = max(int(X.shape[1] ** 0.5), min(X.shape[1] // 3, 10))
        roots, trees, leaves = [0], [], []
        unseen = np.ones((len(labels.originals), TREES), bool)
        for number in range(TREES):
            rows = random.choice(labels.originals, size, replace=False)
            unseen[labels.groups[rows], number] = False
            targets = labels.targets[rows]
            if labels.q > PROJECTIONS:
                targets = targets @ random.choice([-1.0, 1.0], (labels.q, PROJECTIONS))
            limits = {"max_depth": DEPTH, "min_samples_leaf": smallest_leaf, "max_features": tried}
            tree = ExtraTreeRegressor(**limits, random_state=random.integers(2**31)).fit(X[rows], targets).tree_
            leaf = tree.apply(X[rows])
            shares = 1 / tree.n_node_samples[leaf]
            leaves.append(sparse.csr_array((shares, (leaf, rows)), (tree.node_count, labels.n), np.float32))
            children = np.column_stack([tree.children_left, tree.children_right])
            children = roots[-1] + np.where(children < 0, np.arange(tree.node_count)[:, None], children)
            trees.append((tree.feature.clip(0).astype(np.int32), tree.threshold, children.astype(np.int32)))
            roots.append(roots[-1] + tree.node_count)
        columns, cuts, children = map(np.concatenate, zip(*trees, strict=True))
        positive, unknown = (narrow(sparse.vstack(leaves) @ each) for each in (labels.sparse, labels.unknown))
        return cls(np.array(roots[:-1]), columns, cuts, children, positive, unknown, unseen[labels.groups])

    def scores(self, X: Array, left_out: LeftOut) -> Array:
        """A training row is scored by the trees that have not seen it."""
        X, nodes = X.astype(np.float32), np.tile(self.roots, (len(X), 1))
        for _ in range(DEPTH):
            above = np.take_along_axis(X, self.columns[nodes], axis=1) > self.cuts[nodes]
            nodes = self.children[nodes, above.astype(np.int8)]
        voting = np.ones(nodes.shape, bool) if left_out.rows is None else self.unseen[left_out.rows]
        places = voting.nonzero()[0], nodes[voting]
        votes = sparse.csr_array((voting[voting], places), (len(X), len(self.cuts)), np.float32)
        known = votes.sum(axis=1)[:, None] - (votes @ self.unknown).toarray()
        return (votes @ self.positive).toarray() / (np.maximum(known, 0) + 1e-3)
