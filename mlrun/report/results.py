"""Reading result folders: what was planned, and which cells are finished."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mlrun import revisions
from mlrun.arrays import Array
from mlrun.errors import DataError
from mlrun.metrics.catalogue import METRIC_COLUMNS, Metric
from mlrun.result_files import (
    FAILURES,
    FOLDS,
    IDENTITY,
    MANIFEST,
    ConditionRecord,
    DamageRecord,
    Manifest,
    MethodRecord,
    read_manifest,
    read_rows,
)
from mlrun.wording import find_names

CELL = list(IDENTITY)
CONTROLS = ("chance", "supervised")
TIMES = ("tune_seconds", "fit_seconds")
COUNTS = ("repeat", "fold", "rows_scored", "rows_skipped", "ignored_mask", *revisions.COLUMNS)
NUMERIC = (*COUNTS, *METRIC_COLUMNS, *TIMES)
NAMES = (*IDENTITY[:3], "estimator", "threshold", "dependencies", "key")  # text, even where it looks like a number
TEXT = (*NAMES, "unobserved", *DamageRecord.__annotations__, "params", "metric_versions", "error")


class Case(NamedTuple):
    """A dataset under a condition. Methods are compared within a case."""

    dataset: str
    condition: str


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    record: Manifest  # run.json
    cells: pd.DataFrame
    failures: pd.DataFrame
    cases: list[Case]
    methods: list[MethodRecord]
    unplanned: int = 0  # how many rows of folds.csv are left out because run.json does not plan them
    plain_t_test: bool = False  # whether the user asked for the paired t-test without its correction

    @property
    def name(self) -> str:
        """The folder's name, since two folders may come from one config."""
        return self.folder.resolve().name

    @property
    def modified(self) -> float:
        """When `mlrun run` last worked here."""
        return max(path.stat().st_mtime for name in (FOLDS, MANIFEST) if (path := self.folder / name).exists())

    @cached_property
    def conditions(self) -> dict[str, ConditionRecord]:
        """The conditions that some case has, in the order of the plan."""
        used = {case.condition for case in self.cases}
        return {condition["name"]: condition for condition in self.record["conditions"] if condition["name"] in used}

    @cached_property
    def synthetic(self) -> set[str]:
        return {data["name"] for data in self.record["datasets"] if data["synthetic"]}

    @cached_property
    def own_metrics(self) -> dict[str, Metric]:
        listed = self.record.get("metrics", [])
        return {each["name"]: Metric(each["name"], each["name"], "own", each["better"] == "higher") for each in listed}

    @property
    def added_columns(self) -> list[str]:
        """The columns that the user added to folds.csv."""
        return [column for column in self.cells if column and column not in (*TEXT, *NUMERIC, *self.own_metrics)]

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(case.dataset for case in self.cases))

    @property
    def splits(self) -> int:
        """How many values a method has in a case. Repeats of given folds test the same rows, so they count once."""
        if self.record.get("split") == "given" and self.record["folds"] > 1:
            return self.record["folds"]
        return self.record["repeats"] * self.record["folds"]

    @property
    def unit(self) -> str:
        """What each of those values is called."""
        if self.record["folds"] > 1:
            return "fold"
        return "same-split repeat" if self.record.get("split") == "given" and self.splits > 1 else "split"

    @property
    def follows_mcul_paper(self) -> bool:
        """Whether every condition hides some labels and clears some positives."""
        return all(each["unobserved"] and each["missing_rate"] for each in self.conditions.values())

    def shown(self, dataset: str) -> str:
        """Name a dataset for display, so that generated data never passes for real."""
        unmarked = dataset in self.synthetic and "synthetic" not in dataset.lower()
        return f"{dataset} (synthetic)" if unmarked else dataset

    def is_swept(self, condition: str) -> bool:
        """Whether the condition is a point of a sweep. Swept damage makes conditions like any other."""
        sweep = self.conditions[condition].get("sweep")
        return sweep is not None and sweep["parameter"] not in DamageRecord.__annotations__

    def only(self, cases: list[Case], methods: list[MethodRecord]) -> "Run":
        return replace(self, cases=cases, methods=methods, cells=within(self.cells, cases, methods))

    def without_sweeps(self) -> "Run":
        """Leave out the swept points, unless no other cell is finished. Every test starts from this."""
        cases = [case for case in self.cases if not self.is_swept(case.condition)]
        plain = self.only(cases, [entry for entry in self.methods if not entry.sweep])
        return plain if len(plain.cells) else self

    def cube(self, column: str) -> Array:
        """Arrange a column as cases x methods x cells, with NaN where there is no value."""
        values = np.full((len(self.cases), len(self.methods), self.record["repeats"] * self.record["folds"]), np.nan)
        if (found := self.cells.get(column)) is not None:
            values[self._places] = found if column in NUMERIC else _as_numbers(found, self.folder / FOLDS)
        return values

    @cached_property
    def finished(self) -> Array:
        return ~np.isnan(self.cube("fold"))

    @cached_property
    def rules(self) -> dict[tuple[str, str, str], list[str]]:
        """The 0/1 rules in the rows of each dataset, condition and method. An older row's rule is empty."""
        found = defaultdict(list)
        for *key, rule in self.cells[[*CELL[:3], "threshold"]].drop_duplicates().to_numpy().tolist():
            found[tuple(key)].append(rule)
        return found

    def artifact(self, case: Case, method: str) -> dict[str, Any]:
        """Read the extras of a method's first fold. They are empty if they were not kept or are torn."""
        with suppress(KeyError, OSError, TypeError, ValueError):
            key = self._first_keys[*case, method]
            return dict(json.loads((self.folder / "artifacts" / f"{key}.json").read_bytes()))
        return {}

    @cached_property
    def _first_keys(self) -> dict[tuple[str, str, str], str]:
        first = self.cells[(self.cells["repeat"] == 0) & (self.cells["fold"] == 0)]
        return dict(first.set_index(CELL[:3])["key"].items())

    @cached_property
    def _places(self) -> tuple[Array, Array, Array]:
        case = {case: i for i, case in enumerate(self.cases)}
        method = {entry.label: j for j, entry in enumerate(self.methods)}
        return (
            np.array([case[each] for each in _cases_of(self.cells)], dtype=int),
            self.cells["method"].map(method).to_numpy(dtype=int),
            (self.cells["repeat"] * self.record["folds"] + self.cells["fold"]).to_numpy(dtype=int),
        )


