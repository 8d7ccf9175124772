"""PARTICLE (Fang and Zhang, 2019), as its authors' program computes it, but from the training labels alone."""

from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field
from scipy import sparse
from sklearn import config_context
from sklearn.svm import SVC
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms

from mlrun.arrays import Array, Matrix, dense, row_groups
from mlrun.methods.base import Count, MultiLabelEstimator, Positive, estimator
from mlrun.methods.numerics.features import Features, fingerprint
from mlrun.methods.numerics.neighbours import nearest
from mlrun.methods.numerics.products import product

BLOCKS = 10
PROPAGATION = 0.95  # the paper's α
LARGEST_GRAM = 8000  # rows; with more, LIBSVM computes the inner products that it needs
MOST_STEPS = 10_000_000  # LIBSVM's own limit, which scikit-learn lifts
BATCH_ENTRIES = 1 << 22


def _ratio(A: Array, B: Array) -> Array:
    """A/B, where 0/0 is 0."""
    return A / np.where(B, B, 1)


def _unit(A: Array) -> Array:
    """Map each row to [0, 1] by its own range. A constant row becomes 0."""
    return _ratio(A - A.min(axis=1, keepdims=True), np.ptp(A, axis=1, keepdims=True))


def _propagated(Y: Array, groups: Array) -> Array:
    """F. The program counts a row as its own neighbour, so labels pass only from a row's first copy to the row.

    The first copy's candidates share 1 equally from the first round on, so the second round is the last.
    """
    _, firsts, group = np.unique(groups, return_index=True, return_inverse=True)
    shares = _ratio(Y, Y.sum(axis=1, keepdims=True))
    F = Y * (PROPAGATION * shares[firsts[group]] + 1 - PROPAGATION)
    F = _ratio(F, F.sum(axis=1, keepdims=True))
    return _unit(F * _ratio(Y.sum(axis=0), F.sum(axis=0)))


