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
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import AcquireReturnProxy, FileLock, SoftFileLock, Timeout

from mlrun import revisions
from mlrun.data.dataset import digest
from mlrun.errors import DataError
from mlrun.experiment.keys import DEPENDENCIES, DIGEST, deciding_code, mixed, planned_key
from mlrun.experiment.spec import Cell, Outcome
from mlrun.experiment.usercode import Code, Dependencies, Function
from mlrun.files import DRAFTS, write_atomically, writing_to
from mlrun.metrics.catalogue import METRIC_COLUMNS, Metric
from mlrun.result_files import FAILURES, FOLDS, IDENTITY, SUPERSEDED, TABLES, DamageRecord, Row, as_row, read_rows

VERSIONS = "metric_versions"
"""Metrics are not in a cell's key, so that adding one orphans no row. This column has those that were asked for when
the row was computed. A user's has the digest of its code, then a space and the digest of any dependencies."""
COLUMNS = (
    *IDENTITY,
    *("unobserved", *DamageRecord.__annotations__, "estimator"),
    *METRIC_COLUMNS,
    *("params", "threshold", "rows_scored", "rows_skipped", "ignored_mask", "tune_seconds", "fit_seconds"),
    *revisions.COLUMNS,
    *(VERSIONS, DEPENDENCIES),
    "key",  # last and of fixed length, so that a line cut anywhere is recognised
)
FAILURE_COLUMNS = (*IDENTITY, "error", "grid_point", "traceback")


