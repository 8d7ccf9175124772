"""A multi-label dataset, as every reader returns it, and its digest."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, Matrix, compact, csr, dense
from mlrun.errors import DataError

# Wide enough that `Y.T @ Y` and `Y - Y_other` are right: 8-bit labels overflow in silence past 127 rows.
LABEL_DTYPE = np.int32
UsualScaling: TypeAlias = Literal["auto", "unit-rows", "standard"]
DIGEST_LENGTH = 20
_BLOCK_VALUES = 2**22


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Features and labels, unscaled, with what the reader learned about them."""

    name: str
    X: Matrix
    """Rows x features in float64: an ndarray, or a `csr_array` with int32 indices. NaN is a missing value."""
    Y: Array
    """Rows x labels, dense 0/1 in int32. With `candidates`, these are the true labels."""
    feature_names: list[str]
    label_names: list[str]
    known: Array | None = None
    """False where a label's value was given as unknown; None when all are known."""
    candidates: Array | None = None
    """The candidate labels of a partial-label set, as a mask."""
    texts: list[str] | None = None
    """A text per row, turned into word features on each training fold. X may then have no columns."""
    train_rows: int | None = None
    """When the source has train and test parts: the number of leading rows that are the training part."""
    synthetic: bool = False
    notices: tuple[str, ...] = ()
    """What was dropped, filled in or ignored, each said once."""
    label_origin: str = ""
    """Where the labels were found, in words."""
    text_columns: tuple[str, ...] = ()
    """The columns that `texts` came from."""
    id_column: str | None = None
    """The name of the file's identifier column, if it has one."""
    row_ids: list[str] | None = None
    """For joining results to the file: the values of `id_column`, else a table's row numbers as a
    spreadsheet shows them. None when there is nothing better than a row's position."""
    categories: dict[str, list[str]] = field(default_factory=dict)
    """The values of each column of categories. With the next two, it lets new rows be read as these were."""
    decimal_marks: dict[str, str] = field(default_factory=dict)
    """The decimal mark of each column of a table, where one was given or needed."""
    blank_is_no: dict[str, bool] = field(default_factory=dict)
    """For each yes/no feature of a table, whether an empty cell means no or is missing."""
    stop_words: tuple[str, ...] | None = None
    """The words of `texts` that never become features. None stands for the usual ones of their language."""
    vectors: Array | None = None
    """An embedding per row, of length 1 and in float32. Its numbers become the last features."""
    embedder: str | None = None
    """The name or folder of the model that made `vectors`. None if they are the user's own."""
    folds: Array | None = None
    """The user's own: the fold, from 0, in which each row is tested; -1 for a row that is only trained on."""
    scaling: UsualScaling = "auto"
    """What `scaling: auto` stands for. Some datasets of the catalogue fix it."""
    layout: dict[str, Any] = field(default_factory=dict)
    """How the file was laid out, as JSON can hold it. `load_rows` reads new rows in the same way."""

    @property
    def recorded_labels(self) -> Array:
        """The labels as their owner has them, as a mask. In a partial-label set, these are the candidates."""
        return (self.Y if self.candidates is None else self.candidates) > 0

    @property
    def row_names(self) -> tuple[str, list[str]]:
        """The heading and the values that join results to the rows of the file."""
        return self.id_column or "row", self.row_ids or [str(row + 1) for row in range(len(self.Y))]

    @property
    def cardinality(self) -> float:
        """The mean number of labels on a row."""
        return float(self.Y.sum() / len(self.Y))

    @cached_property
    def digest(self) -> str:
        """A hash of the matrices and texts, without names or split. `run.json` records it, and keys hold it."""
        matrices = {"X": self.X, "Y": self.Y, "known": self.known, "candidates": self.candidates}
        given = [value for value in (self.stop_words, self.scaling) if value not in (None, "auto")]
        return digest([matrices_digest(matrices | {"vectors": self.vectors}), self.texts, *given])

    def __repr__(self) -> str:
        rows, features = self.X.shape
        text = " and text" if self.texts is not None else ""
        mark = ", synthetic" if self.synthetic else ""
        return f"Dataset({self.name!r}: {rows} rows, {features} features{text}, {self.Y.shape[1]} labels{mark})"


def as_features(values: Matrix) -> Matrix:
    """Give `values` the form of `Dataset.X`.

    The content alone decides between sparse and dense, so a dataset is the same in every file format.
    """
    X = compact(values)
    if isinstance(X, sparse.csr_array):
        X.sum_duplicates()
        X.eliminate_zeros()
    return X


def stack_rows(blocks: list[Matrix]) -> Matrix:
    """Stack blocks of rows; the result is sparse if any block is."""
    if any(sparse.issparse(block) for block in blocks):
        return sparse.vstack([csr(block) for block in blocks], format="csr")
    return np.vstack([dense(block) for block in blocks])


def digest(value: Any) -> str:
    """Hash anything that JSON can hold. The keys of stored results hold such hashes, so the recipe must not change."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:DIGEST_LENGTH]


def matrices_digest(matrices: Mapping[str, Matrix | None]) -> str:
    """Hash the values of matrices, whatever their type and whether they are dense or sparse."""
    return digest({name: _matrix_digest(matrix) for name, matrix in matrices.items() if matrix is not None})


def _matrix_digest(matrix: Matrix) -> list[Any]:
    rows = csr(matrix) if sparse.issparse(matrix) else np.atleast_2d(np.asarray(matrix))
    counts, columns, values = hashlib.sha256(), hashlib.sha256(), hashlib.sha256()
    step = max(1, rows.shape[0] if sparse.issparse(rows) else _BLOCK_VALUES // max(rows.shape[1], 1))
    for start in range(0, rows.shape[0], step):
        block = csr(rows[start : start + step]).copy()
        block.sum_duplicates()
        block.eliminate_zeros()
        block.data[np.isnan(block.data)] = np.nan  # NaN has many bit patterns
        counts.update(np.diff(block.indptr).astype("<i8").data)
        columns.update(block.indices.astype("<i8").data)
        values.update(block.data.astype("<f8").data)
    return [[int(size) for size in rows.shape], *(part.hexdigest() for part in (counts, columns, values))]


def pool(train: Dataset, test: Dataset) -> Dataset:
    """Join a training and a test part into one dataset, with the training rows first."""
    if train.train_rows is not None or test.train_rows is not None:
        raise DataError(f"{train.name} or {test.name} has its own train and test parts. Leave out `test`.")
    parts, notices = (train, test), train.notices + test.notices
    for what in ("feature", "label"):
        if (ours := getattr(train, f"{what}_names")) != (theirs := getattr(test, f"{what}_names")):
            raise DataError(f"In {train.name} and {test.name}, the {len(ours)} and {len(theirs)} {what}s differ.")
    known = np.vstack([np.ones(part.Y.shape, bool) if part.known is None else part.known for part in parts])
    partial = [part.candidates is not None for part in parts]
    if sum(partial) == 1:
        notices += ("Only one part has candidate labels; in the other, the true labels stand in for them.",)
    return replace(
        train,
        X=as_features(stack_rows([train.X, test.X])),
        Y=np.vstack([train.Y, test.Y]),
        known=None if known.all() else known,
        candidates=np.vstack([part.recorded_labels for part in parts]) if any(partial) else None,
        texts=train.texts + test.texts if train.texts and test.texts else None,
        row_ids=train.row_ids + test.row_ids if train.row_ids and test.row_ids else None,
        train_rows=len(train.Y),
        notices=notices,
    )
