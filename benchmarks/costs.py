"""The estimates of `--dry-run` against measured cells, each estimated by weights that were fitted without that cell.

It also writes the weights that are fitted to all the cells into mlrun/experiment/costs.json. Measurements
are kept in results/costs.jsonl: delete a method's lines when its speed has changed.
"""

import json
import warnings
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import nnls

from benchmarks.harness import PAPER, header, row, seconds, traced
from mlrun import Dataset, load_dataset
from mlrun.arrays import compact
from mlrun.experiment import costs
from mlrun.experiment.cell import FoldRunner
from mlrun.experiment.costs import PROCESS_BYTES, Sizes, Weights, cell_sizes, weighted
from mlrun.experiment.spec import Cell, Method, Tuning
from mlrun.methods.registry import REGISTRY
from mlrun.protocol.settings import Split

MEASURED = Path("results/costs.jsonl")
# A catalogue dataset, how many times its rows, features and labels are repeated, and the search.
CASES = [
    ("flags", 1, 1, 1, "auto"),
    ("emotions", 1, 1, 1, "auto"),
    ("medical", 1, 1, 1, "auto"),
    ("yeast", 1, 1, 1, "auto"),
    ("stackex-chess", 1, 1, 1, "auto"),
    ("emotions", 10, 1, 1, "auto"),
    ("enron", 1, 1, 1, "none"),
    ("corel5k", 1, 1, 1, "none"),
    ("yeast", 10, 1, 1, "none"),
    ("medical", 10, 1, 1, "none"),
    ("medical", 1, 10, 1, "none"),
    ("cal500", 1, 1, 5, "none"),
    ("corel16k001", 1, 1, 1, "auto"),
    ("stackex-cs", 1, 1, 1, "auto"),
    ("bibtex", 1, 1, 1, "auto"),
    ("stackex-cs", 10, 1, 1, "none"),
]
PARTICLE = ("particle-vls", "particle-map")
# Terms that only some methods have, since these compare all pairs of rows, or rows with anchors.
OWNERS = {"nn": ("mlknn", "stack", *PARTICLE), "nnl": PARTICLE, "gg": PARTICLE}
OWNERS |= dict.fromkeys(("nal", "naa", "na"), ("pml-ma",))
# The cases that would take PML-MA too much memory, and PARTICLE too long.
TOO_LARGE = {"pml-ma": [("yeast", 10), ("stackex-cs", 10)]}
TOO_LARGE |= {name: [*TOO_LARGE["pml-ma"], ("corel16k001", 1), ("stackex-cs", 1), ("bibtex", 1)] for name in PARTICLE}


def enlarged(name: str, rows: int, features: int, labels: int) -> Dataset:
    """Each copy of the rows or columns loses a random fifth of its values, so that no two are equal."""
    data, random = load_dataset(name), np.random.RandomState(0)

    def tiled(matrix: Any, across: int) -> sparse.csr_array:
        whole = sparse.kron(np.ones((rows, across)), matrix, format="csr")
        if (rows, across) != (1, 1):
            whole.data *= random.rand(whole.nnz) > 0.2
        return sparse.csr_array(whole)

    X, Y = compact(tiled(data.X, features)), tiled(data.Y, labels).toarray().astype(data.Y.dtype)
    return replace(data, X=X, Y=Y, feature_names=data.feature_names * features, label_names=data.label_names * labels)


def measure(data: Dataset, name: str, search: str) -> dict[str, Any]:
    cell = Cell(data.name, Split(), PAPER, Method(name, name), Tuning(search))

    def run() -> None:
        FoldRunner(data, cell.split).run(cell)

    _, spent, megabytes = traced(run)
    if spent < 2:  # tracing slows only the Python, which is most of a short cell
        spent = seconds(run, runs=1)
    return {"method": name, "sizes": asdict(cell_sizes(cell, data)), "seconds": spent, "bytes": megabytes * 1e6}


def measurements(names: list[str]) -> Iterator[dict[str, Any]]:
    MEASURED.parent.mkdir(exist_ok=True)
    MEASURED.touch()
    done = {(each["case"], each["method"]): each for each in map(json.loads, MEASURED.read_text().splitlines())}
    for name in names:
        cases = [case for case in CASES if case[:2] not in TOO_LARGE.get(name, ())]
        if any((str(case), name) not in done for case in cases):
            for small in ("flags", "medical"):  # imports and compiled loops are paid for once in a run
                measure(load_dataset(small), name, "none")
        for case in cases:
            if (str(case), name) not in done:
                done[str(case), name] = {"case": str(case)} | measure(enlarged(*case[:4]), name, case[4])
                with MEASURED.open("a") as file:
                    print(json.dumps(done[str(case), name]), file=file)
            yield done[str(case), name]


def solve(terms: pd.DataFrame, values: np.ndarray, slack: float) -> tuple[dict[str, float], float]:
    """Non-negative weights with the least relative error. A small ridge spreads weight over terms that tie."""
    A, b = terms.to_numpy(float) / (values + slack)[:, None], values / (values + slack)
    scale = A.max(axis=0)
    weights, error = nnls(np.vstack([A / scale, 0.3 * np.eye(len(scale))]), np.append(b, np.zeros(len(scale))))
    return {name: float(f"{weight:.3g}") for name, weight in zip(terms, weights / scale, strict=True) if weight}, error


def fit(cells: list[dict[str, Any]]) -> Weights:
    sizes = [Sizes(**each["sizes"]) for each in cells]
    unused = [term for term, owners in OWNERS.items() if cells[0]["method"] not in owners]
    spent, peaks = (np.array([each[what] for each in cells]) for what in ("seconds", "bytes"))
    times = {
        share: solve(
            pd.DataFrame([each.work(share) for each in sizes]).drop(columns=unused, errors="ignore"), spent, 0.02
        )
        for share in (0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1.0)
    }
    share = min(times, key=lambda share: times[share][1])
    arrays = pd.DataFrame([each.arrays() for each in sizes]).drop(columns=unused, errors="ignore")
    return {"share": share, "seconds": times[share][0], "bytes": solve(arrays, peaks, 20e6)[0]}


def errors(cells: list[dict[str, Any]]) -> Iterator[tuple[float, float]]:
    """By what factors each cell's time and memory are missed."""
    for cell in cells:
        weights, sizes = fit([other for other in cells if other is not cell]), Sizes(**cell["sizes"])
        time = weighted(sizes.work(weights["share"]), weights["seconds"]) / cell["seconds"]
        memory = (PROCESS_BYTES + weighted(sizes.arrays(), weights["bytes"])) / (PROCESS_BYTES + cell["bytes"])
        yield max(time, 1 / time), max(memory, 1 / memory)


def main() -> None:
    warnings.simplefilter("ignore")
    header("Method", "Time: median factor", "Worst", "Within 3", "Memory: worst factor")
    weights = {}
    for name in REGISTRY:
        cells = list(measurements([name]))
        weights[name] = fit(cells)
        time, memory = np.array(list(errors(cells))).T
        within = f"{(time <= 3).sum()} of {len(cells)}"
        row(name, f"{np.median(time):.1f}", f"{time.max():.1f}", within, f"{memory.max():.1f}")
    lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(each)}" for name, each in weights.items())
    Path(costs.__file__).with_suffix(".json").write_text(f"{{\n{lines}\n}}\n")
