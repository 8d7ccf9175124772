"""Tables of means: the methods are the rows, so each column is one comparison."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mlrun.report.results import Run, competes
from mlrun.report.scores import GAP_CLOSED, Scores
from mlrun.report.stats import against, t_test_name, tally
from mlrun.report.tables import ABSENT, EDGE, MARKS, Cell, Table, caveats, heading, listed, number, record, spelt, words
from mlrun.report.tables.papers import in_words
from mlrun.result_files import DamageRecord
from mlrun.wording import plural

PAIR = " × "  # between the names, and between the values, of two parameters that are swept together
TOTALS = "Win/tie/loss"
NEEDS_CONTROLS = "Noise scores well on discovery metrics: run the controls chance and supervised beside these."


@dataclass(frozen=True)
class Layout:
    digits: int | None = None
    control: str | None = None  # the method that each other one is tested against
    transpose: bool = False
    stack: bool = False  # one table for all conditions
    wide: bool = False  # in LaTeX, it spans both columns of the page


PLAIN = Layout()


def formatter(scores: Scores, digits: int | None = None) -> Callable[[float], str]:
    if scores.metric == GAP_CLOSED:
        return lambda value: ABSENT if np.isnan(value) else f"{value:z.{1 if digits is None else digits}%}"
    # With hundreds of labels, Hamming losses differ only in the fourth place.
    usual = 4 if scores.metric.name == "hamming_loss" else 3
    return lambda value: number(value, usual if digits is None else digits)


def metric_tables(scores: Scores, layout: Layout = PLAIN) -> list[Table]:
    """Make a table for each condition with the datasets as columns. One dataset has its conditions as columns."""
    run, metric = scores.run, scores.metric
    if _have_own_levels(run):
        layout = replace(layout, stack=True)
    groups: dict[tuple[str, str, str], dict[int, str]] = defaultdict(dict)
    order = {condition: 0 if layout.stack else place for place, condition in enumerate(run.conditions)}
    for i, (name, condition) in sorted(enumerate(run.cases), key=lambda each: order[each[1].condition]):
        if layout.stack:
            subject = "swept conditions" if run.is_swept(condition) else "each dataset and condition"
            groups[subject, f"for {subject}", "Dataset"][i] = f"{run.shown(name)} ({condition})"
        elif len(run.datasets) == 1:  # swept conditions stay out of the others' average rank and totals
            subject = f"{run.shown(name)}, swept conditions" if run.is_swept(condition) else run.shown(name)
            groups[subject, f"on {subject}", "Condition"][i] = condition
        else:
            groups[condition, f"with {in_words(condition)}", "Dataset"][i] = run.shown(name)
    tables = []
    for (subject, phrase, corner), columns in groups.items():
        if scores.counts[list(columns)].any():
            way = "higher" if metric.higher_is_better else "lower"
            caption = f"{metric.title} ({way} is better, best in bold) {phrase}"
            table = Table(f"{heading(metric)}: {subject}", ["Method", *columns.values()], [], caption=caption)
            _fill(table, scores, list(columns), layout)
            if layout.transpose or layout.stack:
                table = table.transposed(corner, len(columns))
            tables.append(_with_levels(table, run, list(columns)) if layout.stack else table)
    return tables


def _have_own_levels(run: Run) -> bool:
    """Whether datasets differ in their levels of one kind of damage, so that no level fills a table."""
    kinds = {condition.partition("-")[0] for condition in run.conditions}
    return len(kinds) == 1 and len(run.cases) < len(run.datasets) * len(run.conditions)


def _with_levels(table: Table, run: Run, places: list[int]) -> Table:
    """Name each row by its dataset, once, and by its condition. Conditions of one kind show only their levels."""
    datasets, levels = zip(*(run.cases[i] for i in places), strict=True)
    title, kind = "Condition", levels[0].partition("-")[0]
    if all(re.fullmatch(rf"{re.escape(kind)}-[\d.]+%?", level) for level in levels):
        title, levels = kind.capitalize(), tuple(level.partition("-")[2] for level in levels)
    names = ["" if name in datasets[:i] else run.shown(name) for i, name in enumerate(datasets)]
    rows = [[*words(name, level), *row[1:]] for name, level, row in zip(names, levels, table.rows, strict=True)]
    footer = [[name, Cell(""), *cells] for name, *cells in table.footer]
    return replace(table, header=["Dataset", title, *table.header[1:]], rows=rows, footer=footer, names=2)


def _fill(table: Table, scores: Scores, places: list[int], layout: Layout) -> None:
    """Add the rows and notes to a table whose header names the cases at these places."""
    run, show = scores.run, formatter(scores, layout.digits)
    datasets = [run.cases[i].dataset for i in places]
    flagged = {method for (method, *_), where in caveats.grid_edges(run).items() if set(where) & set(datasets)}
    for j, entry in enumerate(scores.methods):
        row = [Cell(entry.label + EDGE if entry.label in flagged else entry.label)]
        for i in places:
            spread = "" if np.isnan(scores.deviations[i, j]) else show(scores.deviations[i, j])
            row.append(Cell(show(scores.means[i, j]), spread, bool(scores.best[i, j])))
        (table.rows if competes(entry) else table.footer).append(row)
    table.notes.extend([_legend(scores, places), *caveats.rule_note([scores])])
    if any(entry.sweep for entry in scores.methods):
        table.notes.append("Swept points are not ranked.")
    if (scores.counts[places] == 0).any():
        table.notes.append(f"{ABSENT} marks no result.")
    if flagged & {entry.label for entry in scores.methods}:
        table.advice.append(f"A method with {EDGE} mostly chose an edge of its grid.")
    _add_summaries(table, scores, places, show)
    if scores.controls:
        table.notes.append(
            "The controls are not ranked: chance is random projections, supervised sees the hidden labels."
        )
    elif scores.metric.family == "discovery" and scores.metric != GAP_CLOSED:
        table.advice.append(NEEDS_CONTROLS)
    if layout.control:
        _add_contests(table, scores, places, layout.control, layout.transpose or layout.stack)
    if ((folds := scores.counts[places].max(axis=1)) != run.splits).any():
        table.add_footer(words("Folds", *(f"{count} of {run.splits}" for count in folds)))
        table.notes.append("Methods are compared only on the folds on which they all have a value.")
    if caveats.ignored_masks(run):
        table.notes.extend(caveats.ignored_masks(run.only([run.cases[i] for i in places], scores.methods)))
    table.notes.extend(caveats.synthetic_note(run, datasets))


def _legend(scores: Scores, places: list[int]) -> str:
    run = scores.run
    if scores.metric == GAP_CLOSED:
        return (
            "(method − chance)/(supervised − chance) on mean matched average precision; "
            "undefined where supervised does not beat chance."
        )
    if run.splits == 1:
        return "One split, so no deviation."
    whole = (scores.counts[places].max(axis=1) == run.splits).all()
    over = plural(run.splits, run.unit) if whole else f"the {run.unit}s that the table counts"
    if run.finished.shape[2] > run.splits:
        over += ", each the mean of its repeats"
    return f"Mean ± sample deviation over {over}."


def _add_summaries(table: Table, scores: Scores, places: list[int], show: Callable[[float], str]) -> None:
    """Add the last columns, which are over the cases that have every method."""
    whole = [i for i in places if scores.complete[i]]
    if len(places) < 2 or not whole or (len(scores.ranked) < 2 and scores.metric != GAP_CLOSED):
        return
    if scores.metric == GAP_CLOSED:
        summaries, sign = {"Mean": scores.means[whole].mean(axis=0), "Median": np.median(scores.means[whole], 0)}, 1
    else:
        summaries, sign, show = {"Average rank": scores.ranks[whole].mean(axis=0)}, -1, lambda rank: number(rank, 2)
    if holes := [name for i, name in zip(places, table.header[1:], strict=True) if i not in whole]:
        table.notes.append(f"Left out of the {listed(map(str.lower, summaries))}: {listed(holes)}.")
    for title, values in summaries.items():
        gains = sign * values[scores.ranked]
        best = np.isclose(sign * values, gains.max()) & (gains.max() > gains.min()) & [*map(competes, scores.methods)]
        table.add_column(title, [Cell(show(value), strong=bool(top)) for value, top in zip(values, best, strict=True)])


def _add_contests(table: Table, scores: Scores, places: list[int], control: str, transposed: bool) -> None:
    """Mark the outcomes of the control's t-tests, and add their totals."""
    outcomes = against(scores, control)[places]
    if np.isnan(outcomes).all():
        why = "that needs its results and another method's on enough folds"
        table.advice.append(f"Nothing is tested against {control} here: {why}.")
        return
    for (i, j), outcome in np.ndenumerate(outcomes[:, : len(table.rows)]):
        table.rows[j][i + 1] = replace(table.rows[j][i + 1], mark=MARKS.get(outcome, ""))
    table.add_column(TOTALS, [*map(record, tally(outcomes[:, : len(table.rows)]))])
    if not transposed:
        table.add_footer([Cell(TOTALS), *map(record, tally(outcomes, 1))])
        table.footer[-1][-1] = record(tally(outcomes.ravel()))
    table.notes.append(
        f"{MARKS[1]}/{MARKS[-1]}: {control} is significantly better/worse by {t_test_name(scores.run)}. "
        f"{TOTALS} counts for {control}."
    )


