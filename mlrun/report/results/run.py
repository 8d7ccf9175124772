"""An experiment's folder, read into a `Run`: what was planned and which cells are finished."""

import json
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
    Manifest,
    MethodRecord,
    read_manifest,
    read_rows,
)

CELL = list(IDENTITY)
INFERRED = 0
"""The format version of a plan that no run.json records."""
CONTROLS = ("chance", "supervised")
PROTOCOL = ("unobserved", "missing_rate", "masked_rate", "single_positive", "false_labels")
TIMES = ("tune_seconds", "fit_seconds")
_COUNTS = ("repeat", "fold", "rows_scored", "rows_skipped", "ignored_mask", *revisions.COLUMNS)
_NUMERIC = (*_COUNTS, *PROTOCOL, *METRIC_COLUMNS, *TIMES)
_TEXT = (*IDENTITY[:3], "false_kind", "damage", "estimator", "params", "metric_versions", "key", "error")


class Setting(NamedTuple):
    """A dataset under a condition: the unit within which methods are compared."""

    dataset: str
    condition: str


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    record: Manifest
    """run.json, or without one what the rows show of the plan."""
    cells: pd.DataFrame
    failures: pd.DataFrame
    settings: list[Setting]
    methods: list[MethodRecord]
    unplanned: int = 0
    """Rows of `folds.csv` that `run.json` does not plan, and that are left out."""

    @property
    def name(self) -> str:
        """The folder's, since two folders may well come from one config."""
        return self.folder.resolve().name

    @property
    def modified(self) -> float:
        """When `mlrun run` last worked here."""
        return max(path.stat().st_mtime for name in (FOLDS, MANIFEST) if (path := self.folder / name).exists())

    @cached_property
    def conditions(self) -> dict[str, ConditionRecord]:
        return {condition["name"]: condition for condition in self.record["conditions"]}

    @cached_property
    def synthetic(self) -> set[str]:
        return {data["name"] for data in self.record["datasets"] if data["synthetic"]}

    @cached_property
    def own_metrics(self) -> dict[str, Metric]:
        """Those that the config added."""
        listed = self.record.get("metrics", [])
        return {each["name"]: Metric(each["name"], each["name"], "own", each["better"] == "higher") for each in listed}

    @property
    def added_columns(self) -> list[str]:
        """Those that the user added to folds.csv."""
        return [column for column in self.cells if column and column not in (*_TEXT, *_NUMERIC, *self.own_metrics)]

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(setting.dataset for setting in self.settings))

    @property
    def splits(self) -> int:
        """Cells planned for a method in a setting."""
        return self.record["repeats"] * self.record["folds"]

    def shown(self, dataset: str) -> str:
        """A dataset's name as every display gives it, so that generated data never passes for real."""
        unmarked = dataset in self.synthetic and "synthetic" not in dataset.lower()
        return f"{dataset} (synthetic)" if unmarked else dataset

    def only(self, settings: list[Setting], methods: list[MethodRecord]) -> "Run":
        return replace(self, settings=settings, methods=methods, cells=within(self.cells, settings, methods))

    def cube(self, column: str) -> Array:
        """A column as settings x methods x splits, NaN where there is no value."""
        values = np.full((len(self.settings), len(self.methods), self.splits), np.nan)
        if (found := self.cells.get(column)) is not None:
            values[self._places] = found if column in _NUMERIC else _numbers(found, self.folder / FOLDS)
        return values

    @cached_property
    def finished(self) -> Array:
        return ~np.isnan(self.cube("fold"))

    @cached_property
    def first_keys(self) -> dict[tuple[str, str, str], str]:
        """The key of each dataset's, condition's and method's first fold."""
        first = self.cells[(self.cells["repeat"] == 0) & (self.cells["fold"] == 0)]
        return dict(first.set_index(CELL[:3])["key"].items())

    @cached_property
    def _places(self) -> tuple[Array, Array, Array]:
        setting = {setting: i for i, setting in enumerate(self.settings)}
        method = {entry.label: i for i, entry in enumerate(self.methods)}
        cells = self.cells
        return (
            np.array([setting[Setting(*pair)] for pair in _pairs(cells)], dtype=int),
            np.array([method[label] for label in cells["method"]], dtype=int),
            (cells["repeat"] * self.record["folds"] + cells["fold"]).to_numpy(dtype=int),
        )


def find_runs(path: Path) -> list[Run]:
    """The experiment in a folder, or each of the experiments below it."""
    if not path.is_dir():
        raise DataError(f"{path} is not a folder; give the one that `mlrun run` wrote, such as results/NAME")
    if is_run(path):
        return [load_run(path)]
    folders = sorted({file.parent for name in (FOLDS, MANIFEST) for file in path.glob(f"*/{name}")})
    if not folders:
        raise DataError(f"{path} holds no results: there is no folds.csv in it or in its subfolders")
    return [load_run(folder) for folder in folders]


