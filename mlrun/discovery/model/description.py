"""All of a model but Stack's arrays. A saved model holds these fields by name, as JSON."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from mlrun.data.dataset import LABEL_DTYPE, Dataset
from mlrun.protocol.preparation import Steps
from mlrun.protocol.scaling import Numbers


@dataclass(frozen=True, eq=False)
class Columns:
    """How the training file was read, as far as new rows must be read in the same way. See `Dataset`."""

    feature_names: list[str]
    text_columns: tuple[str, ...]
    id_column: str | None
    categories: dict[str, list[str]]
    decimal_marks: dict[str, str]
    blank_is_no: dict[str, bool]

    @classmethod
    def of(cls, data: Dataset) -> Self:
        text = data.text_columns or (() if data.texts is None else ("text",))
        return cls(data.feature_names, text, data.id_column, data.categories, data.decimal_marks, data.blank_is_no)


@dataclass(frozen=True, eq=False)
class Embedder:
    name: str
    """On Hugging Face, or a folder."""
    text: str
    vector: Numbers
    """Of `text`. It tells whether a model is still the same one."""


@dataclass(frozen=True, eq=False)
class Description:
    tags: list[str]
    columns: Columns
    steps: Steps
    embedder: Embedder | None
    """None without vectors, and with a user's own."""
    best_is_right: float
    """The share of the tagged training rows that have their best-scored tag, each scored without its own tags."""

    def __post_init__(self) -> None:
        columns, words = self.steps.columns, self.steps.words
        if (len(columns.means) if columns else 0) != len(self.columns.feature_names):
            raise ValueError("it prepares other columns than it reads")
        if bool(words) != bool(self.columns.text_columns):
            raise ValueError("its words and its text columns do not go together")
        if words:
            vocabulary = words.vocabulary
            if not len(vocabulary.words) + len(vocabulary.phrases) == len(vocabulary.names) == len(words.scaler.scale):
                raise ValueError("its words, their names and their weights differ in number")

    def blank_rows(self, count: int) -> Dataset:
        """Rows with the columns of the training data, and nothing in them."""
        return Dataset(
            name="the model",
            X=sparse.csr_array((count, len(self.columns.feature_names))),
            Y=np.zeros((count, len(self.tags)), LABEL_DTYPE),
            label_names=self.tags,
            texts=[""] * count if self.steps.words else None,
            vectors=np.zeros((count, self.steps.dimensions), np.float32) if self.steps.dimensions else None,
            **vars(self.columns),
        )
