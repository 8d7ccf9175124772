"""Tables of means: the methods are the rows, so each column is one comparison."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mlrun.arrays import Array
from mlrun.report.render.display import ABSENT, EDGE, Cell, Table, heading, listed, number, record, words
from mlrun.report.results.choices import grid_edges
from mlrun.report.results.names import in_words
from mlrun.report.results.run import Run
from mlrun.report.results.scores import Scores, control_means
from mlrun.report.results.selection import GAP_CLOSED
from mlrun.report.stats.comparison import against, tally
from mlrun.report.stats.statistics import ALPHA
from mlrun.report.tables.caveats import ignored_masks, synthetic_note
from mlrun.result_files import MethodRecord
from mlrun.wording import plural

MARKS = {1: "•", -1: "○"}
TOTALS = "Win/tie/loss"
EDGE_NOTE = f"A method with {EDGE} mostly chose an edge of its grid."
NEEDS_CONTROLS = "Noise scores well on discovery metrics: run the controls chance and supervised beside these."


@dataclass(frozen=True)
class Layout:
    digits: int | None = None
    control: str | None = None
    """The method that each other one is tested against."""
    transpose: bool = False


PLAIN = Layout()


def metric_tables(scores: Scores, layout: Layout = PLAIN) -> list[Table]:
    """A table for each condition with the datasets as columns; for one dataset, its conditions."""
    run = scores.run
    if len(run.datasets) == 1:
        columns = {i: setting.condition for i, setting in enumerate(run.settings)}
        name = run.shown(run.datasets[0])
        subjects = [(name, f"on {name}", "Condition", columns)]
    else:
        subjects = []
        for name in run.conditions:
            columns = {i: run.shown(s.dataset) for i, s in enumerate(run.settings) if s.condition == name}
            subjects.append((name, f"with {in_words(name)}", "Dataset", columns))
    tables = []
    for subject, phrase, corner, columns in subjects:
        if scores.counts[list(columns)].any():
            table = _metric_table(scores, subject, columns, layout)
            way = "higher" if scores.metric.higher_is_better else "lower"
            table = replace(table, caption=f"{scores.metric.title} ({way} is better, best in bold) {phrase}")
            summaries = len(table.header) - 1 - len(columns)
            tables.append(table.transposed(corner, summaries) if layout.transpose else table)
    return tables


def _edges(run: Run) -> set[tuple[str, str]]:
    return {(method, dataset) for (method, *_), datasets in grid_edges(run).items() for dataset in datasets}


def _metric_table(scores: Scores, subject: str, columns: dict[int, str], layout: Layout) -> Table:
    run, places = scores.run, list(columns)
    datasets = [run.settings[i].dataset for i in places]
    summaries, notes = _summaries(scores, columns, layout.digits)
    cells = [
        [*(_cell(scores, i, j, layout.digits) for i in places), *(column[j] for column in summaries.values())]
        for j in range(len(scores.methods))
    ]
    flagged = {method for method, dataset in _edges(run) if dataset in datasets}
    header = [*columns.values(), *summaries]
    table = _assembled(f"{heading(scores.metric)}: {subject}", header, scores.methods, cells, flagged)
    table = _with_controls_explained(replace(table, notes=[_legend(scores, places), *notes]), scores)
    if layout.control:
        table = _marked(table, against(scores, layout.control)[places], layout.control, layout.transpose)
    table = _with_folds(table, run, scores.counts[places].max(axis=1).tolist())
    ignored = ignored_masks(run.only([run.settings[i] for i in places], scores.methods)) if ignored_masks(run) else []
    return replace(table, notes=[*table.notes, *ignored, *synthetic_note(run, datasets)])


def _marked(table: Table, outcomes: Array, control: str, transpose: bool) -> Table:
    """With the control's contests, which are columns x methods, and their totals."""
    if np.isnan(outcomes).all():
        why = f"Nothing is tested against {control} here: that needs its results and another method's on enough folds."
        return replace(table, advice=[*table.advice, why])
    rows = []
    for (name, *cells), against_method in zip(table.rows, outcomes.T, strict=False):
        for i, outcome in enumerate(against_method.tolist()):
            cells[i] = replace(cells[i], mark=MARKS.get(outcome, ""))
        rows.append([name, *cells, record(tally(against_method))])
    footer = [[*row, Cell("")] for row in table.footer]
    if not transpose:  # transposed, the last column is the row of totals
        blanks = words(*[""] * (len(table.header) - 1 - len(outcomes)))
        footer.insert(0, [Cell(TOTALS), *map(record, tally(outcomes, 1)), *blanks, record(tally(outcomes.ravel()))])
    note = (
        f"{MARKS[1]}/{MARKS[-1]}: {control} is significantly better/worse (corrected paired t-test at {ALPHA}). "
        f"{TOTALS} counts for {control}."
    )
    return replace(table, header=[*table.header, TOTALS], rows=rows, footer=footer, notes=[*table.notes, note])


