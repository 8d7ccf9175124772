"""Training a model, and tagging new rows with it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from mlrun.arrays import Array
from mlrun.data import Dataset, load_rows
from mlrun.data.raw.source import FORMAT_BY_SUFFIX, user_path
from mlrun.data.text_options import vectors_of, with_vectors
from mlrun.discovery import model_file
from mlrun.discovery.finder import recorded_labels
from mlrun.discovery.findings import row_names
from mlrun.discovery.model_file import Columns, Description, Embedder
from mlrun.discovery.output import SEPARATOR, csv_bytes, output_path
from mlrun.errors import DataError
from mlrun.files import write_atomically, writing_to
from mlrun.methods.stack import Stack
from mlrun.protocol import Preparation
from mlrun.wording import listing

if TYPE_CHECKING:
    from pandas import DataFrame

LEAST_ROWS = 10
SAME_EMBEDDER = 0.98  # the cosine between its vectors of one text; processors round a quantised model differently
PROBE = "A sentence whose vector tells this embedding model from others."

NewRows: TypeAlias = "str | os.PathLike[str] | DataFrame | Sequence[str] | Dataset"


@dataclass(frozen=True, eq=False)
class Model:
    """Stack, with all that it takes to read and prepare new rows as the training rows were."""

    description: Description
    stack: Stack

    @property
    def tags(self) -> list[str]:
        return self.description.tags

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Raises DataError for a file that is no model, a damaged one, or one of a newer format."""
        return cls(*model_file.read_model(user_path(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """An earlier model there is replaced, but no other file."""
        with writing_to(file := model_path(path)):
            write_atomically(file, model_file.pack(self.description, self.stack))

    def read(self, rows: NewRows, embed: str | os.PathLike[str] | None = None, **options: Any) -> Dataset:
        """New rows from a file, a DataFrame or a list of texts. `options` are those of `load_rows`.

        `embed` is the rows' vectors if the model learned from a user's own, or the new place of its embedding model.
        """
        about, like = self.description, replace(self.description.blank_rows(0), vectors=None)
        if embed and not about.steps.dimensions:
            raise DataError("The model was trained without embeddings. Leave out --embed.")
        if isinstance(rows, list | tuple):
            if like.feature_names or not all(isinstance(text, str) for text in rows):
                raise DataError("A list must hold texts, for a model of text alone. Give a file or a DataFrame.")
            rows = replace(about.blank_rows(len(rows)), name="the texts", texts=list(rows), vectors=None)
        data = rows if isinstance(rows, Dataset) else load_rows(rows, like, **options)
        if data.feature_names != like.feature_names or (data.texts is None) != (like.texts is None):
            wanted = listing([*like.text_columns, *like.feature_names])
            raise DataError(f"{data.name} has other features than the model: {wanted}. Give its file instead.")
        if about.steps.dimensions and (embed or data.vectors is None):
            if not (source := embed or (about.embedder and about.embedder.name)):
                raise DataError(f"The model learned from your own vectors. Give those of {data.name} with --embed.")
            data = with_vectors(data, source)
        if about.embedder and data.embedder:
            _check_embedder(about.embedder, data.embedder)
        return data

    def scores(self, rows: NewRows) -> Array:
        """Rows x `tags`: the probability of each."""
        data = self.read(rows)
        if not len(data.Y):
            return np.empty((0, len(self.tags)))
        return self.stack.predict_proba(self.description.steps.apply(data))

    def predict(self, rows: NewRows, top_k: int | None = None) -> list[dict[str, float]]:
        """Each row's tags with their scores, best first: those above the model's threshold, or the `top_k` best."""
        if top_k is not None and top_k < 1:
            raise DataError(f"top_k must be 1 or more, and not {top_k}.")
        predicted = []
        for scores in self.scores(rows):
            count = top_k or np.count_nonzero(scores > self.stack.threshold_)
            predicted.append({self.tags[at]: float(scores[at]) for at in np.argsort(-scores, kind="stable")[:count]})
        return predicted


def train(data: Dataset, seed: int = 0) -> Model:
    """Learn every tag of `data` from all its rows."""
    Y = recorded_labels(data)
    if len(Y) < LEAST_ROWS:
        raise DataError(f"Training needs at least {LEAST_ROWS} rows, and {data.name} has {len(Y)}.")
    if not (tagged := Y.any(axis=1)).any():
        raise DataError(f"No row of {data.name} has a label to learn from.")
    # Stack scales columns by their content. Beside words, though, it would take a column with many zeros for a word.
    preparation = Preparation(data, "none" if data.texts is None else "standard", terms=True, word_scaling="tfidf")
    stack = Stack(random_state=seed).fit(preparation.X, Y, data.known)
    right = Y[np.arange(len(Y)), stack.confidences_.argmax(axis=1)][tagged].mean()
    embedder = Embedder(data.embedder, PROBE, vectors_of([PROBE], data.embedder)[0]) if data.embedder else None
    return Model(Description(data.label_names, Columns.of(data), preparation.steps, embedder, float(right)), stack)


def model_path(out: str | os.PathLike[str]) -> Path:
    """Where a model would be saved. Refuses a file that is no model."""
    return output_path(out, mark=model_file.MARK)


def _check_embedder(trained: Embedder, model: str) -> None:
    vector = vectors_of([trained.text], model)[0]
    if vector.shape != trained.vector.shape or vector @ trained.vector < SAME_EMBEDDER:
        raise DataError(f"{model} does not give the embeddings that {trained.name} gave in training.")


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
