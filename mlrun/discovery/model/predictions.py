"""A model's predictions as a CSV file, with a line for each row."""

from collections.abc import Iterable
from pathlib import Path

from mlrun.data.dataset import Dataset
from mlrun.data.raw.source import FORMAT_BY_SUFFIX
from mlrun.discovery.findings import row_names
from mlrun.discovery.output import SEPARATOR, csv_bytes, output_path
from mlrun.errors import DataError
from mlrun.files import write_atomically, writing_to

_HEADING = rb"\A.*,predicted_tags,scores\r?\n"


def predictions_path(out: Path, inputs: Iterable[object]) -> Path:
    """Earlier predictions may be replaced, but no other file."""
    if out.suffix.lower() != ".csv" and FORMAT_BY_SUFFIX.get(out.suffix.lower()):
        raise DataError(f"Predictions are written as CSV, so --out should end in .csv, and not in {out.suffix}.")
    return output_path(out, inputs, _HEADING)


def as_csv(rows: Dataset, predicted: list[dict[str, float]]) -> bytes:
    heading, ids = row_names(rows)
    lines = (
        (name, SEPARATOR.join(tags), SEPARATOR.join(f"{score:.4f}" for score in tags.values()))
        for name, tags in zip(ids, predicted, strict=True)
    )
    return csv_bytes([(heading, "predicted_tags", "scores"), *lines])


def write_predictions(out: Path, rows: Dataset, predicted: list[dict[str, float]]) -> None:
    with writing_to(out):
        write_atomically(out, as_csv(rows, predicted))
