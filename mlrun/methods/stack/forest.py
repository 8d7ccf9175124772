"""A view of measurements from extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), held as plain arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.tree import ExtraTreeRegressor

from mlrun.arrays import Array
from mlrun.methods.stack.labels import LeftOut, TrainingLabels, narrow

TREES, DEPTH = 100, 24
SHARE, MOST_ROWS = 2 / 3, 3000  # of the rows that a tree learns from
PROJECTIONS = 16  # with more labels, a tree chooses its splits on this many random mixtures of them


@dataclass(frozen=True, eq=False)
class Forest:
    """A label's share among the rows in a row's leaves. The nodes of all trees are numbered in one series."""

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
        X, size = X.astype(np.float32), min(max(int(SHARE * len(labels.originals)), 1), MOST_ROWS)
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
