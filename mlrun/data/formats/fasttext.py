"""fastText's training files: a text on each line, with its labels among the words as `__label__name`."""

import re
import unicodedata
from dataclasses import replace

import numpy as np

from mlrun.data.dataset import Dataset
from mlrun.data.features import assemble
from mlrun.data.frame import Column, Frame
from mlrun.data.labels import Target, label_matrix
from mlrun.data.source import Source
from mlrun.errors import DataError
from mlrun.wording import plural

# People also put commas between the labels, and between them and the text.
_LABEL = re.compile(r"(?<![^\s,])__label__(\S*?)(?:,(?=__label__)|\s*,(?!\S)|(?!\S))\s*")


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
            labels, text = _LABEL.findall(line), _LABEL.sub("", line).strip()
            if "" in labels or "," in "".join(labels) or "__label__" in " ".join([text, *labels]):
                raise DataError(f"{source.name} line {number}: write each label as one word, with no comma in it.")
            if labels or text:
                rows.append(labels)
                texts.append(text)
        if empty := len(lines) + before - len(texts):
            notices.append(f"Skipped {plural(empty, 'empty line')} in {source.name}.")
    name, codes = sources[0].name, np.arange(len(texts), dtype=float)[:, np.newaxis]
    return Frame(name, [Column("text", "string", texts)], codes, lambda _: name, before or None, notices), rows
