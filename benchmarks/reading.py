"""Reading speed: ARFF beside liac-arff, growth at ten times the rows, and catalogue load times.

Times are processor seconds, the best of a few runs.
"""

import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import arff
import numpy as np
from scipy import sparse

import mlrun.data.formats.mldr  # noqa: F401  (so that its import is not timed)
from benchmarks.harness import header, measured, row, seconds
from mlrun.arrays import dense
from mlrun.data import Dataset, load_dataset
from mlrun.data.catalogue.entries import entries
from mlrun.data.catalogue.fetch import obtain
from mlrun.errors import UnavailableError

LIAC_MODES = {"dense": ("DENSE", "DENSE_GEN"), "sparse": ("COO", "LOD", "LOD_GEN")}


def write_arff(path: Path, data: Dataset, layout: str, copies: int) -> None:
    """A 0/1 dataset as its published ARFF file has it, with the rows repeated."""
    values = np.hstack([dense(data.X), data.Y]).astype(np.uint8)
    if layout == "dense":
        rows = [",".join(map(str, cells.tolist())) for cells in values]
    else:
        rows = ["{" + ",".join(f"{index} 1" for index in np.flatnonzero(cells)) + "}" for cells in values]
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
    ours = measured(read)
    settings = [(mode, encode) for mode in LIAC_MODES[layout] for encode in (False, True)]
    theirs, mode = min((seconds(partial(read_with_liac, path, *each), runs=2), each[0]) for each in settings)
    title = f"{name}, {layout}, {path.stat().st_size / 1e6:.1f} MB"
    agrees = liac_agrees(path, layout, ours.result)
    write_arff(path, data, layout, copies=10)
    large = measured(read)
    row(
        title,
        f"{ours.seconds:.2f} s, {ours.megabytes:.0f} MB",
        f"{theirs:.2f} s ({mode})",
        f"{theirs / ours.seconds:.1f}×",
        "yes" if agrees else "NO",
        f"{large.seconds / ours.seconds:.1f}× the time, {large.megabytes / ours.megabytes:.1f}× the memory",
    )


def time_catalogue(folder: Path) -> None:
    header("Catalogue set", "First load", "Afterwards")
    for entry in entries().values():
        try:
            contents = {file.name: obtain(file) for file in entry.files}
        except UnavailableError:
            row(entry.name, "not available", "")
            continue
        for name, content in contents.items():
            (folder / name).write_bytes(content)
        with mock.patch.dict(os.environ, MLRUN_DATA=str(folder)):
            first, later = (seconds(partial(load_dataset, entry.name), runs=1) for _ in range(2))
        row(entry.name, f"{first:.2f} s", f"{later:.2f} s")


def main() -> None:
    header("ARFF file", "mlrun", "liac-arff", "Ratio", "Same matrices", "Ten times the rows")
    with tempfile.TemporaryDirectory() as folder:
        for name, layout in (("corel16k001", "dense"), ("bibtex", "sparse")):
            try:
                compare_arff(Path(folder), name, layout)
            except UnavailableError:
                row(name, "not available", "", "", "", "")
        time_catalogue(Path(folder))
