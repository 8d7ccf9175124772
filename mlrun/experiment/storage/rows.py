"""The CSV files of a result folder: their columns, and writing them so that no stop leaves half a row."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from mlrun import revisions
from mlrun.errors import DataError
from mlrun.experiment.storage import versions
from mlrun.files import write_atomically
from mlrun.metrics.catalogue import METRIC_COLUMNS
from mlrun.result_files import IDENTITY, DamageRecord, Row, read_rows

COLUMNS = (
    *IDENTITY,
    *("unobserved", *DamageRecord.__annotations__, "estimator"),
    *METRIC_COLUMNS,
    *("params", "threshold", "rows_scored", "rows_skipped", "ignored_mask", "tune_seconds", "fit_seconds"),
    *revisions.COLUMNS,
    versions.COLUMN,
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
