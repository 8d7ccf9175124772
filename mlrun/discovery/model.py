"""A model that a user keeps: training it, tagging new rows with it, and measuring it on tagged ones."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from mlrun.arrays import Array
from mlrun.data import Dataset, load_dataset, load_rows
from mlrun.data.catalogue.fetch import is_offline
from mlrun.data.source import user_path
from mlrun.data.text_options import vectors_of, with_vectors
from mlrun.discovery import model_file
from mlrun.discovery.model_file import Columns, Description, Embedder
from mlrun.discovery.output import output_path
from mlrun.discovery.quality import Quality, notable_scores, precision_cuts
from mlrun.discovery.tagger import Tagger, blank_rows
from mlrun.discovery.untagged import Untagged, settle_untagged
from mlrun.errors import DataError
from mlrun.files import write_atomically, writing_to
from mlrun.methods.base import LARGEST_FEATURE
from mlrun.methods.stack import Stack
from mlrun.methods.stack.labels import copy_groups
from mlrun.protocol import Preparation
from mlrun.protocol.scaling import stored
from mlrun.text.embedding import load_encoder
from mlrun.wording import listing, plural

if TYPE_CHECKING:
    from pandas import DataFrame

LEAST_ROWS = 10
SAME_EMBEDDER = 0.98  # the cosine between its vectors of one text; processors round a quantised model differently
PROBE = "A sentence whose vector tells this embedding model from others."
TAG_OPTIONS = "labels", "tags", "tag_separator", "variables", "text", "id"
"""The options of `load_dataset` that lead to a file's tags."""
_LAYOUT_OPTIONS = "separator", "decimal", "encoding", "header", "sheet", "skip_rows"

NewRows: TypeAlias = "str | os.PathLike[str] | DataFrame | Sequence[str] | Dataset"


