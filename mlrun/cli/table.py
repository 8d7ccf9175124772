"""`mlrun table`."""

from functools import partial
from typing import Annotated

import typer

from mlrun.cli.options import filters
from mlrun.console import err, out


def table(
    folder: filters.Folder,
    metric: filters.Metrics = None,
    form: filters.FormatOption = filters.TableFormat.rich,
    methods: filters.Methods = None,
    datasets: filters.Datasets = None,
    condition: filters.Conditions = None,
    convention: filters.ConventionOption = filters.Convention.standard,
    digits: Annotated[int | None, typer.Option(min=0, max=10, help="Decimal places; usually 3.")] = None,
    control: Annotated[
        str | None, typer.Option(metavar="METHOD", help="Mark where this method is significantly better or worse.")
    ] = None,
    transpose: Annotated[bool, typer.Option("--transpose", help="Datasets as rows, and methods as columns.")] = False,
    whole: filters.Whole = False,
) -> None:
    """Print mean ± deviation over folds, with average ranks.

    The best mean of each dataset is starred or bold.
    """
    from mlrun.report import output
    from mlrun.report.results import loading, selection
    from mlrun.report.tables.means import Layout

    runs = selection.open_runs(folder, methods or (), datasets or (), condition or ())
    metrics = selection.choose_metrics(metric or selection.HEADLINE, convention, runs)
    build = partial(output.means_section, layout=Layout(digits, transpose=transpose))
    output.emit(output.sections(runs, metrics, form, control, build), form, not loading.is_run(folder), out, err, whole)
