"""Metrics from extreme classification: of each row's k best labels, and of how well each label ranks the rows.

Precision and nDCG are as in LibMultiLabel, and propensity scoring is as in napkinXC. As there, a row without a relevant
label counts as 0. Ties count against the method.
"""

from functools import partial
from numbers import Integral
from typing import Literal, TypeAlias

import numpy as np

from mlrun.arrays import Array
from mlrun.metrics.checks import checked, training_counts
from mlrun.metrics.ranking import Ranking, mean

PROPENSITY_A, PROPENSITY_B = 0.55, 1.5  # the usual values, of Jain, Prabhu and Varma (2016)


class Top:
    """The place of each relevant label in its row, from 1, and the best place that it could have."""

    def __init__(self, ranking: Ranking) -> None:
        self._ranking, self._rows = ranking, ranking.rows
        self._count = np.count_nonzero(ranking.width)
        self._ideal = np.arange(1, self._rows.size + 1) - self._rows.searchsorted(self._rows)
        self._ranks, among_relevant = ranking.ranks_against
        irrelevant_ahead = self._ranks - among_relevant
        self._places = irrelevant_ahead[np.lexsort((self._ranks, self._rows))] + self._ideal

    def precision(self, k: int) -> float:
        return _share(np.count_nonzero(self._places <= _checked(k)), k * self._count)

    def ndcg(self, k: int) -> float:
        found, best = self._gains(self._places, _checked(k)), self._gains(self._ideal, k)
        return _share((found / np.maximum(best, 1)).sum(), self._count)

    def propensity_scored(self, k: int, Y_train: Array) -> float:
        counts, rows = training_counts(Y_train, self._ranking.Y.shape[1])
        scale = max(np.log(max(rows, 1)) - 1, 0) * (PROPENSITY_B + 1) ** PROPENSITY_A
        weights = (1 + scale * (counts + PROPENSITY_B) ** -PROPENSITY_A)[self._ranking.labels]
        found = weights[np.lexsort((weights, self._ranks, self._rows))][self._places <= _checked(k)]
        return _share(found.sum(), weights[np.lexsort((-weights, self._rows))][self._ideal <= k].sum())

    def _gains(self, places: Array, k: int) -> Array:
        return np.bincount(self._rows, (places <= k) / np.log2(places + 1))


def _share(part: float | np.number, whole: float | np.number) -> float:
    return float(part) / float(whole) if whole else float("nan")


def _checked(k: int) -> int:
    if not isinstance(k, Integral) or k < 1:
        raise ValueError(f"k must be a whole number from 1, not {k!r}")
    return k


def p_at_k(Y: Array, scores: Array, k: int, known: Array | None = None) -> float:
    """Return the number of relevant labels among a row's k best, divided by k, averaged over rows."""
    return Top(Ranking(Y, scores, known=known)).precision(k)


p_at_1, p_at_3, p_at_5 = (partial(p_at_k, k=k) for k in (1, 3, 5))


def ndcg_at_k(Y: Array, scores: Array, k: int, known: Array | None = None) -> float:
    """Sum 1 / log2(place + 1) over the relevant labels among a row's k best, and divide by the highest such sum."""
    return Top(Ranking(Y, scores, known=known)).ndcg(k)


def psp_at_k(Y: Array, scores: Array, k: int, Y_train: Array, known: Array | None = None) -> float:
    """Return precision at k, with more weight on the rare labels of `Y_train`, as a share of the highest possible."""
    return Top(Ranking(Y, scores, known=known)).propensity_scored(k, Y_train)


Among: TypeAlias = Literal["all", "frequent", "rare"]


def label_precisions(Y: Array, scores: Array) -> Array:
    """Return each label's average precision, or NaN if it has no positive. Y and the scores come from `checked`."""
    precisions = np.full(Y.shape[1], np.nan)
    for label, (column, relevant) in enumerate(zip(scores.T.copy(), Y.T.copy(), strict=True)):
        if relevant.any():
            positive = np.sort(column[relevant])
            ahead = np.sort(column[column >= positive[0]])
            hits, taken = positive.size - positive.searchsorted(positive), ahead.size - ahead.searchsorted(positive)
            precisions[label] = (hits / taken).mean()
    return precisions


def mean_among(precisions: Array, labels: Among, Y_train: Array | None) -> float:
    if labels not in ("all", "frequent", "rare"):
        raise ValueError(f"labels must be 'all', 'frequent' or 'rare', not {labels!r}")
    if labels != "all":
        if Y_train is None:
            raise ValueError(f"give Y_train, which decides which labels are {labels}")
        counts, _ = training_counts(Y_train, precisions.size)
        frequent = counts > np.median(counts)
        precisions = precisions[frequent if labels == "frequent" else ~frequent]
    return mean(precisions[~np.isnan(precisions)])


def mean_average_precision(
    Y: Array, scores: Array, labels: Among = "all", Y_train: Array | None = None, known: Array | None = None
) -> float:
    """Average over the labels that have a positive. A frequent label is more common in `Y_train` than the median."""
    return mean_among(label_precisions(*checked(Y, scores, known)), labels, Y_train)