class Store:
    """A store reads its folder on creation, and writes only when asked. Hold `locked(folder)` to write."""

    def __init__(
        self, folder: Path, cells: Mapping[str, Cell], metrics: Sequence[Metric], renewed: Collection[str], wipe: bool
    ) -> None:
        """`cells` go by their planned keys, and every row must have the `metrics`.

        `begin` will delete the rows of the `renewed` keys, or with `wipe` all rows, which are then not even read.
        """
        self.folder, self._cells, self._wipe = folder, cells, wipe
        self.begun = False
        self.lenders: dict[str, Path] = {}
        """The folder of each cell that was borrowed."""
        self._own = {each.name: each.function for each in metrics if isinstance(each.function, Function)}
        self._asked = {each.name: "" for each in metrics} | {name: own.digest for name, own in self._own.items()}
        self._dependencies: dict[str, dict[str, Dependencies]] = {}
        self._planned: Sequence[Row] = []
        self._names: dict[str, list[Row]] = {}
        self._next_rewrite = 0.0
        found = [[] if wipe else _read_keyed(folder / name) for name in (FOLDS, SUPERSEDED)]
        self._deleted = [row["key"] for rows in found for row in rows if planned_key(row) in renewed]
        self._current, self._old = ([row for row in rows if planned_key(row) not in renewed] for rows in found)
        rows = self._current + self._old
        for name in self._own:
            if name in COLUMNS or any(row.get(name) and name not in _versions(row) for row in rows):
                raise DataError(f"{FOLDS} already has a column called {name!r}; give the metric another `name`")
        self._by_key: dict[str, Row] = {}
        for row in self._old + self._current:
            key = planned_key(row) if self.is_current(row) else row["key"]
            self._by_key[key] = self._without_stale_metrics(row, folder)
        self.rows = [self._without_stale_metrics(row, folder) for row in self._current]
        """Those in `folds.csv` when the folder was read."""
        foreign = [column for row in rows for column in row if column not in COLUMNS]
        self._columns = (*COLUMNS[:-1], *dict.fromkeys([*self._own, *foreign]), "key")

    def has(self, key: str) -> bool:
        return key in self._by_key

    def lacks_metric(self, key: str) -> bool:
        """Return whether a finished cell must be computed again for a metric that is asked for."""
        return self.has(key) and self._lacks_metric(self._by_key[key])

    def is_finished(self, key: str) -> bool:
        """Return whether the store has all that the config asks of this cell."""
        cell = self._cells[key]
        if not self.has(key) or (self.lacks_metric(key) and not cell.method.spec.control):
            return False
        return not cell.save_scores or self._artifact(self._by_key[key]["key"], ".npz", self.lenders.get(key)).is_file()

    def is_current(self, row: Row, folder: Path | None = None) -> bool:
        """Return whether the row is of a planned cell, and all that its code used is as it was."""
        if (cell := self._cells.get(planned_key(row))) is None:
            return False
        return self._still_hold(row.get(DEPENDENCIES, ""), deciding_code(cell), folder or self.folder)

    def has_same_damage(self, row: Row, cell: Cell) -> bool:
        """Return whether all that the cell's own damage used for this row is as it was."""
        code = deciding_code(cell).get("damage")
        return code is None or self._still_hold(row.get(DEPENDENCIES, ""), {"damage": code}, self.folder)

    def count_stale(self) -> int:
        """Count the finished cells whose dependencies have changed since they were computed."""
        return sum(not self.is_current(self._by_key[key]) for key in self._cells if self.has(key))

    def seconds(self, key: str) -> float:
        """Return what a finished cell took."""
        try:
            return sum(float(self._by_key[key].get(column) or 0) for column in ("tune_seconds", "fit_seconds"))
        except ValueError:
            raise DataError(f"{self.folder / FOLDS}: the times in the row with key {key} are not numbers") from None

    def borrow(self, lender: Path, row: Row) -> None:
        """Count another folder's row as finished here, if it is current. `begin` copies it, with its artifacts."""
        if not self.is_current(row, lender):
            return
        wanted = {*COLUMNS, *(self._asked.keys() & _versions(row))}  # its other columns may mean anything
        row = self._without_stale_metrics({name: value for name, value in row.items() if name in wanted}, lender)
        if not self.has(key := planned_key(row)) or (self.lacks_metric(key) and not self._lacks_metric(row)):
            self._by_key[key], self.lenders[key] = row, lender

    def begin(self, planned: Sequence[Row]) -> int:
        """Make `folds.csv` hold the finished cells among those planned, and count the rows that are set aside.

        A planned row has what is known beforehand: the cell's names, its condition and its key.
        """
        self.begun, self._planned = True, planned
        self._delete_old_files()
        for dependencies in list(self._dependencies.values()):
            self._keep_dependencies(dependencies)
        for key, lender in self.lenders.items():
            for path in (self._artifact(self._by_key[key]["key"], suffix, lender) for suffix in (".json", ".npz")):
                if path.is_file():
                    write_atomically(self._artifact(path.stem, path.suffix), path.read_bytes())
        for names in planned:
            self._names.setdefault(names["key"], []).append(names)
        used = {self._by_key[key]["key"] for key in self._names if self.has(key)}
        stale = [row for row in self._current if row["key"] not in used]
        if stale or not all(map(self.has, self._names)) or any(map(self.lacks_metric, self._names)):
            # If this run is stopped, they would otherwise stand beside rows that they do not describe.
            for name in TABLES:
                (self.folder / "tables" / name).unlink(missing_ok=True)
        # In this order every row is in one file or the other at every moment.
        write_rows(self.folder / SUPERSEDED, self._columns, self._old + stale)
        self.tidy()
        kept = {row["key"]: row for row in self._old + stale if row["key"] not in used}
        write_rows(self.folder / SUPERSEDED, self._columns, kept.values())
        write_rows(self.folder / FAILURES, FAILURE_COLUMNS, [])
        return len(stale)

    def save(self, key: str, outcome: Outcome) -> None:
        # Artifacts go first: the row is what marks the cell as finished.
        by_role = {role: outcome.used[role] for role in deciding_code(self._cells[key])}
        dependencies, before = self._keep_dependencies(by_role), self._by_key.get(key, {})
        row = before | as_row(outcome.values) | {DEPENDENCIES: dependencies, "key": mixed(key, dependencies)}
        if self._asked:
            versions = _versions(before) | self._asked
            for name, own in self._own.items():
                used = self._keep_dependencies({name: outcome.used[f"metric {name}"]})
                versions[name] = f"{own.digest} {used}".strip()
            row[VERSIONS] = json.dumps(versions, sort_keys=True)
        if outcome.extras:
            write_atomically(self._artifact(row["key"], ".json"), json.dumps(outcome.extras, sort_keys=True).encode())
        if outcome.scores:
            buffer = io.BytesIO()
            np.savez_compressed(buffer, allow_pickle=False, **outcome.scores)
            write_atomically(self._artifact(row["key"], ".npz"), buffer.getvalue())
        if not before:
            append_rows(self.folder / FOLDS, self._columns, [_named(row, names) for names in self._names[key]])
            self._by_key[key] = row
        elif self.lacks_metric(key) or before["key"] != row["key"]:
            self._by_key[key] = row
            # This writes the whole file, so it gets a tenth of the time at most. The run ends with a `tidy`.
            if (start := time.monotonic()) >= self._next_rewrite:
                self.tidy()
                self._next_rewrite = start + 10 * (time.monotonic() - start)

    def fail(self, key: str, outcome: Outcome) -> None:
        error = " ".join(outcome.error.split())
        details = as_row({"error": error, "grid_point": outcome.point, "traceback": outcome.traceback})
        append_rows(self.folder / FAILURES, FAILURE_COLUMNS, [names | details for names in self._names[key]])

    def tidy(self) -> None:
        """Put the rows in the plan's order, so that the file does not depend on which worker was faster."""
        rows = (_named(self._by_key[names["key"]], names) for names in self._planned if self.has(names["key"]))
        write_rows(self.folder / FOLDS, self._columns, rows)

    def _artifact(self, name: str, suffix: str, folder: Path | None = None) -> Path:
        return (folder or self.folder) / "artifacts" / f"{name}{suffix}"

    def _keep_dependencies(self, dependencies: Mapping[str, Dependencies]) -> str:
        """Write the list of what some code used, and return its digest. An empty list needs neither."""
        if not (listed := {role: used for role, used in dependencies.items() if used}):
            return ""
        self._dependencies[name := digest(listed)] = listed
        write_atomically(self._artifact(name, ".json"), json.dumps(listed, indent=1, sort_keys=True).encode())
        return name

    def _still_hold(self, name: str, codes: Mapping[str, Code], folder: Path) -> bool:
        """Return whether the dependencies with this digest are as they were. A lost list vouches for nothing."""
        if name and name not in self._dependencies:
            with suppress(OSError, ValueError):
                if digest(listed := json.loads(self._artifact(name, ".json", folder).read_bytes())) == name:
                    self._dependencies[name] = listed
        if (listed := self._dependencies.get(name)) is None:
            return not name
        return all(code.is_current(listed.get(role, {})) for role, code in codes.items())

    def _lacks_metric(self, row: Row) -> bool:
        """An empty value is no lack if it was asked for: the metric did not apply."""
        noted = _versions(row)
        return any(name not in noted and (name in self._own or not row.get(name)) for name in self._asked)

    def _without_stale_metrics(self, row: Row, folder: Path) -> Row:
        """Drop the values that another version of a function gave, and the note of a column that is gone."""
        noted, stale = _versions(row), []
        for name, function in self._own.items():
            code, _, dependencies = noted.get(name, "").partition(" ")
            if code != self._asked[name] or not self._still_hold(dependencies, {name: function.code}, folder):
                stale.append(name)
        kept = {name: version for name, version in noted.items() if name in row and name not in stale}
        return row if kept == noted else row | dict.fromkeys(stale, "") | {VERSIONS: json.dumps(kept)}

    def _delete_old_files(self) -> None:
        """Delete the drafts of a killed run, and what `--fresh` discards."""
        names = self._deleted
        wiped = [path for path in (self.folder / FOLDS, self.folder / SUPERSEDED) if self._wipe and path.exists()]
        for path in wiped:
            names += re.findall(DIGEST, path.read_text("latin-1"))  # it may be too damaged to parse
        artifacts = [self._artifact(name, suffix) for name in names for suffix in (".json", ".npz")]
        for path in (*wiped, *artifacts, *self.folder.glob(DRAFTS), *self.folder.glob(f"artifacts/{DRAFTS}")):
            path.unlink(missing_ok=True)


