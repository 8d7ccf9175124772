"""`mlrun stats`."""

from typing import Annotated

import typer

from mlrun.cli.options import filters
from mlrun.console import err, out


def stats(
    folder: filters.Folder,
    metric: filters.Metrics = None,
    control: Annotated[
        str | None, typer.Option(metavar="METHOD", help="Test this method against each other one.")
    ] = None,
    form: filters.FormatOption = filters.TableFormat.rich,
    methods: filters.Methods = None,
    datasets: filters.Datasets = None,
    condition: filters.Conditions = None,
    convention: filters.ConventionOption = filters.Convention.standard,
    whole: filters.Whole = False,
) -> None:
    """Test whether the methods differ.

    Friedman, Iman-Davenport and Nemenyi; against a control, Wilcoxon with Holm's correction.
    """
    from mlrun.report import output
    from mlrun.report.results import loading, selection

    runs = selection.open_runs(folder, methods or (), datasets or (), condition or ())
    metrics = selection.choose_metrics(metric or selection.RANKING, convention, runs)
    sections = output.sections(runs, metrics, form, control, output.tests_section)
    output.emit(sections, form, not loading.is_run(folder), out, err, whole)