def load_run(folder: Path) -> Run:
    recorded, cells = read_manifest(folder), _read_cells(folder / FOLDS)
    record = recorded or _inferred_plan(cells)
    settings = [Setting(data["name"], name) for data in record["datasets"] for name in data["conditions"]]
    planned = within(cells, settings, record["methods"])
    planned = planned[(planned["repeat"] < record["repeats"]) & (planned["fold"] < record["folds"])]
    failures = _read_cells(folder / FAILURES)
    return Run(folder, record, planned, failures, settings, record["methods"], len(cells) - len(planned))


def within(cells: pd.DataFrame, settings: list[Setting], methods: list[MethodRecord]) -> pd.DataFrame:
    """The rows that belong to one of the settings and one of the methods."""
    wanted = set(settings)
    in_setting = np.array([pair in wanted for pair in _pairs(cells)], dtype=bool)
    return cells[in_setting & cells["method"].isin([entry.label for entry in methods])]


def read_artifact(run: Run, setting: Setting, method: str) -> dict[str, Any]:
    """The extras of a method's first fold in a setting; empty if they were not kept or are torn."""
    if not (key := run.first_keys.get((*setting, method))):
        return {}
    try:
        extras = json.loads((run.folder / "artifacts" / f"{key}.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return extras if isinstance(extras, dict) else {}


def _pairs(cells: pd.DataFrame) -> list[tuple[str, str]]:
    return list(zip(cells["dataset"].tolist(), cells["condition"].tolist(), strict=True))


def is_run(folder: Path) -> bool:
    return (folder / FOLDS).is_file() or (folder / MANIFEST).is_file()


def _numbers(column: pd.Series, path: Path) -> Array:
    try:
        return np.array([float(value.strip() or "nan") for value in column.tolist()])
    except ValueError as error:
        raise DataError(f"{path}, column {column.name}: {error}; a cell with no value must be empty") from error


def _read_cells(path: Path) -> pd.DataFrame:
    """Our own columns are always there. Any other stays text until it is asked for."""
    rows = read_rows(path)
    columns = dict.fromkeys([*_TEXT, *_NUMERIC, *(column for row in rows for column in row)])
    table = pd.DataFrame(rows, columns=list(columns), dtype=object).fillna("")
    table = table.assign(**{column: _numbers(table[column], path) for column in _NUMERIC})
    indices = table[["repeat", "fold"]]
    if not ((indices >= 0) & (indices % 1 == 0)).all(axis=None):
        raise DataError(f"{path}: repeat and fold must be whole numbers from 0 in every row")
    # A row that is merely there twice is harmless.
    table = table.drop_duplicates([*CELL, "key", *METRIC_COLUMNS], keep="last")
    if path.name == FOLDS and len(repeated := table[table.duplicated(CELL)].drop_duplicates(CELL)):
        cells = ["{}, {}, {}, repeat {:g}, fold {:g}".format(*cell) for cell in repeated[CELL].to_numpy().tolist()]
        raise DataError(
            f"{path} has different rows for the same cell, as when the rows of two runs are joined: "
            f"{'; '.join(cells[:3])}{f' and {len(cells) - 3:,} more' * (len(cells) > 3)}. Keep each run in a folder of "
            "its own. `mlrun run` with this folder's config moves the other rows to superseded.csv"
        )
    return table


def _inferred_plan(cells: pd.DataFrame) -> Manifest:
    """Without a record, the plan is every method on every setting and fold that some row names."""
    conditions = cells.drop_duplicates("condition").sort_values([*PROTOCOL, "condition"])
    described = (
        conditions[[*PROTOCOL, "false_kind", "damage"]].fillna(0).assign(name=conditions["condition"], sweep=None)
    )
    pairs, methods = set(_pairs(cells)), cells.drop_duplicates("method")
    met = {d: [c for c in conditions["condition"] if (d, c) in pairs] for d in cells["dataset"].unique()}
    datasets: list[Any] = [{"name": d, "synthetic": "synthetic" in d.lower(), "conditions": met[d]} for d in met]
    return {
        "format_version": INFERRED,
        "datasets": datasets,
        "conditions": described.to_dict("records"),
        "methods": [
            MethodRecord(label, estimator or label, (estimator or label) in CONTROLS)
            for label, estimator in zip(methods["method"], methods["estimator"], strict=True)
        ],
        "repeats": int(max(cells["repeat"], default=0)) + 1,
        "folds": int(max(cells["fold"], default=0)) + 1,
    }
