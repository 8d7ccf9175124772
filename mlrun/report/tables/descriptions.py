"""Tables that describe rather than compare: the data, the discovered labels, tuning, run time and provenance."""

from itertools import product

import pandas as pd

from mlrun.report.results import INFERRED, Run
from mlrun.report.tables import ABSENT, Table, number, spelt, words
from mlrun.report.tables.caveats import choices, synthetic_note
from mlrun.result_files import Environment

BEST_LABELS = 5


def dataset_table(run: Run) -> list[Table]:
    sizes = {
        data["name"]: "{rows:,} {features:,} {labels:,} {cardinality:.2f}".format(**data).split()
        for data in run.record["datasets"]
        if "rows" in data
    }
    rows = [words(run.shown(name), *sizes[name]) for name in run.datasets if name in sizes]
    notes = ["Cardinality is the mean number of labels per row.", *synthetic_note(run, run.datasets)]
    header = ["Dataset", "Rows", "Features", "Labels", "Cardinality"]
    return [Table("Datasets", header, rows, notes=notes)] if rows else []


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
    means = _timed(run).groupby(["method", "dataset"])["seconds"].mean().unstack()
    return means.reindex(index=[entry.label for entry in run.methods], columns=run.datasets).rename(columns=run.shown)


def time_table(run: Run) -> list[Table]:
    means, minutes = seconds(run), _timed(run).groupby("method")["seconds"].sum() / 60
    rows = [
        words(method, *(number(mean, 2) for mean in row), number(minutes.get(method, 0), 1))
        for method, row in means.iterrows()
    ]
    note = "The mean over finished cells. Work that methods share is charged to each of them."
    table = Table("Seconds to tune and fit one cell", ["Method", *means, "All cells, minutes"], rows, notes=[note])
    return [table] if minutes.any() else []


def _timed(run: Run) -> pd.DataFrame:
    return run.cells.assign(seconds=run.cells["fit_seconds"] + run.cells["tune_seconds"].fillna(0))


def provenance_tables(run: Run) -> list[Table]:
    """Describe each environment that computed some of the cells, the latest first, and the data's digests."""
    if run.record["format_version"] == INFERRED:
        return []
    earlier = [_environment("Earlier cells of this run", each) for each in run.record.get("earlier", [])[::-1]]
    rows = [words(run.shown(d["name"]), d["digest"]) for d in run.record["datasets"] if d["name"] in run.datasets]
    digests = Table("Data as it was loaded", ["Dataset", "Digest"], rows, prose=True)
    return [_environment("Software and machine", run.record), *earlier, digests]


def _environment(title: str, record: Environment) -> Table:
    facts = {
        "mlrun": record.get("mlrun", ABSENT),
        **{name.capitalize().replace("_gb", ", GB"): value for name, value in record.get("hardware", {}).items()},
        "Libraries": ", ".join(f"{name} {version}" for name, version in record.get("libraries", {}).items()),
    }
    return Table(title, ["Item", "Value"], [words(*fact) for fact in facts.items()], prose=True)
