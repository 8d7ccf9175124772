"""The benchmark datasets: their published sizes, files and credits."""

import csv
from dataclasses import dataclass
from functools import cache
from importlib import resources
from itertools import groupby
from typing import cast

from mlrun.data.dataset import UsualScaling
from mlrun.errors import DataError
from mlrun.wording import fold_name, quoted, suggestion

SYNTHETIC = "synthetic"


@dataclass(frozen=True)
class File:
    name: str
    digest: str
    """`sha256:` or `git-blob-sha1:`, then the hash."""
    url: str


@dataclass(frozen=True)
class Benchmark:
    name: str
    group: str
    rows: int
    features: int
    """As published: before identifiers are dropped and nominal features are one-hot encoded."""
    labels: int
    cardinality: float
    credit: str
    files: tuple[File, ...]
    scaling: UsualScaling = "auto"


@cache
def entries() -> dict[str, Benchmark]:
    """Every dataset by name. In the table, a dataset's further files take a line each."""
    lines = resources.files("mlrun.data.catalogue").joinpath("catalogue.csv").read_text("utf-8").splitlines()
    found = {}
    for name, group in groupby(csv.DictReader(lines), key=lambda row: row["name"]):
        rows = list(group)
        first = rows[0]
        sizes = int(first["rows"]), int(first["features"]), int(first["labels"]), float(first["cardinality"])
        files = tuple(File(row["file"], row["digest"], row["url"]) for row in rows if row["file"])
        scaling = cast(UsualScaling, first["scaling"] or "auto")
        found[name] = Benchmark(name, first["group"], *sizes, first["credit"], files, scaling)
    return found


def find_entry(name: str) -> Benchmark | None:
    return {fold_name(known): entry for known, entry in entries().items()}.get(fold_name(name))


def select_entries(names: list[str]) -> list[Benchmark]:
    """The datasets that names, groups or the word "all" stand for."""
    chosen: list[Benchmark] = []
    for name in names:
        entry = find_entry(name)
        found = [entry] if entry else [each for each in entries().values() if name in ("all", each.group)]
        if not found:
            hint = suggestion(name, entries()) or " `mlrun datasets list` shows the names."
            raise DataError(f"The catalogue has no dataset {quoted(name)}.{hint}")
        chosen += found
    return list(dict.fromkeys(chosen))
