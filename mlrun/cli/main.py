"""The `mlrun` command: its subcommands, and the exit status that each kind of ending gets."""

import os
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from mlrun import __version__
from mlrun.cli import datasets, reading
from mlrun.cli.experiment import export, init, methods, run
from mlrun.cli.results import cite, report, stats, table
from mlrun.cli.tags import discover, evaluate, predict, revise, train
from mlrun.console import notice, out
from mlrun.errors import DataError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(wanted: bool) -> None:
    if wanted:
        out.print(f"mlrun {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Experiments in multi-label learning with missing, unobserved and false labels."""


for command in (run, table, stats, report, cite, discover, revise, train, evaluate, predict, export, methods, init):
    app.command(cls=reading.Command)(command)
app.add_typer(datasets.app, name="datasets")


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error does with a name that it cannot encode
    try:
        try:
            app(prog_name="mlrun")
        finally:
            sys.stdout.flush()
    except DataError as error:
        notice(f"error: {error}")
        sys.exit(2)
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:  # Python would try once more as it shuts down
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            notice(f"error: {error.filename or 'cannot write the output'}: {error.strerror or error}")
        sys.exit(1)
