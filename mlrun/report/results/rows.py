"""A result folder's rows as they stand, for work in pandas."""

import json
from contextlib import suppress
from pathlib import Path

import pandas as pd

from mlrun.report.results.loading import find_runs, is_run
from mlrun.result_files import FOLDS, IDENTITY, read_rows

_TEXT = ("dataset", "condition", "method", "estimator", "key")


def read_results(folder: str | Path) -> pd.DataFrame:
    """A row for each finished cell, with every column of `folds.csv`. Names stay text, and `params` holds dicts.

    For a folder of experiments, a first column `experiment` tells them apart.
    """
    frames = {run.folder.name: _frame(run.folder) for run in find_runs(Path(folder))}
    if is_run(Path(folder)):
        return frames.popitem()[1]
    return pd.concat(frames, names=["experiment"]).reset_index("experiment").reset_index(drop=True)


def _frame(folder: Path) -> pd.DataFrame:
    rows = read_rows(folder / FOLDS)
    frame = pd.DataFrame(rows, columns=None if rows else IDENTITY).drop_duplicates(list(IDENTITY), keep="last")
    for column in frame.columns.difference(_TEXT):
        with suppress(ValueError):  # a column of notes stays text
            frame[column] = frame[column].map(_parsed) if column == "params" else _numbers(frame[column])
    return frame.reset_index(drop=True)


def _parsed(params: str) -> object:
    return json.loads(params or "{}")


def _numbers(column: pd.Series) -> pd.Series:
    """Through Python's own parser, which gives back exactly the float that was written."""
    return column.map(int if column.str.isdecimal().all() else lambda text: float(text or "nan"))
