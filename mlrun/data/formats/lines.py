"""Files whose lines name their own labels: LIBSVM, Extreme Classification (which adds sizes) and fastText."""

import math
import re
import unicodedata
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mlrun.data import limits
from mlrun.data.cells import blocks, by_index, csr_from_pairs, parse_number, parse_pairs
from mlrun.data.dataset import Dataset, as_features
from mlrun.data.features import assemble
from mlrun.data.frame import Column, Frame
from mlrun.data.labels import Target, label_matrix
from mlrun.data.source import Source
from mlrun.errors import DataError
from mlrun.wording import plural, quoted

_FORM = "A row starts with the numbers of its labels, as in 2,5 1:0.5 7:1"
_SIZES = re.compile(r"([0-9]{1,12})\s+([0-9]{1,12})\s+([0-9]{1,12})")
_INDEX = re.compile(r"\+?([0-9]{1,12})(\.0*)?")
_LABELS = re.compile(r"([^\s:,]++(?:\s*,\s*[^\s:,]++)*,?(?:\s+|$))?(?:qid:\S+\s*)?")
# People also put commas between the labels, and between them and the text.
_LABEL_WORD = re.compile(r"(?<![^\s,])__label__(\S*?)(?:,(?=__label__)|\s*,(?!\S)|(?!\S))\s*")


class Part(NamedTuple):
    """One file, with indices as it writes them."""

    X: sparse.csr_array
    labels: list[list[int]]
    sizes: tuple[int, int] | None
    """The declared numbers of features and labels."""


def read_libsvm(sources: list[Source]) -> Dataset:
    notices: list[str] = []
    parts = [read_part(source, notices) for source in sources]
    name, sizes, rows = sources[0].name, parts[0].sizes, [row for part in parts for row in part.labels]
    if sizes != parts[-1].sizes:
        raise DataError(f"The first lines of {name} and {sources[-1].name} must declare the same sizes.")
    X, labels = sparse.vstack([part.X for part in parts], format="csr"), sorted(set().union(*rows))
    if not labels or not X.nnz:
        raise DataError(f"{name} has no labels or no features. {_FORM}")
    features = range(sizes[0]) if sizes else range(min(X.indices.min(), 1), X.indices.max() + 1)
    # Gaps in a run of numbers are labels without positives; scattered numbers are only names.
    if sizes or labels[-1] <= 2 * len(labels):
        labels = list(range(sizes[1]) if sizes else range(min(labels[0], 1), labels[-1] + 1))
    if not sizes:
        taken = f"features were taken to run from {features[0]} to {features[-1]} and labels from {labels[0]}"
        notices.append(f"The file declares no sizes, so {taken} to {labels[-1]}.")
    return Dataset(
        name=name,
        X=as_features(X[:, features.start : features.stop]),
        Y=label_matrix(rows, labels, name),
        feature_names=[f"feature{index}" for index in features],
        label_names=[f"label{index}" for index in labels],
        train_rows=len(parts[0].labels) if len(parts) > 1 else None,
        notices=tuple(notices),
        label_origin="the numbers that start each row",
    )


