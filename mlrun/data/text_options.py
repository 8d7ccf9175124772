"""The options `stop_words` and `embed`, which add to a dataset of any format."""

import io
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from mlrun.arrays import Array
from mlrun.data.catalogue.fetch import data_folder, is_offline
from mlrun.data.dataset import Dataset
from mlrun.data.source import read_file, user_path
from mlrun.decoding import decode_text
from mlrun.errors import DataError
from mlrun.progress import Report, progress_bar, silent
from mlrun.text import DEFAULT_MODEL
from mlrun.wording import plural

StopWords: TypeAlias = str | os.PathLike[str] | Sequence[str]
Embed: TypeAlias = bool | str | os.PathLike[str]

_VECTOR_FILES = ".npy", ".csv", ".tsv", ".txt"


def with_stop_words(data: Dataset, stop_words: StopWords | None) -> Dataset:
    """`stop_words` is a list, words with commas between them, or a file of words in which # starts a comment."""
    if stop_words is None:
        return data
    if data.texts is None:
        raise DataError(f"The option `stop_words` needs a text column, and {data.name} has none.")
    if isinstance(stop_words, str) and ("," in stop_words or not stop_words) and not os.path.isfile(stop_words):
        stop_words = stop_words.split(",")
    if isinstance(stop_words, str | os.PathLike):
        path = user_path(stop_words)
        lines = decode_text(path.name, read_file(path)).splitlines()
        stop_words = [word for line in lines for word in line.partition("#")[0].replace(",", " ").split()]
    return replace(data, stop_words=tuple(sorted({word.strip() for word in stop_words} - {""})))


def with_vectors(data: Dataset, embed: Embed | None) -> Dataset:
    """`embed` is True for the default model, a model's name or folder, or a file with a vector for each row."""
    if embed is None or embed is False:
        return data
    model = DEFAULT_MODEL if embed is True else os.fspath(embed)
    path = user_path(model)
    if path.is_file() or (path.suffix.lower() in _VECTOR_FILES and not path.is_dir()):
        return replace(data, vectors=_own_vectors(path, data), embedder=None)
    if data.texts is None:
        raise DataError(f"An embedding model needs a text column, and {data.name} has none.")
    model = str(path.resolve()) if path.is_dir() else model
    with progress_bar() as report:
        return replace(data, vectors=vectors_of(data.texts, model, report), embedder=model)


def vectors_of(texts: Sequence[str], model: str, report: Report = silent) -> Array:
    from mlrun.text.embedding import embed_texts

    return embed_texts(texts, model, data_folder() / "embeddings", is_offline(), report)


def _own_vectors(path: Path, data: Dataset) -> Array:
    content, rows = read_file(path), len(data.Y)
    try:
        if content.startswith(np.lib.format.MAGIC_PREFIX):
            vectors = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False).astype(np.float64)
        else:
            vectors = _table_of_numbers(decode_text(path.name, content), data)
    except (ValueError, TypeError, MemoryError, SyntaxError) as error:
        raise DataError(f"{path.name} is not a file of vectors ({error}). Give .npy, or CSV with numbers.") from None
    if vectors.ndim != 2 or len(vectors) != rows or vectors.shape[1] < 2:
        wanted = f"a vector for each of the {plural(rows, 'row')} of {data.name}, in the same order"
        raise DataError(f"{path.name} must hold {wanted}. Its shape is {vectors.shape}.")
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise DataError(f"Vector {finite.argmin() + 1} of {path.name} has a missing or infinite value.")
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def _table_of_numbers(text: str, data: Dataset) -> Array:
    """A first line of headings is left out. So is a first column of the data's identifiers, or of row numbers."""
    separator = next((mark for mark in "\t;," if mark in text), None)
    lines = (text if separator == "," else text.replace(",", ".")).splitlines()
    if not any(lines):
        raise ValueError("it is empty")
    cells = np.loadtxt(lines, dtype=object, delimiter=separator, quotechar='"', comments=None, ndmin=2)
    heading = len(cells) == len(data.Y) + 1 and not any("." in cell for cell in cells[0])
    cells = cells[int(heading) :]
    first, ids = cells[:, 0].tolist(), data.row_ids or []
    if sorted(first) == sorted(ids) and first != ids:
        position = {name: row for row, name in enumerate(first)}
        return cells[[position[name] for name in ids], 1:].astype(np.float64)
    counted = [[str(start + row) for row in range(len(first))] for start in (0, 1)]
    return cells[:, int(first in (ids, *counted)) :].astype(np.float64)
