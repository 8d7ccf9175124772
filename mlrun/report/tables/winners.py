"""Who is best, in sentences and in tables. The page opens with these, and a run ends with them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from mlrun.metrics.catalogue import Metric
from mlrun.report.results import Run, competes
from mlrun.report.scores import GAP_CLOSED
from mlrun.report.stats import ALPHA
from mlrun.report.tables import ABSENT, Cell, Table, caveats, heading, listed, record, words
from mlrun.report.tables.means import NEEDS_CONTROLS, formatter
from mlrun.report.verdict import Answer, Verdict
from mlrun.wording import plural

SHORT_TITLES = {"matched_ap": "Matched AP", "cleaning_ap": "Cleaning AP"}
MEANINGS = {
    "gap_closed": "Gap closed rates the hidden labels found: 0% is chance, 100% a supervised model.",
    "matched_ap": "Matched AP is the average precision of the discovered labels on the hidden ones.",
    "cleaning_ap": "Cleaning AP is how well true training labels are told from false ones.",
}
NEVER_MET = "No dataset has results for every method."


def short(metric: Metric) -> Metric:
    return replace(metric, title=SHORT_TITLES.get(metric.name, metric.title))


def headline(found: Answer) -> str:
    if found.only_sweeps:
        return "No two methods compete, so the result is the effect of each swept parameter."
    if not found.verdicts:
        return NEVER_MET if found.metrics else "There is no result to compare."
    if not found.contested:
        return "No metric has results of two methods, so nothing is compared."
    won = defaultdict(list)
    for each in found.contested:
        won[each.winner].append(each)
    tied = won.pop(None, [])
    sentences = [f"First place is tied on {_named(tied)}."] if tied else []
    if won:
        first, *rest = sorted(won, key=lambda name: -len(won[name]))
        clauses = [f"{first} is best on {_named(won[first])}", *(f"{name} on {_named(won[name])}" for name in rest)]
        if len(clauses) > 4:
            clauses[3:] = [f"{len(clauses) - 3} other methods on the rest"]
        start = "" if found.run.finished.all() else "So far, "
        sure = _significance([each for each in found.contested if each.winner])
        sentences = [f"{start}{'; '.join(clauses)}.", *sentences, sure]
    return " ".join(sentences)


def _significance(won: list[Verdict]) -> str:
    sure = [each for each in won if each.significant]
    if not any(each.tested for each in won):
        return "There are too few folds and datasets to test a lead."
    if not sure:
        somewhere = any(outcome(each).startswith("in") for each in won)
        return "No lead is significant throughout." if somewhere else "No lead is significant."
    here = "" if all(each.across_datasets for each in sure) else " on this data"
    if len(sure) == len(won):
        return f"{'Every' if len(won) > 1 else 'The'} lead is significant{here}."
    unsure = [each for each in won if not each.significant]
    where = f"except on {_named(unsure)}" if len(unsure) < len(sure) else f"only on {_named(sure)}"
    return f"{'On this data, the' if here else 'The'} lead is significant {where}."


def outcome(verdict: Verdict) -> str:
    """Say in a word or two whether the lead is significant."""
    if not verdict.winner:
        return "tie" if verdict.comparison.k > 1 else ABSENT
    if not verdict.tested:
        return "no test"
    if verdict.significant:
        return "yes"
    if verdict.across_datasets or not verdict.clear_wins:
        return "no"
    return f"in {verdict.clear_wins}/{verdict.scores.complete.sum()}"


def lead(verdict: Verdict) -> str:
    """A lead too small for the usual digits gets more, so that it does not pass for a tie."""
    if not verdict.winner:
        return ABSENT
    texts = (formatter(verdict.scores, digits)(verdict.lead) for digits in (None, 4, 5, 6))
    return next((text for text in texts if text.strip("0.%")), f"{verdict.lead:.0e}")


def scope(verdict: Verdict) -> str:
    """Say what the verdict's means are over."""
    comparison, run = verdict.comparison, verdict.scores.run
    conditions = {case.condition for case, whole in zip(run.cases, verdict.scores.complete, strict=True) if whole}
    folds = _share(comparison.folds, run.splits, run.unit)
    if comparison.folds < verdict.scores.counts.max():
        folds = f"at least {folds}"
    datasets = _share(comparison.n, len(run.datasets), "dataset")
    return listed([datasets, _share(len(conditions), len(run.conditions), "condition"), folds])


def significance_notes(found: Answer) -> list[str]:
    """Say what "significant" means here."""
    tested, notes = [each for each in found.verdicts if each.tested], []
    meanings = {
        True: f"across datasets (Wilcoxon-Holm, {ALPHA})",
        False: f"in each dataset and condition (corrected t-test, {ALPHA}); a general claim needs more datasets",
    }
    for across, meaning in meanings.items():
        if among := [each for each in tested if each.across_datasets == across]:
            where = "" if among == tested else f" on {_named(among)}"
            notes.append(f"Significant{where} means ahead of all others {meaning}.")
    return notes


def warnings(found: Answer, run: Run) -> list[str]:
    """List what could change who is best, or what being best is worth."""
    competing = {label for scores in found.metrics for label in scores.competitors}
    absent = [entry.label for entry in found.run.methods if competes(entry) and entry.label not in competing]
    notes = [f"Left out, having no results: {listed(absent)}."] if absent and competing else []
    for each in found.verdicts:
        if each.metric == GAP_CLOSED and each.means.max() <= 0:
            notes.append("No method finds the hidden labels better than chance.")
        elif each.metric.name == "matched_ap" and not each.scores.controls:
            notes.append(NEEDS_CONTROLS)
        elif each.metric.name == "matched_ap":
            notes.append("Supervised does not beat chance here, so Matched AP shows no discovery.")
    notes += caveats.rule_note(found.metrics)
    return [*notes, *caveats.synthetic_note(run, run.datasets), *caveats.stale(run), *caveats.ignored_masks(run, 3)]


