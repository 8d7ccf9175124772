"""Choose an executor, and hand it the cells so that those of one fold meet the same cache."""

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from time import monotonic
from uuid import uuid4

from joblib import cpu_count

from mlrun.data import Dataset
from mlrun.errors import DataError
from mlrun.experiment import interrupts
from mlrun.experiment.costs import Forecast, affordable_workers, group, machine_memory, refusal
from mlrun.experiment.executors import Cluster, Executor, Processes, Serial
from mlrun.experiment.keys import package_hash
from mlrun.experiment.plan import Task
from mlrun.experiment.worker import Job, Reply
from mlrun.wording import plural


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

    def start(self, cells: int, processes: int, notice: Callable[[str], None]) -> Executor:
        if cells and self.scheduler is not None:
            return Cluster(self.scheduler, notice)
        if processes < min(self.count, cells):
            notice(f"Using {plural(processes, 'worker')} of {self.count}, as memory allows no more; see --memory.")
        # Even one cell gets a process of its own unless told otherwise: it may be the one that crashed last time.
        return Processes(min(processes, cells)) if self.count > 1 or self.time_limit else Serial(self.pdb)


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
                running[worker] = task, job, monotonic()
                executor.submit(worker, job)
        replies = executor.collect()
        interrupts.check()
        for worker, reply in replies.items():
            task, job, started = running[worker]
            if reply.died and time_limit is not None and monotonic() - started > time_limit:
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