def _assembled(
    title: str, header: list[str], methods: list[MethodRecord], cells: list[list[Cell]], flagged: set[str]
) -> Table:
    rows: list[list[Cell]] = []
    controls: list[list[Cell]] = []
    for entry, values in zip(methods, cells, strict=True):
        name = Cell(entry.label + EDGE * (entry.label in flagged))
        (controls if entry.control else rows).append([name, *values])
    marked = any(entry.label in flagged for entry in methods)
    return Table(title, ["Method", *header], rows, controls, advice=[EDGE_NOTE] * marked)


def _with_folds(table: Table, run: Run, folds: list[int]) -> Table:
    """Show how many folds stand behind each column, unless all have every fold."""
    if all(count == run.splits for count in folds):
        return table
    blanks = [""] * (len(table.header) - 1 - len(folds))
    row = words("Folds", *(f"{count} of {run.splits}" for count in folds), *blanks)
    note = "Methods are compared only on the folds on which they all have a value."
    return replace(table, footer=[*table.footer, row], notes=[*table.notes, note])


def formatter(scores: Scores, digits: int | None) -> Callable[[float], str]:
    if scores.metric == GAP_CLOSED:
        return lambda value: ABSENT if np.isnan(value) else f"{value:z.{1 if digits is None else digits}%}"
    # With hundreds of labels, Hamming losses differ only in the fourth place.
    usual = 4 if scores.metric.name == "hamming_loss" else 3
    return lambda value: number(value, usual if digits is None else digits)


def _cell(scores: Scores, i: int, j: int, digits: int | None) -> Cell:
    show, deviation = formatter(scores, digits), scores.deviations[i, j]
    spread = "" if np.isnan(deviation) else show(deviation)
    return Cell(show(scores.means[i, j]), spread, bool(scores.best[i, j]))


def _summaries(scores: Scores, columns: dict[int, str], digits: int | None) -> tuple[dict[str, list[Cell]], list[str]]:
    """The last columns, over the settings that have every method, and a note on those that do not."""
    whole = [i for i in columns if scores.complete[i]]
    summaries = {}
    if len(columns) > 1 and whole and scores.metric == GAP_CLOSED:
        for name, middle in (("Mean", np.mean), ("Median", np.median)):
            summaries[name] = _column(middle(scores.means[whole], axis=0), formatter(scores, digits), 1)
    elif len(columns) > 1 and whole and len(scores.ranked) > 1:
        summaries["Average rank"] = _column(scores.ranks[whole].mean(axis=0), lambda r: number(r, 2), -1)
    notes = []
    if (scores.counts[list(columns)] == 0).any():
        notes.append(f"{ABSENT} marks no result.")
    if summaries and (holes := [name for i, name in columns.items() if i not in whole]):
        notes.append(f"Left out of the {listed(name.lower() for name in summaries)}: {listed(holes)}.")
    return summaries, notes


def _column(values: Array, show: Callable[[float], str], sign: int) -> list[Cell]:
    top, contested = np.nanmax(sign * values), np.nanmax(values) > np.nanmin(values)
    return [Cell(show(value), strong=bool(contested and np.isclose(sign * value, top))) for value in values]


def _legend(scores: Scores, places: list[int]) -> str:
    if scores.metric == GAP_CLOSED:
        return (
            "(method − chance)/(supervised − chance) on mean matched average precision; "
            "undefined where supervised does not beat chance."
        )
    run = scores.run
    if run.splits == 1:
        return "One split, so no deviation."
    unit = "fold" if run.record["folds"] > 1 else "repeat"
    whole = (scores.counts[places].max(axis=1) == run.splits).all()
    return (
        f"Mean ± sample deviation over {plural(run.splits, unit) if whole else f'the {unit}s that the table counts'}."
    )


def _with_controls_explained(table: Table, scores: Scores) -> Table:
    if scores.metric.family != "discovery" or scores.metric == GAP_CLOSED:
        return table
    if control_means(scores) is None:
        return replace(table, advice=[*table.advice, NEEDS_CONTROLS])
    note = "The controls are not ranked: chance is random projections, supervised sees the hidden labels."
    return replace(table, notes=[*table.notes, note])