def other_winners(found: Answer) -> list[str]:
    """Name who is best in some condition, or by ranks that mean something, but not by the overall mean."""
    main, by_condition, by_rank, notes = found.main, defaultdict(list), defaultdict(list), []
    for name, here in found.by_condition.items():
        if (verdict := here.get(main.metric)) and verdict.winner not in (None, main.winner):
            by_condition[verdict.winner].append(name)
    if clauses := [f"{winner} in {listed(names, 2)}" for winner, names in by_condition.items()]:
        notes.append(f"Some conditions have another best {_named([main])}: {listed(clauses, 3)}.")
    for each in found.verdicts:
        if each.better_ranked and (each.comparison.rejects or each.across_datasets):
            by_rank[each.better_ranked].append(each)
    if clauses := [f"{name} on {_named(among)}" for name, among in by_rank.items()]:
        notes.append(f"Best by average rank instead: {listed(clauses, 3)}.")
    return notes


def friedman_note(found: Answer) -> list[str]:
    if differ := [each for each in found.verdicts if each.comparison.rejects]:
        where = "every metric" if differ == found.verdicts else _named(differ)
        return [f"By Friedman's test the methods differ on {where}."]
    return ["Friedman's test finds no difference."] if any(each.comparison.friedman for each in found.verdicts) else []


def winners_table(found: Answer) -> Table | None:
    if found.only_sweeps or not found.metrics:
        return None
    cells = {each.metric: _winner_cells(each) for each in found.verdicts}
    metrics, undecided = [scores.metric for scores in found.metrics], words(*[ABSENT] * 5, NEVER_MET)
    rows = [[Cell(heading(short(metric))), *cells.get(metric, undecided)] for metric in metrics]
    notes = [
        "↑ higher is better, ↓ lower is better. Best is the best mean, over folds, conditions and then datasets. The "
        "lead and win/tie/loss are against the runner-up, the latter by a t-test in each dataset and condition.",
        *significance_notes(found),
        *(MEANINGS[metric.name] for metric in metrics if metric.name in MEANINGS),
    ]
    header = ["Metric", "Best", "Mean", "Runner-up", "Lead", "Win/tie/loss", "Is the lead significant?"]
    return Table("The best method on each metric", header, rows, notes=notes, prose=True)


def condition_table(found: Answer) -> list[Table]:
    """Different damage may have different winners, which a mean over conditions hides."""
    metrics = [each.metric for each in found.contested]
    rows = [[Cell(name), *(_leaders(here.get(each)) for each in metrics)] for name, here in found.by_condition.items()]
    header = ["Condition", *(heading(short(each)) for each in metrics)]
    note = "Bold: the method is significantly ahead of every other one in that condition."
    table = Table("The best method in each condition", header, rows, notes=[note], flush_left=True)
    return [table] if metrics and len(rows) > 1 else []


def _winner_cells(verdict: Verdict) -> list[Cell]:
    comparison, said = verdict.comparison, _explained(verdict)
    if not verdict.scores.complete.all() or comparison.folds < verdict.scores.run.splits:
        said += f" Counts only {scope(verdict)}."
    if verdict.better_ranked:
        said += f" {verdict.better_ranked} has the best average rank."
    mean = formatter(verdict.scores)(verdict.means[verdict.order[0]])
    if not verdict.winner:
        return [_leaders(verdict), *words(mean, ABSENT, ABSENT, ABSENT, said)]
    second = comparison.methods[verdict.order[1]]
    return [_leaders(verdict), *words(mean, second, lead(verdict)), record(verdict.record), Cell(said)]


def _leaders(verdict: Verdict | None) -> Cell:
    if verdict is None:
        return Cell(ABSENT)
    name = verdict.leaders[0] if len(verdict.leaders) == 1 else f"{len(verdict.leaders)} tied"
    return Cell(name, strong=verdict.significant)


def _explained(verdict: Verdict) -> str:
    match outcome(verdict):
        case "yes":
            return "Yes." if verdict.across_datasets else "Yes, on this data."
        case "no":
            everyone = len(verdict.unbeaten) == verdict.comparison.k - 1
            return "No." if everyone else f"No, not over {listed(verdict.unbeaten, 3)}."
        case "no test":
            return "Not tested: that needs more folds or more datasets."
        case "tie":
            return f"No: {listed(verdict.leaders)} tie."
        case _ if verdict.winner:
            return f"Only in {verdict.clear_wins} of {verdict.scores.complete.sum()} cases (datasets × conditions)."
    return "No other method has this metric."


def _share(count: int, whole: int, noun: str) -> str:
    return f"{count} of {plural(whole, noun)}" if count < whole else plural(whole, noun)


def _named(among: Sequence[Verdict]) -> str:
    """Name the verdicts' metrics inside a sentence."""
    if len(among) > 2:
        return plural(len(among), "metric")
    return listed(_lower_case(short(each.metric)) for each in among)


def _lower_case(metric: Metric) -> str:
    """A user's name, a symbol and a person's name keep their capitals."""
    kept = metric.family == "own" or not metric.title[1].islower() or metric.title.startswith(("Hamming", "Cov_U"))
    return metric.title if kept else metric.title[0].lower() + metric.title[1:]
