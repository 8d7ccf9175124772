"""An experiment's results: what was planned and which cells are finished."""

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
    FOLDS,
    IDENTITY,
    MANIFEST,
    ConditionRecord,
    Manifest,
    MethodRecord,
)

CELL = list(IDENTITY)
INFERRED = 0
"""The format version of a plan that no run.json records."""
CONTROLS = ("chance", "supervised")
PROTOCOL = ("unobserved", "missing_rate", "masked_rate", "single_positive", "false_labels")
TIMES = ("tune_seconds", "fit_seconds")
_COUNTS = ("repeat", "fold", "rows_scored", "rows_skipped", "ignored_mask", *revisions.COLUMNS)
NUMERIC = (*_COUNTS, *PROTOCOL, *METRIC_COLUMNS, *TIMES)
TEXT = (*IDENTITY[:3], "false_kind", "damage", "estimator", "params", "metric_versions", "key", "error")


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
        return [column for column in self.cells if column and column not in (*TEXT, *NUMERIC, *self.own_metrics)]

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
            values[self._places] = found if column in NUMERIC else as_numbers(found, self.folder / FOLDS)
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
            np.array([setting[Setting(*pair)] for pair in setting_pairs(cells)], dtype=int),
            np.array([method[label] for label in cells["method"]], dtype=int),
            (cells["repeat"] * self.record["folds"] + cells["fold"]).to_numpy(dtype=int),
        )


def within(cells: pd.DataFrame, settings: list[Setting], methods: list[MethodRecord]) -> pd.DataFrame:
    """The rows that belong to one of the settings and one of the methods."""
    wanted = set(settings)
    in_setting = np.array([pair in wanted for pair in setting_pairs(cells)], dtype=bool)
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


def setting_pairs(cells: pd.DataFrame) -> list[tuple[str, str]]:
    return list(zip(cells["dataset"].tolist(), cells["condition"].tolist(), strict=True))


def as_numbers(column: pd.Series, path: Path) -> Array:
    try:
        return np.array([float(value.strip() or "nan") for value in column.tolist()])
    except ValueError as error:
        raise DataError(f"{path}, column {column.name}: {error}; a cell with no value must be empty") from error
