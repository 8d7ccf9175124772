"""The one screen that a run ends with, however large it is."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
from rich.console import Console

from mlrun.metrics.catalogue import METRICS
from mlrun.report.render.display import ABSENT, Cell, Table, heading, listed, words
from mlrun.report.render.terminal import SCREEN, count_lines, print_grid, print_notes, width_of
from mlrun.report.results.loading import load_run
from mlrun.report.results.names import TITLES
from mlrun.report.results.run import Run
from mlrun.report.results.scores import score
from mlrun.report.stats.verdict import Verdict
from mlrun.report.tables import answer, caveats
from mlrun.report.tables.answer import Answer
from mlrun.report.tables.means import formatter
from mlrun.report.tables.sweeps import sweep_table

LINES = SCREEN - 2  # the run has printed two before
FEWEST_ROWS = 5
MOST_WARNINGS = 4


def print_summary(folder: Path, console: Console) -> None:
    run = load_run(Path(folder))
    found = answer.answer(run)
    table, verdict = _result(run, found, console)
    warnings = [
        *caveats.unfinished(run)[:1],
        *answer.answer_notes(found),
        *caveats.synthetic_note(run, run.datasets),
        *caveats.stale(run),
        *caveats.ignored_masks(run, 3),
    ]
    notes = [*verdict, *warnings[:MOST_WARNINGS]]
    where = shlex.quote(str(folder))
    ending = [f"Saved in {folder}; more caveats are in its tables/notes.txt."]
    if len(run.cells):
        ending += [f"Next: mlrun report {where}", f"  or: mlrun table {where}"]
    if table:
        frame = count_lines(console, [table.title, *table.notes, *notes]) + len(ending) + len(table.footer) + 4
        table = _shortened(table, run, max(LINES - frame, FEWEST_ROWS))
        print_notes(console, [table.title], "bold")
        print_grid(console, table)
        print_notes(console, table.notes, "dim")
    print_notes(console, notes)
    print_notes(console, ending, wrap=False)


def _result(run: Run, found: Answer, console: Console) -> tuple[Table | None, list[str]]:
    """The main table, and the verdict. Where no two methods compete, a sweep is what the run was for."""
    if found.only_sweeps and (tables := sweep_table(score(run, METRICS["average_precision"]))):
        return tables[0], []
    if not found.verdicts:
        return None, [answer.headline(found)]
    verdict = [answer.headline(found), *answer.other_winners(found), *answer.rank_note(found)]
    tests = [*answer.significance_notes(found), *answer.friedman_note(found)]
    swept = ["The report draws the swept points."] * found.swept
    return _fitted(found, console), [" ".join([*verdict, *swept]), " ".join(tests)]


def _fitted(found: Answer, console: Console) -> Table:
    """With the metrics that fit in one panel. The other ranking metrics go first, and the main one stays."""
    shown, dropped = list(found.verdicts), list[Verdict]()
    spare = sorted(shown, key=lambda each: (each is not found.main, each.metric.family == "ranking"))
    while width_of(console, table := _main_table(found, shown)) > console.width and len(shown) > 1:
        dropped.append(spare.pop())
        shown.remove(dropped[-1])
    notes = [f"No room for {listed((each.metric.name for each in dropped), 3)}."] * bool(dropped)
    apart = [each for each in shown if answer.scope(each) != answer.scope(found.main)]
    if len(apart) == 1:
        notes.append(f"{answer.short(apart[0].metric).title} is over {answer.scope(apart[0])}.")
    elif apart:
        notes.append(f"Other cells are behind {listed((each.metric.name for each in apart), 3)}.")
    return replace(table, notes=[" ".join(notes)] * bool(notes))


def _main_table(found: Answer, shown: list[Verdict]) -> Table:
    columns = [_column(each) for each in shown]
    ranked = [found.main.comparison.methods[j] for j in found.main.order]
    labels = dict.fromkeys([*ranked, *(label for column in columns for label in column)])
    rows = [[Cell(label), *(column.get(label, Cell(ABSENT)) for column in columns)] for label in labels]
    footer = [words("Lead of *", *map(answer.lead, shown)), words("Significant", *map(answer.outcome, shown))]
    contested = any(each.comparison.k > 1 for each in shown)
    title = f"Mean over {answer.scope(found.main)}" + "; * marks the best" * contested
    header = ["Method", *(heading(answer.short(each.metric)) for each in shown)]
    return Table(title, header, rows, footer * contested, narrow=True)


def _column(verdict: Verdict) -> dict[str, Cell]:
    """The controls are there to be held against, and never the best."""
    scores, show = verdict.comparison.scores, formatter(verdict.comparison.scores, None)
    best = verdict.leaders if len(verdict.leaders) < verdict.comparison.k else []
    column = {
        label: Cell(show(mean), strong=label in best)
        for label, mean in zip(verdict.comparison.methods, verdict.means, strict=True)
    }
    datasets = np.array([setting.dataset for setting in scores.run.settings])
    for j, entry in enumerate(scores.methods):
        if entry.control:
            means = [scores.means[scores.complete & (datasets == name), j] for name in set(datasets[scores.complete])]
            column[f"{entry.label} (control)"] = Cell(show(float(np.mean([each.mean() for each in means]))))
    return column


def _shortened(table: Table, run: Run, most: int) -> Table:
    """The winners stay, then the user's own methods, then the first."""
    if len(table.rows) <= most:
        return table
    own = {entry.label for entry in run.methods if entry.estimator not in TITLES}
    wanted = sorted(table.rows, key=lambda row: (not any(cell.strong for cell in row), row[0].text not in own))
    rest = words(f"{len(table.rows) - most + 1} more", *["..."] * (len(table.header) - 1))
    return replace(table, rows=[*(row for row in table.rows if row in wanted[: most - 1]), rest])
