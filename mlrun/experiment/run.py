"""Run an experiment: compute what the folder lacks, and save each cell as it ends."""

import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from mlrun.experiment import usercode
from mlrun.experiment.costs import Forecast, duration, group
from mlrun.experiment.dispatch import Workers, dispatch
from mlrun.experiment.manifest import describe_plan, write_manifest
from mlrun.experiment.plan import Task
from mlrun.experiment.store import Store
from mlrun.experiment.study import Study, is_finished, planned_rows
from mlrun.experiment.worker import Reply
from mlrun.result_files import FAILURES, SUPERSEDED, read_manifest
from mlrun.wording import plural

_FAILURES_SHOWN = 3  # of each method on each dataset; failures.csv has them all


def execute(study: Study, workers: Workers, console: Console, notice: Callable[[str], None]) -> int:
    """Compute the pending cells, and return how many failed. The caller holds the folder's lock."""
    store, start, computed = study.store, time.monotonic(), 0
    pending, processes = workers.admit(study.pending, study.forecast)
    runnable = [task for task in pending if task.problem is None]
    # Connecting comes first, so that a wrong address leaves the folder as it was.
    with closing(workers.start(len(runnable), processes, notice)) as executor:
        _begin(study, notice)
        failures = _Failures(store, notice)
        for task in pending:
            if task.problem is not None:
                failures.add(task, Reply(error=task.problem))
        warned: set[tuple[str, str]] = set()
        with Meter(study.config.name, runnable, study.forecast, console, bar=not workers.pdb) as meter:
            for task, reply in dispatch(runnable, study.datasets, executor, workers.time_limit):
                if reply.outcome is None or reply.used is None:
                    failures.add(task, reply)
                    if workers.pdb:
                        break
                else:
                    computed += 1
                    store.save(task.key, reply.outcome, reply.used)
                    study.forecast.observe(task, reply.seconds)
                for warning in reply.warnings:
                    if (said := (task.cell.method.label, re.sub(r"\d", "", warning)[:40])) not in warned:
                        warned.add(said)
                        notice(f"{task.name}: {warning}")
                meter.advance(task, len(executor.workers()))
    store.tidy()
    failed = failures.counts.total()
    if computed:
        notice(f"Computed {plural(computed, 'cell')} in {duration(time.monotonic() - start)}.")
    usercode.forget()
    if stale := store.count_stale():
        cells = plural(stale, "cell")
        notice(f"{cells} used files that have changed since, or that differ on a worker. Run again to renew them.")
    if failed:
        hint = "; --pdb opens the debugger at the first" if failures.traced else ""
        cells = plural(failed, "cell")
        notice(f"{cells} failed, and will be tried again by the next run. See {store.folder / FAILURES}{hint}.")
    return failed


def _begin(study: Study, notice: Callable[[str], None]) -> None:
    store = study.store
    planned, outdated = planned_rows(study)
    if outdated:
        notice(f"Kept {plural(len(outdated), 'outdated row')} of other datasets or methods; a full run replaces them.")
    finished = sum(is_finished(store, task) for task in study.tasks)
    manifest = describe_plan(study.config, study.records, study.skipped)
    if outdated:
        manifest["outdated"] = sorted({(row["dataset"], row["method"]) for row in outdated})
    sources = [*map(read_manifest, dict.fromkeys(store.lenders.values())), study.previous if study.has_rows else None]
    write_manifest(store.folder, manifest, list(filter(None, sources)), computing=bool(study.pending))
    if stale := store.begin(planned):
        notice(f"Moved {plural(stale, 'row')} to {SUPERSEDED}: the config, the data or the code has changed.")
    notice(f"{study.config.name}: {plural(len(study.tasks), 'cell')}, {finished:,} already in {store.folder}")
    if again := sum(store.lacks_metric(task.key) for task in study.pending):
        notice(f"Computing {plural(again, 'cell')} again, for a metric that is new or was edited.")


class _Failures:
    def __init__(self, store: Store, notice: Callable[[str], None]) -> None:
        self._store, self._notice = store, notice
        self.counts: Counter[tuple[str, str]] = Counter()
        self.traced = False

    def add(self, task: Task, reply: Reply) -> None:
        self._store.fail(task.key, str(reply.error), reply.point, reply.traceback)
        self.traced |= bool(reply.traceback)
        self.counts[name := (task.cell.dataset, task.cell.method.label)] += 1
        if self.counts[name] <= _FAILURES_SHOWN:
            self._notice(f"failed: {task.name}: {reply.error}" + (f", at {reply.point}" if reply.point else ""))


_LOG_SECONDS = 60


class Meter:
    def __init__(self, name: str, pending: Sequence[Task], forecast: Forecast, console: Console, bar: bool) -> None:
        self._forecast, self._console = forecast, console
        self._left = Counter(map(group, pending))
        self._total = len(pending)
        self._logged = time.monotonic()
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[left]}"),
            console=console,
            disable=not (bar and console.is_terminal),
            refresh_per_second=2,
            transient=True,
        )
        self._task = self._bar.add_task(name, total=self._total, left="")

    def __enter__(self) -> Self:
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def advance(self, task: Task, workers: int) -> None:
        self._left[group(task)] -= 1
        # Cells differ a thousandfold in cost, so the rate at which they end says little about the rest.
        left = f"about {duration(self._forecast.seconds(self._left) / max(workers, 1))} left"
        self._bar.update(self._task, advance=1, left=left)
        if self._bar.disable and time.monotonic() - self._logged > _LOG_SECONDS:
            self._logged = time.monotonic()
            self._console.print(f"{self._total - self._left.total()} of {self._total} cells, {left}")
