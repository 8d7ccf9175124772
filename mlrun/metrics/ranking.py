"""Ranking metrics, in the `standard` convention and in that of MCUL's first author, `huang`.

Every metric follows from the ranks of the relevant labels alone. Each row's scores are sorted once, the relevant
labels are found among them by bisection, and the five metrics share the ranks.
"""

from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from mlrun.arrays import Array
from mlrun.metrics.checks import checked

Convention: TypeAlias = Literal["standard", "huang"]

BLOCK = 1 << 16  # scores at a time: enough to hide Python's overhead, and few enough to stay in cache


def mean(values: Array) -> float:
    """Return the mean, or NaN when there is nothing to average."""
    return float(values.mean()) if values.size else float("nan")


def _count_in_rows(scores: Array, rows: Array, columns: Array, *comparisons: np.ufunc) -> Array:
    """For each given entry, count the scores in its row that are less than its own, or less or equal.

    `rows` must be in rising order. The result has a row for each comparison. NaN is never counted.
    """
    n, width = scores.shape
    counts = np.empty((len(comparisons), rows.size), dtype=np.int64)
    step = max(BLOCK // max(width, 1), 1)
    for first in range(0, n, step):
        entries = slice(*rows.searchsorted([first, first + step]))
        block, block_rows = scores[first : first + step].copy(), rows[entries] - first
        own = block[block_rows, columns[entries]]
        block.sort(axis=1)
        for which, compare in enumerate(comparisons):
            counts[which, entries] = _bisect(block, block_rows, own, compare)
    return counts


def _bisect(ordered: Array, rows: Array, values: Array, compare: np.ufunc) -> Array:
    """Do what `np.searchsorted` does, for values that each have their own row of `ordered`."""
    size = ordered.shape[1]
    starts = rows * size
    low = starts.copy()
    while size > 1:
        half = size // 2
        low += half * compare(ordered.take(low + half), values)
        size -= half
    return low - starts + compare(ordered.take(low), values)


class Ranking:
    """The ranks of the relevant labels in each row. Entries where `known` is False are left out altogether.

    `rows` and `labels` list the relevant entries, row by row. `width` counts each row's known entries.
    """

    def __init__(self, Y: Array, scores: Array, convention: Convention = "standard", known: Array | None = None):
        if convention not in ("standard", "huang"):
            raise ValueError(f"convention must be 'standard' or 'huang', not {convention!r}")
        self.Y, self.scores = checked(Y, scores, known)
        self.huang = convention == "huang"
        n, q = self.Y.shape
        self.rows, self.labels = np.divmod(np.flatnonzero(self.Y), q)
        self.positives = np.bincount(self.rows, minlength=n)
        if known is None:
            self.width, self._known_rows = np.full(n, q), np.full(q, n)
        else:
            known = ~np.isnan(self.scores)
            self.width, self._known_rows = known.sum(axis=1), known.sum(axis=0)
        self.scored = (self.positives < self.width) & (self.huang | (self.positives > 0))

    def one_error(self) -> float:
        if self.huang:
            top = np.fmax.reduce(self.scores, axis=1)
            hit = self.scores[self.rows, self.labels] == top[self.rows]
        else:
            ranks, among_relevant = self.ranks_against
            hit = ranks == among_relevant
        return mean(self._row_sums(hit)[self.scored] == 0)

    def coverage(self) -> float:
        ranks = self._ranks_lower_first if self.huang else self.ranks_against[0]
        worst = np.zeros(len(self.Y), dtype=ranks.dtype)
        np.maximum.at(worst, self.rows, ranks)
        rows = self.width > 0 if self.huang else self.scored
        return mean((worst[rows] - 1) / self.width[rows])

    def ranking_loss(self) -> float:
        ranks, among_relevant = self.ranks_against
        pairs = np.maximum(self.positives * (self.width - self.positives), 1)
        return mean((self._row_sums(ranks - among_relevant) / pairs)[self.scored])

    def average_precision(self, weights: Array | None = None) -> float:
        if self.huang:
            ranks = self._ranks_higher_first
            among_relevant = self._among_relevant(ranks)
        else:
            ranks, among_relevant = self.ranks_against
        by_row = (self._row_sums(among_relevant / ranks) / np.maximum(self.positives, 1))[self.scored]
        if weights is None or not by_row.size:
            return mean(by_row)
        return float(np.average(by_row, weights=np.asarray(weights)[self.scored]))

    def macro_auc(self) -> float:
        return self._pooled_auc() if self.huang else self._label_auc()

    def _label_auc(self) -> float:
        q = self.Y.shape[1]
        by_label = np.argsort(self.labels)
        labels, rows = self.labels[by_label], self.rows[by_label]
        below, not_above = _count_in_rows(self.scores.T, labels, rows, np.less, np.less_equal)
        positives = np.bincount(labels, minlength=q)
        negatives = self._known_rows - positives
        # A negative below a positive is counted twice, and a tie once. The pairs of positives add up to positives².
        wins = (np.bincount(labels, below + not_above, minlength=q) - positives**2) / 2
        pairs = positives * negatives
        return mean(wins[pairs > 0] / pairs[pairs > 0])

    def _pooled_auc(self) -> float:
        q, negatives = self.Y.shape[1], (self.width - self.positives).sum()
        if not (self.rows.size and negatives):
            return float("nan")
        true = np.bincount(self._ranks_lower_first, minlength=q + 1)[1:].cumsum()
        widths = np.bincount(self.width[self.positives > 0], minlength=q + 1)
        predicted = widths[::-1].cumsum()[::-1][1:].cumsum()  # at T, a row predicts min(T, width) labels
        return float(np.trapezoid(true / self.rows.size, (predicted - true) / negatives))

    def _row_sums(self, values: Array) -> Array:
        return np.bincount(self.rows, values, minlength=len(self.Y))

    @cached_property
    def ranks_against(self) -> tuple[Array, Array]:
        """Each relevant label's rank in its row, and among the row's relevant labels. Ties take the worst rank."""
        (below,) = _count_in_rows(self.scores, self.rows, self.labels, np.less)
        ranks = self.width[self.rows] - below
        return ranks, self._among_relevant(ranks)

    @cached_property
    def _best_ranks(self) -> Array:
        """The ranks when ties take the best rank."""
        (not_above,) = _count_in_rows(self.scores, self.rows, self.labels, np.less_equal)
        return self.width[self.rows] - not_above + 1

    @cached_property
    def _ranks_lower_first(self) -> Array:
        """The ranks when, of tied labels, the one with the lower number comes first."""
        ranks = self._best_ranks.copy()
        tied = ranks < self.ranks_against[0]
        rows, row_of_tie = np.unique(self.rows[tied], return_inverse=True)
        order = np.argsort(-self.scores[rows], axis=1, kind="stable")
        places = np.empty_like(order)
        np.put_along_axis(places, order, np.arange(1, self.Y.shape[1] + 1), axis=1)
        ranks[tied] = places[row_of_tie, self.labels[tied]]
        return ranks

    @property
    def _ranks_higher_first(self) -> Array:
        """The ranks with each group of tied labels in the opposite order."""
        return self._best_ranks + self.ranks_against[0] - self._ranks_lower_first

    def _among_relevant(self, ranks: Array) -> Array:
        """For each relevant label, count the relevant labels in its row that have its rank or a better one."""
        keys = self.rows * self.Y.shape[1] + ranks
        in_earlier_rows = self.positives.cumsum() - self.positives
        return np.sort(keys).searchsorted(keys, "right") - in_earlier_rows[self.rows]


def one_error(Y: Array, scores: Array, convention: Convention = "standard", known: Array | None = None) -> float:
    """Return the share of rows whose top label is not relevant."""
    return Ranking(Y, scores, convention, known).one_error()


def coverage(Y: Array, scores: Array, convention: Convention = "standard", known: Array | None = None) -> float:
    """Return (the worst rank of a relevant label − 1) / the number of labels, averaged over rows."""
    return Ranking(Y, scores, convention, known).coverage()


def ranking_loss(Y: Array, scores: Array, convention: Convention = "standard", known: Array | None = None) -> float:
    """Return the share of (relevant, irrelevant) pairs that are in the wrong order, averaged over rows."""
    return Ranking(Y, scores, convention, known).ranking_loss()


def average_precision(
    Y: Array, scores: Array, convention: Convention = "standard", known: Array | None = None
) -> float:
    """Return the precision at each relevant label's rank, averaged within and then over rows."""
    return Ranking(Y, scores, convention, known).average_precision()


def macro_auc(Y: Array, scores: Array, convention: Convention = "standard", known: Array | None = None) -> float:
    """Return the mean AUC of the labels that have both classes; under `huang`, the pooled AUC."""
    return Ranking(Y, scores, convention, known).macro_auc()
