"""`revise`: a user's own file, with the decisions of a review applied."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlrun.data import load_dataset, rewrite_labels
from mlrun.data.formats.detect import detect_format
from mlrun.data.formats.table.opening import TABLE_FORMATS
from mlrun.data.raw.source import FORMAT_BY_SUFFIX, open_sources, uncompressed, user_path
from mlrun.discovery.output import output_path
from mlrun.discovery.review.changes import Pairs, find_changes
from mlrun.discovery.review.reading import read_review
from mlrun.errors import DataError
from mlrun.files import write_atomically, writing_to


@dataclass(frozen=True)
class Revision:
    added: Pairs
    removed: Pairs
    new_tags: dict[str, int]
    """The tags that the data did not have, each with its number of rows."""
    decisions: int
    """How many lines of the review had one."""
    notices: list[str]


def table_suffix(data: str | os.PathLike[str]) -> str | None:
    """The suffix of a table that can be revised. None for any other data."""
    path = user_path(data)
    sources = open_sources(path) if any(map(os.path.isfile, (path, *path.parents))) else []
    return sources[0].suffix if len(sources) == 1 and detect_format(sources[0]) in TABLE_FORMATS else None


def revise(
    data: str | os.PathLike[str],
    review: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    **options: Any,
) -> Revision:
    """Write `data` to `out` with the tags that `review` accepts, and nothing else changed.

    Args:
        data: The table that was searched.
        review: The review file, as CSV or xlsx.
        out: The new file, of the same format as `data`. It is never one of the inputs.
        overwrite: Whether another file at `out` may be replaced.
        options: How `load_dataset` read the data for the search.

    Raises:
        DataError: A decision is unclear, or is about a row that the data does not have. Nothing is written.
    """
    target = output_path(out, [data, review, options.get("labels")])
    dataset, lines = load_dataset(data, **options), read_review(user_path(review))
    _check_format(data, Path(out))
    notices: list[str] = []
    add, remove = find_changes(lines, dataset, notices)
    position = {name: label for label, name in enumerate(dataset.label_names)}
    add = {(row, name) for row, name in add if name not in position or not dataset.Y[row, position[name]]}
    content = rewrite_labels(data, sorted(add), sorted(remove), notices=notices, **options)
    with writing_to(target):
        if not overwrite and target.exists() and target.read_bytes() != content:
            raise DataError(f"{out} exists. Choose another --out, or replace it with --overwrite.")
        write_atomically(target, content)
    new_tags = Counter(sorted(name for _, name in add if name not in position))
    return Revision(add, remove, dict(new_tags), sum(bool(line.decision) for line in lines), notices)


def _check_format(data: str | os.PathLike[str], out: Path) -> None:
    suffix, given = table_suffix(data), out.suffix.lower()
    if suffix is None:
        raise DataError(f"Only a CSV, TSV, xlsx, Parquet or JSON file can be revised, and {data} is none.")
    packed = given == ".zip" or uncompressed(out.name).name != out.name
    if packed or (given != suffix and FORMAT_BY_SUFFIX.get(given) and FORMAT_BY_SUFFIX.get(suffix)):
        raise DataError(f"The revised file has the format of {data}, uncompressed, so --out should end in {suffix}.")
