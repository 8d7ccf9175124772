"""The tests themselves, on plain arrays in which more is better (Demšar 2006; Nadeau and Bengio 2003)."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from math import factorial, inf, prod, sqrt

import numpy as np
from scipy import special, stats

from mlrun.arrays import Array
from mlrun.report.results.scores import DECIMALS

ALPHA = 0.05
# With few blocks or many ties F_F rejects far too often: three methods on three datasets can get p = 0.049 where
# it is 0.194. So the p-value is exact where that is quick, and else sampled if the blocks are few.
FEW_BLOCKS = 5
MOST_EXACT_SUMS = 100_000
SHUFFLES = 20_000


@dataclass(frozen=True)
class Friedman:
    chi2: float
    chi2_p: float
    f: float
    """Iman and Davenport's F_F."""
    f_p: float
    critical_f: float
    p: float
    """What decides."""
    permuted: bool
    """Whether `p` is the permutation test's rather than `f_p`."""

    @property
    def rejects(self) -> bool:
        return self.p < ALPHA


def friedman(ranks: Array) -> Friedman:
    """Friedman's test, corrected for ties, on the ranks of blocks x methods."""
    n, k = ranks.shape
    centred = ranks - (k + 1) / 2
    total, between = float((centred**2).sum()), float((centred.sum(axis=0) ** 2).sum())
    chi2 = (k - 1) * between / total if total else 0.0
    unanimous = total and between == n * total  # exact, since ranks are multiples of a half
    f = inf if unanimous else (n - 1) * chi2 / (n * (k - 1) - chi2)
    freedom = (k - 1, (k - 1) * (n - 1))
    f_p = float(special.fdtrc(*freedom, f))
    p = _permutation_p(centred, between)
    chi2_p, critical_f = float(special.chdtrc(k - 1, chi2)), float(special.fdtri(*freedom, 1 - ALPHA))
    return Friedman(chi2, chi2_p, f, f_p, critical_f, f_p if p is None else p, p is not None)


@cache
def nemenyi_q(k: int) -> float:
    return float(stats.studentized_range.isf(ALPHA, k, inf)) / sqrt(2)


def critical_difference(k: int, n: int) -> float:
    return nemenyi_q(k) * _rank_error(k, n)


def nemenyi_p(difference: float, k: int, n: int) -> float:
    """The p-value of a difference between two of k average ranks over n blocks."""
    return float(stats.studentized_range.sf(abs(difference) / _rank_error(k, n) * sqrt(2), k, inf))


def cliques(average_ranks: Array, cd: float) -> list[list[int]]:
    """The maximal sets of methods whose ranks all lie within `cd`, best first; a set may hold one."""
    order = np.argsort(average_ranks, kind="stable").tolist()
    found: list[list[int]] = []
    for start, first in enumerate(order):
        members = [j for j in order[start:] if average_ranks[j] - average_ranks[first] <= cd]
        if not found or members[-1] != found[-1][-1]:
            found.append(members)
    return found


def wilcoxon_p(differences: Array) -> float:
    """The two-sided signed-rank test; blocks with no difference are dropped."""
    differences = differences.round(DECIMALS)
    return float(stats.wilcoxon(differences).pvalue) if np.count_nonzero(differences) > 1 else 1.0


def holm(p_values: Array) -> Array:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def least_holm_p(rivals: int, n: int) -> float:
    """The smallest p that Wilcoxon's test with Holm's correction can give on n blocks."""
    return min(rivals * 2.0 ** (1 - n), 1)


def corrected_t_p(differences: Array, test_to_train: float) -> Array:
    """The two-sided paired t-test along the last axis, its variance widened because folds share rows."""
    n = differences.shape[-1]
    mean = np.abs(differences.mean(axis=-1)).round(DECIMALS)
    error = np.sqrt((1 / n + test_to_train) * differences.var(axis=-1, ddof=1))
    t = np.divide(mean, error, out=np.where(mean > 0, inf, 0.0), where=error > 0)
    return 2 * special.stdtr(n - 1, -t)


def _permutation_p(centred: Array, between: float) -> float | None:
    """How often ranks rearranged within each block agree as well as these do. None where F_F will do."""
    # Sorted, so that the answer does not depend on the order of the datasets or the methods.
    blocks = sorted(block for block in np.sort(centred, axis=1).tolist() if any(block))
    if (exact := _rank_sums(blocks, centred.shape[1])) is not None:
        sums, chances = exact
        return min(float(chances[(sums**2).sum(axis=1) >= between].sum()), 1.0)
    if len(blocks) >= FEW_BLOCKS:
        return None
    rng = np.random.default_rng(0)
    sums = blocks[0] + sum(rng.permuted(np.tile(block, (SHUFFLES, 1)), axis=1) for block in blocks[1:])
    return (1 + int(((sums**2).sum(axis=1) >= between).sum())) / (1 + SHUFFLES)


def _rank_sums(blocks: list[list[float]], k: int) -> tuple[Array, Array] | None:
    """Every sorted set of the methods' rank sums that the blocks allow, and its chance. None if they are too many."""
    sums, work = np.array(blocks[:1] or [[0.0] * k]), 0
    chances: Array = np.ones(1)
    for block in blocks[1:]:
        work += len(sums) * factorial(k) // prod(map(factorial, Counter(block).values()))
        if work > MOST_EXACT_SUMS:
            return None
        orders = np.array(list(_orders(block)))
        grown = np.sort((sums[:, None] + orders).reshape(-1, k), axis=1) + 0.0  # -0.0 has other bytes than 0.0
        _, first, same = np.unique(grown.view(f"V{8 * k}").ravel(), return_index=True, return_inverse=True)
        sums, chances = grown[first], np.bincount(same, np.repeat(chances / len(orders), len(orders)))
    return sums, chances


def _orders(values: list[float]) -> Iterator[list[float]]:
    """The distinct permutations."""
    if len(set(values)) == 1:
        yield values
        return
    for i in map(values.index, set(values)):
        yield from ([values[i], *rest] for rest in _orders(values[:i] + values[i + 1 :]))


def _rank_error(k: int, n: int) -> float:
    return sqrt(k * (k + 1) / (6 * n))
