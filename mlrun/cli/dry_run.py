"""What `mlrun run --dry-run` prints."""

from collections import Counter, defaultdict

from mlrun.console import notice, out
from mlrun.experiment.costs import Forecast, Group, duration, group, size
from mlrun.experiment.run import Workers
from mlrun.experiment.study import Study
from mlrun.report.tables import Table, words
from mlrun.report.tables.terminal import print_grid, print_notes
from mlrun.wording import plural


def print_plan(study: Study, workers: Workers) -> None:
    forecast = study.forecast
    tasks, processes = workers.admit(study.pending, forecast)
    asked = (task for task in study.tasks if task.cell.dataset in study.datasets and study.subset.holds(task.row))
    planned, pending = Counter(map(group, asked)), Counter(group(task) for task in tasks if not task.problem)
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
        print_notes(out, [_heaviest(forecast, timed)])
    out.print(
        f"{planned.total():,} cells, {pending.total():,} to run, {sum(fits.values()):,.0f} fits: "
        f"roughly {duration(forecast.seconds(timed) / processes)} with --jobs {processes}."
    )
    if untimed := dict.fromkeys(method for _, method in pending - timed):
        notice(f"That leaves out {', '.join(untimed)}. To time a class, run it once with --repeat 0 --fold 0.")
    for name in planned:
        if refused := [task for task in tasks if task.problem and group(task) == name]:
            notice(f"{plural(len(refused), 'cell')} would fail, the first {refused[0].name}: {refused[0].problem}")


def _heaviest(forecast: Forecast, cells: Counter[Group]) -> str:
    seconds: dict[str, float] = defaultdict(float)
    for name, count in cells.items():
        seconds[name[0]] += forecast.seconds(Counter({name: count}))
    slowest = max(seconds, key=seconds.__getitem__)
    dataset, method = max(cells, key=lambda name: forecast.costs[name].bytes)
    return (
        f"{slowest} takes the most core time ({duration(seconds[slowest])}), and {method} on {dataset} the most memory."
    )
