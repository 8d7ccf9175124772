"""PARTICLE (Fang and Zhang, 2019), as its authors' program computes it, but from the training labels alone."""

from typing import Annotated, Any, Literal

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
from mlrun.methods.numerics.neighbours import has_unit_rows, nearest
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
    unit_rows = has_unit_rows(X)
    blocks = np.minimum(np.arange(n) // max((n + BLOCKS // 2) // BLOCKS, 1), BLOCKS - 1)
    for block in np.unique(blocks):
        inside, outside = np.flatnonzero(blocks == block), np.flatnonzero(blocks != block)
        rows, others, F = X[inside], X[outside], _propagated(Y[outside], groups[outside])
        neighbours = nearest(Features(others), Features(rows), min(k, outside.size), empty_apart=unit_rows).T
        distances = np.array([row_norms(rows - others[column]) for column in neighbours])
        weights = 1 - _ratio(distances, distances.sum(axis=0))
        support[inside] = sum(weight[:, None] * F[column] for weight, column in zip(weights, neighbours, strict=True))
    return _unit(support)


def _contests(features: Features, Y: Array, credible: Array, pairs: Array, C: float) -> tuple[Any, Array, Array, Array]:
    """Each pair's SVM: its dual weights (pairs x rows), the pair, its intercept and its training accuracy.

    If no row stands for one of the labels, the first wins at weight 0.
    """
    X, rows_of = features.X, [np.flatnonzero(column) for column in credible.T]
    gram = features.shared("row gram", lambda: product(X, X.T)) if len(Y) <= LARGEST_GRAM else None
    svm = SVC(C=C, kernel="linear" if gram is None else "precomputed", max_iter=MOST_STEPS)
    intercepts, accuracies = np.ones(len(pairs)), np.zeros(len(pairs))
    supports, duals, counts = [np.arange(0)], [np.empty(0)], np.zeros(len(pairs) + 1, dtype=int)
    for pair, (j, l) in enumerate(pairs):
        first, second = rows_of[j][~Y[rows_of[j], l]], rows_of[l][~Y[rows_of[l], j]]
        second = second[Y[second, l] | ~credible[second, j]]  # the others stand for j already
        if first.size and second.size:
            rows, is_second = np.concatenate([first, second]), np.repeat([0, 1], [first.size, second.size])
            data = X[rows] if gram is None else gram.take(rows[:, None] * len(Y) + rows)
            with config_context(assume_finite=True, skip_parameter_validation=True):
                svm.fit(data, is_second)
            supports.append(rows[svm.support_])
            duals.append(-dense(svm.dual_coef_)[0])
            counts[pair + 1], intercepts[pair] = svm.support_.size, -svm.intercept_[0]
            combined = (duals[-1][:, None] * data[svm.support_]).sum(axis=0)
            margins = data @ combined if gram is None else combined
            accuracies[pair] = np.mean((margins > svm.intercept_[0]) != is_second)
    parts = np.concatenate(duals), np.concatenate(supports), counts.cumsum()
    return sparse.csr_array(parts, (len(pairs), len(Y))), pairs, intercepts, accuracies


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
        name = "neighbours' votes", fingerprint(Y), self.k
        support = features.shared(name, lambda: _votes_of_neighbours(features.X, Y, self.k)) if len(Y) > 1 else Y
        supported = support >= self.tau
        credible = np.where((supported & Y).any(axis=1, keepdims=True), supported & Y, supported)
        self._X, self._always, self.confidences_ = features.X, np.flatnonzero(Y.all(axis=0)), credible.astype(float)
        q, pairs = Y.shape[1], np.column_stack(np.triu_indices(Y.shape[1], 1))
        parts = [features.shared((name, self.tau, self.C), lambda: _contests(features, Y, credible, pairs, self.C))]
        if self.rule == "vls":  # the virtual label is credible in every row, and a candidate in none
            wider = np.insert(Y, q, False, 1), np.insert(credible, q, True, 1)
            parts.append(_contests(features, *wider, np.column_stack([np.arange(q), np.full(q, q)]), self.C))
        duals, *others = zip(*parts, strict=True)
        self.duals_ = sparse.vstack(duals, format="csr")
        self.pairs_, self.intercepts_, self.accuracies_ = map(np.concatenate, others)
        if self.rule == "map":
            self.odds_ = _odds(self._wins(features), Y)

    def _scores(self, features: Features) -> Array:
        wins = self._wins(features)
        return _unit(wins[:, :-1] if self.rule == "vls" else np.take_along_axis(self.odds_, wins[:, :-1], axis=0))

    def _own_predictions(self, features: Features, scores: Array) -> Array:
        if self.rule == "map":
            return scores > 0.5
        wins = self._wins(features)
        return wins[:, :-1] > wins[:, -1:]

    def _wins(self, features: Features) -> Array:
        """Each row's wins for each label and, last, the virtual one. Under VLS they are weighted and rounded up."""
        size, pairs = self.n_labels_ + 1, np.arange(len(self.pairs_))
        weights, wins = self.accuracies_ if self.rule == "vls" else np.ones(pairs.size), np.zeros((size, features.n))
        first, second = (sparse.csc_array((weights, (labels, pairs)), (size, pairs.size)) for labels in self.pairs_.T)
        for rows in gen_batches(features.n, max(BATCH_ENTRIES // max(self.duals_.shape), 1)):
            # On 0/1 features many margins are 0 but for rounding. SciPy's product rounds as LIBSVM does.
            first_wins = self.duals_ @ product(self._X, features.X[rows].T) > -self.intercepts_[:, None]
            wins[:, rows] = first @ first_wins + second @ ~first_wins
        if self.rule == "vls":
            wins[self._always] = self.n_labels_  # no row stands against such a label, so its SVMs have no weight
        return np.ceil(wins.T - 1e-9).astype(np.intp)


def _odds(wins: Array, Y: Array) -> Array:
    """A table of wins x labels: πp₁[v]/((1 − π)p₀[v]), with every count smoothed by 1."""
    n, q = Y.shape
    cells = wins[:, :q] * q + np.arange(q)
    present, absent = (1 + np.bincount(cells[rows], minlength=q * q).reshape(q, q) for rows in (Y, ~Y))
    prior = (1 + Y.sum(axis=0)) / (2 + n)
    return prior * (present / present.sum(axis=0)) / ((1 - prior) * (absent / absent.sum(axis=0)))
