"""Estimate what a cell costs in time and memory, from its sizes alone.

Each cost is a weighted sum of the products of sizes that the methods' arithmetic and arrays are made of. The weights
in costs.json are fitted to measured cells by `python -m benchmarks costs`.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypedDict

import psutil
from scipy import sparse

from mlrun.data import Dataset
from mlrun.experiment.plan import Task
from mlrun.experiment.spec import Cell
from mlrun.experiment.tuning import inner_splits, planned_fits, searched_grid
from mlrun.methods.numerics.features import CACHE_BYTES
from mlrun.methods.numerics.ridge import LARGEST_SPECTRUM
from mlrun.methods.particle import LARGEST_GRAM
from mlrun.methods.pml_ma import anchor_count
from mlrun.protocol.folds import split_rows
from mlrun.protocol.labels import hidden_labels

Group = tuple[str, str]  # a dataset and a method
PROCESS_BYTES = 250e6  # Python with its libraries loaded
_DENSE_SPEED = 10  # a dense product handles this many values in the time that a sparse one takes for one
_CHARACTERS_PER_WORD, _MOST_WORDS = 12, 5000  # of a text, counting only the words that become features


class Weights(TypedDict):
    share: float
    """What a fit of the tuning costs, as a share of the final fit."""
    seconds: dict[str, float]
    bytes: dict[str, float]


_WEIGHTS: dict[str, Weights] = json.loads(Path(__file__).with_suffix(".json").read_bytes())


@dataclass(frozen=True)
class Sizes:
    """n training rows, d features with z values stored, and l labels, those to be discovered included."""

    n: int
    d: int
    l: int
    z: int
    fits: float
    splits: int
    """The inner folds that tuning uses; 0 without tuning."""

    def work(self, share: float) -> dict[str, float]:
        n, d, l, m = self.n, self.d, self.l, min(self.n, self.d, LARGEST_SPECTRUM)
        z = self.z / _DENSE_SPEED if self.z == n * d else self.z
        each_fit = {"1": 1, "n": n, "l": l, "nl": n * l, "zl": z * l, "dl": d * l, "mml": m * m * l}
        each_fit |= {"nll": n * l * l, "dll": d * l * l, "lll": l**3}
        each_fit |= {"nnl": n * n * l, "nal": n * anchor_count(n) * l, "naa": n * anchor_count(n) ** 2}
        each_split = {"z": self.z, "nn": n * n, "mmm": m**3}
        fits, splits = 1 + share * (self.fits - 1), 1 + self.splits
        return {"once": 1, "scoring": n * l} | _times(fits, each_fit) | _times(splits, each_split)

    def arrays(self) -> dict[str, float]:
        n, d, l, m = self.n, self.d, self.l, min(self.n, self.d, LARGEST_SPECTRUM)
        each_split = {"z": self.z, "mm": m * m, "n": n, "na": n * anchor_count(n)}
        once = {"1": 1, "nl": n * l, "dl": d * l, "ll": l * l, "gg": min(n, LARGEST_GRAM) ** 2}
        return once | _times(1 + self.splits / 2, each_split)


def _times(factor: float, terms: Mapping[str, float]) -> dict[str, float]:
    return {name: factor * size for name, size in terms.items()}


class Cost(NamedTuple):
    fits: float
    seconds: float
    bytes: float
    """The peak of the process that runs the cell."""
    known: bool
    """False for an outside estimator, which is counted as ridge regressions until a cell has been timed."""


def cost(cell: Cell, data: Dataset) -> Cost:
    sizes, name = cell_sizes(cell, data), cell.method.estimator
    weights = _WEIGHTS.get(name) or _WEIGHTS["br"] | {"share": 1.0}
    seconds = weighted(sizes.work(weights["share"]), weights["seconds"])
    memory = PROCESS_BYTES + weighted(sizes.arrays(), weights["bytes"])
    return Cost(0.0 if name == "scores" else sizes.fits, seconds, memory, name in (*_WEIGHTS, "scores"))


def weighted(terms: dict[str, float], weights: dict[str, float]) -> float:
    return sum(weight * terms[name] for name, weight in weights.items())


def cell_sizes(cell: Cell, data: Dataset) -> Sizes:
    method, n = cell.method, len(split_rows(data, cell.split)[0])
    hidden = hidden_labels(data, cell.split, cell.condition).size
    q, grid = data.Y.shape[1] - hidden, searched_grid(method, cell.tuning)
    d, z = data.X.shape[1], data.X.nnz if sparse.issparse(data.X) else data.X.size
    if data.texts is not None:
        words = sum(map(len, data.texts)) // _CHARACTERS_PER_WORD
        d, z = d + min(words // 4, _MOST_WORDS), z + words
    if data.vectors is not None:
        d, z = d + data.vectors.shape[1], z + data.vectors.size
    sought = grid.get("n_unobserved") or [(method.params | method.spec.fixed).get("n_unobserved", hidden)]
    l = q + max((count for count in sought if isinstance(count, int)), default=0)
    fits = planned_fits(method, cell.tuning, n, q)
    splits = inner_splits(method, cell.tuning, n, q) if fits > 1 else 0
    return Sizes(n, d, max(hidden, 1) if method.estimator == "supervised" else l, z * n // len(data.Y), fits, splits)


class Forecast:
    """A forecast guesses from sizes how long cells will take, and is corrected by every cell that is timed."""

    def __init__(self, tasks: Iterable[Task], datasets: Mapping[str, Dataset]) -> None:
        by_size = sorted(tasks, key=lambda task: task.cell.split.train_share)
        examples = {task.group: task.cell for task in by_size if task.cell.dataset in datasets}
        self.costs: dict[Group, Cost] = {name: cost(cell, datasets[cell.dataset]) for name, cell in examples.items()}
        """Those of the largest cell of each dataset and method."""
        # By dataset and method, and by method alone.
        self._timed: dict[Group | str, float] = defaultdict(float)
        self._guessed: dict[Group | str, float] = defaultdict(float)

    def observe(self, task: Task, seconds: float) -> None:
        for scope in (task.group, task.cell.method.label):
            self._timed[scope] += seconds
            self._guessed[scope] += self.costs[task.group].seconds

    def seconds(self, cells: Counter[Group]) -> float:
        """Return how long these cells will take on one core."""
        total = 0.0
        for name, count in cells.items():
            scope = name if name in self._timed else name[1]
            correction = self._timed[scope] / self._guessed[scope] if self._guessed.get(scope) else 1.0
            total += count * self.costs[name].seconds * correction
        return total

    def knows_speed(self, name: Group) -> bool:
        return self.costs[name].known or name[1] in self._timed


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def size(count: float) -> str:
    """Write a number of bytes."""
    return f"{count / 1e6:.0f} MB" if count < 0.95e9 else f"{count / 1e9:,.1f} GB"


def machine_memory(root: Path = Path("/")) -> float:
    """Return the machine's memory in bytes, or the lowest limit of this process's cgroup and those above it."""
    limits, groups = [psutil.virtual_memory().total], ["/"]
    with suppress(OSError):
        listed = (line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines())
        groups += [name for _, controllers, name in listed if not controllers or "memory" in controllers.split(",")]
    for cgroup in (each for name in groups for each in (Path(name), *Path(name).parents)):
        for name in (f"sys/fs/cgroup{cgroup}/memory.max", f"sys/fs/cgroup/memory{cgroup}/memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # absent, or "max"
                limits.append(int((root / name).read_text()))
    return min(limits)


def affordable_workers(needs: Mapping[Group, float], limit: float) -> int:
    """A worker holds its largest cell, and in its cache some of what the fold's other cells left."""
    by_dataset: dict[str, list[float]] = defaultdict(list)
    for (dataset, _), need in needs.items():
        by_dataset[dataset].append(need - PROCESS_BYTES)
    peaks = (max(each) + min(sum(each) - max(each), CACHE_BYTES) for each in by_dataset.values())
    return max(int(limit // (PROCESS_BYTES + max(peaks, default=0))), 1)