def _votes_of_neighbours(X: Matrix, Y: Array, k: int) -> Array:
    """Each row's support for each label, from 0 to 1, among its k nearest rows in the other blocks."""
    n, groups, support = len(Y), row_groups(X), np.zeros(Y.shape)
    unit_rows = np.isin(row_norms(X).round(6), (0, 1)).all()
    blocks = np.minimum(np.arange(n) // max((n + BLOCKS // 2) // BLOCKS, 1), BLOCKS - 1)
    for block in np.unique(blocks):
        inside, outside = np.flatnonzero(blocks == block), np.flatnonzero(blocks != block)
        rows, others, F = X[inside], X[outside], _propagated(Y[outside], groups[outside])
        neighbours = nearest(Features(others), Features(rows), min(k, outside.size), empty_apart=unit_rows).T
        distances = np.array([row_norms(rows - others[column]) for column in neighbours])
        weights = 1 - _ratio(distances, distances.sum(axis=0))
        support[inside] = sum(weight[:, None] * F[column] for weight, column in zip(weights, neighbours, strict=True))
    return _unit(support)


class Contests(NamedTuple):
    """A linear SVM for each pair of labels, in its dual form. The first label wins where the margin is positive."""

    pairs: Array
    duals: sparse.csr_array
    intercepts: Array
    accuracies: Array

    def joined(self, other: "Contests") -> "Contests":
        return Contests(
            np.vstack([self.pairs, other.pairs]),
            sparse.vstack([self.duals, other.duals], format="csr"),
            np.append(self.intercepts, other.intercepts),
            np.append(self.accuracies, other.accuracies),
        )


def _train(features: Features, sides: Iterable[tuple[Array, Array]], pairs: Array, cost: float) -> Contests:
    """Fit each pair's SVM to the rows that stand for its two labels. With an empty side, the first wins at weight 0."""
    X, precomputed = features.X, features.n <= LARGEST_GRAM
    gram = features.shared("row gram", lambda: product(X, X.T)) if precomputed else None
    svm = SVC(C=cost, kernel="precomputed" if precomputed else "linear", max_iter=MOST_STEPS)
    supports, duals, intercepts, accuracies = [], [], np.ones(len(pairs)), np.zeros(len(pairs))
    for number, (first, second) in enumerate(sides):
        rows, dual = first[:0], np.empty(0)
        if first.size and second.size:
            rows, is_second = np.concatenate([first, second]), np.repeat([0, 1], [first.size, second.size])
            data = X[rows] if gram is None else gram.take(rows[:, None] * features.n + rows)
            with config_context(assume_finite=True, skip_parameter_validation=True):
                svm.fit(data, is_second)
            dual, intercepts[number] = -dense(svm.dual_coef_)[0], -svm.intercept_[0]
            combined = (dual[:, None] * data[svm.support_]).sum(axis=0)
            margins = combined if precomputed else data @ combined
            accuracies[number] = np.mean((margins + intercepts[number] > 0) != is_second)
            rows = rows[svm.support_]
        supports.append(rows)
        duals.append(dual)
    parts = np.concatenate([[], *duals]), np.concatenate([np.arange(0), *supports]), np.cumsum([0, *map(len, duals)])
    return Contests(pairs, sparse.csr_array(parts, (len(pairs), features.n)), intercepts, accuracies)


@estimator
class PARTICLE(MultiLabelEstimator):
    """Partial multi-label learning via credible label elicitation.

    A row's credible labels, `confidences_`, are its candidates whose support among its `k` nearest rows is at least
    `tau` of the best label's. If it has none, they are all labels with that support. A linear SVM of cost `C`
    then separates each pair of labels: rows where one is credible and the other is no candidate stand for the first.

    With `rule="vls"` each label also meets a virtual label. It scores the training accuracies of the SVMs that it
    wins, rounded up, and is predicted if it scores more than the virtual one. With `rule="map"` it scores its odds
    given its number of wins, as counted on the training candidates, and is predicted above ½. Both map each row's
    scores to [0, 1].
    """

    ignores_known = True

    rule: Literal["vls", "map"] = "vls"
    k: Count = 10
    tau: Annotated[float, Field(ge=0, le=1)] = 0.9
    C: Positive = 1.0

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        q, labels, credible = Y.shape[1], fingerprint(Y), self._credible(features, Y)
        rows = [np.flatnonzero(column) for column in credible.T]

        def between_labels() -> Contests:
            def sides(j: int, l: int) -> tuple[Array, Array]:
                first = rows[j][~Y[rows[j], l]]
                return first, rows[l][~Y[rows[l], j] & (Y[rows[l], l] | ~credible[rows[l], j])]

            pairs = np.column_stack(np.triu_indices(q, 1))
            return _train(features, (sides(*pair) for pair in pairs), pairs, self.C)

        self._X, self.confidences_ = features.X, credible.astype(np.float64)
        self.contests_ = features.shared(("contests", labels, fingerprint(credible), self.C), between_labels)
        if self.rule == "vls":
            sides = ((rows[j], np.flatnonzero(~credible[:, j] & ~Y[:, j])) for j in range(q))
            virtual = _train(features, sides, np.column_stack([np.arange(q), np.full(q, q)]), self.C)
            self.contests_ = self.contests_.joined(virtual)
            self._always = np.flatnonzero(Y.all(axis=0))
        else:
            self.odds_ = _odds(self._wins(features), Y)

    def _scores(self, features: Features) -> Array:
        wins = self._wins(features)
        return _unit(wins[:, :-1] if self.rule == "vls" else np.take_along_axis(self.odds_, wins[:, :-1], axis=0))

    def _own_predictions(self, features: Features, scores: Array) -> Array:
        if self.rule == "map":
            return scores > 0.5
        wins = self._wins(features)
        return wins[:, :-1] > wins[:, -1:]

    def _credible(self, features: Features, Y: Array) -> Array:
        if features.n == 1:
            return Y
        name = "neighbours' votes", fingerprint(Y), self.k
        supported = features.shared(name, lambda: _votes_of_neighbours(features.X, Y, self.k)) >= self.tau
        return np.where((supported & Y).any(axis=1, keepdims=True), supported & Y, supported)

    def _wins(self, features: Features) -> Array:
        """Each row's wins for each label and, last, the virtual one. Under VLS they are weighted and rounded up."""
        pairs, duals, intercepts, accuracies = self.contests_
        weights, size = accuracies if self.rule == "vls" else np.ones(len(pairs)), self.n_labels_ + 1
        first, second = (
            sparse.csc_array((weights, (labels, np.arange(len(pairs)))), (size, len(pairs))) for labels in pairs.T
        )
        wins = np.zeros((size, features.n))
        for rows in gen_batches(features.n, max(BATCH_ENTRIES // max(duals.shape), 1)):
            # On 0/1 features many margins are 0 but for rounding. SciPy's product rounds as LIBSVM does.
            first_wins = duals @ product(self._X, features.X[rows].T) > -intercepts[:, None]
            wins[:, rows] = first @ first_wins + second @ ~first_wins
        if self.rule == "vls":
            wins[self._always] = self.n_labels_  # no row stands against such a label, so its SVMs have no weight
        return np.ceil(wins.T - 1e-9).astype(np.intp)


def _odds(wins: Array, Y: Array) -> Array:
    """A table of wins x labels: πp₁[v]/((1 − π)p₀[v]), with every count smoothed by 1."""
    n, q = Y.shape
    cells = wins[:, :q] * q + np.arange(q)
    present, absent = (
        (1 + np.bincount(cells[rows], minlength=q * q).reshape(q, q)) / (q + rows.sum(axis=0)) for rows in (Y, ~Y)
    )
    prior = (1 + Y.sum(axis=0)) / (2 + n)
    return prior * present / ((1 - prior) * absent)
