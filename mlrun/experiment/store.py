"""A result folder: the one writer of its rows, failures and artifacts.

Rows are appended and synced one cell at a time, and every other write replaces a whole file at once. A run
may therefore die at any moment and cost no more than the cells in progress.
"""

import csv
import errno
import io
import json
import os
import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from mlrun import revisions
from mlrun.errors import DataError
from mlrun.experiment.spec import Outcome
from mlrun.files import DRAFTS, bears, not_ours, write_atomically, writing_to
from mlrun.metrics.catalogue import METRIC_COLUMNS
from mlrun.result_files import (
    FAILURES,
    FOLDS,
    IDENTITY,
    KEY_LENGTH,
    MANIFEST,
    SUPERSEDED,
    TABLES,
    DamageRecord,
    Row,
    as_row,
    as_text,
    check_tables,
    read_rows,
)

VERSIONS = "metric_versions"
COLUMNS = (
    *IDENTITY,
    *("unobserved", *DamageRecord.__annotations__, "estimator"),
    *METRIC_COLUMNS,
    *("params", "threshold", "rows_scored", "rows_skipped", "ignored_mask", "tune_seconds", "fit_seconds"),
    *revisions.COLUMNS,
    VERSIONS,
    "key",  # last and of fixed length, so that a line cut anywhere is recognised
)
FAILURE_COLUMNS = (*IDENTITY, "error", "grid_point", "traceback")


def identity(row: Row) -> tuple[str, ...]:
    return tuple(row[column] for column in IDENTITY)


def read_keyed(path: Path) -> list[Row]:
    rows = read_rows(path)
    if not all(row.get("key") for row in rows):
        raise DataError(f"{path} has rows without a key, which no run can resume; restore it, or choose another --out")
    return rows


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    write_atomically(path, _csv(columns, rows, header=True))


def append_rows(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    size, content = path.stat().st_size, _csv(columns, rows)
    try:
        with path.open("ab") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        # A full disk may have taken part of the line. Failing this, the next run drops it.
        with suppress(OSError):
            os.truncate(path, size)
        raise


def _csv(columns: Sequence[str], rows: Iterable[Row], header: bool = False) -> bytes:
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, columns, extrasaction="ignore", lineterminator="\n")
    if header:
        writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue().encode(errors="backslashreplace")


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
        self._by_key = {row["key"]: without_stale(row, self._metrics) for row in self._old + self._current}
        foreign = {column: None for row in self._current + self._old for column in row if column not in COLUMNS}
        self._columns = (*COLUMNS[:-1], *(own | foreign), "key")
        self._heads: dict[str, list[Row]] = {}
        self.lenders: dict[str, Path] = {}
        """The folder of each cell that was borrowed."""

    def has(self, key: str, scores: bool = False) -> bool:
        return key in self._by_key and (not scores or self._artifact(key, ".npz", self.lenders.get(key)).is_file())

    def lacks_metric(self, key: str) -> bool:
        """Whether a finished cell must be computed again for a metric that is asked for."""
        return key in self._by_key and lacks(self._by_key[key], self._metrics)

    def seconds(self, key: str) -> float:
        """What a finished cell took."""
        try:
            return sum(float(self._by_key[key].get(column) or 0) for column in ("tune_seconds", "fit_seconds"))
        except ValueError:
            raise DataError(f"{self.folder / FOLDS}: the times in the row with key {key} are not numbers") from None

    @property
    def rows(self) -> list[Row]:
        """Those in `folds.csv` when the folder was read."""
        return [without_stale(row, self._metrics) for row in self._current]

    def borrow(self, lender: Path, row: Row) -> None:
        """Count another folder's row as finished here. `begin` copies it, with its artifacts."""
        row = only_asked(row, COLUMNS, self._metrics)
        if not self.has(key := row["key"]) or (self.lacks_metric(key) and not lacks(row, self._metrics)):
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
        values = with_versions(self._by_key.get(key, {}) | as_row(outcome.values), self._metrics)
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


def lacks(row: Row, asked: Mapping[str, str]) -> bool:
    """An empty value is no lack if it was asked for: the metric did not apply."""
    noted = _noted(row)
    return any(noted.get(name) != code and bool(code or not row.get(name)) for name, code in asked.items())


def without_stale(row: Row, asked: Mapping[str, str]) -> Row:
    """The row without the values that another version of a function gave, or the note of a column that is gone."""
    noted = _noted(row)
    stale = [name for name, code in asked.items() if code and noted.get(name) != code]
    for name in stale:
        if row.get(name) and name not in noted:
            raise DataError(f"{FOLDS} already has a column called {name!r}; give the metric another `name`")
    kept = {name: code for name, code in noted.items() if name in row and name not in stale}
    return row if kept == noted else row | dict.fromkeys(stale, "") | {VERSIONS: as_text(kept)}


def only_asked(row: Row, columns: Collection[str], asked: Mapping[str, str]) -> Row:
    """Another folder's row with `columns` and the asked metrics alone. Its other columns may mean anything."""
    wanted = {*columns, *(asked.keys() & _noted(row))}
    return without_stale({name: value for name, value in row.items() if name in wanted}, asked)


def with_versions(row: Row, asked: Mapping[str, str]) -> Row:
    return row | {VERSIONS: as_text(_noted(row) | dict(asked))} if asked else row


def _noted(row: Row) -> dict[str, str]:
    try:
        return dict(json.loads(row.get(VERSIONS) or "{}"))
    except (ValueError, TypeError):
        raise DataError(f"{FOLDS}: {VERSIONS} is damaged in the row with key {row['key']}; delete the row") from None


def _header(*columns: str) -> bytes:
    """A first line that has the columns, in any order, with any separator, in UTF-16 too; or a torn one."""
    words = (r"\0?".join(column) for column in columns)
    return (r"\A(" + "".join(rf"(?=[^\r\n]*{word})" for word in words) + r"|data[a-z,]*\0*\Z)").encode()


# Loose enough to know a file that is damaged or was saved again, which `--fresh` may then replace.
_MARKS = {
    FOLDS: _header(*IDENTITY, "key"),
    SUPERSEDED: _header(*IDENTITY, "key"),
    FAILURES: _header(*IDENTITY, "error"),
    MANIFEST: rb'(?s)"format_version".*"(config|conditions)"',
}


def check_files(folder: Path) -> None:
    with writing_to(folder):
        for name, mark in _MARKS.items():
            if not bears(folder / name, mark):
                raise not_ours(folder / name)
        check_tables(folder)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out. Where the file system has flock, it frees the lock however this process ends."""
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = _acquired(folder)
        except Timeout as error:
            raise DataError(
                f"another run is writing to {folder}; wait for it, or choose another --out. "
                f"If that run was killed, delete {error.lock_file}"
            ) from None
    try:
        yield
    finally:
        lock.release()


def _acquired(folder: Path) -> BaseFileLock:
    lock: BaseFileLock = FileLock(folder / ".run.lock", timeout=0)
    try:
        lock.acquire()
    except OSError as error:
        # filelock falls back to a marker file by itself only on ENOSYS, and NFS answers with these.
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        lock = SoftFileLock(folder / ".run.marker", timeout=0)
        lock.acquire()
    return lock
