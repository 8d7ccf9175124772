"""What a reader must know about a run before trusting its tables."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from mlrun import revisions
from mlrun.metrics.catalogue import Metric
from mlrun.report.results import CELL, Run, within
from mlrun.report.scores import Scores
from mlrun.report.tables import listed
from mlrun.result_files import MethodRecord
from mlrun.wording import plural

RULES = {"own": "the method's own", "fitted": "a cut fitted on held-out training scores", "": "not recorded"}
HABIT = 3  # the fewest choices that show a habit
SHARES = {("glocal", "k"), ("glocal-u", "k"), ("pml-cc", "discard")}  # axes that end at the whole


def caveats(run: Run, metrics: list[Metric]) -> list[str]:
    notes = [*gaps(run), *synthetic_note(run, run.datasets), *stale(run), *ignored_masks(run)]
    if run.plain_t_test:
        notes.append("The plain paired t-test is too generous: folds share rows, so it finds leads that are chance.")
    return [*notes, *direction_notes(run, metrics), *edge_notes(run), *skipped_rows(run, metrics)]


def gaps(run: Run) -> list[str]:
    """List everything that was planned and is not in the tables."""
    notes = [*unfinished(run), *_failed(run)]
    notes += [f"Skipped {name}: {why}" for name, why in run.record.get("skipped", {}).items()]
    if run.unplanned:
        notes.append(f"Left out {plural(run.unplanned, 'row')} of folds.csv that run.json does not plan.")
    return notes


def synthetic_note(run: Run, datasets: list[str]) -> list[str]:
    names = [name for name in datasets if name in run.synthetic]
    return [f"Generated data, which is no evidence about real data: {listed(names)}."] if names else []


def direction_notes(run: Run, metrics: list[Metric]) -> list[str]:
    """Say which way each column that the user added was taken."""
    notes = []
    for metric in (metric for metric in metrics if metric.name in run.added_columns):
        way, other = ("Higher", "lower") if metric.higher_is_better else ("Lower", "higher")
        notes.append(f"{way} {metric.name} is taken as better; --metric {metric.name}:{other} says the opposite.")
    return notes


def rule_note(metrics: list[Scores]) -> list[str]:
    """Say how each method's scores became 0/1 predictions, if one of the metrics depends on that."""
    methods = defaultdict(list)
    for scores in (scores for scores in metrics if scores.uses_predictions):
        for i, j in np.argwhere(scores.counts):
            for rule in scores.run.rules[*scores.run.cases[i], scores.methods[j].label]:
                methods[RULES.get(rule, f"a cut at {rule}")].append(scores.methods[j].label)
    clauses = [f"{rule} for {listed(names, 50)}" for rule, names in methods.items()]
    return [f"0/1 rule: {'; '.join(clauses)}."] if clauses else []


def ignored_masks(run: Run, most: int = 20) -> list[str]:
    names = listed(run.cells["method"][run.cells["ignored_mask"] == 1], most)
    return [f"{names} ignored the mask of unknown labels, and took them for absent."] if names else []


def stale(run: Run) -> list[str]:
    """Name the rows that are from before a change of mlrun, of the config or of the user's code."""
    notes, cells = [], run.cells
    current = np.array([revisions.current(name) for name in cells["estimator"].tolist()]).reshape(-1, 2)
    if len(older := cells["method"][(cells[list(revisions.COLUMNS)].to_numpy() < current).any(axis=1)]):
        rows = "All rows are" if len(older) == len(cells) else f"{len(older):,} of the rows ({listed(older)}) are"
        notes.append(f"{rows} of an older revision of mlrun; a run of the config computes them again.")
    shown = set(zip(cells["dataset"], cells["method"], strict=True))
    if pairs := [pair for pair in run.record.get("outdated", []) if pair in shown]:
        rows = f"Rows of {listed(method for _, method in pairs)} on {listed(dataset for dataset, _ in pairs)}"
        notes.append(f"{rows} are from before an edit of the config or code; a full run replaces them.")
    return notes


def edge_summary(run: Run) -> list[str]:
    names = listed(method for method, *_ in grid_edges(run))
    return [f"{names} mostly chose an edge of the grid: see Tuning and run time."] if names else []


