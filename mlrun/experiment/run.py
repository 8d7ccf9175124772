"""Run an experiment: hand the cells that the folder lacks to workers, and save each as it ends."""

import math
import re
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from uuid import uuid4

from joblib import cpu_count
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from mlrun.console import err, notice
from mlrun.data import Dataset
from mlrun.errors import DataError
from mlrun.experiment import interrupts, usercode
from mlrun.experiment.costs import Forecast, Group, affordable_workers, duration, group, machine_memory, refusal
from mlrun.experiment.executors import Cluster, Executor, Processes, Serial
from mlrun.experiment.keys import package_hash
from mlrun.experiment.manifest import describe_plan, write_manifest
from mlrun.experiment.plan import Task
from mlrun.experiment.study import Study, is_finished, planned_rows
from mlrun.experiment.worker import Job, Reply
from mlrun.result_files import FAILURES, SUPERSEDED, read_manifest
from mlrun.wording import plural

_FAILURES_SHOWN = 3  # of each method on each dataset; failures.csv has them all
_LOG_SECONDS = 60


@dataclass(frozen=True)
class Workers:
    """Where and how cells run. None of it changes a number."""

    jobs: int | None = None
    scheduler: str | None = None
    time_limit: float | None = None
    pdb: bool = False
    memory: float | None = None
    """In GB, for all workers together; on a cluster, for each."""

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise DataError("--jobs is a number of processes, or -1 for one per core")
        if self.jobs is not None and self.scheduler is not None:
            raise DataError("give --jobs or --scheduler, not both: a cluster's workers decide how many cells run")
        if self.time_limit is not None and not 0 < self.time_limit < 1e8:
            raise DataError("--time-limit is a number of seconds above 0")
        if self.memory is not None and not self.memory > 0:
            raise DataError("--memory is a number of gigabytes above 0")
        if self.pdb and (self.count > 1 or self.scheduler or self.time_limit):
            raise DataError("--pdb runs cells in this process, so it takes no --jobs, --scheduler or --time-limit")

    @property
    def count(self) -> int:
        if self.jobs is None or self.jobs == -1:
            return 1 if self.pdb else cpu_count()
        return self.jobs

    def admit(self, tasks: list[Task], forecast: Forecast) -> tuple[list[Task], int]:
        """Return the tasks, with a `problem` where memory rules one out, and how many processes may run the others."""
        limit = self.memory * 1e9 if self.memory else math.inf if self.scheduler else machine_memory()
        needs = {group(task): forecast.costs[group(task)].bytes for task in tasks}
        tasks = [replace(task, problem=task.problem or refusal(needs[group(task)], limit)) for task in tasks]
        if math.isinf(limit):
            return tasks, self.count
        fitting = {name: need for name, need in needs.items() if need <= limit}
        return tasks, min(self.count, affordable_workers(fitting, limit))

    def start(self, cells: int, processes: int) -> Executor:
        if cells and self.scheduler is not None:
            return Cluster(self.scheduler)
        if processes < min(self.count, cells):
            notice(f"Using {plural(processes, 'worker')} of {self.count}, as memory allows no more; see --memory.")
        # Even one cell gets a process of its own unless told otherwise: it may be the one that crashed last time.
        return Processes(min(processes, cells)) if self.count > 1 or self.time_limit else Serial(self.pdb)


def execute(study: Study, workers: Workers) -> int:
    """Compute the pending cells, and return how many failed. The caller holds the folder's lock."""
    store, start, computed, traced = study.store, time.monotonic(), 0, False
    pending, processes = workers.admit(study.pending, study.forecast)
    runnable = [task for task in pending if task.problem is None]
    failed: Counter[Group] = Counter()
    warned: set[tuple[str, str]] = set()
    # Connecting comes first, so that a wrong address leaves the folder as it was.
    with closing(workers.start(len(runnable), processes)) as executor:
        _begin(study)
        refused = ((task, Reply(error=task.problem)) for task in pending if task.problem)
        replies = dispatch(runnable, study.datasets, executor, workers.time_limit)
        with _progress(study, pending, bar=not workers.pdb) as advance:
            for task, reply in chain(refused, replies):
                if reply.outcome and reply.used:
                    computed += 1
                    store.save(task.key, reply.outcome, reply.used)
                    study.forecast.observe(task, reply.seconds)
                else:
                    store.fail(task.key, str(reply.error), reply.point, reply.traceback)
                    failed[group(task)] += 1
                    traced |= bool(reply.traceback)
                    if failed[group(task)] <= _FAILURES_SHOWN:
                        notice(f"failed: {task.name}: {reply.error}" + (f", at {reply.point}" if reply.point else ""))
                if workers.pdb and traced:
                    break
                for warning in reply.warnings:
                    if (said := (task.cell.method.label, re.sub(r"\d", "", warning)[:40])) not in warned:
                        warned.add(said)
                        notice(f"{task.name}: {warning}")
                advance(task, len(executor.workers()))
    store.tidy()
    if computed:
        notice(f"Computed {plural(computed, 'cell')} in {duration(time.monotonic() - start)}.")
    usercode.forget()
    if stale := store.count_stale():
        cells = plural(stale, "cell")
        notice(f"{cells} used files that have changed since, or that differ on a worker. Run again to renew them.")
    if failed:
        cells, hint = plural(failed.total(), "cell"), "; --pdb opens the debugger at the first" if traced else ""
        notice(f"{cells} failed, and will be tried again by the next run. See {store.folder / FAILURES}{hint}.")
    return failed.total()


