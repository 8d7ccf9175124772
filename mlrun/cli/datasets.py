"""`mlrun datasets`: the catalogue, and what mlrun makes of any data file."""

from typing import Annotated, Any

import typer

from mlrun.cli.options import reading
from mlrun.errors import DataError, UnavailableError

app = typer.Typer(help="List and fetch the benchmark datasets, or inspect any data file.", no_args_is_help=True)


@app.command("list")
def list_datasets() -> None:
    """List the catalogue, with published sizes and where each dataset would come from."""
    from rich import box
    from rich.table import Table

    from mlrun.console import notice, out
    from mlrun.data.catalogue.entries import entries
    from mlrun.data.catalogue.fetch import data_folder
    from mlrun.data.catalogue.summary import availability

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
    from mlrun.data.catalogue.summary import describe

    dataset = load_dataset(data, test=test, **options)
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for heading, value in describe(dataset, data):
        table.add_row(heading, value)
    out.print(table)
