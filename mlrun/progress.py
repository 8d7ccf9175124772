"""Showing long work on standard error: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from mlrun.console import err

LOG_SECONDS = 15

Report: TypeAlias = Callable[[str, float], None]
"""Is told what is being done, and the share of all the work that is done already."""


def silent(doing: str, share: float) -> None:
    """The report that shows nothing."""


@contextmanager
def progress_bar() -> Iterator[Report]:
    logged = time.monotonic()
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=err, transient=True, refresh_per_second=2)
    task = bar.add_task("", total=1)

    def log(doing: str, share: float) -> None:
        nonlocal logged
        if time.monotonic() - logged > LOG_SECONDS:
            logged = time.monotonic()
            err.print(f"{share:.0%} {doing}")

    if err.is_terminal:
        with bar:
            yield lambda doing, share: bar.update(task, description=doing, completed=share)
    else:
        yield log
