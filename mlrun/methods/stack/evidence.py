"""Everything that the network is told about a (row, label) pair: the views' scores and their context."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mlrun.arrays import Array, Matrix, dense
from mlrun.methods.numerics.features import Features
from mlrun.methods.stack.columns import Measurements, Words, fit_views
from mlrun.methods.stack.labels import LeftOut, TrainingLabels, listed, narrow
from mlrun.methods.stack.ridge import row_products

SHORTLIST = 64
OTHER_VIEWS = 0.05  # their weight beside the rough score, in choosing the shortlist
WHOLE_NAME = 0.99  # a match of this share or more


class NamedFeatures(Features):
    """Features that come with evidence from the labels' names.

    Each of `matches` is rows x labels, and the first is the share of the name that the row's text has. `meanings` is
    labels x dimensions: the names' embeddings, if the last columns of X are the rows'. Only a fit needs those.
    """

    def __init__(self, X: Matrix, matches: Sequence[sparse.csr_array], meanings: Array | None = None) -> None:
        super().__init__(X)
        self.matches, self.meanings = matches, meanings

    def rows(self, indices: Array) -> "NamedFeatures":
        return NamedFeatures(self.X[indices], [match[indices] for match in self.matches], self.meanings)


@dataclass(frozen=True, eq=False)
class Names:
    """How a row matches each label's name, and how well such a match has predicted the label on the other rows."""

    kinds: int
    """The number of the matrices of matches."""
    matched: Array
    """For each label, the number of rows that have its whole name, and where it is known."""
    hits: Array
    """The number of those that have the label."""
    meanings: Array | None
    """Dimensions x labels: the names' embeddings, centred and of length 1."""
    typical_cosines: Array | None
    """The mean over the rows of their product with each of those."""

    @classmethod
    def fit(cls, features: NamedFeatures, labels: TrainingLabels) -> Self:
        whole = (features.matches[0] > WHOLE_NAME).astype(np.float32)
        matched, hits = (whole - whole * labels.unknown).sum(axis=0), (whole * labels.sparse).sum(axis=0)
        if features.meanings is None:
            return cls(len(features.matches), matched, hits, None, None)
        meanings = normalize(features.meanings - features.meanings.mean(axis=0)).T.astype(np.float32)
        return cls(len(features.matches), matched, hits, meanings, features.mean()[-len(meanings) :] @ meanings)

    def evidence(self, features: Features) -> list[Array]:
        """The matches, and the cosine of the embeddings, for every label."""
        if not isinstance(features, NamedFeatures):
            raise ValueError("this model also needs to know how the rows match the labels' names")
        found = [match.toarray() for match in features.matches]
        if self.meanings is not None:
            cosines = dense(features.X[:, -len(self.meanings) :]) @ self.meanings - self.typical_cosines
            found.append(2 * cosines.astype(np.float32))
        return found

    def reliability(self, share: Array, positives: Array, left_out: LeftOut, shortlist: Array | None) -> list[Array]:
        """The name's precision where the row has it, and its recall where the row does not."""
        whole = share > WHOLE_NAME
        hits = np.maximum(listed(self.hits, shortlist) - whole * listed(left_out.positive, shortlist), 0)
        matched = np.maximum(listed(self.matched, shortlist) - whole * listed(left_out.known, shortlist), 0)
        return [whole * (hits + 0.5) / (matched + 2), ~whole * (hits + 0.5) / (positives + 1)]


class Pairs(NamedTuple):
    """The evidence on some rows, for every label or for each row's shortlist."""

    inputs: Array
    """Inputs x rows x labels, each input of a size near 1. The first is a rough probability."""
    promise: Array
    """That probability, raised where the row matches the label's name."""
    shortlist: Array | None
    """Rows x places: the labels that `inputs` is about."""
    ranking: Array | None
    """Rows x all labels: the scores that chose them."""


