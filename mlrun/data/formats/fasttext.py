"""fastText's training files: a text on each line, with its labels among the words as `__label__name`."""

import re
import unicodedata

import numpy as np

from mlrun.data import limits
from mlrun.data.dataset import LABEL_DTYPE, Dataset
from mlrun.data.frame import Column, Frame
from mlrun.data.source import Options, Source
from mlrun.errors import DataError
from mlrun.wording import plural

_TEXT_COLUMN = "text"
# People also put commas between the labels, and between them and the text.
_LABEL = re.compile(r"(?<![^\s,])__label__(\S*?)(?:,(?=__label__)|\s*,(?!\S)|(?!\S))\s*")


def read_fasttext(sources: list[Source], options: Options) -> Dataset:
    options.allow_only("a fastText file, whose lines name their labels", "encoding")
    notices: list[str] = []
    parts = [_read_lines(source, notices) for source in sources]
    rows = [row for part in parts for row in part]
    column_of = {name: index for index, name in enumerate(sorted({name for labels, _ in rows for name in labels}))}
    if not column_of or not any(text for _, text in rows):
        raise DataError(f"{sources[0].name} has no labels or no text. A line reads: __label__a __label__b some words")
    limits.check_labels(len(rows), len(column_of), sources[0].name)
    Y = np.zeros((len(rows), len(column_of)), dtype=LABEL_DTYPE)
    for row, (labels, _) in enumerate(rows):
        Y[row, [column_of[name] for name in labels]] = 1
    return Dataset(
        name=sources[0].name,
        X=np.empty((len(rows), 0)),
        Y=Y,
        feature_names=[],
        label_names=list(column_of),
        texts=[text for _, text in rows],
        train_rows=len(parts[0]) if len(parts) > 1 else None,
        notices=tuple(notices),
        label_origin="the words that start with __label__",
        text_columns=(_TEXT_COLUMN,),
        layout={"format": "fastText"},
    )


def read_text_frame(source: Source) -> Frame:
    """The texts alone, for rows to predict for."""
    notices: list[str] = []
    texts = [text for _, text in _read_lines(source, notices)]
    column, codes = Column(_TEXT_COLUMN, "string", texts), np.arange(len(texts), dtype=float)[:, np.newaxis]
    return Frame(source.name, [column], codes, lambda row: f"{source.name} row {row + 1}", notices=notices)


def _read_lines(source: Source, notices: list[str]) -> list[tuple[list[str], str]]:
    """The labels and the text of each line that is not empty."""
    lines = unicodedata.normalize("NFC", source.text(notices)).rstrip().split("\n")
    rows = []
    for number, line in enumerate(lines, 1):
        labels, text = _LABEL.findall(line), _LABEL.sub("", line).strip()
        if "" in labels or "," in "".join(labels) or "__label__" in " ".join([text, *labels]):
            raise DataError(
                f"{source.name} line {number}: write each label as one word, as in __label__late, with no comma in it."
            )
        if labels or text:
            rows.append((labels, text))
    if len(rows) < len(lines):
        notices.append(f"Skipped {plural(len(lines) - len(rows), 'empty line')} in {source.name}.")
    return rows
