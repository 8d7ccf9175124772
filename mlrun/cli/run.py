"""`mlrun run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mlrun import console
from mlrun.cli.options.filters import names_option
from mlrun.console import notice
from mlrun.experiment.execution.interrupts import stoppable

if TYPE_CHECKING:
    from mlrun.experiment.study import Study

ConfigFile = Annotated[Path, typer.Argument(help="The experiment's YAML file.", show_default=False)]


@stoppable()  # a library that is interrupted while it loads may raise any error
def run(
    config: ConfigFile,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The result folder.  [default: results/<name>]")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", metavar="N", help="Worker processes.  [default: one per core]")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Delete the folder's results and start again.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check everything, and estimate time and memory.")] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None,
    skip_unavailable: Annotated[
        bool, typer.Option("--skip-unavailable", help="Do not count a dataset that cannot be downloaded as a failure.")
    ] = False,
    datasets: Annotated[list[str] | None, names_option("--datasets", "Compute only on these datasets.")] = None,
    methods: Annotated[list[str] | None, names_option("--methods", "Compute only these methods.")] = None,
    repeat: Annotated[list[int] | None, typer.Option(metavar="N", help="Compute only this repeat, from 0.")] = None,
    fold: Annotated[list[int] | None, typer.Option(metavar="N", help="Compute only this fold, from 0.")] = None,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Count a cell that takes longer as failed.")
    ] = None,
    memory: Annotated[
        float | None, typer.Option(metavar="GB", help="The memory that the run may use.  [default: the machine's]")
    ] = None,
    pdb: Annotated[bool, typer.Option("--pdb", help="Open the debugger at the first failure, then stop.")] = False,
) -> None:
    """Run or resume an experiment, then say which method is best."""
    from mlrun.api import complete, opened
    from mlrun.experiment.config.load import load_config
    from mlrun.experiment.execution.workers import Workers
    from mlrun.experiment.planning.subset import Subset
    from mlrun.experiment.study import prepare
    from mlrun.report import print_summary

    workers, experiment = Workers(jobs, scheduler, time_limit, pdb, memory), load_config(config)
    subset = Subset(datasets or (), methods or (), repeat or (), fold or ())
    folder = out or experiment.folder
    study: Study | None = None
    if dry_run:
        from mlrun.cli.dry_run import print_plan

        study, failed = prepare(experiment, folder, fresh, notice, subset), 0
        print_plan(study, workers)
    else:
        try:
            with opened(experiment, folder, fresh, subset) as study:
                failed = complete(study, workers)
                if study.has_rows:
                    print_summary(folder, console.out)
        except BrokenPipeError:
            raise
        except (KeyboardInterrupt, OSError) as error:
            cause = f": {error.strerror or error}" if isinstance(error, OSError) else ""
            again = "run again without --fresh" if fresh and study and study.store.begun else "the same command"
            notice(f"Stopped{cause}. Finished cells are saved in {folder}; to resume: {again}.")
            raise typer.Exit(1 if cause else 130) from None
    if study.skipped:
        notice(f"Skipped, because they could not be downloaded: {', '.join(study.skipped)}")
    if failed or (study.skipped and not skip_unavailable):
        raise typer.Exit(1)