@dataclass(frozen=True, eq=False)
class Evidence:
    words: Words | None
    measurements: Measurements | None
    positives: Array
    totals: Array
    together: Matrix
    """Labels x labels: the number of rows that have both, with an empty diagonal."""
    names: Names | None = None
    shortlist_size: int = 0
    """0 if every label is weighed."""

    def __post_init__(self) -> None:
        if self.words and self.words.keywords.together.shape != (len(self.words.scaling.columns), len(self.positives)):
            raise ValueError("the views differ in their words or labels")  # compiled loops trust the shapes

    @classmethod
    def fit(cls, features: Features, labels: TrainingLabels, keep_rows: bool, random: np.random.Generator) -> Self:
        words, measurements = fit_views(features.X, isinstance(features, NamedFeatures), labels, keep_rows, random)
        names = Names.fit(features, labels) if isinstance(features, NamedFeatures) else None
        together = (labels.sparse.T @ labels.sparse).tocoo()
        together.data[together.row == together.col] = 0
        together.eliminate_zeros()
        size = min(SHORTLIST, labels.q) if labels.many else 0
        return cls(words, measurements, labels.positives, labels.totals, narrow(together), names, size)

    def of(self, features: Features, rows: Array, labels: TrainingLabels | None = None) -> Pairs:
        """Score some of the rows. If they are training rows, give the `labels`, so that their own are left out."""
        left_out = labels.left_out(rows) if labels else LeftOut.nothing(len(rows), len(self.totals))
        features = features.rows(rows) if isinstance(features, NamedFeatures) else Features(features.X[rows])
        words = self.words.scaling.apply(features.X) if self.words else sparse.csr_array((features.n, 0))
        by_words = self.words.evidence(words, left_out) if self.words else []
        by_measurements = self.measurements.evidence(features.X, left_out) if self.measurements else []
        by_names = self.names.evidence(features) if self.names else []
        ridges = by_words[:1] + by_measurements[:1]
        rough: Array = sum(ridges[1:], ridges[0]) / len(ridges)
        shortlist = ranking = None
        if self.shortlist_size:
            ranking = rough + OTHER_VIEWS * sum([*by_words[1:], *by_measurements[1:], *by_names])
            shortlist = np.argpartition(ranking, -self.shortlist_size, axis=1)[:, -self.shortlist_size :].copy()
        promise = rough = listed(rough, shortlist)
        positives = listed(self.positives, shortlist) - listed(left_out.positive, shortlist)

        views = [listed(scores, shortlist) for scores in by_words]
        if self.words:
            views += self.words.keywords.evidence(words, left_out, shortlist)
        views += [listed(scores, shortlist) for scores in [*by_measurements, *by_names]]
        if self.names:
            share = listed(by_names[0], shortlist)
            views += self.names.reliability(share, positives, left_out, shortlist)
            promise = rough + share / 5
        inputs = [*self._context(rough, positives, left_out, shortlist), *(2 * scores for scores in views)]
        return Pairs(np.stack(np.broadcast_arrays(*inputs), dtype=np.float32), promise, shortlist, ranking)

    def _context(self, rough: Array, positives: Array, left_out: LeftOut, shortlist: Array | None) -> list[Array]:
        """The rough score, the label's frequency, and what the row's other labels say."""
        squares = np.maximum(rough, 0) ** 2
        total = squares.sum(axis=1, keepdims=True)
        companions = self._companions(squares / (total + 1e-3) / (positives + 2), left_out, shortlist)
        return [
            rough,
            np.log((positives + 0.5) / (listed(self.totals, shortlist) - positives + 0.5)) / 3,
            np.arcsinh(30 * rough) / 2,
            2 * rough.max(axis=1, keepdims=True),
            np.log(total + 0.02) / 2,
            3 * np.sqrt(companions),
        ]

    def _companions(self, weights: Array, left_out: LeftOut, shortlist: Array | None) -> Array:
        """How often the row's other likely labels come with each label, on the other rows."""
        if shortlist is None:
            counted = weights @ self.together
        else:
            counted = listed(row_products(spread(weights, shortlist, len(self.totals)), self.together), shortlist)
        positive = listed(left_out.positive, shortlist)
        mine = weights * positive / np.maximum(left_out.count, 1)
        return np.maximum(counted - positive * (mine.sum(axis=1, keepdims=True) - mine), 0)


def spread(values: Array, shortlist: Array, labels: int) -> sparse.csr_array:
    """Rows x labels, from the values of each row's shortlist."""
    starts = np.arange(len(values) + 1, dtype=np.int32) * shortlist.shape[1]
    return sparse.csr_array((values.ravel(), shortlist.ravel().astype(np.int32), starts), (len(values), labels))