@contextmanager
def _progress(study: Study, tasks: list[Task], bar: bool) -> Iterator[Callable[[Task, int], None]]:
    """Show a bar on a terminal, and a line now and then in a log. Call the result as each task ends."""
    left, logged, shown = Counter(map(group, tasks)), time.monotonic(), bar and err.is_terminal
    name, estimate = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[left]}")
    columns = name, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), estimate
    progress = Progress(*columns, console=err, refresh_per_second=2, transient=True)
    line = progress.add_task(study.config.name, total=len(tasks), left="")

    def advance(task: Task, workers: int) -> None:
        nonlocal logged
        left[group(task)] -= 1
        # Cells differ a thousandfold in cost, so the rate at which they end says little about the rest.
        rest = f"about {duration(study.forecast.seconds(left) / max(workers, 1))} left"
        progress.update(line, advance=1, left=rest)
        if not shown and time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            notice(f"{len(tasks) - left.total()} of {len(tasks)} cells, {rest}")

    with progress if shown else nullcontext():
        yield advance


def _begin(study: Study) -> None:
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


def by_fold(tasks: Iterable[Task], datasets: Mapping[str, Dataset]) -> list[list[Task]]:
    """Return the tasks of each fold. Folds come in order, so that half a study covers every dataset evenly."""
    grouped: dict[Hashable, list[Task]] = {}
    for task in tasks:
        grouped.setdefault((task.cell.dataset, task.cell.split), []).append(task)

    def turn(fold: list[Task]) -> tuple[int, int, int]:
        cell = fold[0].cell
        data = datasets[cell.dataset]
        return cell.split.repeat, cell.split.fold, -len(data.Y) * (data.X.shape[1] + data.Y.shape[1])

    return sorted(grouped.values(), key=turn)


def dispatch(
    tasks: Iterable[Task], datasets: Mapping[str, Dataset], executor: Executor, time_limit: float | None = None
) -> Iterator[tuple[Task, Reply]]:
    """Yield each task with its reply as soon as it ends."""
    run = uuid4().hex
    waiting = deque(deque(fold) for fold in by_fold(tasks, datasets))
    queues: dict[Hashable, deque[Task]] = {}
    running: dict[Hashable, tuple[Task, Job, float]] = {}
    while waiting or running or any(queues.values()):
        workers = executor.workers()
        for worker in [worker for worker in queues if worker not in workers]:
            if left := queues.pop(worker):
                waiting.appendleft(left)
        for worker in (worker for worker in workers if worker not in running):
            if not queues.get(worker):
                queues[worker] = waiting.popleft() if waiting else _steal(queues.values())
            if queues[worker]:
                task = queues[worker].popleft()
                job = Job(run, task.ready_cell(), package_hash(), time_limit=time_limit)
                running[worker] = task, job, time.monotonic()
                executor.submit(worker, job)
        replies = executor.collect()
        interrupts.check()
        for worker, reply in replies.items():
            task, job, started = running[worker]
            if reply.died and time_limit is not None and time.monotonic() - started > time_limit:
                reply = Reply(error=f"it passed the time limit of {time_limit:g} s")
            if reply.wants_data:
                executor.submit(worker, replace(job, data=datasets[task.cell.dataset]))
            else:
                del running[worker]
                yield task, reply


def _steal(queues: Iterable[deque[Task]]) -> deque[Task]:
    """Return the later half of the longest queue: setting a fold up twice costs less than an idle worker."""
    longest = max(queues, key=len, default=deque())
    return deque(reversed([longest.pop() for _ in range((len(longest) + 1) // 2)]))