def _named(row: Row, names: Row) -> Row:
    return row | names | {"key": row["key"]}


def _versions(row: Row) -> dict[str, str]:
    try:
        return {name: str(version) for name, version in json.loads(row.get(VERSIONS) or "{}").items()}
    except (ValueError, AttributeError):
        raise DataError(f"{FOLDS}: {VERSIONS} is damaged in the row with key {row['key']}; delete the row") from None


def _read_keyed(path: Path) -> list[Row]:
    rows = read_rows(path)
    if not all(row.get("key") for row in rows):
        raise DataError(f"{path} has rows without a key, which no run can resume; restore it, or choose another --out")
    return rows


def identity(row: Row) -> tuple[str, ...]:
    return tuple(row[column] for column in IDENTITY)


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


def locked(folder: Path) -> AcquireReturnProxy:
    """Keep other runs out during a `with`. Where the file system has flock, any end of this process frees the lock."""
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            try:
                return FileLock(folder / ".run.lock").acquire(timeout=0)
            except OSError as error:
                # filelock falls back to a marker file by itself only on ENOSYS, and NFS answers with these.
                if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
                    raise
                return SoftFileLock(folder / ".run.marker").acquire(timeout=0)
        except Timeout as error:
            raise DataError(
                f"another run is writing to {folder}; wait for it, or choose another --out. "
                f"If that run was killed, delete {error.lock_file}"
            ) from None