def other_damage(condition: Mapping[str, Any], axis: str) -> str:
    """Describe a condition's damage, less the kind that `axis` names."""
    rest = {key: condition.get(key) for key in DamageRecord.__annotations__ if key not in (axis, "false_kind")}
    if rest.get("train_share") == 1:
        del rest["train_share"]
    kind = ["plausible"] if condition.get("false_kind") == "plausible" and axis != "false_kind" else []
    return ", ".join([*kind, *(f"{key}={spelt(value)}" for key, value in rest.items() if value)])


def swept_points(scores: Scores) -> pd.DataFrame:
    """List the results of the swept points. Their method and condition are named as they are without the sweep."""
    rows = []
    for i, j in np.argwhere(scores.counts):
        (dataset, condition), entry = scores.run.cases[i], scores.methods[j]
        if not (sweep := entry.sweep or scores.run.conditions[condition].get("sweep")):
            continue
        if not entry.sweep and scores.run.is_swept(condition):
            condition = condition.partition(",")[0]
        elif not entry.sweep:
            condition = other_damage(scores.run.conditions[condition], sweep["parameter"])
        parameter, value = sweep["parameter"], spelt(sweep["value"])
        if isinstance(parameter, list):
            parameter, value = PAIR.join(parameter), PAIR.join(map(spelt, sweep["value"]))
        point = sweep.get("method", entry.label), parameter, value
        rows.append((dataset, condition, *point, entry.control, scores.means[i, j], scores.deviations[i, j]))
    columns = ["dataset", "condition", "method", "parameter", "value", "control", "mean", "std"]
    return pd.DataFrame(rows, columns=columns)


def sweep_table(scores: Scores) -> list[Table]:
    """Give each method and swept parameter a row. Its values are compared where all of them have a result."""
    rows, show, points = [], formatter(scores), swept_points(scores)
    points = points[~(points["control"] | points["parameter"].isin(list(DamageRecord.__annotations__)))]
    for (method, parameter), sweep in points.groupby(["method", "parameter"], sort=False):
        means = sweep.pivot_table("mean", ["dataset", "condition"], "value").dropna().mean().dropna()
        if len(means := means.sort_values(ascending=not scores.metric.higher_is_better)):
            value = "tie" if len(means) > 1 and means.nunique() == 1 else means.index[0]
            rows.append(words(f"{method}: {parameter}", len(means), value, show(means.iloc[0]), show(means.iloc[-1])))
    header = ["Sweep", "Values", "Best value", "Best mean", "Worst mean"]
    note = "The best value is picked on the test rows, so its mean is too hopeful."
    return [Table(f"{heading(scores.metric)} in each sweep", header, rows, notes=[note])] if rows else []
