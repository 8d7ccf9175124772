"""A user's own folds, from a column of the data or from a file beside it."""

import csv
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from mlrun.arrays import Array
from mlrun.data.dataset import Dataset
from mlrun.data.source import read_file, reading, user_path
from mlrun.decoding import decode_text
from mlrun.errors import DataError
from mlrun.wording import listing, plural, quoted

_TEST = {"test", "testing"}
_ALWAYS_TRAINING = {"-1", "train", "training", "val", "valid", "validation", "dev"}


def is_file_name(folds: str | os.PathLike[str]) -> bool:
    return not isinstance(folds, str) or folds.lower().endswith((".csv", ".tsv", ".txt"))


def number_folds(cells: Sequence[str], origin: str, notices: list[str]) -> Array:
    """The fold in which each row is tested, from 0 in the order of the folds' names; -1 for never."""
    names = [_name(cell) for cell in cells]
    if "" in names:
        raise DataError(f"{origin} gives no fold for row {names.index('') + 1} of the data.")
    counts = Counter(names)
    tested = sorted(counts.keys() - _ALWAYS_TRAINING, key=lambda name: (len(name), name))
    if not tested or len(counts) == 1 or (_TEST & set(tested) and len(tested) > 1):
        raise DataError(f"{origin} holds {listing(sorted(counts))}. Give `train` and `test`, or two or more folds.")
    numbered = any(name.isdigit() for name in tested)
    if odd := [name for name in tested if not name.isdigit() and name not in _TEST and (numbered or counts[name] == 1)]:
        row = names.index(odd[0])
        raise DataError(f"{origin} gives {quoted(cells[row])} for row {row + 1} of the data, which is no fold.")
    position = {name: fold for fold, name in enumerate(tested)}
    folds = np.array([position.get(name, -1) for name in names])
    never = f" {plural(int((folds < 0).sum()), 'row')} will only be trained on." if (folds < 0).any() else ""
    notices.append(f"{origin} gives {plural(len(tested), 'test fold')}: {listing(tested)}.{never}")
    return folds


def with_folds_file(data: Dataset, file: str | os.PathLike[str]) -> Dataset:
    """The file has a line for each row: its fold, or its identifier and its fold. A header is optional."""
    path, notices = user_path(file), list(data.notices)
    lines = _without_index(_lines(path), data, path.name)
    cells = _by_identifier(lines, data, path.name) if lines[0][1:] else [line[0] for line in lines]
    first, *rest = map(_name, cells)
    if not lines[0][1:] and not first.isdigit() and first not in {*_TEST, *_ALWAYS_TRAINING, *rest}:
        del cells[0]  # a header
    if len(cells) != len(data.Y):
        raise DataError(f"{path.name} gives the folds of {plural(len(cells), 'row')}; the data has {len(data.Y):,}.")
    return replace(data, folds=number_folds(cells, path.name, notices), notices=tuple(notices))


def _lines(path: Path) -> list[list[str]]:
    """Read lines of one or two cells, without empty columns or the unnamed row numbers before two others."""
    texts = list(filter(str.strip, decode_text(path.name, read_file(path)).splitlines())) or [""]
    with reading(path.name, "CSV"):
        lines = [list(map(str.strip, line)) for line in csv.reader(texts, delimiter=max(",;\t", key=texts[0].count))]
    columns = list(filter(any, zip(*lines, strict=False)))
    columns = columns[1:] if len(columns) > 2 and not columns[0][0] else columns
    if len(set(map(len, lines))) > 1 or len(columns) not in (1, 2):
        raise DataError(f"Each line of {path.name} must hold a row's fold, or its identifier and its fold.")
    return list(map(list, zip(*columns, strict=True)))


def _without_index(lines: list[list[str]], data: Dataset, file: str) -> list[list[str]]:
    """A first column without a heading is the index that pandas and R write: identifiers, or else row numbers."""
    if len(lines[0]) == 1 or lines[0][0]:
        return lines
    index, ids = [line[0] for line in lines[1:]], (data.id_column and data.row_ids) or []
    for start in (0, 1):
        numbers = [str(start + row) for row in range(len(index))]
        if set(index) == set(numbers) and not (ids and set(ids) <= set(index)):
            return [line[1:] for line in sorted(lines[1:], key=lambda line: int(line[0]))]
        if index == numbers != ids and not str(data.id_column).startswith("Unnamed"):
            doubt = f"The first column of {file} could hold row numbers or the {data.id_column!r} of each row"
            raise DataError(f"{doubt}. Give it a heading if it holds identifiers, or else delete it.")
    if not set(ids) & set(index) and all(map(str.isdigit, index)) and index == sorted(index, key=int):
        return [line[1:] for line in lines]  # the numbers of rows that a filter left
    return lines


def _by_identifier(lines: list[list[str]], data: Dataset, file: str) -> list[str]:
    if data.id_column is None or data.row_ids is None:
        raise DataError(f"{file} has identifiers, and the data has none. Name their column with `id`.")
    if data.row_ids[0] in (second for _, second in lines) and data.row_ids[0] not in (first for first, _ in lines):
        lines = [line[::-1] for line in lines]
    folds: dict[str, str] = {}
    for identifier, fold in lines:
        if folds.setdefault(identifier, fold) != fold:
            raise DataError(f"{file} gives {quoted(identifier)} two folds.")
    if absent := [identifier for identifier in data.row_ids if identifier not in folds]:
        raise DataError(f"{file} gives no fold for the {quoted(data.id_column)} {listing(absent)}.")
    return [folds[identifier] for identifier in data.row_ids]


def _name(cell: str) -> str:
    """One spelling for `1`, `1.0` and `1e+00`, and for `Test` and `test`."""
    with suppress(ValueError):
        return "" if np.isnan(number := float(cell)) else f"{number:.15g}"
    return "" if cell.strip() in ("NA", "?") else cell.strip().casefold()
