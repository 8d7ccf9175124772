"""Run one cell at a time, on the fold that the worker holds."""

import faulthandler
import os
import pdb
import sys
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path

from joblib import parallel_config
from threadpoolctl import threadpool_limits

from mlrun.data import Dataset
from mlrun.errors import DataError
from mlrun.experiment import interrupts, usercode
from mlrun.experiment.cell import Workbench
from mlrun.experiment.keys import Used, package_hash, used_by
from mlrun.experiment.spec import Cell, Outcome
from mlrun.methods.registry import Point
from mlrun.protocol import Split


@dataclass(frozen=True)
class Job:
    run: str
    """A name that no other run has."""
    cell: Cell
    package: str
    """The driver's `package_hash`."""
    data: Dataset | None = None
    """Sent only to a worker that says it does not hold the fold."""
    time_limit: float | None = None
    files: dict[Path, dict[Path, bytes]] = field(default_factory=dict)
    """The user's Python files, for a worker on another machine."""


@dataclass(frozen=True)
class Reply:
    outcome: Outcome | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()
    seconds: float = 0.0
    traceback: str = ""
    point: Point | None = None
    """The grid point at which the cell failed."""
    died: bool = False
    used: Used | None = None

    @property
    def wants_data(self) -> bool:
        return self.outcome is None and self.error is None


_held: dict[tuple[str, str, Split], Workbench] = {}


def work(job: Job, debug: bool = False) -> Reply:
    bench = _held.get((job.run, job.cell.dataset, job.cell.split))
    if bench is None and job.data is None:
        return Reply()
    start = time.perf_counter()
    # Standard output is for tables, whatever a user's method prints.
    with warnings.catch_warnings(record=True) as caught, redirect_stdout(sys.stderr), _limited(job.time_limit):
        try:
            reply = _compute(job, bench)
        except (Exception, SystemExit) as failure:
            interrupts.check()
            point = getattr(failure, "grid_point", None)
            reply = Reply(error=_describe(failure), traceback=traceback.format_exc(), point=point)
            if debug:
                print(reply.traceback, f"The grid point was {point}." if point else "", sep="")
                pdb.post_mortem(failure.__traceback__)
    said = dict.fromkeys(f"{warning.category.__name__}: {warning.message}" for warning in caught)
    return replace(reply, warnings=tuple(said), seconds=time.perf_counter() - start)


@contextmanager
def _limited(seconds: float | None) -> Iterator[None]:
    """End this process when the time is up: nothing less stops compiled code."""
    if seconds is None:
        yield
        return
    with open(os.devnull, "w") as nowhere:
        faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()


def release() -> None:
    _held.clear()
    usercode.forget()


def _compute(job: Job, bench: Workbench | None) -> Reply:
    cell, method = job.cell, job.cell.method
    if package_hash() != job.package:
        raise DataError("the worker's mlrun differs from the one that started the run; install the same version")
    if any(run != job.run for run, _, _ in _held):  # that run was killed
        release()
    usercode.receive(job.files)
    if bench is None:
        assert job.data is not None
        _held.clear()
        with threadpool_limits(1):
            bench = _held[job.run, cell.dataset, cell.split] = Workbench(job.data, cell.split)
    if method.kind != "scores":
        method.code.find(method.spec.target)  # a thread limit reaches only the libraries that are loaded by then
    # Work in other processes would be neither timed nor recorded.
    with threadpool_limits(1), parallel_config(backend="sequential"), method.code.running():
        outcome = bench.run(cell)
    return Reply(outcome, used=used_by(cell))


def _describe(failure: BaseException) -> str:
    text = f"{type(failure).__name__}: {failure}".rstrip(": ")
    return text if isinstance(failure, DataError) else f"{text} ({usercode.raised_at(failure)})"
