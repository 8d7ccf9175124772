"""ML-kNN (Zhang and Zhou, 2007)."""

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, compact
from mlrun.methods.base import Count, MultiLabelEstimator, Positive, estimator
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.neighbours import nearest
from mlrun.methods.numerics.products import product

DEPTHS = 17, 150  # the tops of the usual grid and of ours: a search of one depth serves every smaller k


@estimator
class MLkNN(MultiLabelEstimator):
    """Per label, the probability that it is present given that c of the k nearest rows have it:

        πp₁[c] / (πp₁[c] + (1 − π)p₀[c]),

    with the prior π and the likelihoods p counted on the training rows and smoothed by `s`. A training row is
    not its own neighbour. With k rows or fewer, all the others are used.

    Among rows of length 1, a row with no features is as far from the others as rows that share no feature. At its
    Euclidean distance it would be nearer than any row with a cosine under ½, and so nearly every row's neighbour.
    """

    ignores_known = True

    k: Count = 10
    s: Positive = 1.0
    _unit_rows = False

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        n = len(Y)
        self._X, self._name, self._Y = features.X, features.name, compact(Y)
        self.k_, lengths = min(self.k, n - 1), features.squared_lengths()
        self._unit_rows = np.allclose(lengths[lengths > 0], 1)
        cells = self._cells(features, None)
        total, positive = self._counts(cells.ravel()), self._counts(cells[Y])
        prior = (self.s + Y.sum(axis=0)[:, None]) / (2 * self.s + n)
        present, absent = prior * self._likelihood(positive), (1 - prior) * self._likelihood(total - positive)
        self.posterior_ = present / (present + absent)

    def _scores(self, features: Features) -> Array:
        return self.posterior_.take(self._cells(Features(self._X), features))

    def _held_out_scores(self, features: Features) -> Array:
        return self.posterior_.take(self._cells(features, None))

    def _counts(self, cells: Array) -> Array:
        return np.bincount(cells, minlength=self.n_labels_ * (self.k_ + 1)).reshape(self.n_labels_, -1)

    def _likelihood(self, counts: Array) -> Array:
        return (self.s + counts) / (self.s * (self.k_ + 1) + counts.sum(axis=1, keepdims=True))

    def _cells(self, train: Features, queries: Features | None) -> Array:
        """Return, per row and label, the flat index of (label, positive neighbours) in a labels x (k + 1) table."""
        asking, k = train if queries is None else queries, self.k_
        depth = min((depth for depth in DEPTHS if k <= depth < train.n), default=k)
        name = "neighbours", self._name, queries is None, depth
        neighbours = asking.shared(name, lambda: nearest(train, queries, depth, self._unit_rows))[:, :k]
        graph = sparse.csr_array(
            (np.ones(neighbours.size), neighbours.ravel(), k * np.arange(asking.n + 1)), shape=(asking.n, train.n)
        )
        cells = product(graph, self._Y).astype(np.intp)
        cells += (k + 1) * np.arange(self.n_labels_)
        return cells
