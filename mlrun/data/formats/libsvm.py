"""LIBSVM multi-label files, and the Extreme Classification ones that add a line of sizes."""

import re
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy import sparse

from mlrun.data import limits
from mlrun.data.cells import blocks, parse_bulk, parse_number, rows_from_pairs
from mlrun.data.dataset import LABEL_DTYPE, Dataset, as_features
from mlrun.data.source import Options, Source
from mlrun.errors import DataError
from mlrun.wording import plural, quoted

_SIZES = re.compile(r"([0-9]{1,12})\s+([0-9]{1,12})\s+([0-9]{1,12})")
_INDEX = re.compile(r"\+?([0-9]{1,12})(\.0*)?")
_LABELS = re.compile(r"([^\s:,]++(?:\s*,\s*[^\s:,]++)*,?(?:\s+|$))?(?:qid:\S+\s*)?")


@dataclass(frozen=True)
class Part:
    """One file, with indices as it writes them."""

    X: sparse.csr_array
    labels: list[list[int]]
    sizes: tuple[int, int] | None
    """The declared numbers of features and labels."""


def read_libsvm(sources: list[Source], options: Options) -> Dataset:
    options.allow_only("a LIBSVM file, whose rows start with their labels", "encoding")
    notices: list[str] = []
    parts = [read_part(source, notices) for source in sources]
    name, sizes = sources[0].name, parts[0].sizes
    if sizes != parts[-1].sizes:
        raise DataError(f"The first lines of {name} and {sources[-1].name} must declare the same sizes.")
    X = sparse.vstack([part.X for part in parts], format="csr")
    rows = [row for part in parts for row in part.labels]
    used = np.fromiter(chain.from_iterable(rows), dtype=np.int64)
    if not used.size or not X.nnz:
        raise DataError(f"{name} has no labels or no features. A row reads: 2,5 1:0.5 7:1")
    if sizes:
        first, labels = 0, np.arange(sizes[1])
    else:
        first, labels = min(X.indices.min(), 1), np.unique(used)
        X = X[:, : X.indices.max() + 1]
        # Gaps in a run of numbers are labels without positives; scattered numbers are only names.
        if labels[-1] <= 2 * len(labels):
            labels = np.arange(min(labels[0], 1), labels[-1] + 1)
        notices.append(
            f"The file declares no sizes, so features were taken to run from {first} to {X.shape[1] - 1} "
            f"and labels from {labels[0]} to {labels[-1]}."
        )
    limits.check_labels(len(rows), len(labels), name)
    Y = np.zeros((len(rows), len(labels)), dtype=LABEL_DTYPE)
    Y[np.repeat(np.arange(len(rows)), [len(row) for row in rows]), np.searchsorted(labels, used)] = 1
    return Dataset(
        name=name,
        X=as_features(X[:, first:]),
        Y=Y,
        feature_names=[f"feature{index}" for index in range(first, X.shape[1])],
        label_names=[f"label{index}" for index in labels],
        train_rows=len(parts[0].labels) if len(parts) > 1 else None,
        notices=tuple(notices),
        label_origin="the numbers that start each row",
    )


def read_part(source: Source, notices: list[str]) -> Part:
    text = source.text(notices).removesuffix("\n")
    lines = {
        number: line.partition("#")[0].strip()
        for number, line in enumerate(text.split("\n"), 1)
        if not line.lstrip().startswith("#")
    }
    rows = {number: line for number, line in lines.items() if line}
    start = next(iter(rows), 0)
    sizes = None
    if header := _SIZES.fullmatch(rows.get(start, "")):
        count, sizes = int(header[1]), (int(header[2]), int(header[3]))
        limits.WIDTH.check(max(sizes), f"The width that {source.name} declares")
        del rows[start]
        if count != len(rows):  # a row with no labels and no features is an empty line
            filled, rows = len(rows), {number: line for number, line in lines.items() if number > start}
            if count != len(rows):
                raise DataError(
                    f"{source.name} line {start} declares {plural(count, 'row')}, but {filled:,} follow. "
                    "The file is cut short, or its first line is wrong."
                )
    elif empty := sum(start < number < max(rows, default=0) for number in lines.keys() - rows.keys()):
        notices.append(f"Skipped {plural(empty, 'empty line')} in {source.name}.")
    if not rows:
        raise DataError(f"{source.name} has no rows.")

    places = [f"{source.name} line {number}" for number in rows]
    labels, bodies = [], []
    for line, where in zip(rows.values(), places, strict=True):
        head = _LABELS.match(line)
        assert head is not None  # every part of the pattern is optional
        labels.append(_read_labels(head[1] or "", where, sizes))
        bodies.append(line[head.end() :])
    width = sizes[0] if sizes else limits.WIDTH.value
    X = [_read_features(bodies[part], places[part], width, bool(sizes)) for part in blocks(bodies)]
    return Part(sparse.vstack(X, format="csr"), labels, sizes)


def _read_labels(text: str, where: str, sizes: tuple[int, int] | None) -> list[int]:
    labels = []
    for word in text.replace(",", " ").split():
        if not (found := _INDEX.fullmatch(word)):
            raise DataError(
                f"{where} has the label {quoted(word)}. A multi-label row starts with the numbers of its "
                "labels, as in 2,5 1:0.5 7:1; this may be binary or regression data."
            )
        labels.append(int(found[1]))
    if sizes and labels and max(labels) >= sizes[1]:
        raise DataError(f"{where} has label {max(labels)}, but {sizes[1]} are declared, counting from 0.")
    return labels


def _read_features(bodies: list[str], places: list[str], width: int, declared: bool) -> sparse.csr_array:
    counts = [body.count(":") for body in bodies]
    pairs = parse_bulk(" ".join(filter(None, bodies)) + " ", ": ", sum(counts))
    rows = None if pairs is None else rows_from_pairs(pairs, counts, width)
    if rows is not None:
        return rows
    checked = [_read_pairs(body, where, width, declared) for body, where in zip(bodies, places, strict=True)]
    pairs = np.array([pair for row in checked for pair in row.items()], dtype=float).reshape(-1, 2)
    rows = rows_from_pairs(pairs, counts, width)
    assert rows is not None  # the slow reader names every fault
    return rows


def _read_pairs(body: str, where: str, width: int, declared: bool) -> dict[int, float]:
    values: dict[int, float] = {}
    for word in body.split():
        key, _, text = word.partition(":")
        found, value = _INDEX.fullmatch(key), np.nan if text == "?" else parse_number(text)
        if not found or value is None or np.isinf(value):
            raise DataError(f"{where} has {quoted(word)} where index:value belongs, with a finite value.")
        index = int(found[1])
        limits.WIDTH.check(index + 1, f"{where}: index {index}")
        if declared and index >= width:
            raise DataError(f"{where} sets feature {index}, but {width} are declared, counting from 0.")
        if index in values:
            raise DataError(f"{where} sets index {index} twice. Keep one of the values.")
        values[index] = value
    return values
