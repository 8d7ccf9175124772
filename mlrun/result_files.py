"""What the writer and the readers of a result folder agree on."""

import csv
import io
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NotRequired

from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict  # pydantic cannot read Python 3.11's own

from mlrun import revisions
from mlrun.decoding import decode_text
from mlrun.errors import DataError

FORMAT_VERSION = 1
KEY_LENGTH = 20
IDENTITY = ("dataset", "condition", "method", "repeat", "fold")
FOLDS, SUPERSEDED, FAILURES, MANIFEST = "folds.csv", "superseded.csv", "failures.csv", "run.json"
TABLES = ("summary.csv", "ranks.csv", "friedman.csv", "nemenyi.csv", "notes.txt")
"""The files that mlrun writes in `tables/`."""

Row = dict[str, str]
_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d+([eE][-+]?\d+)?)$")


class DatasetRecord(TypedDict):
    name: str
    digest: str
    rows: int
    features: int
    labels: int
    cardinality: float
    synthetic: bool
    candidates: NotRequired[bool]
    train_rows: NotRequired[int | None]
    own_folds: NotRequired[int]
    folds_digest: NotRequired[str]
    label_positions: NotRequired[dict[str, int]]
    conditions: list[str]
    condition_digests: NotRequired[dict[str, str]]


class DamageRecord(TypedDict):
    """These are also columns of folds.csv."""

    missing_rate: float
    masked_rate: NotRequired[float]
    single_positive: NotRequired[int]
    false_labels: float
    false_kind: NotRequired[str | None]
    candidates: NotRequired[int]
    flip_rate: NotRequired[float]
    damage: NotRequired[str | None]
    train_share: NotRequired[float]


class ConditionRecord(DamageRecord):
    name: str
    unobserved: float | None
    sweep: dict[str, Any] | None


class MetricRecord(TypedDict):
    """A user's metric, which has a column of its name."""

    name: str
    better: Literal["higher", "lower"]
    predictions: NotRequired[bool]
    """Whether it judges 0/1 predictions."""


@dataclass(frozen=True)
class MethodRecord:
    label: str
    estimator: str
    control: bool
    params: dict[str, Any] = field(default_factory=dict)
    dataset_params: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The parameters that are fixed on a dataset, and so not searched there."""
    grid: dict[str, list[Any]] = field(default_factory=dict)
    walks_from: dict[str, Any] = field(default_factory=dict)
    """The default value of each axis of the grid that has one."""
    sweep: dict[str, Any] | None = None


class Environment(TypedDict, total=False):
    mlrun: str
    package: str
    libraries: dict[str, str]
    hardware: dict[str, Any]


class Manifest(Environment):
    """run.json: the plan, and the environment of the last run that computed something."""

    format_version: int
    name: NotRequired[str]
    config: NotRequired[dict[str, Any]]
    split: NotRequired[str]
    datasets: list[DatasetRecord]
    repeats: int
    folds: int
    skipped: NotRequired[dict[str, str]]
    conditions: list[ConditionRecord]
    methods: list[MethodRecord]
    metrics: NotRequired[list[MetricRecord]]
    outdated: NotRequired[list[tuple[str, str]]]
    """Each dataset and method with rows of an earlier config or code, which a run of other cells has kept."""
    earlier: NotRequired[list[Environment]]
    published: NotRequired[bool]
    """Marks the studies that come with mlrun, as against a user's own runs."""


def as_row(values: Mapping[str, object]) -> Row:
    return {column: _as_text(value) for column, value in values.items()}


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        return json.dumps(value, sort_keys=True, default=lambda other: getattr(other, "tolist", other.__str__)())
    # A metric that does not apply is None or NaN. Python's floats print with every digit they need.
    return "" if value is None or value != value else str(value)


def read_manifest(folder: Path) -> Manifest | None:
    if not (path := folder / MANIFEST).exists():
        return None
    try:
        found = json.loads(_content(path))
        if (version := found["format_version"]) <= FORMAT_VERSION:
            return TypeAdapter(Manifest).validate_python(found)
    except ValidationError as error:
        cause = ", ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:3])
    except (ValueError, TypeError, KeyError) as error:
        cause = str(error) if isinstance(error, ValueError) else "it has no format_version"
    else:
        raise DataError(f"{path} has format version {version}, and this mlrun reads {FORMAT_VERSION}; upgrade mlrun")
    raise DataError(f"{path} is not a run's record ({cause}); restore it, or move it away")


def read_rows(path: Path) -> list[Row]:
    """Read folds.csv, superseded.csv or failures.csv, as mlrun wrote it or a spreadsheet saved it again."""
    content = _content(path)
    try:
        return _rows(content, path)
    except DataError:
        # A run may be writing the last line, or a power cut may have torn it or left zeros in its place.
        ended, newline, last = content.rpartition(b"\n")
        if newline or ",".join(IDENTITY).encode().startswith(last.rstrip(b"\0")):
            with suppress(DataError):
                return _rows(ended + newline, path)
        raise


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.exists() else b""
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None


def _rows(content: bytes, path: Path) -> list[Row]:
    text = decode_text(str(path), content).replace("\ufeff", "")
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    header: list[str] = []
    rows = []
    try:
        for fields in filter(any, lines):
            if not header or set(fields) >= set(IDENTITY):  # files that were joined repeat their header
                header = fields
                if absent := [column for column in IDENTITY if column not in header]:
                    raise DataError(f"{path} lacks the column {', '.join(absent)}; restore it, or move it away")
                continue
            row = dict(zip(header, fields, strict=True))
            if separator != ",":
                row |= {name: _DECIMAL_COMMA.sub(r"\1.\2", row[name]) for name in header if name not in IDENTITY}
            if path.name != FAILURES:  # the first release recorded no revisions
                row |= {column: row.get(column) or "1" for column in revisions.COLUMNS}
            rows.append(row)
        if rows and header[-1] == "key" and text[-1] not in "\r\n" and len(rows[-1]["key"]) != KEY_LENGTH:
            raise csv.Error
    except DataError:
        raise
    except (csv.Error, ValueError):
        advice = "delete the line and its cell will run again"
        raise DataError(f"{path}, line {lines.line_num} is damaged; {advice}") from None
    return rows
