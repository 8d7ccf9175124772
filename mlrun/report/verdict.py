"""Which method is best on each metric, by how much, and whether its lead is significant."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mlrun.arrays import Array
from mlrun.metrics.catalogue import Metric
from mlrun.report.results import Run
from mlrun.report.scores import DECIMALS, RANKING, Scores, choose_metrics, score_all
from mlrun.report.stats import ALPHA, Comparison, against, against_control, compare, least_holm_p, tally


@dataclass(frozen=True, eq=False)
class Verdict:
    """Methods are numbered as in the comparison, which has a block per dataset and no control."""

    comparison: Comparison

    @property
    def scores(self) -> Scores:
        return self.comparison.scores

    @property
    def metric(self) -> Metric:
        return self.scores.metric

    @cached_property
    def means(self) -> Array:
        """The methods' means, in which every dataset weighs the same."""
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
        """The one best method. There is none after a tie, or with no one to beat."""
        return self.leaders[0] if len(self.leaders) == 1 < self.comparison.k else None

    @property
    def lead(self) -> float:
        """The winner's lead over the runner-up."""
        return float(self._gains[self.order[0]] - self._gains[self.order[1]])

    @property
    def record(self) -> Array:
        """Wins, ties and losses against the runner-up."""
        return tally(self._contests[:, self.order[1]])

    @property
    def across_datasets(self) -> bool:
        """Whether Wilcoxon's test decides, or else a t-test in each case. Only the size of the run chooses."""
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
        """The cases in which the t-test puts the winner ahead of every other method."""
        return int((self._contests[:, self.order[1:]] == 1).all(axis=1).sum())

    @property
    def significant(self) -> bool:
        """The winner was picked after the fact, so it has to beat every other method, not just the runner-up."""
        return self.tested and not self.unbeaten

    @cached_property
    def _contests(self) -> Array:
        """Complete cases x methods: the first method's outcomes."""
        return against(self.scores, self.comparison.methods[self.order[0]])[self.scores.complete][:, self.scores.ranked]

    @cached_property
    def _gains(self) -> Array:
        return self.comparison.gains.mean(axis=0).round(DECIMALS)


def verdicts(metrics: list[Scores]) -> list[Verdict]:
    """Judge each metric on which some case has every method."""
    return [Verdict(each) for each in (compare(scores, "dataset") for scores in metrics) if each.n and each.k]


@dataclass(frozen=True, eq=False)
class Answer:
    """The verdicts on a run's main metrics."""

    run: Run
    metrics: list[Scores]
    swept: bool = False  # whether the experiment has swept points, which `run` then lacks

    @property
    def only_sweeps(self) -> bool:
        """Whether swept points are all that there is to compare."""
        return self.swept and all(len(scores.ranked) < 2 for scores in self.metrics)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return verdicts(self.metrics)

    @property
    def contested(self) -> list[Verdict]:
        return [each for each in self.verdicts if each.comparison.k > 1]

    @property
    def main(self) -> Verdict:
        """The verdict that stands for all, where there is room for only one."""
        return min(self.verdicts, key=lambda each: not each.metric.name.endswith("average_precision"))

    @cached_property
    def by_condition(self) -> dict[str, dict[Metric, Verdict]]:
        found = {}
        for name in self.run.conditions:
            here = np.reshape([case.condition == name for case in self.run.cases], (-1, 1, 1))
            narrowed = [replace(scores, values=np.where(here, scores.values, np.nan)) for scores in self.metrics]
            found[name] = {each.metric: each for each in verdicts(narrowed)}
        return found

    @property
    def depends_on_condition(self) -> bool:
        overall = {each.metric: each.leaders for each in self.verdicts}
        return any(overall[m] != each.leaders for here in self.by_condition.values() for m, each in here.items())


def answer(run: Run, convention: str = "standard") -> Answer:
    """Judge the ranking metrics, the user's own, and one each for discovery and cleaning."""
    plain = run.without_sweeps()
    swept = len(plain.cells) < len(run.cells) or any(entry.sweep for entry in run.methods)

    def scored(*names: str) -> list[Scores]:
        return [scores for scores in score_all(plain, choose_metrics(names, convention, [run])) if scores.ranked]

    discovery = scored("gap_closed") or scored("matched_ap")
    return Answer(plain, [*scored(*RANKING), *discovery, *scored("cleaning_ap")], swept)
