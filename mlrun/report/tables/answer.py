"""The answer that the page opens with and a run ends with: who is best, by how much, and how sure that is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mlrun.metrics.catalogue import Metric
from mlrun.report.render.display import ABSENT, listed
from mlrun.report.results.run import Run
from mlrun.report.results.scores import Scores, control_means, score_all
from mlrun.report.results.selection import GAP_CLOSED, RANKING, choose_metrics, without_sweeps
from mlrun.report.stats.statistics import ALPHA
from mlrun.report.stats.verdict import Verdict, verdicts
from mlrun.report.tables.means import NEEDS_CONTROLS, formatter
from mlrun.wording import plural

SHORT_TITLES = {"matched_ap": "Matched AP", "cleaning_ap": "Cleaning AP"}


@dataclass(frozen=True, eq=False)
class Answer:
    run: Run
    metrics: list[Scores]
    swept: bool
    """Whether swept points were left out of the run."""

    @property
    def only_sweeps(self) -> bool:
        """Whether they are all that there is to compare."""
        return self.swept and all(len(scores.ranked) < 2 for scores in self.metrics)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return verdicts(self.metrics)

    @property
    def main(self) -> Verdict:
        """The one that stands for all, where there is room for only one."""
        return min(self.verdicts, key=lambda each: not each.metric.name.endswith("average_precision"))

    @cached_property
    def by_condition(self) -> dict[str, dict[Metric, Verdict]]:
        found = {}
        for name in dict.fromkeys(setting.condition for setting in self.run.settings):
            here = [setting.condition == name for setting in self.run.settings]
            narrowed = [
                replace(scores, values=np.where(np.reshape(here, (-1, 1, 1)), scores.values, np.nan))
                for scores in self.metrics
            ]
            found[name] = {each.metric: each for each in verdicts(narrowed)}
        return found


def answer(run: Run, convention: str = "standard") -> Answer:
    """On the ranking metrics, the user's own, and one each for discovery and cleaning. Swept points do not compete."""
    plain = without_sweeps(run)
    swept = 0 < len(plain.cells) < len(run.cells)
    run = plain if len(plain.cells) else run

    def scored(*names: str) -> list[Scores]:
        return [scores for scores in score_all(run, choose_metrics(names, convention, [run])) if scores.ranked]

    return Answer(
        run, [*scored(*RANKING), *(scored("gap_closed") or scored("matched_ap")), *scored("cleaning_ap")], swept
    )


def short(metric: Metric) -> Metric:
    return replace(metric, title=SHORT_TITLES.get(metric.name, metric.title))


def headline(found: Answer) -> str:
    contested = [each for each in found.verdicts if each.comparison.k > 1]
    if found.only_sweeps:
        return "No two methods compete, so the result is the effect of each swept parameter."
    if not found.verdicts:
        return "No dataset has results for every method." if found.metrics else "There is no result to compare."
    if not contested:
        return "No metric has results of two methods, so nothing is compared."
    won = defaultdict(list)
    for each in contested:
        won[each.winner].append(each)
    tied = won.pop(None, [])
    winners = sorted(won, key=lambda name: -len(won[name]))
    clauses = [f"{name}{' is best' * (name == winners[0])} on {_named(won[name])}" for name in winners]
    if len(clauses) > 4:
        clauses[3:] = [f"{len(clauses) - 3} other methods on the rest"]
    start = "" if found.run.finished.all() else "So far, "
    sentences = [f"{start}{'; '.join(clauses)}."] * bool(clauses)
    sentences += [f"First place is tied on {_named(tied)}."] * bool(tied)
    return " ".join([*sentences, *_significance([each for each in contested if each.winner])])


def outcome(verdict: Verdict) -> str:
    """In short, whether the lead is significant."""
    if not verdict.winner:
        return "tie" if verdict.comparison.k > 1 else ABSENT
    if not verdict.tested:
        return "no test"
    if verdict.significant:
        return "yes"
    if verdict.across_datasets or not verdict.clear_wins:
        return "no"
    return f"in {verdict.clear_wins}/{verdict.comparison.scores.complete.sum()}"


def lead(verdict: Verdict) -> str:
    """A lead too small for the usual digits gets more, lest it pass for a tie."""
    if not verdict.winner:
        return ABSENT
    texts = (formatter(verdict.comparison.scores, digits)(verdict.lead) for digits in (None, 4, 5, 6))
    return next((text for text in texts if text.strip("0.%")), f"{verdict.lead:.0e}")


