"""Which blocks a run offers to the tests, and what the tests then find."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from mlrun.arrays import Array
from mlrun.report.results.run import Run
from mlrun.report.results.scores import Scores, rank_rows
from mlrun.report.stats import statistics

FEWEST_FOLDS = 5  # on fewer, an equal lead of one row in each fold passes for certainty

Blocking = Literal["dataset", "paper"]
"""A block for each dataset, or the MCUL paper's block for each dataset and condition."""


@dataclass(frozen=True, eq=False)
class Comparison:
    scores: Scores
    blocking: Blocking
    methods: list[str]
    gains: Array
    """Blocks x methods, more being better."""

    @property
    def n(self) -> int:
        return len(self.gains)

    @property
    def k(self) -> int:
        return len(self.methods)

    @property
    def folds(self) -> int:
        """The fewest folds behind any mean in the blocks."""
        counts = self.scores.counts[self.scores.complete][:, self.scores.ranked]
        return int(counts.min()) if counts.size else 0

    @cached_property
    def ranks(self) -> Array:
        return rank_rows(self.gains)

    @cached_property
    def average_ranks(self) -> Array:
        return self.ranks.mean(axis=0)

    @cached_property
    def friedman(self) -> statistics.Friedman | None:
        return statistics.friedman(self.ranks) if self.n >= 2 and self.k >= 3 else None

    @property
    def rejects(self) -> bool:
        return self.friedman is not None and self.friedman.rejects

    @property
    def cd(self) -> float:
        return statistics.critical_difference(self.k, self.n)

    @property
    def groups(self) -> list[list[int]]:
        """Sets of methods that cannot be told apart: all of them, unless Friedman's test rejects."""
        return statistics.cliques(self.average_ranks, self.cd if self.rejects else np.inf)

    def nemenyi(self, a: int, b: int) -> tuple[float, bool]:
        """A pair's p-value, and whether the pair differs."""
        difference = abs(self.average_ranks[a] - self.average_ranks[b])
        return statistics.nemenyi_p(difference, self.k, self.n), self.rejects and bool(difference > self.cd)


def blockings(run: Run) -> list[Blocking]:
    """The paper's blocks differ from ours only if some dataset has several conditions. One dataset allows neither."""
    return ["dataset", "paper"] if len(run.settings) > len(run.datasets) > 1 else ["dataset"]


def compare(scores: Scores, blocking: Blocking) -> Comparison:
    """Blocks from the settings that have every method. A dataset's block is the mean over its conditions."""
    gains = scores.gains[scores.complete][:, scores.ranked]
    if blocking == "dataset" and len(gains):
        names = np.array([setting.dataset for setting in scores.run.settings])[scores.complete]
        gains = np.array([gains[names == name].mean(axis=0) for name in dict.fromkeys(names)])
    return Comparison(scores, blocking, [scores.methods[j].label for j in scores.ranked], gains)


def overlap(run: Run) -> float | None:
    """Test rows per training row, for the corrected t-test; None if the rows are never split afresh."""
    if (folds := run.record["folds"]) > 1:
        return 1 / (folds - 1)
    return 20 / 80 if run.record.get("split") == "holdout" else None


def contested(scores: Scores) -> Array:
    """For each setting, whether it has folds enough for a t-test: five, or all of a shorter plan."""
    enough = max(min(FEWEST_FOLDS, scores.run.splits), 2)
    return (scores.counts.max(axis=1, initial=0) >= enough) & (overlap(scores.run) is not None)


def contests(scores: Scores) -> Array:
    """Settings x methods x methods: 1, 0 or -1 as the first beats, ties with or loses to the second; else NaN."""
    settings, k = scores.means.shape
    outcomes, ranked = np.full((settings, k, k), np.nan), np.array(scores.ranked, dtype=int)
    for i in np.flatnonzero(contested(scores)):
        values = scores.values[i, ranked] * (1 if scores.metric.higher_is_better else -1)
        values = values[:, ~np.isnan(values).all(axis=0)]
        if values.size:
            differences = values[:, None] - values[None]
            clear = statistics.corrected_t_p(differences, overlap(scores.run) or 0.0) < statistics.ALPHA
            outcomes[i][np.ix_(ranked, ranked)] = np.sign(differences.mean(axis=-1)) * clear
    outcomes[:, range(k), range(k)] = np.nan
    return outcomes


def tally(outcomes: Array, axis: int = 0) -> Array:
    """Wins, ties and losses along an axis, as a new last axis."""
    return np.stack([(outcomes == outcome).sum(axis=axis) for outcome in (1, 0, -1)], axis=-1)


def against(scores: Scores, control: str) -> Array:
    """Settings x methods: the control's contests, which are NaN throughout if it does not compete."""
    labels = [entry.label for entry in scores.methods]
    return contests(scores)[:, labels.index(control)] if control in labels else np.full(scores.means.shape, np.nan)


def win_tie_loss(scores: Scores) -> Array:
    """Competitors x competitors x 3: the settings in which the first beats, ties and loses to the second."""
    return tally(contests(scores))[scores.ranked][:, scores.ranked]


class Duel(NamedTuple):
    """A control against another method. Wilcoxon's figures are NaN with fewer than two blocks."""

    method: str
    record: Array
    """The control's wins, ties and losses."""
    median_lead: float
    p: float
    holm_p: float

    @property
    def won(self) -> bool:
        """Whether the control is significantly ahead."""
        return self.holm_p < statistics.ALPHA and self.median_lead > 0


def against_control(comparison: Comparison, control: str) -> list[Duel]:
    """Empty if the control does not compete."""
    if control not in comparison.methods:
        return []
    first = comparison.methods.index(control)
    others = [j for j in range(comparison.k) if j != first]
    tests = np.full((len(others), 3), np.nan)
    if comparison.n > 1 and others:
        leads = comparison.gains[:, [first]] - comparison.gains[:, others]
        p = np.array([statistics.wilcoxon_p(lead) for lead in leads.T])
        tests = np.column_stack([np.median(leads, axis=0), p, statistics.holm(p)])
    records = win_tie_loss(comparison.scores)[first]
    return [Duel(comparison.methods[j], records[j], *test) for j, test in zip(others, tests, strict=True)]
