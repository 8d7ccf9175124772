"""The commands that work on a config: `run`, `export`, `methods` and `init`."""

import inspect
from collections import Counter, defaultdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mlrun import console
from mlrun.cli.results import names_option
from mlrun.console import notice, out
from mlrun.experiment.interrupts import stoppable
from mlrun.files import writing_to
from mlrun.wording import plural

if TYPE_CHECKING:  # the commands import these when they run, so that --help is quick
    from mlrun.experiment.run import Workers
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
    from mlrun.experiment.config.load import load_config
    from mlrun.experiment.run import Workers, execute
    from mlrun.experiment.store import locked
    from mlrun.experiment.study import Study, Subset
    from mlrun.report.screen import print_summary
    from mlrun.report.tables.frames import write_tables

    workers, experiment = Workers(jobs, scheduler, time_limit, pdb, memory), load_config(config)
    subset = Subset(datasets or (), methods or (), repeat or (), fold or ())
    folder, study, failed = out or experiment.folder, None, 0
    if dry_run:
        _print_plan(study := Study(experiment, folder, fresh, subset), workers)
    else:
        try:
            with stoppable(), locked(folder):
                failed = execute(study := Study(experiment, folder, fresh, subset), workers)
                if study.has_rows:
                    write_tables(folder)
        except (KeyboardInterrupt, OSError) as error:
            cause = f": {error.strerror or error}" if isinstance(error, OSError) else ""
            again = "run again without --fresh" if fresh and study and study.store.begun else "the same command"
            notice(f"Stopped{cause}. Finished cells are saved in {folder}; to resume: {again}.")
            raise typer.Exit(1 if cause else 130) from None
        if study.has_rows:
            print_summary(folder, console.out)
    if study.skipped:
        notice(f"Skipped, because they could not be downloaded: {', '.join(study.skipped)}")
    if failed or (study.skipped and not skip_unavailable):
        raise typer.Exit(1)


def _print_plan(study: "Study", workers: "Workers") -> None:
    """Print what `--dry-run` finds."""
    from mlrun.experiment.costs import duration, size
    from mlrun.report.tables import Table, words
    from mlrun.report.tables.terminal import print_grid, print_notes

    forecast = study.forecast
    tasks, processes = workers.admit(study.pending, forecast)
    planned, pending = (
        Counter(task.group for task in study.asked),
        Counter(task.group for task in tasks if not task.problem),
    )
    fits = {name: pending[name] * forecast.costs[name].fits for name in planned}
    timed = Counter({name: count for name, count in pending.items() if forecast.knows_speed(name)})

    rows = []
    for method in dict.fromkeys(method for _, method in planned):
        names = [name for name in planned if name[1] == method]
        left = Counter({name: pending[name] for name in names})
        counts = (f"{sum(each[name] for name in names):,.0f}" for each in (planned, pending, fits))
        time = "?" if left - timed else duration(forecast.seconds(left))
        costs = [forecast.costs[name] for name in names]
        memory = size(max(cost.bytes for cost in costs)) if all(cost.known for cost in costs) else "?"
        rows.append(words(method, *counts, time, memory))
    print_grid(out, Table("", ["Method", "Cells", "To run", "Fits", "Core time", "Most memory"], rows))
    out.print()
    if len(study.datasets) > 1 and timed:
        seconds = dict.fromkeys(study.datasets, 0.0)
        for name, count in timed.items():
            seconds[name[0]] += forecast.seconds(Counter({name: count}))
        slowest = max(seconds, key=seconds.__getitem__)
        dataset, method = max(timed, key=lambda name: forecast.costs[name].bytes)
        most_time = f"{slowest} takes the most core time ({duration(seconds[slowest])})"
        print_notes(out, [f"{most_time}, and {method} on {dataset} the most memory."])
    out.print(
        f"{planned.total():,} cells, {pending.total():,} to run, {sum(fits.values()):,.0f} fits: "
        f"roughly {duration(forecast.seconds(timed) / processes)} with --jobs {processes}."
    )
    if untimed := dict.fromkeys(method for _, method in pending - timed):
        notice(f"That leaves out {', '.join(untimed)}. To time a class, run it once with --repeat 0 --fold 0.")
    for name in planned:
        if refused := [task for task in tasks if task.problem and task.group == name]:
            notice(f"{plural(len(refused), 'cell')} would fail, the first {refused[0].name}: {refused[0].problem}")


