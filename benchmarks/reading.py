"""Reading speed: ARFF beside liac-arff, growth at ten times the rows, and catalogue load times.

Run with `python -m benchmarks.reading`. Times are processor seconds, the best of a few runs.
"""

import os
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import arff
import numpy as np
from scipy import sparse

import mlrun.data.mldr  # noqa: F401  (so that its import is not timed)
from mlrun.data import Dataset, load_dataset
from mlrun.data.catalogue import entries
from mlrun.data.dataset import as_dense
from mlrun.data.load import obtain_entry
from mlrun.errors import UnavailableError

LIAC_MODES = {"dense": ("DENSE", "DENSE_GEN"), "sparse": ("COO", "LOD", "LOD_GEN")}


def seconds(action: Callable[[], Any], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def peak_megabytes(action: Callable[[], Any]) -> float:
    tracemalloc.start()
    action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def write_arff(path: Path, data: Dataset, layout: str, copies: int) -> None:
    """A 0/1 dataset as its published ARFF file has it, with the rows repeated."""
    values = np.hstack([as_dense(data.X), data.Y]).astype(np.uint8)
    if layout == "dense":
        rows = [",".join(map(str, row.tolist())) for row in values]
    else:
        rows = ["{" + ",".join(f"{index} 1" for index in np.flatnonzero(row)) + "}" for row in values]
    attributes = [f"@attribute a{index} {{0,1}}" for index in range(values.shape[1])]
    path.write_text("\n".join([f"@relation 'r: -C -{data.Y.shape[1]}'", *attributes, "@data", *rows * copies]))


def read_with_liac(path: Path, mode: str, encode_nominal: bool) -> Any:
    """Parsing only: liac-arff is not charged for turning its lists into matrices."""
    with path.open() as stream:
        rows = arff.load(stream, encode_nominal=encode_nominal, return_type=getattr(arff, mode))["data"]
        return list(rows) if mode.endswith("GEN") else rows


def liac_agrees(path: Path, layout: str, data: Dataset) -> bool:
    ours = sparse.hstack([sparse.csr_array(data.X), sparse.csr_array(data.Y)])
    if layout == "dense":
        theirs = sparse.csr_array(np.array(read_with_liac(path, "DENSE", True), dtype=np.int8))
    else:
        values, rows, columns = read_with_liac(path, "COO", True)
        theirs = sparse.csr_array((values, (rows, columns)), shape=ours.shape)
    return (ours != theirs).nnz == 0


def compare_arff(folder: Path, name: str, layout: str) -> None:
    data, path = load_dataset(name), folder / f"{name}.arff"
    read = partial(load_dataset, path)
    write_arff(path, data, layout, copies=1)
    ours, memory = seconds(read, runs=3), peak_megabytes(read)
    settings = [(mode, encode) for mode in LIAC_MODES[layout] for encode in (False, True)]
    theirs, best = min((seconds(partial(read_with_liac, path, *each), runs=2), each) for each in settings)
    print(f"{name}, {layout} ARFF, {path.stat().st_size / 1e6:.1f} MB")
    print(f"  mlrun      {ours:6.2f} s, peak {memory:.0f} MB")
    print(f"  liac-arff  {theirs:6.2f} s ({best[0]}, encode_nominal={best[1]}): {theirs / ours:.1f}x ours")
    print(f"  same matrices: {liac_agrees(path, layout, read())}")
    write_arff(path, data, layout, copies=10)
    growth = seconds(read, runs=2) / ours, peak_megabytes(read) / memory
    print("  ten times the rows: {:.1f}x the time, {:.1f}x the memory".format(*growth))


def time_catalogue(folder: Path) -> None:
    print("catalogue, seconds to load: first time, afterwards")
    for entry in entries().values():
        try:
            contents = obtain_entry(entry)
        except UnavailableError:
            print(f"  {entry.name:20} skipped: not available")
            continue
        for name, content in contents.items():
            (folder / name).write_bytes(content)
        with mock.patch.dict(os.environ, MLRUN_DATA=str(folder)):
            first, later = (seconds(partial(load_dataset, entry.name), runs=1) for _ in range(2))
        print(f"  {entry.name:20} {first:5.2f} {later:5.2f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, layout in (("corel16k001", "dense"), ("bibtex", "sparse")):
            try:
                compare_arff(Path(folder), name, layout)
            except UnavailableError as error:
                print(f"{name} skipped. {error}")
        time_catalogue(Path(folder))


if __name__ == "__main__":
    main()
