"""The candidates for a new label, and the evidence for each when some observed labels are left out.

A candidate is a seed, which marks some rows, smoothed by a ridge regression on the anchors. There are two kinds.
An *anchor* is a feature that may give a label away, as the word "tea" does. A *companion* is seeded by an
observed label, and stands for an unrecorded label that tends to come with it. All is computed from Gram matrices.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from mlrun.arrays import Array, Matrix, compact, dense
from mlrun.methods.numerics.features import Features, label_scatter
from mlrun.methods.numerics.products import product
from mlrun.methods.numerics.ridge import Ridge

MOST_ANCHORS = 2000  # the most frequent are kept, which bounds every square matrix here
SMOOTHING = 5.0  # the ridge penalty, in mean eigenvalues of the features' scatter
TAIL = 0.5  # a measurement counts as present beyond this many deviations from its mean
PRIOR_ROWS = 3  # averages over a seed's rows are shrunk as if by this many ordinary rows
TINY = 1e-12


def smoothing_penalty(features: Features) -> float:
    scatter = features.squared_lengths().sum() - features.n * (features.mean() ** 2).sum()
    return max(SMOOTHING * float(scatter) / max(min(features.n, features.d), 1), 1e-6)


def smooth(features: Features, targets: Array, strength: float = 1.0) -> tuple[Array, Array]:
    """Fit a ridge regression to each column of targets. Return its weights, and its scores of the same rows."""
    W = Ridge(features, targets).weights(strength * smoothing_penalty(features))
    return W, features.X @ W


def _presences(X: Matrix) -> tuple[Matrix, Array]:
    """Non-negative columns that are 0 in most rows, and the feature that each comes from.

    They are sparse features by sign, and both tails of dense ones.
    """
    if sparse.issparse(X):
        Z = sparse.hstack([X.maximum(0), (-X).maximum(0)], format="csr")
    else:
        standard = (X - X.mean(axis=0)) / (X.std(axis=0) + TINY)
        Z = np.maximum(np.hstack([standard, -standard]) - TAIL, 0)
    rows = (Z > 0).sum(axis=0)
    frequent = np.argsort(-rows, kind="stable")[:MOST_ANCHORS]
    kept = np.sort(frequent[rows[frequent] > 1])
    return compact(Z[:, kept]), kept % X.shape[1]


def anchors_of(features: Features) -> tuple[Features, Array]:
    """The anchors, and the feature that each comes from."""
    Z, columns = features.shared("presences", lambda: _presences(features.X))
    return features.derived("anchors", lambda: Z), columns


class _AnchorFacts(NamedTuple):
    """What the features alone say of the anchors."""

    rows: Array
    scatter: Array
    inverse: Array
    """(scatter + penalty)⁻¹."""
    error: Array
    """The standard error of each anchor's ridge weight, for a target of deviation 1."""
    evidence: Array


def _describe(anchors: Features) -> _AnchorFacts:
    Z, n, penalty = anchors.X, anchors.n, smoothing_penalty(anchors)
    scatter = anchors.scatter()
    inverse = linalg.inv(scatter + penalty * np.eye(anchors.d), overwrite_a=True, check_finite=False)
    error = np.sqrt(np.maximum(inverse.diagonal() - penalty * (inverse**2).sum(axis=0), 0)) + TINY

    spread = np.sqrt(np.maximum(scatter.diagonal(), 0)) + TINY
    correlation = scatter / spread / spread[:, None]
    np.fill_diagonal(correlation, 0)
    rows = (Z > 0).sum(axis=0)
    # An entry's share of its row is 1 when all the row's entries are equal, and more for a repeated word.
    shares = (Z * Z).T @ ((Z > 0).sum(axis=1) / (anchors.squared_lengths() + TINY))
    evidence = np.column_stack(
        [
            np.log(rows / n),
            1 / np.sqrt(rows),
            np.log((shares + PRIOR_ROWS) / (rows + PRIOR_ROWS)),  # burstiness
            _log((np.maximum(correlation, 0) ** 2).sum(axis=1)),  # coherence: it has close associates
            correlation.sum(axis=1) / np.sqrt(rows),  # filler: it comes with everything
        ]
    )
    return _AnchorFacts(rows, scatter, inverse, error, evidence)


def _log(share: Array) -> Array:
    return np.log(share + 0.003)


def _z(statistic: Array) -> Array:
    """A z-score, compressed beyond 6 so that a few extreme ones do not steer the regression."""
    return np.arcsinh(statistic / 6)


