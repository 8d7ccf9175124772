"""The page's tables of the best methods: on each metric, and in each condition."""

from mlrun.report.render.display import ABSENT, Cell, Table, heading, listed, record, words
from mlrun.report.stats.verdict import Verdict
from mlrun.report.tables.answer import Answer, lead, outcome, scope, short, significance_notes
from mlrun.report.tables.means import formatter

MEANINGS = {
    "gap_closed": "Gap closed is how well the hidden labels are found: 0% is chance, 100% a model that saw them.",
    "matched_ap": "Matched AP is the average precision of the discovered labels on the hidden ones.",
    "cleaning_ap": "Cleaning AP is how well true training labels are told from false ones.",
}


def winners_table(found: Answer) -> list[Table]:
    judged = {each.metric: each for each in found.verdicts}
    rows = []
    for scores in found.metrics:
        name = Cell(heading(short(scores.metric)))
        if verdict := judged.get(scores.metric):
            rows.append([name, *_winner_cells(verdict)])
        else:
            rows.append([name, *words(*[ABSENT] * 5, "No dataset has results for every method.")])
    notes = [
        "↑ higher is better, ↓ lower is better. Best is the best mean, over folds, conditions and then datasets. The "
        "lead and win/tie/loss are against the runner-up, the latter by a t-test in each dataset and condition.",
        *significance_notes(found),
        *(MEANINGS[scores.metric.name] for scores in found.metrics if scores.metric.name in MEANINGS),
    ]
    header = ["Metric", "Best", "Mean", "Runner-up", "Lead", "Win/tie/loss", "Is the lead significant?"]
    return [Table("The best method on each metric", header, rows, notes=notes, prose=True)] * bool(rows)


def condition_table(found: Answer) -> list[Table]:
    """Different damage may have different winners, which a mean over conditions hides."""
    metrics = [each.metric for each in found.verdicts if each.comparison.k > 1]

    def cell(verdict: Verdict | None) -> Cell:
        return Cell(_leaders(verdict), strong=verdict.significant) if verdict else Cell(ABSENT)

    rows = [[Cell(name), *(cell(here.get(each)) for each in metrics)] for name, here in found.by_condition.items()]
    header = ["Condition", *(heading(short(each)) for each in metrics)]
    note = "Bold: the method is significantly ahead of every other one in that condition."
    table = Table("The best method in each condition", header, rows, notes=[note], flush_left=True)
    return [table] * bool(metrics and len(rows) > 1)


def depends_on_condition(found: Answer) -> bool:
    overall = {each.metric: each.leaders for each in found.verdicts}
    return any(each.leaders != overall[metric] for here in found.by_condition.values() for metric, each in here.items())


def _winner_cells(verdict: Verdict) -> list[Cell]:
    comparison = verdict.comparison
    mean = formatter(comparison.scores, None)(verdict.means[verdict.order[0]])
    second = comparison.methods[verdict.order[1]] if verdict.winner else ABSENT
    partial = not comparison.scores.complete.all() or comparison.folds < comparison.scores.run.splits
    said = _explained(verdict) + f" Counts only {scope(verdict)}." * partial
    if verdict.better_ranked:
        said += f" {verdict.better_ranked} has the best average rank."
    return [
        Cell(_leaders(verdict), strong=verdict.significant),
        *words(mean, second, lead(verdict)),
        record(verdict.record) if verdict.winner else Cell(ABSENT),
        Cell(said),
    ]


def _leaders(verdict: Verdict) -> str:
    return verdict.leaders[0] if len(verdict.leaders) == 1 else f"{len(verdict.leaders)} tied"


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
            settings = verdict.comparison.scores.complete.sum()
            return f"Only in {verdict.clear_wins} of {settings} cases (datasets × conditions)."
    return "No other method has this metric."
