"""What runs on a worker: one cell at a time, on the fold that the worker holds."""

import faulthandler
import os
import pdb
import sys
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from mlrun.data import Dataset
from mlrun.errors import DataError
from mlrun.experiment import interrupts
from mlrun.experiment.cell import Workbench
from mlrun.experiment.failures import raised_at
from mlrun.experiment.keys import package_hash
from mlrun.experiment.spec import Cell, Outcome
from mlrun.experiment.usercode import find_class
from mlrun.methods.registry import Point


@dataclass(frozen=True)
class Job:
    unit: str
    """Names the fold, within one run."""
    cell: Cell
    package: str
    """The driver's `package_hash`."""
    data: Dataset | None = None
    """Sent only to a worker that says it does not hold the fold."""
    time_limit: float | None = None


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

    @property
    def wants_data(self) -> bool:
        return self.outcome is None and self.error is None


_held: dict[str, Workbench] = {}


def work(job: Job, debug: bool = False) -> Reply:
    bench = _held.get(job.unit)
    if bench is None and job.data is None:
        return Reply()
    start = time.perf_counter()
    # Standard output is for tables, whatever a user's method prints.
    with warnings.catch_warnings(record=True) as caught, redirect_stdout(sys.stderr), _limited(job.time_limit):
        try:
            reply = Reply(_compute(job, bench))
        except (Exception, SystemExit) as failure:
            interrupts.check()
            point = getattr(failure, "grid_point", None)
            reply = Reply(error=_describe(failure, job.cell), traceback=traceback.format_exc(), point=point)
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


def _compute(job: Job, bench: Workbench | None) -> Outcome:
    method = job.cell.method
    if package_hash() != job.package:
        raise DataError("the worker's mlrun differs from the one that started the run; install the same version")
    if method.kind != "scores":
        # A thread limit reaches only the libraries that are loaded when it is set.
        find_class(method.spec.target, method.sources)
    with threadpool_limits(1):
        if bench is None:
            assert job.data is not None
            release()
            bench = _held[job.unit] = Workbench(job.data, job.cell.split)
        return bench.run(job.cell)


def _describe(failure: BaseException, cell: Cell) -> str:
    text = f"{type(failure).__name__}: {failure}".rstrip(": ")
    return text if isinstance(failure, DataError) else f"{text} ({raised_at(failure, cell.method.sources)})"
