"""Tables that describe rather than compare: the data, the discovered labels, tuning and run time."""

from itertools import product

import pandas as pd

from mlrun.report.results import Run
from mlrun.report.tables import ABSENT, Table, number, spelt, words
from mlrun.report.tables.caveats import choices, synthetic_note

BEST_LABELS = 5


def dataset_table(run: Run) -> list[Table]:
    sizes = {data["name"]: data for data in run.record["datasets"]}
    form = "{rows:,} {features:,} {labels:,} {cardinality:.2f}"
    rows = [words(run.shown(name), *form.format(**sizes[name]).split()) for name in run.datasets]
    notes = ["Cardinality is the mean number of labels per row.", *synthetic_note(run, run.datasets)]
    header = ["Dataset", "Rows", "Features", "Labels", "Cardinality"]
    return [Table("Datasets", header, rows, notes=notes)]


def feature_tables(run: Run, dataset: str) -> list[Table]:
    """Show each discoverer's best labels with their top features, from the first condition that has them."""
    header = ["Hidden label", "F1", "AP", "Top features of the discovered label"]
    note = (
        "The best cases on the first fold's test rows, not typical ones. F1 is 0 where the method's "
        "threshold admits no right row; average precision (AP) needs no threshold."
    )
    tables: dict[str, Table] = {}
    for case, entry in product(run.cases, run.methods):
        if case.dataset != dataset or entry.control or entry.sweep or entry.label in tables:
            continue
        if found := run.artifact(case, entry.label).get("discovered"):
            title = f"Best-matched hidden labels: {run.shown(dataset)}, {entry.label}, {case.condition}"
            tables[entry.label] = table = Table(title, header, [], notes=[note], prose=True)
            for label in found[:BEST_LABELS]:
                quality = number(label["f1"]), number(label["average_precision"])
                table.rows.append(words(label["hidden_label"], *quality, ", ".join(label["features"]) or ABSENT))
    return list(tables.values())


def tuning_table(run: Run) -> list[Table]:
    chosen = choices(run)
    rows = []
    for entry in run.methods:
        for axis, values in entry.grid.items():
            if picks := [value for dataset in run.datasets for value in chosen[entry.label, axis, dataset]]:
                shares = [(spelt(value), picks.count(value) / len(picks)) for value in values]
                text = ", ".join(f"{value} ({share:.0%})" if share else value for value, share in shares)
                rows.append(words(entry.label, axis, text))
    header = ["Method", "Parameter", "Grid, with the share of cells that chose each value"]
    return [Table("Chosen parameters", header, rows, prose=True)] if rows else []


def seconds(run: Run) -> pd.DataFrame:
    """Average the time to tune and fit a cell, as methods x datasets."""
    cells = run.cells.assign(seconds=run.cells["fit_seconds"] + run.cells["tune_seconds"].fillna(0))
    means = cells.groupby(["method", "dataset"])["seconds"].mean().unstack()
    return means.reindex(columns=run.datasets).rename(columns=run.shown)