class Candidates:
    """The `n_anchors` anchors, and after them a companion for each observed label."""

    # Where few labels leave little to learn from, the weights of the `evidence` stay near these.
    # They are close to the weights that rehearsals learn on the development sets.
    anchor_prior: tuple[float, ...] = (-0.3, -0.1, 0.3, 0.5, -0.3, 0.0, 0.1, 0.1, 0.4, 0.2, 0.1)
    companion_prior = (0.0, 0.7, 0.3, 0.3)
    sharpness = 3
    """How strongly a candidate's `worth` falls when another matches the label better."""

    def __init__(self, features: Features, Y: Array, fewest_labels: int = 0) -> None:
        """A row's number of labels is evidence only if it has `fewest_labels` or more."""
        self._anchors = anchors = anchors_of(features)[0]
        self._facts = facts = anchors.shared("facts", lambda: _describe(anchors))
        self.Y, self._labels = Y, sparse.csr_array(Y, dtype=np.float64)
        self.n_anchors, self._positives, self._fewest_labels = anchors.d, Y.sum(axis=0), fewest_labels
        self.rows = np.concatenate([facts.rows, self._positives])
        """How many rows each seed marks."""

        n, d, penalty = anchors.n, anchors.d, smoothing_penalty(anchors)
        cross, among_labels = anchors.cross(Y, centre=True), label_scatter(Y)
        label_variance = np.maximum(among_labels.diagonal(), 0.5)

        # The ridge weights V solve (scatter + penalty)V = B, so scatter @ V needs no product.
        self._weights = np.hstack([np.eye(d) - penalty * facts.inverse, facts.inverse @ cross])
        self._images = np.hstack([facts.scatter, cross]) - penalty * self._weights
        self._spread = np.sqrt(np.maximum((self._weights * self._images).sum(axis=0), 0)) + TINY

        covariance = self._weights.T @ cross
        # A companion was fitted to these rows' labels: take out what each row told it about itself.
        covariance[d:] -= self._weights.trace() / n * among_labels
        self.quality = (np.maximum(covariance, 0) / self._spread[:, None]) ** 2 / label_variance
        """Candidates x labels: the squared positive correlation of a candidate's scores with a label."""
        self._predictability = self.quality[d:].diagonal().copy()
        np.fill_diagonal(self.quality[d:], 0)

        # Without each row's own square, a rare anchor and a rare label that meet once explain nothing.
        pairs = np.maximum(cross, 0) ** 2 - Features(anchors.X * anchors.X).cross(Y)
        self._explained = np.maximum(pairs, 0) / np.outer(np.maximum(facts.scatter.diagonal(), TINY), label_variance)

    def seeds(self, chosen: Array) -> Array:
        """Rows x chosen: how strongly each seed marks each row."""
        anchor = chosen < self.n_anchors
        marks = np.empty((len(self.Y), chosen.size))
        marks[:, anchor] = dense(self._anchors.X[:, chosen[anchor]])
        marks[:, ~anchor] = self.Y[:, chosen[~anchor] - self.n_anchors]
        return marks

    def similarity(self, candidate: int) -> Array:
        """The correlation of every candidate's scores with this one's."""
        return self._images[:, candidate] @ self._weights / (self._spread * self._spread[candidate])

    def worth(self, offered: Array, labels: Array) -> Array:
        """Offered candidates x these labels: the quality, discounted where another candidate does better."""
        quality = np.minimum(self.quality[np.ix_(offered, labels)], 0.99)
        share = quality / (quality.max(axis=0, initial=0) + TINY)
        return quality * share**self.sharpness

    def evidence(self, kept: Array) -> tuple[Array, Array]:
        """A row of statistics for each anchor and for each kept label's companion, as if only `kept` labels existed.

        A row that lost a label is left with fewer than usual, so a *deficit* of labels points to a lost one.
        """
        counts = product(self._labels, kept)
        totals = self._labels.T @ counts  # per label, the sum of its rows' counts
        usual = (totals + PRIOR_ROWS * counts.mean()) / (self._positives + PRIOR_ROWS)
        expected = (self._labels @ (kept * usual) + counts.mean()) / (counts + 1)
        lacks, counted = np.column_stack([1 / (1 + counts), -counts, expected - counts]), counts >= self._fewest_labels
        if counted.any():
            lacks[counted] = (lacks[counted] - lacks[counted].mean(axis=0)) / (lacks[counted].std(axis=0) + 1e-9)
        deficits = self._anchors.cross(lacks * counted[:, None])

        top = self._explained.max(axis=1, where=kept, initial=0)
        of_anchors = [
            self._facts.evidence,
            top,  # one observed label already accounts for it
            _log(top),
            _log(np.maximum(self._explained @ kept - top, 0)),  # it bears on the other labels
            _z(self._facts.inverse @ deficits / self._facts.error[:, None]),
        ]

        typical = counts @ counts / max(counts.sum(), 1)
        of_companions = [
            np.log((self._positives + 1) / len(counts)),
            _log(self._predictability),
            (typical * self._positives - totals) / (self._positives + 10) / (counts.std() + 1e-9),
            _z(deficits[:, 0] @ self._weights[:, self.n_anchors :] / self._spread[self.n_anchors :]),
        ]
        return np.column_stack(of_anchors), np.column_stack(of_companions)[kept]
