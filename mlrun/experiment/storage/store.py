"""An experiment's folder: the one writer of its rows, failures and artifacts.

Rows are appended and synced one cell at a time, and every other write replaces a whole file at once. A run
may therefore die at any moment and cost no more than the cells in progress.
"""

import io
import re
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from mlrun.errors import DataError
from mlrun.experiment.spec import Outcome
from mlrun.experiment.storage import versions
from mlrun.experiment.storage.folder import check_files
from mlrun.experiment.storage.rows import COLUMNS, FAILURE_COLUMNS, append_rows, read_keyed, write_rows
from mlrun.files import DRAFTS, write_atomically
from mlrun.result_files import (
    FAILURES,
    FOLDS,
    KEY_LENGTH,
    SUPERSEDED,
    TABLES,
    Row,
    as_row,
    as_text,
)


class Store:
    """Reads a folder on creation, and writes only when asked; hold `locked(folder)` to write."""

    def __init__(self, folder: Path, fresh: bool, metrics: Mapping[str, str]) -> None:
        """`metrics` are those that rows must have, each with the digest of its function if it is the user's."""
        check_files(folder)
        self.folder = folder
        self._fresh = fresh
        self.begun = False
        self._current = [] if fresh else read_keyed(folder / FOLDS)
        self._old = [] if fresh else read_keyed(folder / SUPERSEDED)
        self._metrics, self._next_rewrite = metrics, 0.0
        own = {name: None for name, code in self._metrics.items() if code}
        for name in own.keys() & COLUMNS:
            raise DataError(f"{FOLDS} already has a column called {name!r}; give the metric another `name`")
        self._by_key = {row["key"]: versions.without_stale(row, self._metrics) for row in self._old + self._current}
        foreign = {column: None for row in self._current + self._old for column in row if column not in COLUMNS}
        self._columns = (*COLUMNS[:-1], *(own | foreign), "key")
        self._heads: dict[str, list[Row]] = {}
        self.lenders: dict[str, Path] = {}
        """The folder of each cell that was borrowed."""

    def has(self, key: str, scores: bool = False) -> bool:
        return key in self._by_key and (not scores or self._artifact(key, ".npz", self.lenders.get(key)).is_file())

    def lacks_metric(self, key: str) -> bool:
        """Whether a finished cell must be computed again for a metric that is asked for."""
        return key in self._by_key and versions.lacks(self._by_key[key], self._metrics)

    def seconds(self, key: str) -> float:
        """What a finished cell took."""
        try:
            return sum(float(self._by_key[key].get(column) or 0) for column in ("tune_seconds", "fit_seconds"))
        except ValueError:
            raise DataError(f"{self.folder / FOLDS}: the times in the row with key {key} are not numbers") from None

    @property
    def rows(self) -> list[Row]:
        """Those in `folds.csv` when the folder was read."""
        return [versions.without_stale(row, self._metrics) for row in self._current]

    def borrow(self, lender: Path, row: Row) -> None:
        """Count another folder's row as finished here. `begin` copies it, with its artifacts."""
        row = versions.only_asked(row, COLUMNS, self._metrics)
        if not self.has(key := row["key"]) or (self.lacks_metric(key) and not versions.lacks(row, self._metrics)):
            self._by_key[key], self.lenders[key] = row, lender

    def forget(self, keys: Collection[str]) -> None:
        """Have these cells computed again. `begin` deletes their rows."""
        self._by_key = {key: row for key, row in self._by_key.items() if key not in keys}

    def begin(self, heads: Sequence[Row]) -> int:
        """Make `folds.csv` hold the finished cells among `heads`, and no other; count the rows set aside.

        A head is the part of a row that the plan knows: the cell's names, its condition and its key.
        """
        if self._fresh:
            self._clear()
        self.begun = True
        for key, lender in self.lenders.items():
            for path in filter(Path.is_file, (self._artifact(key, suffix, lender) for suffix in (".json", ".npz"))):
                write_atomically(self._artifact(key, path.suffix), path.read_bytes())
        self._remove(f"artifacts/{DRAFTS}")
        self._remove(DRAFTS)
        for head in heads:
            self._heads.setdefault(head["key"], []).append(head)
        self._planned = heads
        stale = [row for row in self._current if row["key"] not in self._heads]
        if stale or not all(map(self.has, self._heads)) or any(map(self.lacks_metric, self._heads)):
            # If this run is stopped, they would otherwise stand beside rows that they do not describe.
            for name in TABLES:
                self._remove(f"tables/{name}")
        # In this order every row is in one file or the other at every moment.
        self._write(SUPERSEDED, self._old + stale)
        self.tidy()
        kept = {row["key"]: row for row in self._old + stale if row["key"] not in self._heads}
        self._write(SUPERSEDED, kept.values())
        write_rows(self.folder / FAILURES, FAILURE_COLUMNS, [])
        return len(stale)

    def save(self, key: str, outcome: Outcome) -> None:
        # Artifacts go first: the row is what marks the cell as finished.
        if outcome.extras:
            write_atomically(self._artifact(key, ".json"), as_text(outcome.extras).encode())
        if outcome.scores:
            buffer = io.BytesIO()
            np.savez_compressed(buffer, allow_pickle=False, **outcome.scores)
            write_atomically(self._artifact(key, ".npz"), buffer.getvalue())
        values = versions.with_versions(self._by_key.get(key, {}) | as_row(outcome.values), self._metrics)
        if self.lacks_metric(key):
            self._by_key[key] = values
            # This writes the whole file, so it gets a tenth of the time at most. The run ends with a `tidy`.
            if (start := time.monotonic()) >= self._next_rewrite:
                self.tidy()
                self._next_rewrite = start + 10 * (time.monotonic() - start)
        elif key not in self._by_key:
            append_rows(self.folder / FOLDS, self._columns, [values | head for head in self._heads[key]])
            self._by_key[key] = values

    def fail(self, key: str, error: str, point: object, traceback: str) -> None:
        details = as_row({"error": " ".join(error.split()), "grid_point": point, "traceback": traceback})
        append_rows(self.folder / FAILURES, FAILURE_COLUMNS, [head | details for head in self._heads[key]])

    def tidy(self) -> None:
        """Put the rows in the plan's order, so that the file does not depend on which worker was faster."""
        self._write(FOLDS, (self._by_key[head["key"]] | head for head in self._planned if self.has(head["key"])))

    def _write(self, name: str, rows: Iterable[Row]) -> None:
        write_rows(self.folder / name, self._columns, rows)

    def _artifact(self, key: str, suffix: str, folder: Path | None = None) -> Path:
        return (folder or self.folder) / "artifacts" / f"{key}{suffix}"

    def _clear(self) -> None:
        for path in filter(Path.exists, (self.folder / FOLDS, self.folder / SUPERSEDED)):
            text = path.read_text("latin-1")  # it may be too damaged to parse
            for key in re.findall(rf"(?<![\w.])[0-9a-f]{{{KEY_LENGTH}}}\b", text):
                for suffix in (".json", ".npz"):
                    self._artifact(key, suffix).unlink(missing_ok=True)
            path.unlink()

    def _remove(self, pattern: str) -> None:
        for path in self.folder.glob(pattern):
            path.unlink()
