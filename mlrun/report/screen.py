"""The one screen that a run ends with, however large it is."""

import shlex
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from mlrun.metrics.catalogue import METRICS
from mlrun.report.results import Run, load_run
from mlrun.report.scores import score
from mlrun.report.tables import ABSENT, Cell, Table, caveats, heading, listed, winners, words
from mlrun.report.tables.means import formatter, sweep_table
from mlrun.report.tables.papers import TITLES
from mlrun.report.tables.terminal import print_grid, print_notes, width_of, wrapped
from mlrun.report.verdict import Answer, Verdict, answer

LINES = 28  # a screen of 30, less the two that the run has printed
FEWEST_ROWS = 5
MOST_WARNINGS = 4


def print_summary(folder: Path, console: Console) -> None:
    run = load_run(Path(folder))
    found = answer(run)
    table, verdict = _result(run, found, console)
    warnings = [*caveats.unfinished(run)[:1], *winners.warnings(found, run)]
    notes = [*verdict, *warnings[:MOST_WARNINGS]]
    where = shlex.quote(str(folder))
    ending = [f"Saved in {folder}; more caveats are in its tables/notes.txt."]
    if len(run.cells):
        ending += [f"Next: mlrun report {where}", f"  or: mlrun table {where}"]
    if table:
        frame = len(wrapped(console, [table.title, *table.notes, *notes])) + len(ending) + len(table.footer) + 4
        meanings = [winners.MEANINGS[each.metric.name] for each in found.verdicts if each.metric.family == "discovery"]
        if frame + len(table.rows) + len(wrapped(console, meanings)) <= LINES:
            table.notes.extend(meanings)
        table = _shortened(table, run, max(LINES - frame, FEWEST_ROWS))
        print_notes(console, [table.title], "bold")
        print_grid(console, table)
        print_notes(console, table.notes, "dim")
    print_notes(console, notes)
    print_notes(console, ending, wrap=False)


def _result(run: Run, found: Answer, console: Console) -> tuple[Table | None, list[str]]:
    """Return the main table and the verdict. Where no two methods compete, a sweep is what the run was for."""
    if found.only_sweeps and (tables := sweep_table(score(run, METRICS["average_precision"]))):
        return tables[0], []
    if not found.verdicts:
        return None, [winners.headline(found)]
    verdict = [winners.headline(found), *winners.other_winners(found)]
    tests = [*winners.significance_notes(found), *winners.friedman_note(found)]
    if found.swept:
        verdict.append("The report draws the swept points.")
    return _fitted(found, console), [" ".join(verdict), " ".join(tests)]


def _fitted(found: Answer, console: Console) -> Table:
    """Make the table with the metrics that fit. The other ranking metrics go first, and the main one stays."""
    shown, dropped = list(found.verdicts), list[Verdict]()
    spare = sorted(shown, key=lambda each: (each is not found.main, each.metric.family == "ranking"))
    while width_of(console, table := _main_table(found, shown)) > console.width and len(shown) > 1:
        dropped.append(spare.pop())
        shown.remove(dropped[-1])
    notes = [f"No room for {listed((each.metric.name for each in dropped), 3)}."] if dropped else []
    apart = [each for each in shown if winners.scope(each) != winners.scope(found.main)]
    if len(apart) == 1:
        notes.append(f"{winners.short(apart[0].metric).title} is over {winners.scope(apart[0])}.")
    elif apart:
        notes.append(f"Other cells are behind {listed((each.metric.name for each in apart), 3)}.")
    return replace(table, notes=[" ".join(notes)])


def _main_table(found: Answer, shown: list[Verdict]) -> Table:
    columns = [_column(each) for each in shown]
    ranked = [found.main.comparison.methods[j] for j in found.main.order]
    labels = dict.fromkeys([*ranked, *(label for column in columns for label in column)])
    rows = [[Cell(label), *(column.get(label, Cell(ABSENT)) for column in columns)] for label in labels]
    header = ["Method", *(heading(winners.short(each.metric)) for each in shown)]
    table = Table(f"Mean over {winners.scope(found.main)}", header, rows, narrow=True)
    if all(each.comparison.k < 2 for each in shown):
        return table
    footer = [words("Lead of *", *map(winners.lead, shown)), words("Significant", *map(winners.outcome, shown))]
    return replace(table, title=f"{table.title}; * marks the best", footer=footer)


def _column(verdict: Verdict) -> dict[str, Cell]:
    """The controls are there to be held against, and never the best."""
    scores, show = verdict.scores, formatter(verdict.scores)
    best = verdict.leaders if len(verdict.leaders) < verdict.comparison.k else []
    column = {
        label: Cell(show(mean), strong=label in best)
        for label, mean in zip(verdict.comparison.methods, verdict.means, strict=True)
    }
    for j, entry in enumerate(scores.methods):
        if entry.control:
            column[f"{entry.label} (control)"] = Cell(show(scores.by_dataset(scores.means)[:, j].mean()))
    return column


def _shortened(table: Table, run: Run, most: int) -> Table:
    """Cut rows. The winners stay, then the user's own methods, then the first."""
    if len(table.rows) <= most:
        return table
    own = {entry.label for entry in run.methods if entry.estimator not in TITLES}
    wanted = sorted(table.rows, key=lambda row: (not any(cell.strong for cell in row), row[0].text not in own))
    rest = words(f"{len(table.rows) - most + 1} more", *["..."] * (len(table.header) - 1))
    return replace(table, rows=[*(row for row in table.rows if row in wanted[: most - 1]), rest])