def edge_notes(run: Run) -> list[str]:
    by_method = defaultdict(list)
    for (method, axis, end, value), datasets in grid_edges(run).items():
        where = " on every dataset" if datasets == run.datasets else f" on {listed(datasets, 4)}"
        by_method[method].append(f"its {end} {axis} ({value:g}){where if len(run.datasets) > 1 else ''}")
    notes = [f"† {method} mostly chose {'; '.join(choices)}." for method, choices in by_method.items()]
    return [*notes[:-1], f"{notes[-1]} A wider grid may do better."] if notes else []


def unfinished(run: Run) -> list[str]:
    if run.finished.all():
        return []
    lacking = np.argwhere(~run.finished.all(axis=2))
    datasets = listed((run.shown(run.cases[i].dataset) for i, _ in lacking), 10)
    return [
        f"Unfinished run: {run.finished.sum():,} of {run.finished.size:,} cells are done. "
        "Methods are compared only on the folds that they all finished.",
        f"Cells are missing for {listed(run.methods[j].label for _, j in lacking)}, on {datasets}.",
    ]


def _failed(run: Run) -> list[str]:
    failures = within(run.failures, run.cases, run.methods)
    failures = failures[~failures.set_index(CELL).index.isin(run.cells.set_index(CELL).index)]
    lines = []
    for _, rows in failures.groupby(failures["method"].str.split("[").str[0], sort=False):  # a sweep gets one line
        cause = rows["error"].iloc[0].strip().rpartition("\n")[2][:200]
        where = f"{plural(len(rows), 'cell')} of {listed(rows['dataset'])}"
        lines.append(f"{listed(rows['method'])} failed in {where}: {cause}")
    return lines


def skipped_rows(run: Run, metrics: list[Metric]) -> list[str]:
    counts = run.cells.groupby("dataset")[["rows_skipped", "rows_scored"]].sum()
    shares = (counts["rows_skipped"] / counts.sum(axis=1)).reindex(run.datasets)
    parts = [f"{run.shown(name)} {share:.1%}" for name, share in shares.items() if share > 0]
    if not parts or not any(metric.huang for metric in metrics):  # only a standard ranking metric has a twin
        return []
    rows = "test rows with no relevant label or no irrelevant one"
    return [f"Under the standard convention, ranking metrics skip {rows}: {', '.join(parts)}."]


def choices(run: Run) -> dict[tuple[str, str, str], list[Any]]:
    """List the value that each cell chose, for each (method, axis, dataset) that was searched."""
    entries = {entry.label: entry for entry in run.methods}
    chosen = defaultdict(list)
    for method, dataset, params in run.cells[["method", "dataset", "params"]].to_numpy().tolist():
        entry, parsed = entries[method], {}
        with suppress(TypeError, ValueError):  # the user may have edited the file
            parsed = dict(json.loads(params))
        for axis in entry.grid:
            if axis not in entry.dataset_params.get(dataset, {}):
                chosen[method, axis, dataset].append(parsed.get(axis))
    return chosen


@lru_cache(maxsize=4)  # every table asks
def grid_edges(run: Run) -> dict[tuple[str, str, str, float], list[str]]:
    """For each (method, axis, end, value), list the datasets where tuning chose that end in most cells."""
    chosen, edges = choices(run), defaultdict(list)
    for entry in run.methods:
        for axis, end, value in _open_ends(entry):
            for dataset in run.datasets:
                values = chosen[entry.label, axis, dataset]
                hits = values.count(value)
                if hits >= HABIT and 2 * hits > len(values):
                    edges[entry.label, axis, end, value].append(dataset)
    return edges


def _open_ends(entry: MethodRecord) -> Iterator[tuple[str, str, float]]:
    """Yield the ends beyond which a better value may lie.

    Two values are both ends, and nothing lies below 0. Tuning that stays at the default does not press on its edge.
    """
    for axis, values in entry.grid.items():
        if all(type(value) in (int, float) for value in values) and len(set(values)) > 2:
            if min(values) not in (0, entry.walks_from.get(axis)):
                yield axis, "smallest", min(values)
            if max(values) != entry.walks_from.get(axis) and (entry.estimator, axis) not in SHARES:
                yield axis, "largest", max(values)
