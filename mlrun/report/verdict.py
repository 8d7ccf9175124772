"""Which method is best on each metric, by how much, and whether its lead is significant."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mlrun.metrics.catalogue import Metric
from mlrun.report.results import Run
from mlrun.report.scores import DECIMALS, RANKING, Scores, choose_metrics, score_all
from mlrun.report.stats import ALPHA, Comparison, against, against_control, compare, least_holm_p, tally


class Verdict:
    """The verdict on a comparison that has a block per dataset. Methods are numbered as they are there."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self.scores, self.metric = comparison, comparison.scores, comparison.scores.metric
        methods, gains = comparison.methods, comparison.gains.mean(axis=0).round(DECIMALS)
        self.means = gains if self.metric.higher_is_better else -gains  # every dataset weighs the same
        self.order = np.argsort(-gains, kind="stable").tolist()
        best, *rivals = self.order
        self.leaders = [methods[j] for j in self.order if gains[j] == gains[best]]
        self.winner = methods[best] if rivals and len(self.leaders) == 1 else None

        # One dataset can decide a mean, so another method may have the best average rank.
        ranks = comparison.average_ranks.round(DECIMALS)
        self.better_ranked = methods[ranks.argmin()] if self.winner and ranks.min() < ranks[best] else None

        # Cases x rivals: the outcomes of the best method's t-tests. The runner-up is the first rival.
        outcomes = against(self.scores, methods[best])[self.scores.complete][:, self.scores.ranked][:, rivals]
        self.lead = float(gains[best] - gains[rivals[0]]) if rivals else 0.0
        self.record = tally(outcomes[:, :1].ravel())
        self.clear_wins = int((outcomes == 1).all(axis=1).sum())  # the cases in which it beats every rival

        # Wilcoxon's test decides, or else a t-test in each case. Only the size of the run chooses between them.
        self.across_datasets = least_holm_p(len(rivals), comparison.n) < ALPHA
        if self.across_datasets:
            beaten = {duel.method for duel in against_control(comparison, methods[best]) if duel.won}
        else:
            beaten = {methods[j] for j, column in zip(rivals, outcomes.T, strict=True) if (column == 1).all()}
        self.unbeaten = [methods[j] for j in rivals if methods[j] not in beaten]
        self.tested = self.winner is not None and (self.across_datasets or not np.isnan(outcomes).all())
        # The winner was picked after the fact, so it has to beat every other method, not just the runner-up.
        self.significant = self.tested and not self.unbeaten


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
