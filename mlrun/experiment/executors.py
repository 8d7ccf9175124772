"""Run cells in this process, in worker processes or on a Dask cluster.

A worker takes one job at a time and keeps its fold between jobs. So a result arrives the moment its cell ends, and a
worker's death has exactly one cell to blame. An executor lists the workers that exist now, and gives a job to one.
"""

import faulthandler
import logging
import math
import os
import pdb
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Hashable
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil
from joblib import parallel_config
from joblib.externals.loky import ProcessPoolExecutor, process_executor
from threadpoolctl import threadpool_limits

from mlrun.console import notice
from mlrun.data import Dataset
from mlrun.errors import DataError
from mlrun.experiment import interrupts, usercode
from mlrun.experiment.cell import FoldRunner
from mlrun.experiment.keys import all_code, package_hash
from mlrun.experiment.spec import Cell, Outcome
from mlrun.protocol.settings import Split

POLL_SECONDS = 0.5
_ONE_THREAD = {f"{library}_THREADS": "1" for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")}


@dataclass(frozen=True)
class Job:
    run: str
    """A name that no other run has."""
    cell: Cell
    package: str
    """The driver's `package_hash`."""
    data: Dataset | None = None
    """Sent only to a worker that does not hold the fold."""
    time_limit: float | None = None
    files: dict[Path, dict[Path, bytes]] = field(default_factory=dict)
    """The user's Python files, for a worker on another machine."""


_held: dict[tuple[str, str, Split], FoldRunner] = {}


def work(job: Job, debug: bool = False) -> Outcome | None:
    """Compute a cell. Return None to ask for the job again, with its data."""
    if job.data is None and (job.run, job.cell.dataset, job.cell.split) not in _held:
        return None
    start = time.perf_counter()
    # Standard output is for tables, whatever a user's method prints.
    with warnings.catch_warnings(record=True) as caught, redirect_stdout(sys.stderr), ExitStack() as stack:
        if job.time_limit:  # it ends this process, since nothing less stops compiled code
            nowhere = stack.enter_context(open(os.devnull, "w"))
            faulthandler.dump_traceback_later(job.time_limit, exit=True, file=nowhere)
            stack.callback(faulthandler.cancel_dump_traceback_later)
        try:
            outcome = _compute(job)
        except (Exception, SystemExit) as failure:
            interrupts.check()
            error, point = f"{type(failure).__name__}: {failure}".rstrip(": "), getattr(failure, "grid_point", None)
            if not isinstance(failure, DataError):
                error += f" ({usercode.raised_at(failure)})"
            outcome = Outcome(error=error, traceback=traceback.format_exc(), point=point)
            if debug:
                print(outcome.traceback, f"The grid point was {point}." if point else "", sep="")
                pdb.post_mortem(failure.__traceback__)
    said = [f"{warning.category.__name__}: {warning.message}" for warning in caught]
    return replace(outcome, warnings=list(dict.fromkeys(said)), seconds=time.perf_counter() - start)


def _compute(job: Job) -> Outcome:
    cell, method = job.cell, job.cell.method
    if package_hash() != job.package:
        raise DataError("the worker's mlrun differs from the one that started the run; install the same version")
    if any(run != job.run for run, _, _ in _held):  # that run was killed
        _release()
    usercode.receive(job.files)
    if method.kind != "scores":
        method.code.find(method.spec.target)  # a thread limit reaches only the libraries that are loaded by then
    # Work in other processes would be neither timed nor recorded.
    with threadpool_limits(1), parallel_config(backend="sequential"):
        if job.data is not None:
            _held.clear()
            _held[job.run, cell.dataset, cell.split] = FoldRunner(job.data, cell.split)
        with method.code.running():
            outcome = _held[job.run, cell.dataset, cell.split].run(cell)
    return replace(outcome, used={role: code.dependencies() for role, code in all_code(cell).items()})


def _release() -> None:
    _held.clear()
    usercode.forget()


class Serial:
    """This executor runs cells in this process, where a debugger can follow them."""

    def __init__(self, debug: bool) -> None:
        self._debug = debug

    def workers(self) -> list[Hashable]:
        return [0]

    def submit(self, worker: Hashable, job: Job) -> Future[Outcome | None]:
        future: Future[Outcome | None] = Future()
        future.set_result(work(job, self._debug))
        return future

    def close(self) -> None:
        _release()


class Processes:
    """This executor has a pool of one process for each worker. loky does not run the driver's script again in them."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pools: dict[Hashable, ProcessPoolExecutor] = {}

    def workers(self) -> list[Hashable]:
        return list(range(self._count))

    def submit(self, worker: Hashable, job: Job) -> Future[Outcome | None]:
        with suppress(KeyError, BrokenExecutor):
            return self._pools[worker].submit(work, job)
        self._pools[worker] = ProcessPoolExecutor(1, initializer=_start, initargs=(os.getpid(),), env=_ONE_THREAD)
        # Ctrl-C reaches the whole process group, and is the driver's to handle. The new process inherits this
        # setting, and so ignores Ctrl-C even during its imports.
        with interrupts.handling(signal.SIGINT, signal.SIG_IGN):
            return self._pools[worker].submit(work, job)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.shutdown(kill_workers=True)


def _start(driver: int) -> None:
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf  # loky would take the fold's cache for a leak, and start again
    threading.Thread(target=_exit_with, args=(driver,), daemon=True).start()


def _exit_with(driver: int) -> None:
    """A driver that is killed outright cannot stop its workers."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(driver)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(POLL_SECONDS)
    os._exit(1)


class Cluster:
    """This executor uses the worker processes of a Dask cluster, as they come and go."""

    def __init__(self, address: str) -> None:
        # Dask would log a traceback for a lost connection, which the run reports in one line.
        try:
            from distributed import Client

            logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
            self._client = Client(address, timeout=10)
        except ImportError:
            raise DataError("--scheduler needs Dask: install mlrun with its `dask` extra") from None
        except (OSError, ValueError) as error:
            raise DataError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._files: dict[Path, dict[Path, bytes]] = {}
        if not (threads := self._client.nthreads()):
            notice(f"waiting for workers to join {address}")
        elif max(threads.values()) > 1:
            notice("a worker runs one cell at a time; to use every core, start workers with --nthreads 1")

    def workers(self) -> list[Hashable]:
        if self._client.status != "running":
            raise ConnectionError("the connection to the Dask scheduler was lost")
        return list(self._client.nthreads())

    def submit(self, worker: Hashable, job: Job) -> Future[Outcome | None]:
        for code in all_code(job.cell).values():
            if set(code.paths.values()) - self._files.keys():
                self._files |= code.files_beside()
        # As bytes, or Dask would search the job for futures and rebuild it.
        pickled = pickle.dumps(replace(job, files=self._files))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # workers share no disk with the driver
            return self._client.get_executor(workers=[worker], pure=False).submit(_work_on_pickle, pickled)

    def close(self) -> None:
        # The scheduler may be gone, and a worker drops its fold at its next job anyway.
        with suppress(Exception):
            if self._client.status == "running":
                self._client.run(_release, on_error="ignore")
        self._client.close()


def _work_on_pickle(job: bytes) -> Outcome | None:
    return work(pickle.loads(job))


Executor = Serial | Processes | Cluster
