"""Two kinds of feature, each with its scaling and its views: words, which most rows lack, and measurements."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mlrun.arrays import Array, Matrix, dense
from mlrun.methods.stack.keywords import Keywords
from mlrun.methods.stack.labels import LeftOut, TrainingLabels
from mlrun.methods.stack.ridge import LANDMARKS, SMALLEST_GROUP, KernelRidge, Ridge, group_centres
from mlrun.methods.stack.similar import Centroids, Forest, Neighbours

FEWEST_WORDS, MOST_WORDS = 50, 30_000
WORD_ALPHA, KERNEL_ALPHA, LOOSE_ALPHA, TIGHT_ALPHA = 4.0, 1.0, 0.3, 15.0
FOREST_SHARE = 0.4  # of the rough score, beside the kernel's


def split_columns(X: Matrix, has_text: bool = False) -> tuple[Array, Array]:
    """The columns that are words, commonest first, and those that are measurements. Empty columns are neither.

    A few columns with many zeros may be a table's yes/no answers. They are words only if X is known to have a text.
    """
    share = (X.count_nonzero(axis=0) if sparse.issparse(X) else np.count_nonzero(X, axis=0)) / X.shape[0]
    words = np.flatnonzero((share > 0) & (share < 0.9))
    if not has_text and (len(words) < FEWEST_WORDS or share[words].mean() > 1 / 3):
        return words[:0], np.flatnonzero(share)
    return words[np.argsort(-share[words], kind="stable")[:MOST_WORDS]], np.flatnonzero(share >= 0.9)


def shared_columns(X: Matrix, words: Array, measurements: Array) -> tuple[Array, Array]:
    """Drop the columns that single a row out: words of one row, and measurements that all other rows agree on."""
    values = dense(X[:, measurements])
    unusual = np.count_nonzero(values - np.median(values, axis=0), axis=0)
    return words[(X[:, words] != 0).sum(axis=0) > 1], measurements[unusual > 1]


@dataclass(frozen=True, eq=False)
class WordScaling:
    """Unit rows of tf-idf of square roots. A column's negative values count as another word."""

    columns: Array
    signs: Array
    weights: Array

    @classmethod
    def fit(cls, X: Matrix, columns: Array) -> Self:
        columns, signs = np.repeat(columns, 2), np.tile([1.0, -1.0], len(columns))
        roots = _roots(X, columns, signs)
        rows = np.bincount(roots.indices, minlength=len(columns))
        used = rows > 0
        idf = 1 + np.log((1 + X.shape[0]) / (1 + rows[used]))
        return cls(columns[used], signs[used], idf)

    def apply(self, X: Matrix) -> sparse.csr_array:
        roots = _roots(X, self.columns, self.signs)
        roots.data *= self.weights[roots.indices]
        return normalize(roots, copy=False).astype(np.float32)


def _roots(X: Matrix, columns: Array, signs: Array) -> sparse.csr_array:
    roots = sparse.csr_array(X[:, columns])
    roots.sum_duplicates()
    roots.data = np.sqrt(np.maximum(roots.data * signs[roots.indices], 0))
    roots.eliminate_zeros()
    return roots


@dataclass(frozen=True, eq=False)
class MeasurementScaling:
    """Unit rows of standardised columns and a small constant, which keeps a trace of each row's length."""

    columns: Array
    means: Array
    deviations: Array

    @classmethod
    def fit(cls, X: Matrix, columns: Array) -> Self:
        values = dense(X[:, columns])
        varies = np.ptp(values, axis=0) > 0
        return cls(columns[varies], values.mean(axis=0)[varies], values.std(axis=0)[varies])

    def standard(self, X: Matrix) -> Array:
        return np.clip((dense(X[:, self.columns]) - self.means) / self.deviations, -5, 5)

    def apply(self, X: Matrix) -> Array:
        standard = self.standard(X)
        constant = np.full(len(standard), 0.3 * np.sqrt(max(len(self.columns), 1)))
        return normalize(np.column_stack([standard, constant]), copy=False)


@dataclass(frozen=True, eq=False)
class Words:
    scaling: WordScaling
    ridge: Ridge
    centroids: Centroids | None
    neighbours: Neighbours | None
    keywords: Keywords

    def evidence(self, words: sparse.csr_array, left_out: LeftOut) -> list[Array]:
        """Score scaled rows by every view but the keywords, which cost too much to score every label."""
        views = self.ridge, self.centroids, self.neighbours
        return [scores for view in views if view for scores in view.evidence(words, left_out)]


@dataclass(frozen=True, eq=False)
class Measurements:
    scaling: MeasurementScaling
    kernel: KernelRidge
    loose: Ridge
    tight: Ridge
    centroids: Centroids | None
    neighbours: Neighbours | None
    forest: Forest | None = None

    def evidence(self, X: Matrix, left_out: LeftOut) -> list[Array]:
        # The last bits of a dense product depend on its other rows. New rows get float64, and those bits are dropped.
        unit = self.scaling.apply(X).astype(np.float64 if left_out.rows is None else np.float32, copy=False)
        views = self.kernel, self.loose, self.tight, self.centroids, self.neighbours
        found = [scores for view in views if view for scores in view.evidence(unit, left_out)]
        if self.forest is None:
            return found
        by_trees = self.forest.scores(self.scaling.standard(X), left_out)
        return [(1 - FOREST_SHARE) * found[0] + FOREST_SHARE * by_trees, *found[1:], np.sqrt(by_trees)]


def fit_views(
    X: Matrix, has_text: bool, labels: TrainingLabels, keep_rows: bool, random: np.random.Generator
) -> tuple[Words | None, Measurements | None]:
    """Fit the views of each kind of feature that X has."""
    word_columns, other_columns = split_columns(X, has_text)
    if not keep_rows:
        word_columns, other_columns = shared_columns(X[labels.originals], word_columns, other_columns)

    def of_rows(unit: Matrix) -> tuple[Centroids | None, Neighbours | None]:
        """Even sums give rows away: a value in them carries its row's length, and so tells which words go together."""
        return (Centroids.fit(unit, labels), Neighbours.fit(unit, labels, random)) if keep_rows else (None, None)

    words = None
    if len(word_columns):
        word_scaling = WordScaling.fit(X, word_columns)
        unit = word_scaling.apply(X)
        words = Words(word_scaling, Ridge.fit(unit, labels, WORD_ALPHA), *of_rows(unit), Keywords.fit(unit, labels))

    scaling = MeasurementScaling.fit(X, other_columns)
    if words and not len(scaling.columns):
        return words, None
    values, forest = scaling.apply(X).astype(np.float32), None
    landmarks = values[random.permutation(labels.n)[:LANDMARKS]] if keep_rows else group_centres(values, random)
    kernel = KernelRidge.fit(values, labels, KERNEL_ALPHA, landmarks)
    loose, tight = (Ridge.fit(values, labels, alpha) for alpha in (LOOSE_ALPHA, TIGHT_ALPHA))
    centroids, neighbours = of_rows(values)
    mostly_words = len(other_columns) < len(word_columns) / 3  # embeddings and stray columns get no trees
    if len(scaling.columns) and len(labels.originals) >= 2 * SMALLEST_GROUP and not (mostly_words or labels.many):
        forest = Forest.fit(scaling.standard(X), labels, 2 if keep_rows else SMALLEST_GROUP, random)
    return words, Measurements(scaling, kernel, loose, tight, centroids, neighbours, forest)
