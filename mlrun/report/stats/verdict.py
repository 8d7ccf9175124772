"""Which method is best on a metric, by how much, and whether its lead is significant."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlrun.arrays import Array
from mlrun.metrics.catalogue import Metric
from mlrun.report.results.scores import DECIMALS, Scores
from mlrun.report.stats.comparison import Comparison, against_control, compare, contests, tally
from mlrun.report.stats.statistics import ALPHA, least_holm_p


@dataclass(frozen=True, eq=False)
class Verdict:
    """Methods are numbered as in the comparison, which has a block per dataset and no control."""

    comparison: Comparison

    @property
    def metric(self) -> Metric:
        return self.comparison.scores.metric

    @cached_property
    def means(self) -> Array:
        """Every dataset weighs the same."""
        return self._gains * (1 if self.metric.higher_is_better else -1)

    @cached_property
    def order(self) -> list[int]:
        return np.argsort(-self._gains, kind="stable").tolist()

    @cached_property
    def leaders(self) -> list[str]:
        """The method with the best mean, or those tied for it."""
        return [self.comparison.methods[j] for j in self.order if self._gains[j] == self._gains.max()]

    @property
    def better_ranked(self) -> str | None:
        """The method with the best average rank, if that is not the winner. One dataset can decide a mean."""
        ranks = self.comparison.average_ranks.round(DECIMALS)
        return self.comparison.methods[ranks.argmin()] if self.winner and ranks.min() < ranks[self.order[0]] else None

    @property
    def winner(self) -> str | None:
        """None after a tie, or with no one to beat."""
        return self.leaders[0] if len(self.leaders) == 1 < self.comparison.k else None

    @property
    def lead(self) -> float:
        """Over the runner-up."""
        return float(self._gains[self.order[0]] - self._gains[self.order[1]])

    @property
    def record(self) -> Array:
        """Wins, ties and losses against the runner-up."""
        return tally(self._contests[:, self.order[1]])

    @property
    def across_datasets(self) -> bool:
        """Whether Wilcoxon's test decides, or else a t-test in each setting. Only the size of the run chooses."""
        return least_holm_p(self.comparison.k - 1, self.comparison.n) < ALPHA

    @property
    def tested(self) -> bool:
        return self.winner is not None and (self.across_datasets or not np.isnan(self._contests).all())

    @cached_property
    def unbeaten(self) -> list[str]:
        """The methods that the winner is not significantly ahead of, best first."""
        methods = self.comparison.methods
        if self.across_datasets:
            duels = against_control(self.comparison, methods[self.order[0]])
            beaten = {duel.method for duel in duels if duel.won}
        else:
            beaten = {methods[j] for j in np.flatnonzero((self._contests == 1).all(axis=0))}
        return [methods[j] for j in self.order[1:] if methods[j] not in beaten]

    @property
    def clear_wins(self) -> int:
        """The settings in which the t-test puts the winner ahead of every other method."""
        return int((self._contests[:, self.order[1:]] == 1).all(axis=1).sum())

    @property
    def significant(self) -> bool:
        """The winner was picked after the fact, so it has to beat every other method, not just the runner-up."""
        return self.tested and not self.unbeaten

    @cached_property
    def _contests(self) -> Array:
        """Complete settings x methods: the first method's outcomes."""
        scores = self.comparison.scores
        return contests(scores)[scores.complete, scores.ranked[self.order[0]]][:, scores.ranked]

    @cached_property
    def _gains(self) -> Array:
        return self.comparison.gains.mean(axis=0).round(DECIMALS)


def verdicts(metrics: list[Scores]) -> list[Verdict]:
    """For each metric on which some setting has every method."""
    return [Verdict(each) for each in (compare(scores, "dataset") for scores in metrics) if each.n and each.k]