def read_part(source: Source, notices: list[str]) -> Part:
    numbered = enumerate(source.text(notices).removesuffix("\n").split("\n"), 1)
    lines = {number: line.partition("#")[0].strip() for number, line in numbered if not line.lstrip().startswith("#")}
    rows = {number: line for number, line in lines.items() if line}
    start, sizes = next(iter(rows), 0), None
    if header := _SIZES.fullmatch(rows.get(start, "")):
        count, filled, sizes = int(header[1]), len(rows) - 1, (int(header[2]), int(header[3]))
        limits.WIDTH.check(max(sizes), f"The width that {source.name} declares")
        # A row with no labels and no features is an empty line.
        rows = {number: line for number, line in (rows if count == filled else lines).items() if number > start}
        if count != len(rows):
            raise DataError(f"{source.name} line {start} declares {plural(count, 'row')}, but {filled:,} follow.")
    elif empty := sum(start < number < next(reversed(rows), 0) for number in lines.keys() - rows.keys()):
        notices.append(f"Skipped {plural(empty, 'empty line')} in {source.name}.")
    if not rows:
        raise DataError(f"{source.name} has no rows.")

    places, labels, bodies = [f"{source.name} line {number}" for number in rows], [], []
    for line, where in zip(rows.values(), places, strict=True):
        _, head, body = _LABELS.split(line, maxsplit=1)
        words = (head or "").replace(",", " ").split()
        if odd := [word for word in words if not _INDEX.fullmatch(word)]:
            raise DataError(f"{where} has the label {quoted(odd[0])}; is it binary or regression data? {_FORM}")
        labels.append([int(float(word)) for word in words])
        if sizes and words and max(labels[-1]) >= sizes[1]:
            raise DataError(f"{where} has label {max(labels[-1])}, but {sizes[1]} are declared, counting from 0.")
        bodies.append(body)
    width = sizes[0] if sizes else limits.WIDTH.value
    X = [_read_features(bodies[part], places[part], width) for part in blocks(bodies)]
    return Part(sparse.vstack(X, format="csr"), labels, sizes)


def _read_features(bodies: list[str], places: list[str], width: int) -> sparse.csr_array:
    counts = [body.count(":") for body in bodies]
    if (rows := parse_pairs(" ".join(filter(None, bodies)) + " ", ": ", counts, width)) is not None:
        return rows
    pairs: list[tuple[int, float | None]] = []
    for body, where in zip(bodies, places, strict=True):
        words = [word.partition(":")[::2] for word in body.split()]
        values = [np.nan if text == "?" else parse_number(text) for _, text in words]
        for (key, _), word, value in zip(words, body.split(), values, strict=True):
            if not _INDEX.fullmatch(key) or value is None or math.isinf(value):
                raise DataError(f"{where} has {quoted(word)} where index:value belongs, with a finite value.")
        limits.WIDTH.check(max((float(key) + 1 for key, _ in words), default=0), f"An index in {where}")
        pairs += zip(by_index(words, width, where), values, strict=True)
    return csr_from_pairs(np.array(pairs, dtype=float).reshape(-1, 2), counts, width)


def read_fasttext(sources: list[Source]) -> Dataset:
    frame, rows = read_text_frame(sources)
    names = sorted(set().union(*rows))
    if not names or not any(frame.strings(0)):
        raise DataError(f"{frame.name} has no labels or no text. A line reads: __label__a __label__b some words")
    target = Target([], "the words that start with __label__", names, label_matrix(rows, names, frame.name))
    return replace(assemble(frame, target, {0: "text"}), layout={"format": "fastText"})


def read_text_frame(sources: list[Source]) -> tuple[Frame, list[list[str]]]:
    """Read the text and the labels of each line that is not empty."""
    notices: list[str] = []
    rows, texts = [], list[str]()
    for source in sources:
        lines, before = unicodedata.normalize("NFC", source.text(notices)).rstrip().split("\n"), len(texts)
        for number, line in enumerate(lines, 1):
            labels, text = _LABEL_WORD.findall(line), _LABEL_WORD.sub("", line).strip()
            if "" in labels or "," in "".join(labels) or "__label__" in " ".join([text, *labels]):
                raise DataError(f"{source.name} line {number}: write each label as one word, with no comma in it.")
            if labels or text:
                rows.append(labels)
                texts.append(text)
        if empty := len(lines) + before - len(texts):
            notices.append(f"Skipped {plural(empty, 'empty line')} in {source.name}.")
    name, codes = sources[0].name, np.arange(len(texts), dtype=float)[:, np.newaxis]
    return Frame(name, [Column("text", "string", texts)], codes, lambda _: name, before or None, notices), rows
