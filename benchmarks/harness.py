"""Timing, memory and table rows, the same way for every benchmark."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mlrun import load_dataset
from mlrun.experiment.cell import FoldRunner
from mlrun.experiment.spec import Cell, Method, Tuning
from mlrun.protocol.folds import Fold, make_fold
from mlrun.protocol.labels import Labels, make_labels
from mlrun.protocol.settings import Condition, Split

ROOT = Path(__file__).parents[1]
PAPER = Condition(unobserved=0.1, missing_rate=0.1)


class Measured(NamedTuple):
    result: Any
    seconds: float
    megabytes: float


def seconds(action: Callable[[], Any], runs: int = 3) -> float:
    """Processor seconds, the best of some runs."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def traced(action: Callable[[], Any]) -> Measured:
    """One run, with the peak of what it allocates. Tracing slows Python, but not large array operations."""
    tracemalloc.start()
    start = time.process_time()
    found = Measured(action(), time.process_time() - start, tracemalloc.get_traced_memory()[1] / 1e6)
    tracemalloc.stop()
    return found


def measured(action: Callable[[], Any], runs: int = 3) -> Measured:
    """Memory is the peak of what the action allocates, traced in a run of its own since tracing slows Python."""
    spent = seconds(action, runs)  # first, so that loading the compiled loops is not counted as memory
    return traced(action)._replace(seconds=spent)


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def comparison_header() -> None:
    header("Task", "mlrun", "Peer", "Ratio", "Largest difference")


def comparison(title: str, ours: Measured, peer: Measured, difference: float) -> None:
    sides = (f"{side.seconds:.3g} s, {side.megabytes:.0f} MB" for side in (ours, peer))
    row(title, *sides, f"{peer.seconds / ours.seconds:.1f}×", f"{difference:.0e}")


def paper_fold(name: str, fold: int = 0, condition: Condition = PAPER) -> tuple[Fold, Labels]:
    data, split = load_dataset(name), Split(fold=fold)
    rows = make_fold(data, split)
    return rows, make_labels(data, split, condition, rows.train, rows.test)


def run_cells(name: str, method: Method, tuning: Tuning, condition: Condition = PAPER) -> Iterator[dict[str, Any]]:
    """The rows of one repeat of five folds, each with its processor `seconds`."""
    data = load_dataset(name)
    for split in (Split(fold=fold) for fold in range(5)):
        start = time.process_time()
        values = FoldRunner(data, split).run(Cell(name, split, condition, method, tuning)).values
        yield values | {"seconds": time.process_time() - start}
