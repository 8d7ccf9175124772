"""`mlrun report`."""

import atexit
import gc
from pathlib import Path
from typing import Annotated

import typer

from mlrun.cli.options import filters
from mlrun.console import err, out


def report(
    folder: filters.Folder,
    destination: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Write here, not into the experiment's folder.")
    ] = None,
    methods: filters.Methods = None,
    datasets: filters.Datasets = None,
    condition: filters.Conditions = None,
    convention: filters.ConventionOption = filters.Convention.standard,
    curves: Annotated[
        list[str] | None,
        filters.names_option("--curves", "The metrics that get a curve for each dataset."),
    ] = None,
) -> None:
    """Write an HTML page, and its figures as PNG and PDF.

    The page is report.html and needs no other file; the figures go to figures/ beside it.
    """
    gc.set_threshold(500_000)  # figures are many objects that all stay in use, and looking for garbage is slow
    from mlrun.report.page import writer as page
    from mlrun.report.render import terminal
    from mlrun.report.results import loading, selection
    from mlrun.report.tables import caveats

    for run in selection.open_runs(folder, methods or (), datasets or (), condition or ()):
        target = run.folder
        if destination:
            target = destination if loading.is_run(folder) else destination / run.name
        terminal.print_notes(err, caveats.gaps(run))
        with err.status("Drawing the figures"):
            path = page.write_report(run, target, convention, curves or ())
        out.print(str(path), soft_wrap=True)
    atexit.register(gc.freeze)  # nor is it worth looking for as Python ends