@dataclass(frozen=True, eq=False)
class Model:
    """Stack, with all that it takes to read and prepare new rows as the training rows were."""

    description: Description
    stack: Stack
    quality: Quality | None = None
    """On the training rows, each scored without its own tags. It is not saved."""

    @property
    def tags(self) -> list[str]:
        return self.description.tags

    @property
    def _tagger(self) -> Tagger:
        return Tagger(self.stack, self.description.steps, self.description.matcher)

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
        about, like = self.description, replace(self.description.empty_rows(0), vectors=None)
        if embed and not about.steps.dimensions:
            raise DataError("The model was trained without embeddings. Leave out --embed.")
        if isinstance(rows, list | tuple):
            if like.feature_names or not all(isinstance(text, str) for text in rows):
                raise DataError("A list must hold texts, for a model of text alone. Give a file or a DataFrame.")
            rows = replace(about.empty_rows(len(rows)), name="the texts", texts=list(rows), vectors=None)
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
        return self._tagger.scores(self.read(rows))[0]

    def blank(self, rows: NewRows) -> Array:
        """Which rows have no word or value that the model knows."""
        data = self.read(rows)
        return blank_rows(data, self._tagger.features(data))

    def predict(
        self, rows: NewRows, top_k: int | None = None, precision: float | None = None, threshold: float | None = None
    ) -> list[dict[str, float]]:
        """Each row's tags with their scores, best first.

        By default they are those above the cut with the best held-out F1. A blank row gets tags only with `top_k`.
        """
        cut, predicted = self._cut(top_k, precision, threshold), []
        for scores, blank in zip(*self._tagger.scores(self.read(rows)), strict=True):
            count = top_k or (0 if blank else np.count_nonzero(scores > cut))
            predicted.append({self.tags[at]: float(scores[at]) for at in np.argsort(-scores, kind="stable")[:count]})
        return predicted

    def evaluate(
        self,
        tagged: "str | os.PathLike[str] | DataFrame | Dataset",
        top_k: int | None = None,
        precision: float | None = None,
        threshold: float | None = None,
        untagged: Untagged = "auto",
        embed: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> Quality:
        """Compare the tags that some rows have with those that `predict` gives. `options` are `load_dataset`'s."""
        cut = self._cut(top_k, precision, threshold)
        rows = self.read(tagged, embed, **{name: options[name] for name in _LAYOUT_OPTIONS if name in options})
        data = tagged if isinstance(tagged, Dataset) else load_dataset(tagged, **self._as_in_training(options))
        scores, blank = self._tagger.scores(rows)
        if len(scores) != len(data.Y):
            raise DataError(f"{data.name} has tags for {plural(len(data.Y), 'row')}, but {len(scores):,} rows to tag.")
        used = list(compress(data.label_names, data.recorded_labels.sum(axis=0)))
        if set(used).isdisjoint(self.tags):
            raise DataError(f"No row of {data.name} has one of the model's tags, which are {listing(self.tags)}.")
        data, sentence = settle_untagged(data, untagged, np.where(blank, 0, scores.max(axis=1)))
        tags = list(dict.fromkeys([*self.tags, *used]))
        notices = [*rows.notices, sentence] if sentence else [*rows.notices]
        if new := tags[len(self.tags) :]:
            notices.append(f"The model lacks {plural(len(new), 'tag')}, whose rows count as missed: {listing(new)}.")
        if top_k:
            predicted = np.argsort(-scores, axis=1, kind="stable").argsort(axis=1) < top_k
        else:
            predicted = (scores > cut) & ~blank[:, None]
        Y, known = _labels_named(data, tags)
        return replace(Quality.of(tags, Y, predicted, known), notices=tuple(notices))

    def _as_in_training(self, options: dict[str, Any]) -> dict[str, Any]:
        """Add the options that the training file was read with, unless these say where the tags are."""
        if "tags" not in options and "labels" not in options:
            options = self.description.tag_options | options
        return {"header": False} | options if self.description.columns.layout.get("header") is False else options

    def _cut(self, top_k: int | None, precision: float | None, threshold: float | None) -> float:
        if sum(option is not None for option in (top_k, precision, threshold)) > 1:
            raise DataError("Give only one of --top-k, --precision and --threshold.")
        if top_k is not None and top_k < 1:
            raise DataError(f"top_k must be 1 or more, and not {top_k}.")
        for name, share in (("precision", precision), ("threshold", threshold)):
            if share is not None and not 0 <= share <= 1:
                raise DataError(f"--{name} goes from 0 to 1, such as 0.8, and cannot be {share:g}.")
        if precision is None:
            return self.stack.threshold_ if threshold is None else threshold
        if (cuts := self.description.precision_cuts) is None:
            raise DataError("This older model does not know its precision. Train it again, or give --threshold.")
        if (percent := max(math.ceil(round(100 * precision, 6)), 1)) > len(cuts):
            raise DataError(f"No cut reached a precision of {precision:g} in training. The best was {len(cuts) / 100}.")
        return cuts[percent - 1]


def train(data: Dataset, seed: int = 0, untagged: Untagged = "auto") -> Model:
    """Learn every tag of `data`. The model holds no record of any of its rows."""
    if not data.recorded_labels.any():
        raise DataError(f"No row of {data.name} has a label to learn from.")
    data, sentence = settle_untagged(data, untagged)
    data = _labelled_rows(data)
    if len(data.Y) < LEAST_ROWS:
        raise DataError(f"Training needs at least {LEAST_ROWS} rows, and {data.name} has {len(data.Y)}. {sentence}")
    tagger = Tagger.fit(data, _preparation(data), seed, keep_rows=False)
    stack, Y = tagger.stack, data.recorded_labels

    held_out = notable_scores(stack.held_out_, tagger.blank_in_training, stack.threshold_)
    quality = Quality.of(data.label_names, Y, held_out > max(stack.threshold_, 0), data.known)
    notices = [sentence] if sentence else []
    if lone := list(compress(data.label_names, (quality.given > 0) & (stack.evidence_.positives == 0))):
        fate = "are known only by their names" if tagger.matcher else "are not learned"
        notices.append(f"The model holds no row, so tags that only one row has {fate}: {listing(lone, 3)}.")
    best_is_right = float(Y[np.arange(len(Y)), stack.held_out_.argmax(axis=1)][Y.any(axis=1)].mean())
    description = Description(
        tags=data.label_names,
        columns=Columns.of(data),
        steps=tagger.steps,
        embedder=_embedder(data),
        best_is_right=best_is_right,
        matcher=tagger.matcher,
        precision_cuts=precision_cuts(held_out, Y, data.known),
    )
    return Model(description, stack, replace(quality, notices=tuple(notices)))


def model_path(out: str | os.PathLike[str]) -> Path:
    """Where a model would be saved. Refuses a file that is no model."""
    return output_path(out, mark=model_file.MARK)


def _labelled_rows(data: Dataset) -> Dataset:
    """The dataset without the rows whose labels are all unknown, so that not even their words reach the model."""
    if data.known is None or (kept := np.asarray(data.known.any(axis=1))).all():
        return data
    parts = {name: getattr(data, name) for name in ("X", "Y", "known", "candidates", "vectors")}
    parts = {name: part[kept] for name, part in parts.items() if part is not None}
    texts = None if data.texts is None else list(compress(data.texts, kept))
    return replace(data, **parts, texts=texts, row_ids=None, folds=None, train_rows=None)


def _preparation(data: Dataset) -> Preparation:
    if data.texts is None:  # Stack scales columns by their content
        too_large = (np.abs(stored(data.X)) > LARGEST_FEATURE).any()
        return Preparation(data, "standard" if too_large else "none")
    # A word must be in two texts to be kept, and the copies of a text count as one.
    firsts = np.sort(np.unique(copy_groups(data.X[:, :0], data.texts), return_index=True)[1])
    # Beside words, Stack would take an unscaled column with many zeros for a word.
    preparation = Preparation(data, "standard", firsts, terms=True, word_scaling="tfidf")
    words = preparation.X[:, len(data.feature_names) : len(preparation.feature_names) - preparation.dimensions]
    if (words != 0).sum(axis=0).max() < 2:
        raise DataError(f"No word is in two different texts of {data.name}, so there is nothing to learn from them.")
    return preparation


def _labels_named(data: Dataset, tags: list[str]) -> tuple[Array, Array | None]:
    """The labels of `data` and their mask, with these columns. A tag that it lacks is known where all are."""
    position = {name: column for column, name in enumerate(data.label_names)}
    columns = [position.get(tag, -1) for tag in tags]
    Y = np.pad(data.recorded_labels, ((0, 0), (0, 1)))[:, columns]
    return Y, None if data.known is None else np.column_stack([data.known, data.known.all(axis=1)])[:, columns]


def _embedder(data: Dataset) -> Embedder | None:
    if data.embedder is None:
        return None
    return Embedder(load_encoder(data.embedder, is_offline()).name, PROBE, vectors_of([PROBE], data.embedder)[0])


def _check_embedder(trained: Embedder, model: str) -> None:
    vector = vectors_of([trained.text], model)[0]
    if vector.shape != trained.vector.shape or vector @ trained.vector < SAME_EMBEDDER:
        raise DataError(f"{model} does not give the embeddings that {trained.name} gave in training.")