def competes(entry: MethodRecord) -> bool:
    """Controls and swept points are shown, but they enter no rank, test or verdict."""
    return not entry.control and not entry.sweep


def within(cells: pd.DataFrame, cases: list[Case], methods: list[MethodRecord]) -> pd.DataFrame:
    """Keep the rows that belong to one of the cases and one of the methods."""
    wanted = set(cases)
    in_case = np.array([case in wanted for case in _cases_of(cells)], dtype=bool)
    return cells[in_case & cells["method"].isin([entry.label for entry in methods])]


def is_run(folder: Path) -> bool:
    return (folder / FOLDS).is_file() or (folder / MANIFEST).is_file()


def load_run(folder: Path) -> Run:
    record, cells = read_manifest(folder), _read_cells(folder / FOLDS)
    if record is None:  # only it says which repeats share their rows, and which points were swept
        raise DataError(f"{folder} has no run.json; restore it, or read the rows with mlrun.read_results")
    cases = [Case(data["name"], name) for data in record["datasets"] for name in data["conditions"]]
    planned = within(cells, cases, record["methods"])
    planned = planned[(planned["repeat"] < record["repeats"]) & (planned["fold"] < record["folds"])]
    failures = _read_cells(folder / FAILURES)
    return Run(folder, record, planned, failures, cases, record["methods"], len(cells) - len(planned))


def _run_folders(path: Path) -> list[Path]:
    """Find the experiment in a folder, or each of the experiments below it."""
    if not path.is_dir():
        raise DataError(f"{path} is not a folder; give the one that `mlrun run` wrote, such as results/NAME")
    folders = [path] if is_run(path) else sorted(filter(is_run, path.glob("*")))
    if not folders:
        raise DataError(f"{path} holds no results: there is no folds.csv in it or in its subfolders")
    return folders


