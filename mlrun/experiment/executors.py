"""Run cells in this process, in worker processes or on a Dask cluster.

A worker takes one job at a time and keeps its fold between jobs. So a result arrives the moment its cell ends, and a
worker's death has exactly one cell to blame. `workers` lists those that exist now, and `collect` waits briefly for
replies.
"""

import logging
import os
import pickle
import signal
import threading
import time
import warnings
from collections.abc import Hashable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, TypeAlias

import psutil
from joblib.externals.loky.backend import get_context

from mlrun.console import notice
from mlrun.errors import DataError
from mlrun.experiment.interrupts import handling
from mlrun.experiment.keys import deciding_code, metric_code
from mlrun.experiment.worker import Job, Reply, release, work

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_POLL_SECONDS = 0.5
_CONNECT_SECONDS = 10
_TRANSFER_SECONDS = 300


class Serial:
    """This executor runs cells in this process, where a debugger can follow them."""

    def __init__(self, debug: bool = False) -> None:
        self._debug = debug

    def workers(self) -> list[Hashable]:
        return [0]

    def submit(self, worker: Hashable, job: Job) -> None:
        self._job = job

    def collect(self) -> dict[Hashable, Reply]:
        return {0: work(self._job, self._debug)}

    def close(self) -> None:
        release()


class Processes:
    """This executor starts worker processes with loky, which does not run the driver's script again in each."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._processes: dict[Hashable, tuple[BaseProcess, Connection]] = {}
        self._busy: set[Hashable] = set()

    def workers(self) -> list[Hashable]:
        return list(range(self._count))

    def submit(self, worker: Hashable, job: Job) -> None:
        if worker not in self._processes or not self._processes[worker][0].is_alive():
            self._processes[worker] = _start_worker()
        self._busy.add(worker)
        with suppress(ConnectionError):  # `collect` will find it dead
            self._processes[worker][1].send(job)

    def collect(self) -> dict[Hashable, Reply]:
        ready = wait([self._processes[worker][1] for worker in self._busy], timeout=1)
        replies = {}
        for worker in list(self._busy):
            process, pipe = self._processes[worker]
            if pipe in ready or not process.is_alive():
                self._busy.remove(worker)
                replies[worker] = _receive(process, pipe)
        return replies

    def close(self) -> None:
        for process, _ in self._processes.values():
            _kill(process)


def _receive(process: BaseProcess, pipe: Connection) -> Reply:
    with suppress(EOFError, OSError):
        if pipe.poll():
            return pipe.recv()
    process.join()
    code = process.exitcode or 0
    cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
    return Reply(error=f"its worker died ({cause}): killed, crashed or out of memory", died=True)


def _kill(process: BaseProcess) -> None:
    """Kill a worker, and the processes that a user's method has started."""
    if process.is_alive():
        with suppress(psutil.NoSuchProcess):
            worker = psutil.Process(process.pid)
            for each in (worker, *worker.children(recursive=True)):
                each.kill()
    process.join()


def _start_worker() -> tuple[BaseProcess, Connection]:
    context = get_context("loky")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, os.getpid()), env=dict.fromkeys(_THREAD_VARIABLES, "1"))
    # Ctrl-C reaches the whole process group, and is the driver's to handle. The process inherits this
    # setting, and so ignores Ctrl-C even during its imports.
    with handling(signal.SIGINT, signal.SIG_IGN):
        process.start()
    theirs.close()
    return process, ours


def _serve(pipe: Connection, driver: int) -> None:
    threading.Thread(target=_exit_with, args=(driver,), daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(work(pipe.recv()))


def _exit_with(driver: int) -> None:
    """A driver that is killed outright cannot stop its workers."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(driver)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


class Cluster:
    """This executor uses the worker processes of a Dask cluster, as they come and go."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise DataError("--scheduler needs Dask: install mlrun with its `dask` extra") from None
        # It would log a traceback for a lost connection, which the run reports in one line.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        self._wait = distributed.wait
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise DataError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._running: dict[Hashable, Any] = {}
        self._threads: dict[Hashable, int] = {}
        self._files: dict[Path, dict[Path, bytes]] = {}
        self._polled = float("-inf")
        self._patience = _POLL_SECONDS
        if not self.workers():
            notice(f"waiting for workers to join {address}")
        elif max(self._threads.values()) > 1:
            notice("a worker runs one cell at a time; to use every core, start workers with --nthreads 1")

    def workers(self) -> list[Hashable]:
        if time.monotonic() - self._polled > _POLL_SECONDS:
            self._check_connection()
            self._threads = self._client.nthreads()
            self._polled = time.monotonic()
        return list(self._threads)

    def submit(self, worker: Hashable, job: Job) -> None:
        self._check_connection()
        for code in (*deciding_code(job.cell).values(), *metric_code(job.cell).values()):
            if set(code.paths.values()) - self._files.keys():
                self._files |= code.files_beside()
        job = replace(job, files=self._files)
        with warnings.catch_warnings():
            # The data travels inside the job, since workers share no disk with the driver.
            warnings.filterwarnings("ignore", "Sending large graph")
            # As bytes, or Dask would search the job for futures and rebuild it.
            self._running[worker] = self._client.submit(_work, pickle.dumps(job), workers=[worker], pure=False)

    def collect(self) -> dict[Hashable, Reply]:
        if not self._running:
            time.sleep(_POLL_SECONDS)
        elif not any(future.done() for future in self._running.values()):
            with suppress(TimeoutError, CancelledError):
                self._wait(list(self._running.values()), _POLL_SECONDS, return_when="FIRST_COMPLETED")
        self._check_connection()  # or the cells that it cancelled would be blamed
        alive = self.workers()
        replies = {worker: self._reply(future, worker in alive) for worker, future in self._running.items()}
        ended = {worker: reply for worker, reply in replies.items() if reply is not None}
        for worker in ended:
            self._running.pop(worker).release()
        return ended

    def close(self) -> None:
        # Best effort: the scheduler may be gone, and a worker drops its fold at its next job anyway.
        with suppress(Exception):
            if self._client.status == "running":
                self._client.run(release, on_error="ignore")
        self._client.close()

    def _reply(self, future: Any, alive: bool) -> Reply | None:
        """Return None while the job is running. A job pinned to a dead worker would wait for ever."""
        if not alive:
            return Reply(error="its worker died or left the cluster", died=True)
        if not future.done():
            return None
        try:
            reply: Reply = future.result(timeout=self._patience)
        except TimeoutError:
            # Either the worker died with the result, which the next poll will show, or the link is slow.
            self._patience = min(2 * self._patience, _TRANSFER_SECONDS)
            return None
        except (Exception, CancelledError) as error:
            return Reply(error=f"its worker failed: {type(error).__name__}: {error}", died=True)
        return reply

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise ConnectionError("the connection to the Dask scheduler was lost")


def _work(job: bytes) -> Reply:
    return work(pickle.loads(job))


Executor: TypeAlias = Serial | Processes | Cluster
