"""The statistical tests (Demšar 2006; Nadeau and Bengio 2003), and which results of a run enter them."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property
from math import factorial, inf, prod, sqrt
from typing import Literal, NamedTuple

import numpy as np
from scipy import special, stats

from mlrun.arrays import Array
from mlrun.report.results import Run
from mlrun.report.scores import DECIMALS, Scores, rank_rows

ALPHA = 0.05
# With few blocks or many ties F_F rejects far too often: three methods on three datasets can get p = 0.049 where
# it is 0.194. So the p-value is exact where that is quick, and else sampled if the blocks are few.
FEW_BLOCKS = 5
MOST_EXACT_SUMS = 100_000
SHUFFLES = 20_000
FEWEST_FOLDS = 5  # on fewer, an equal lead of one row in each fold passes for certainty

Blocking = Literal["dataset", "paper"]  # a block for each dataset, or as in papers, for each dataset and condition


class Friedman(NamedTuple):
    chi2: float
    chi2_p: float
    f: float  # Iman and Davenport's F_F
    f_p: float
    critical_f: float
    p: float  # this one decides
    permuted: bool  # whether `p` is the permutation test's, and not `f_p`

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
    """Find the largest sets of methods whose ranks all lie within `cd`, best first; a set may hold one."""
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
    """Yield the distinct permutations."""
    if len(set(values)) == 1:
        yield values
        return
    for i in map(values.index, set(values)):
        yield from ([values[i], *rest] for rest in _orders(values[:i] + values[i + 1 :]))


def _rank_error(k: int, n: int) -> float:
    return sqrt(k * (k + 1) / (6 * n))


class Comparison:
    """The rank tests on `gains`, which are blocks x methods. More is better."""

    def __init__(self, scores: Scores, blocking: Blocking, methods: list[str], gains: Array) -> None:
        self.scores, self.blocking, self.methods, self.gains = scores, blocking, methods, gains
        self.n, self.k = gains.shape

    @property
    def folds(self) -> int:
        """The fewest folds behind any mean in the blocks."""
        counts = self.scores.counts[self.scores.complete][:, self.scores.ranked]
        return int(counts.min()) if counts.size else 0

    @cached_property
    def average_ranks(self) -> Array:
        return rank_rows(self.gains).mean(axis=0)

    @cached_property
    def friedman(self) -> Friedman | None:
        return friedman(rank_rows(self.gains)) if self.n >= 2 and self.k >= 3 else None

    @property
    def rejects(self) -> bool:
        return self.friedman is not None and self.friedman.rejects

    @property
    def cd(self) -> float:
        return critical_difference(self.k, self.n)

    @property
    def groups(self) -> list[list[int]]:
        """Sets of methods that cannot be told apart: all of them, unless Friedman's test rejects."""
        return cliques(self.average_ranks, self.cd if self.rejects else np.inf)

    @property
    def control_cd(self) -> float:
        """Bonferroni-Dunn's critical difference, between one method and each of the others."""
        return float(stats.norm.isf(ALPHA / (2 * (self.k - 1)))) * _rank_error(self.k, self.n)

    def nemenyi(self, a: int, b: int) -> tuple[float, bool]:
        """A pair's p-value, and whether the pair differs."""
        difference = abs(self.average_ranks[a] - self.average_ranks[b])
        return nemenyi_p(difference, self.k, self.n), self.rejects and bool(difference > self.cd)


def blockings(run: Run) -> list[Blocking]:
    """The paper's blocks differ from ours only if some dataset has several conditions. One dataset allows neither."""
    return ["dataset", "paper"] if len(run.cases) > len(run.datasets) > 1 else ["dataset"]


def compare(scores: Scores, blocking: Blocking) -> Comparison:
    """Make blocks from the cases that have every method. A dataset's block is the mean over its conditions."""
    gains = scores.by_dataset(scores.gains) if blocking == "dataset" else scores.gains[scores.complete]
    return Comparison(scores, blocking, scores.competitors, gains[:, scores.ranked])


def overlap(run: Run) -> float | None:
    """Test rows per training row, for the corrected t-test; None if the rows are never split afresh."""
    if (folds := run.record["folds"]) > 1:
        return 1 / (folds - 1)
    return 20 / 80 if run.record.get("split") == "holdout" else None


def t_test_name(run: Run) -> str:
    return f"the {'plain' if run.plain_t_test else 'corrected'} paired t-test at {ALPHA}"


def contested(scores: Scores) -> Array:
    """For each case, whether it has folds enough for a t-test: five, or all of a shorter plan."""
    enough = max(min(FEWEST_FOLDS, scores.run.splits), 2)
    return (scores.counts.max(axis=1, initial=0) >= enough) & (overlap(scores.run) is not None)


def contests(scores: Scores) -> Array:
    """Cases x methods x methods: 1, 0 or -1 as the first beats, ties with or loses to the second; else NaN."""
    cases, k = scores.means.shape
    outcomes, ranked = np.full((cases, k, k), np.nan), np.array(scores.ranked, dtype=int)
    widening = 0.0 if scores.run.plain_t_test else overlap(scores.run) or 0.0
    for i in np.flatnonzero(contested(scores)):
        values = scores.values[i, ranked] * (1 if scores.metric.higher_is_better else -1)
        values = values[:, ~np.isnan(values).all(axis=0)]
        if values.size:
            differences = values[:, None] - values[None]
            clear, gains = corrected_t_p(differences, widening) < ALPHA, scores.gains[i, ranked]
            outcomes[i][np.ix_(ranked, ranked)] = np.sign(gains[:, None] - gains) * clear
    outcomes[:, range(k), range(k)] = np.nan
    return outcomes


def tally(outcomes: Array, axis: int = 0) -> Array:
    """Count wins, ties and losses along an axis, as a new last axis."""
    return np.stack([(outcomes == outcome).sum(axis=axis) for outcome in (1, 0, -1)], axis=-1)


def against(scores: Scores, control: str) -> Array:
    """Cases x methods: the control's contests, which are NaN throughout if it does not compete."""
    labels = [entry.label for entry in scores.methods]
    return contests(scores)[:, labels.index(control)] if control in labels else np.full(scores.means.shape, np.nan)


class Duel(NamedTuple):
    """A control against another method. Wilcoxon's figures are NaN with fewer than two blocks."""

    method: str
    record: Array  # the control's wins, ties and losses
    median_lead: float
    p: float
    holm_p: float

    @property
    def won(self) -> bool:
        """Whether the control is significantly ahead."""
        return self.holm_p < ALPHA and self.median_lead > 0


def against_control(comparison: Comparison, control: str) -> list[Duel]:
    """Test the control against each other method. The list is empty if the control does not compete."""
    if control not in comparison.methods:
        return []
    first = comparison.methods.index(control)
    others = [j for j in range(comparison.k) if j != first]
    tests = np.full((len(others), 3), np.nan)
    if comparison.n > 1 and others:
        leads = comparison.gains[:, [first]] - comparison.gains[:, others]
        p = np.array([wilcoxon_p(lead) for lead in leads.T])
        tests = np.column_stack([np.median(leads, axis=0), p, holm(p)])
    records = tally(against(comparison.scores, control))[comparison.scores.ranked]
    return [Duel(comparison.methods[j], records[j], *test) for j, test in zip(others, tests, strict=True)]