def open_runs(
    path: Path, methods: Sequence[str] | None, datasets: Sequence[str] | None, conditions: Sequence[str] | None = None
) -> list[Run]:
    """Load the experiments at `path` that have results left after the filters. An empty filter keeps all."""
    runs = [load_run(folder) for folder in _run_folders(path)]
    labels = find_names("method", methods or (), (entry.label for run in runs for entry in run.methods))
    data = find_names("dataset", datasets or (), (name for run in runs for name in run.datasets))
    damage = find_names("condition", conditions or (), (name for run in runs for name in run.conditions))
    kept = [run for run in (_filtered(run, labels, data, damage) for run in runs) if len(run.cells)]
    if not kept:
        filtered = " that match the filters" if labels or data or damage else " yet"
        raise DataError(f"{path} has no finished cells{filtered}")
    return kept


def read_results(folder: str | Path) -> pd.DataFrame:
    """Return a row for each finished cell, with every column of `folds.csv`. Names stay text; `params` holds dicts.

    For a folder of experiments, a first column `experiment` tells them apart.
    """
    frames = {each.name: _all_rows(each) for each in _run_folders(Path(folder))}
    if is_run(Path(folder)):
        return frames.popitem()[1]
    return pd.concat(frames, names=["experiment"]).reset_index("experiment").reset_index(drop=True)


def _all_rows(folder: Path) -> pd.DataFrame:
    _read_cells(folder / FOLDS)  # it refuses two different rows for one cell
    rows = read_rows(folder / FOLDS)
    frame = pd.DataFrame(rows, columns=None if rows else IDENTITY).drop_duplicates(CELL, keep="last")
    for name in frame.columns.difference(NAMES):
        with suppress(ValueError):  # a column of notes stays text
            if name == "params":
                frame[name] = frame[name].map(lambda text: json.loads(text or "{}"))
            else:  # Python's own parser gives back exactly the float that was written
                frame[name] = frame[name].replace("", "nan").map(int if frame[name].str.isdecimal().all() else float)
    return frame.reset_index(drop=True)


def _filtered(run: Run, labels: list[str], datasets: list[str], conditions: list[str]) -> Run:
    cases = [case for dataset in datasets or run.datasets for case in run.cases if case.dataset == dataset]
    methods = run.methods
    if labels:
        methods = [entry for label in labels for entry in run.methods if entry.label == label]
        # Discovery metrics flatter without their controls, so no filter takes those away.
        methods += [entry for entry in run.methods if methods and entry.control and entry not in methods]
    return run.only([case for case in cases if case.condition in (conditions or run.conditions)], methods)


def _read_cells(path: Path) -> pd.DataFrame:
    """Read rows so that our own columns are always there. Any other column stays text until it is asked for."""
    rows = read_rows(path)
    columns = dict.fromkeys([*TEXT, *NUMERIC, *(column for row in rows for column in row)])
    table = pd.DataFrame(rows, columns=list(columns), dtype=object).fillna("")
    table = table.assign(**{column: _as_numbers(table[column], path) for column in NUMERIC})
    indices = table[["repeat", "fold"]]
    if not ((indices >= 0) & (indices % 1 == 0)).all(axis=None):
        raise DataError(f"{path}: repeat and fold must be whole numbers from 0 in every row")
    # A row that is merely there twice is harmless.
    table = table.drop_duplicates([*CELL, "key", *METRIC_COLUMNS], keep="last")
    if path.name == FOLDS and len(repeated := table[table.duplicated(CELL)].drop_duplicates(CELL)):
        cells = ["{}, {}, {}, repeat {:g}, fold {:g}".format(*cell) for cell in repeated[CELL].to_numpy().tolist()]
        more = f" and {len(cells) - 3:,} more" if len(cells) > 3 else ""
        raise DataError(
            f"{path} has different rows for the same cell, as when the rows of two runs are joined: "
            f"{'; '.join(cells[:3])}{more}. Keep each run in a folder of its own. `mlrun run` with this folder's "
            "config moves the other rows to superseded.csv"
        )
    return table


def _cases_of(cells: pd.DataFrame) -> list[Case]:
    return list(map(Case, cells["dataset"].tolist(), cells["condition"].tolist()))


def _as_numbers(column: pd.Series, path: Path) -> Array:
    try:
        return np.array([float(value.strip() or "nan") for value in column.tolist()])
    except ValueError as error:
        raise DataError(f"{path}, column {column.name}: {error}; a cell with no value must be empty") from error
