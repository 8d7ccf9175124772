"""Finding result folders, and reading each into a `Run`."""

from pathlib import Path
from typing import Any

import pandas as pd

from mlrun.errors import DataError
from mlrun.metrics.catalogue import METRIC_COLUMNS
from mlrun.report.results.run import (
    CELL,
    CONTROLS,
    INFERRED,
    NUMERIC,
    PROTOCOL,
    TEXT,
    Run,
    Setting,
    as_numbers,
    setting_pairs,
    within,
)
from mlrun.result_files import (
    FAILURES,
    FOLDS,
    MANIFEST,
    Manifest,
    MethodRecord,
    read_manifest,
    read_rows,
)


def is_run(folder: Path) -> bool:
    return (folder / FOLDS).is_file() or (folder / MANIFEST).is_file()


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


def _read_cells(path: Path) -> pd.DataFrame:
    """Our own columns are always there. Any other stays text until it is asked for."""
    rows = read_rows(path)
    columns = dict.fromkeys([*TEXT, *NUMERIC, *(column for row in rows for column in row)])
    table = pd.DataFrame(rows, columns=list(columns), dtype=object).fillna("")
    table = table.assign(**{column: as_numbers(table[column], path) for column in NUMERIC})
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
    pairs, methods = set(setting_pairs(cells)), cells.drop_duplicates("method")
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
