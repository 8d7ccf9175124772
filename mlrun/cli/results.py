"""The commands that read a result folder: `table`, `stats`, `report` and `cite`."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from mlrun.console import err, notice, out


class Convention(StrEnum):
    standard = "standard"
    huang = "huang"


class TableFormat(StrEnum):
    rich = "rich"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


class TTest(StrEnum):
    corrected = "corrected"
    paired = "paired"


def names_option(flag: str, meaning: str) -> Any:
    return typer.Option(flag, metavar="NAMES", help=f"{meaning} Separate several with commas.")


Folder = Annotated[Path, typer.Argument(metavar="DIR", help="An experiment's folder, or a folder of experiments.")]
Methods = Annotated[list[str] | None, names_option("--methods", "Only these methods, in this order.")]
Datasets = Annotated[list[str] | None, names_option("--datasets", "Only these datasets, in this order.")]
Conditions = Annotated[list[str] | None, names_option("--condition", "Only this condition, such as missing-10%.")]
Metrics = Annotated[
    list[str] | None,
    names_option("--metric", "A metric, a family such as ranking, all, or your own column (NAME or NAME:lower)."),
]
Control = Annotated[str | None, typer.Option(metavar="METHOD", help="Test this method against each other one.")]
ConventionOption = Annotated[
    Convention,
    typer.Option(case_sensitive=False, help="Ranking metrics as usual, or as MCUL's first author has them."),
]
FormatOption = Annotated[TableFormat, typer.Option("--format", case_sensitive=False, help="The output format.")]
Test = Annotated[TTest, typer.Option(help="The t-test: Nadeau and Bengio's, or the plain one, which is too generous.")]
Wide = Annotated[bool, typer.Option("--wide", help="In LaTeX, span both columns of a two-column page.")]
Whole = Annotated[bool, typer.Option("--all", help="In a folder of experiments, print each one in full.")]


def table(
    folder: Folder,
    metric: Metrics = None,
    form: FormatOption = TableFormat.rich,
    methods: Methods = None,
    datasets: Datasets = None,
    condition: Conditions = None,
    convention: ConventionOption = Convention.standard,
    digits: Annotated[int | None, typer.Option(min=0, max=10, help="Decimal places; usually 3.")] = None,
    control: Control = None,
    transpose: Annotated[bool, typer.Option("--transpose", help="Datasets as rows, and methods as columns.")] = False,
    stack: Annotated[
        bool, typer.Option("--stack", help="One table for each metric, with a row for each dataset and condition.")
    ] = False,
    test: Test = TTest.corrected,
    wide: Wide = False,
    whole: Whole = False,
) -> None:
    """Print mean ± deviation over folds, with average ranks.

    The best mean of each dataset is starred or bold.
    """
    from mlrun.report import output, results, scores

    runs = results.open_runs(folder, methods, datasets, condition)
    runs = [replace(run, plain_t_test=test == TTest.paired) for run in runs]
    metrics = scores.choose_metrics(metric or scores.HEADLINE, convention, runs)
    layout = output.Layout(digits, control, transpose, stack, wide)
    sections = output.sections(output.Means, runs, metrics, form, layout)
    output.emit(sections, form, not results.is_run(folder), whole)


def stats(
    folder: Folder,
    metric: Metrics = None,
    control: Control = None,
    form: FormatOption = TableFormat.rich,
    methods: Methods = None,
    datasets: Datasets = None,
    condition: Conditions = None,
    convention: ConventionOption = Convention.standard,
    test: Test = TTest.corrected,
    wide: Wide = False,
    whole: Whole = False,
) -> None:
    """Test whether the methods differ.

    Friedman, Iman-Davenport and Nemenyi; against a control, Bonferroni-Dunn, Wilcoxon-Holm and win/tie/loss.
    """
    from mlrun.report import output, results, scores

    runs = results.open_runs(folder, methods, datasets, condition)
    runs = [replace(run, plain_t_test=test == TTest.paired) for run in runs]
    metrics = scores.choose_metrics(metric or scores.RANKING, convention, runs)
    sections = output.sections(output.Tests, runs, metrics, form, output.Layout(control=control, wide=wide))
    output.emit(sections, form, not results.is_run(folder), whole)


def report(
    folder: Folder,
    destination: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Write here, not into the experiment's folder.")
    ] = None,
    methods: Methods = None,
    datasets: Datasets = None,
    condition: Conditions = None,
    convention: ConventionOption = Convention.standard,
    curves: Annotated[
        list[str] | None, names_option("--curves", "The metrics that get a curve for each dataset.")
    ] = None,
    control: Control = None,
) -> None:
    """Write an HTML page, and its figures as PNG and PDF.

    The page is report.html and needs no other file; the figures go to figures/ beside it.
    """
    from mlrun.report import output, page, results
    from mlrun.report.tables import caveats, terminal

    runs = results.open_runs(folder, methods, datasets, condition)
    options = page.Options(convention, curves, control and output.find_control(control, runs))
    for run in runs:
        target = run.folder
        if destination:
            target = destination if results.is_run(folder) else destination / run.name
        terminal.print_notes(err, caveats.gaps(run))
        with err.status("Drawing the figures"):
            path = page.write_report(run, target, options)
        out.print(str(path), soft_wrap=True)


def cite(folder: Folder, methods: Methods = None, datasets: Datasets = None) -> None:
    """Print BibTeX for a run's methods and datasets."""
    from mlrun.report import results
    from mlrun.report.tables import papers

    text, notes = papers.bibliography(results.open_runs(folder, methods, datasets))
    out.file.write(text)
    for note in notes:
        notice(note)
