"""Run an experiment: hand the cells that the folder lacks to workers, and save each as it ends."""

import math
import re
import time
from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from uuid import uuid4

from joblib import cpu_count

from mlrun.console import notice
from mlrun.data import Dataset
from mlrun.errors import DataError
from mlrun.experiment import interrupts, usercode
from mlrun.experiment.costs import Forecast, Group, affordable_workers, duration, machine_memory, size
from mlrun.experiment.executors import POLL_SECONDS, Cluster, Executor, Job, Processes, Serial
from mlrun.experiment.keys import package_hash
from mlrun.experiment.plan import Task
from mlrun.experiment.spec import Outcome
from mlrun.experiment.study import Study
from mlrun.progress import progress_bar, silent
from mlrun.result_files import FAILURES
from mlrun.wording import plural

_FAILURES_SHOWN = 3  # of each method on each dataset; failures.csv has them all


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
        available = math.inf if self.scheduler else machine_memory()
        limit = self.memory * 1e9 if self.memory else available
        needs = {task.group: forecast.costs[task.group].bytes for task in tasks}
        refusals = {
            name: f"it would need about {size(need)} of memory, and there are {size(limit)}; "
            "use fewer labels, rows or features, or allow more with --memory"
            for name, need in needs.items()
            if need > limit
        }
        fitting = {name: need for name, need in needs.items() if name not in refusals}
        processes = self.count if math.isinf(limit) else min(self.count, affordable_workers(fitting, limit))
        return [replace(task, problem=task.problem or refusals.get(task.group)) for task in tasks], processes

    def start(self, cells: int, processes: int) -> Executor:
        if cells and self.scheduler is not None:
            return Cluster(self.scheduler)
        if processes < min(self.count, cells):
            notice(f"Using {plural(processes, 'worker')} of {self.count}, as memory allows no more; see --memory.")
        # Even one cell gets a process of its own unless told otherwise: it may be the one that crashed last time.
        return Processes(min(processes, cells)) if self.count > 1 or self.time_limit else Serial(self.pdb)


def execute(study: Study, workers: Workers) -> int:
    """Compute the pending cells, and return how many failed. The caller holds the folder's lock."""
    store, start, traced = study.store, time.monotonic(), False
    pending, processes = workers.admit(study.pending, study.forecast)
    runnable = [task for task in pending if task.problem is None]
    left, failed = Counter(task.group for task in pending), Counter[Group]()
    warned: set[tuple[str, str]] = set()
    # Connecting comes first, so that a wrong address leaves the folder as it was.
    with closing(workers.start(len(runnable), processes)) as executor:
        study.begin()
        refused = ((task, Outcome(error=task.problem)) for task in pending if task.problem)
        with nullcontext(silent) if workers.pdb else progress_bar() as report:
            report(study.config.name, 0)
            for task, outcome in chain(refused, dispatch(runnable, study.datasets, executor, workers.time_limit)):
                left[task.group] -= 1
                if outcome.error:
                    store.fail(task.key, outcome)
                    failed[task.group] += 1
                    traced |= bool(outcome.traceback)
                    if failed[task.group] <= _FAILURES_SHOWN:
                        point = f", at {outcome.point}" if outcome.point else ""
                        notice(f"failed: {task.name}: {outcome.error}{point}")
                else:
                    store.save(task.key, outcome)
                    study.forecast.observe(task, outcome.seconds)
                if workers.pdb and traced:
                    break
                for warning in outcome.warnings:
                    if (said := (task.cell.method.label, re.sub(r"\d", "", warning)[:40])) not in warned:
                        warned.add(said)
                        notice(f"{task.name}: {warning}")
                # Cells differ a thousandfold in cost, so the rate at which they end says little about the rest.
                done, rest = len(pending) - left.total(), study.forecast.seconds(left) / max(len(executor.workers()), 1)
                report(f"{done} of {len(pending)} cells, about {duration(rest)} left", done / len(pending))
    store.tidy()
    if computed := len(pending) - left.total() - failed.total():
        notice(f"Computed {plural(computed, 'cell')} in {duration(time.monotonic() - start)}.")
    usercode.forget()
    if stale := store.count_stale():
        notice(f"What {plural(stale, 'cell')} used has changed since, or differs on a worker. Run again to renew them.")
    if failed:
        cells, hint = plural(failed.total(), "cell"), "; --pdb opens the debugger at the first" if traced else ""
        notice(f"{cells} failed, and will be tried again by the next run. See {store.folder / FAILURES}{hint}.")
    return failed.total()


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
    tasks: Iterable[Task], datasets: Mapping[str, Dataset], executor: Executor, time_limit: float | None
) -> Iterator[tuple[Task, Outcome]]:
    """Yield each task with its outcome as soon as it ends."""
    run, waiting = uuid4().hex, deque(map(deque, by_fold(tasks, datasets)))
    queues: dict[Hashable, deque[Task]] = {}
    running: dict[Hashable, tuple[Task, Future[Outcome | None], float]] = {}

    def submit(worker: Hashable, task: Task, data: Dataset | None) -> None:
        job = Job(run, task.ready_cell(), package_hash(), data, time_limit)
        running[worker] = task, executor.submit(worker, job), time.monotonic()

    while waiting or running or any(queues.values()):
        workers = executor.workers()
        for worker, (task, future, started) in list(running.items()):
            if worker in workers and not future.done():
                continue
            del running[worker]
            if worker not in workers or future.cancelled() or future.exception():
                # A job that is pinned to a lost worker would wait for ever, so it is cancelled.
                cause = "it left the cluster" if future.cancel() else str(future.exception())
                code = re.search(r"SIG[A-Z]+|EXIT\(\d+\)", cause)  # the rest of loky's message says nothing more
                error = "its worker died: " + (f"{code[0]}; it was killed, crashed or out of memory" if code else cause)
                if time_limit is not None and time.monotonic() - started > time_limit:
                    error = f"it passed the time limit of {time_limit:g} s"
                yield task, Outcome(error=error)
            elif outcome := future.result():
                yield task, outcome
            else:  # the worker does not hold this fold yet, so send the job again with the data
                submit(worker, task, datasets[task.cell.dataset])
        for worker in queues.keys() - workers:
            if left := queues.pop(worker):
                waiting.appendleft(left)
        for worker in (worker for worker in workers if worker not in running):
            if not queues.get(worker):
                queues[worker] = waiting.popleft() if waiting else _steal(queues.values())
            if queues[worker]:
                submit(worker, queues[worker].popleft(), None)
        if not workers:
            time.sleep(POLL_SECONDS)
        wait([future for _, future, _ in running.values()], POLL_SECONDS, FIRST_COMPLETED)
        interrupts.check()


def _steal(queues: Iterable[deque[Task]]) -> deque[Task]:
    """Return the later half of the longest queue: setting a fold up twice costs less than an idle worker."""
    longest = max(queues, key=len, default=deque())
    return deque(reversed([longest.pop() for _ in range((len(longest) + 1) // 2)]))