class FoldFormat(StrEnum):
    NPZ = "npz"
    MAT = "mat"


def export(
    config: ConfigFile,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the files go.  [default: folds/<name>]")
    ] = None,
    file_format: Annotated[
        FoldFormat, typer.Option("--format", case_sensitive=False, help="NumPy or MATLAB files.")
    ] = FoldFormat.NPZ,
    test_labels: Annotated[
        bool, typer.Option("--test-labels", help="Include Y_test, for programs that insist on it.")
    ] = False,
) -> None:
    """Write the folds for programs in other languages."""
    from mlrun.experiment.config.load import load_config, load_sources
    from mlrun.experiment.exchange import export_fold
    from mlrun.experiment.plan import describe, scenarios_of, splits

    experiment = load_config(config)
    folder = out or Path("folds") / experiment.name
    datasets, skipped = load_sources(experiment.datasets)
    folds, written = defaultdict(list), 0
    for name, data in datasets.items():
        for scenario in scenarios_of(experiment, record := describe(experiment, name, data)):
            for split in splits(experiment, record, scenario):
                folds[name, split].append(scenario)
    with writing_to(folder):
        for (name, split), scenarios in folds.items():
            export_fold(name, datasets[name], split, scenarios, folder, f".{file_format}", test_labels)
            written += len(scenarios)
    notice(
        f"Wrote {plural(written, 'file')} to {folder}. For each, save `scores` (test rows x observed labels) "
        "under the same name in another folder, and add {scores: THAT_FOLDER, label: NAME} to `methods`."
    )
    if skipped:
        raise typer.Exit(1)


def methods(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Show only these.", show_default=False)
    ] = None,
) -> None:
    """List the methods with their parameters and default grids."""
    from rich.padding import Padding
    from rich.table import Table

    from mlrun.experiment.config.reader import choose, spell
    from mlrun.methods.registry import REGISTRY

    for name in [choose(name, REGISTRY, "method") for name in names or REGISTRY]:
        entry = REGISTRY[name]
        out.print(name, style="bold", end="")
        out.print(f": {entry.summary} ({entry.citation})", soft_wrap=True)
        table = Table("parameter", "default", "grid", box=None, header_style="dim")
        parameters = inspect.signature(entry.load()).parameters
        # The grid's axes come first, in the order in which a search on a budget takes them.
        for parameter in (parameters[each] for each in dict.fromkeys([*entry.grid, *parameters])):
            if parameter.name in entry.fixed:
                table.add_row(parameter.name, spell(entry.fixed[parameter.name]), "fixed")
            elif parameter.name in ("random_state", "n_unobserved"):
                table.add_row(parameter.name, "set by the run", "")
            else:
                grid = ", ".join(map(str, entry.grid.get(parameter.name, [])))
                table.add_row(parameter.name, str(parameter.default), grid)
        out.print(Padding(table, (0, 0, 1, 1), expand=False))


def bundled_configs(pattern: str = "*.yaml") -> list[Path]:
    """A wheel carries them inside the package, and a checkout has them beside it."""
    package = Path(__file__).parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return sorted(folder.glob(pattern))


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the configs go.", show_default=False)],
) -> None:
    """Write the bundled configs into a folder. Files that are already there are kept."""
    written = 0
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for config in bundled_configs() + bundled_configs("*.py"):  # with the classes that they name
            target = folder / config.name
            if not target.exists():
                target.write_bytes(config.read_bytes())
                written += 1
            elif target.read_bytes() != config.read_bytes():
                notice(f"Kept {target}, which differs from the bundled one.")
    notice(f"Wrote {plural(written, 'file')} to {folder}. Start with: mlrun run {folder / 'starter.yaml'}")