def significance_notes(found: Answer) -> list[str]:
    """What "significant" means here."""
    tested = [each for each in found.verdicts if each.tested]
    across = [each for each in tested if each.across_datasets]
    within = [each for each in tested if not each.across_datasets]
    notes = []
    if across:
        where = f" on {_named(across)}" * bool(within)
        notes.append(f"Significant{where} means ahead of all others across datasets (Wilcoxon-Holm, {ALPHA}).")
    if within:
        where = f" on {_named(within)}" * bool(across)
        notes.append(
            f"Significant{where} means ahead of all others in each dataset and condition (corrected t-test, "
            f"{ALPHA}); a general claim needs more datasets."
        )
    return notes


def answer_notes(found: Answer) -> list[str]:
    """Who could not compete, and discovery that is not shown to beat noise."""
    competing = {scores.methods[j].label for scores in found.metrics for j in scores.ranked}
    absent = [entry.label for entry in found.run.methods if not entry.control and entry.label not in competing]
    notes = [f"Left out, having no results: {listed(absent)}."] * bool(absent and competing)
    for each in found.verdicts:
        if each.metric == GAP_CLOSED and each.means.max() <= 0:
            notes.append("No method finds the hidden labels better than chance.")
        elif each.metric.name == "matched_ap" and control_means(each.comparison.scores) is None:
            notes.append(NEEDS_CONTROLS)
        elif each.metric.name == "matched_ap":
            notes.append("Supervised does not beat chance here, so Matched AP shows no discovery.")
    return notes


def other_winners(found: Answer) -> list[str]:
    """The conditions in which the main metric has another winner than it has over all."""
    main, others = found.main, defaultdict(list)
    for name, here in found.by_condition.items():
        if (verdict := here.get(main.metric)) and verdict.winner not in (None, main.winner):
            others[verdict.winner].append(name)
    clauses = [f"{winner} in {listed(names, 2)}" for winner, names in others.items()]
    return [f"Some conditions have another best {_named([main])}: {listed(clauses, 3)}."] * bool(clauses)


def rank_note(found: Answer) -> list[str]:
    """Where ranks mean something and disagree with the means."""
    others = defaultdict(list)
    for each in found.verdicts:
        if each.better_ranked and (each.comparison.rejects or each.across_datasets):
            others[each.better_ranked].append(each)
    clauses = [f"{name} on {_named(among)}" for name, among in others.items()]
    return [f"Best by average rank instead: {listed(clauses, 3)}."] * bool(clauses)


def friedman_note(found: Answer) -> list[str]:
    tested = [each for each in found.verdicts if each.comparison.friedman]
    differ = [each for each in tested if each.comparison.rejects]
    if not differ:
        return ["Friedman's test finds no difference."] * bool(tested)
    where = "every metric" if len(differ) == len(found.verdicts) else _named(differ)
    return [f"By Friedman's test the methods differ on {where}."]


def scope(verdict: Verdict) -> str:
    """What its means are over."""
    comparison, run = verdict.comparison, verdict.comparison.scores.run
    settings = [setting for setting, whole in zip(run.settings, comparison.scores.complete, strict=True) if whole]
    conditions, planned = ({each.condition for each in among} for among in (settings, run.settings))
    folds = _share(comparison.folds, run.splits, "fold" if run.record["folds"] > 1 else "split")
    return listed(
        [
            _share(comparison.n, len(run.datasets), "dataset"),
            _share(len(conditions), len(planned), "condition"),
            "at least " * bool(comparison.folds < min(run.splits, comparison.scores.counts.max())) + folds,
        ]
    )


def _share(count: int, whole: int, noun: str) -> str:
    return f"{count} of " * (count < whole) + plural(whole, noun)


def _significance(won: list[Verdict]) -> list[str]:
    sure = [each for each in won if each.significant]
    if not any(each.tested for each in won):
        return ["There are too few folds and datasets to test a lead."] * bool(won)
    if not sure:
        return ["No lead is significant" + " throughout" * any(outcome(each).startswith("in") for each in won) + "."]
    here = "" if all(each.across_datasets for each in sure) else " on this data"
    if len(sure) == len(won):
        return [f"{'Every' if len(won) > 1 else 'The'} lead is significant{here}."]
    return [f"{'On this data, the' if here else 'The'} lead is significant only on {_named(sure)}."]


def _named(among: Sequence[Verdict]) -> str:
    """Their metrics as a sentence has them."""
    if len(among) > 2:
        return plural(len(among), "metric")
    metrics = [short(each.metric) for each in among]
    return listed(each.title if each.family == "own" else each.title[0].lower() + each.title[1:] for each in metrics)
