"""`mlrun datasets`: the catalogue, and what mlrun makes of any data file."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mlrun.cli import reading
from mlrun.errors import DataError, UnavailableError
from mlrun.wording import listing, plural, quoted

if TYPE_CHECKING:
    from mlrun.data import Dataset

app = typer.Typer(help="List and fetch the benchmark datasets, or inspect any data file.", no_args_is_help=True)


@app.command("list")
def list_datasets() -> None:
    """List the catalogue, with published sizes and where each dataset would come from."""
    from rich import box
    from rich.table import Table

    from mlrun.console import notice, out
    from mlrun.data.catalogue.entries import entries
    from mlrun.data.catalogue.fetch import availability, data_folder

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in ("name", "group", "rows", "features", "labels", "cardinality", "where"):
        table.add_column(heading, justify="left" if heading in ("name", "group", "where") else "right")
    for entry in entries().values():
        sizes = (entry.rows, entry.features, entry.labels, f"{entry.cardinality:.3f}")
        table.add_row(entry.name, entry.group, *map(str, sizes), availability(entry))
    out.print(table)
    notice(f"The data folder is {data_folder()}")


@app.command()
def fetch(
    names: Annotated[
        list[str] | None, typer.Argument(help="Datasets, or groups: mcul, classic, partial or all.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Fetch the whole catalogue.")] = False,
) -> None:
    """Download, check and parse catalogue datasets, so that later runs need no network."""
    from mlrun.console import notice, out
    from mlrun.data import load_dataset
    from mlrun.data.catalogue.entries import select_entries

    if not names and not everything:
        raise DataError("Name the datasets to fetch, or pass --all. `mlrun datasets list` shows them.")
    failed = []
    for entry in select_entries([*(names or []), *(["all"] if everything else [])]):
        try:
            data = load_dataset(entry.name)
        except UnavailableError as error:
            failed.append(entry.name)
            notice(str(error))
        else:
            out.print(f"{entry.name}: ready, {len(data.Y):,} rows")
    if failed:
        notice(f"Not fetched: {', '.join(failed)}")
        raise typer.Exit(1)


@app.command()
@reading.flags(reading.ROLES | reading.LAYOUT)
def info(
    data: reading.Data,
    test: Annotated[str | None, typer.Option(help="The test file of a train and test pair.")] = None,
    **options: Any,
) -> None:
    """Show what was understood: sizes, where the labels are, and what was dropped or is missing."""
    from rich.table import Table

    from mlrun.console import out
    from mlrun.data import load_dataset

    dataset = load_dataset(data, test=test, **options)
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for heading, value in _describe(dataset, data):
        table.add_row(heading, value)
    out.print(table)


def _describe(data: "Dataset", asked_for: str) -> Iterator[tuple[str, str]]:
    """Headings and values that show how a dataset was understood."""
    import numpy as np

    from mlrun.data.catalogue.entries import find_entry
    from mlrun.protocol.folds import equal_rows

    (rows, features), labels = data.X.shape, data.Y.shape[1]
    name = data.name if data.name.isprintable() else repr(data.name)
    yield "name", name + (" (synthetic: generated, not real data)" if data.synthetic else "")
    parts = f" ({data.train_rows} train, {rows - data.train_rows} test)" if data.train_rows else ""
    yield "rows", f"{rows}{parts}"
    if features:
        layout = "dense" if isinstance(data.X, np.ndarray) else f"sparse, {data.X.nnz / (rows * features):.2%} filled"
        yield "features", f"{features} ({layout}): {listing(data.feature_names, 4)}"
    if data.texts is not None:
        words = np.mean([len(text.split()) for text in data.texts])
        yield "text", f"{listing(data.text_columns)}, {words:.1f} words a row"
    if data.id_column is not None:
        yield "identifier", quoted(data.id_column)
    yield "labels", f"{labels}: {listing(data.label_names, 4)}"
    yield "found in", data.label_origin
    yield "cardinality", f"{data.cardinality:.3f} (density {data.cardinality / labels:.4f})"
    if data.candidates is not None:
        yield "candidates", f"{data.candidates.sum() / rows:.3f} a row"
    per_label = data.Y.sum(axis=0)
    yield "rows a label", f"{per_label.min()} to {per_label.max()}, median {np.median(per_label):g}"
    yield "label sets", f"{len(set(map(bytes, np.packbits(data.Y, axis=1))))} distinct"
    unknown = False if data.known is None else ~data.known.all(axis=1)
    empty = {
        "without labels": (int((~(data.Y.any(axis=1) | unknown)).sum()), "row"),
        "without positives": (int((per_label == 0).sum()), "label"),
    }
    if phrases := [f"{plural(count, noun)} {lack}" for lack, (count, noun) in empty.items() if count]:
        yield "empty", ", ".join(phrases)
    groups = equal_rows(data)
    equal = int((np.bincount(groups)[groups] > 1).sum())
    yield "equal rows", f"{equal / rows:.1%} ({plural(equal, 'row')} with the same features and text as another)"
    yield "digest", data.digest
    if entry := find_entry(asked_for):
        yield "credit", entry.credit
    for notice in data.notices:
        yield "note", notice
