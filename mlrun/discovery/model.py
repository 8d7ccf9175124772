"""A model that a user keeps: training it, tagging new rows with it, and measuring it on tagged ones."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from pydantic import InstanceOf, TypeAdapter
from scipy import sparse

from mlrun.arrays import Array, csr
from mlrun.data.catalogue.fetch import is_offline
from mlrun.data.cells import spelling_key
from mlrun.data.dataset import LABEL_DTYPE, Dataset
from mlrun.data.load import load_dataset, load_rows
from mlrun.data.source import user_path
from mlrun.data.text_options import vectors_of, with_vectors
from mlrun.discovery import model_file
from mlrun.discovery.output import output_path, write_output
from mlrun.discovery.quality import Quality, notable_scores, precision_cuts
from mlrun.discovery.untagged import Untagged, settle_untagged
from mlrun.errors import DataError
from mlrun.methods.base import LARGEST_FEATURE
from mlrun.methods.numerics.features import Features
from mlrun.methods.stack import Stack
from mlrun.methods.stack.evidence import NamedFeatures
from mlrun.methods.stack.labels import copy_groups
from mlrun.protocol.preparation import Preparation, Steps
from mlrun.protocol.scaling import Numbers, stored
from mlrun.text.embedding import load_encoder
from mlrun.text.names import NameMatcher, StemCounts, spoken
from mlrun.wording import listing, plural

if TYPE_CHECKING:
    from pandas import DataFrame

LEAST_ROWS = 10
SAME_EMBEDDER = 0.98  # the cosine between its vectors of one text; processors round a quantised model differently
PROBE = "A sentence whose vector tells this embedding model from others."
_HABITS = "tag_separator", "encoding", "skip_rows"  # that another file with the same columns may not share
TAG_OPTIONS = "labels", "tags", "variables", "text", "id", *_HABITS
"""The options of `load_dataset` that lead to a file's tags."""
_LAYOUT_OPTIONS = "separator", "decimal", "encoding", "header", "sheet", "skip_rows"

NewRows: TypeAlias = "str | os.PathLike[str] | DataFrame | Sequence[str] | Dataset"


@dataclass(frozen=True, eq=False)
class Columns:
    """How the training file was read, as far as new rows must be read in the same way. See `Dataset`."""

    feature_names: list[str]
    text_columns: tuple[str, ...]
    id_column: str | None
    categories: dict[str, list[str]]
    decimal_marks: dict[str, str]
    blank_is_no: dict[str, bool]
    layout: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Dataset) -> Self:
        text = data.text_columns or (() if data.texts is None else ("text",))
        columns = data.id_column, data.categories, data.decimal_marks, data.blank_is_no, data.layout
        return cls(data.feature_names, text, *columns)


@dataclass(frozen=True, eq=False)
class Embedder:
    name: str
    """A folder, or a name on Hugging Face with its revision."""
    text: str
    vector: Numbers
    """Of `text`. It tells whether a model is still the same one."""


@dataclass(frozen=True, eq=False)
class Model:
    """Stack, with all that it takes to read and prepare new rows as the training rows were.

    A model's file holds these fields by name. Those that format 1 lacks have defaults.
    """

    stack: InstanceOf[Stack]
    tags: list[str]
    columns: Columns
    steps: Steps
    embedder: Embedder | None
    """None without vectors, and with a user's own."""
    best_is_right: float
    """The share of the tagged training rows that have their best-scored tag, each scored without its own tags."""
    matcher: NameMatcher | None = None
    """None without a text."""
    precision_cuts: list[float] | None = None
    """The lowest cuts that gave a held-out precision of 1%, 2% and so on, as far as any did."""
    tag_options: dict[str, Any] = field(default_factory=dict)
    """The options that said where the training file's tags are. A file to evaluate on is read with them too."""
    quality: InstanceOf[Quality] | None = None
    """On the training rows, each scored without its own tags. It is not saved."""

    @classmethod
    def fit(cls, data: Dataset, preparation: Preparation, stack: Stack) -> Self:
        """Fit `stack` to the recorded labels. `preparation` may have been learned from only some of the rows."""
        X = preparation.X if preparation.X.shape[0] == len(data.Y) else preparation.transform(data)
        tags, Y = data.label_names, data.recorded_labels
        features, matcher, embedder, meanings = Features(X), None, None, None
        if data.embedder:
            name = load_encoder(data.embedder, is_offline()).name
            embedder = Embedder(name, PROBE, vectors_of([PROBE], data.embedder)[0])
            meanings = vectors_of(list(map(spoken, tags)), data.embedder)
        if data.texts is not None and preparation.vocabulary:
            counts = StemCounts(data.texts, preparation.vocabulary.language)
            matcher = NameMatcher.fit(counts, tags)
            features = NamedFeatures(X, matcher.match(counts), meanings)
        stack.fit(features, Y, data.known)

        held_out = notable_scores(stack.held_out_, _blank_rows(data, features), stack.threshold_)
        best_is_right = float(Y[np.arange(len(Y)), stack.held_out_.argmax(axis=1)][Y.any(axis=1)].mean())
        quality = Quality.of(tags, Y, held_out > max(stack.threshold_, 0), data.known)
        cuts, columns = precision_cuts(held_out, Y, data.known), Columns.of(data)
        return cls(stack, tags, columns, preparation.steps, embedder, best_is_right, matcher, cuts, quality=quality)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Raises DataError for a file that is no model, a damaged one, or one of a newer format."""
        with model_file.unpacked(user_path(path)) as (fields, arrays):
            model = TypeAdapter(cls).validate_python(fields | {"stack": Stack.from_arrays(arrays)})
            row = model._empty_rows(1)  # it can be scored only if the parts fit together
            if model._features(row).d != model.stack.n_features_in_ or model.decide(row)[0].shape != row.Y.shape:
                raise ValueError("its arrays are for other features or tags")
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """An earlier model there is replaced, but no other file."""
        fields = TypeAdapter(Model).dump_python(self, exclude={"stack", "quality"})
        write_output(output_path(path, mark=model_file.MARK), model_file.pack(fields, self.stack.to_arrays()))

    def read(self, rows: NewRows, embed: str | os.PathLike[str] | None = None, **options: Any) -> Dataset:
        """New rows from a file, a DataFrame or a list of texts. `options` are those of `load_rows`.

        `embed` is the rows' vectors if the model learned from a user's own, or the new place of its embedding model.
        """
        like = replace(self._empty_rows(0), vectors=None)
        if embed and not self.steps.dimensions:
            raise DataError("The model was trained without embeddings. Leave out --embed.")
        if isinstance(rows, list | tuple):
            if like.feature_names or not all(isinstance(text, str) for text in rows):
                raise DataError("A list must hold texts, for a model of text alone. Give a file or a DataFrame.")
            rows = replace(self._empty_rows(len(rows)), name="the texts", texts=list(rows), vectors=None)
        data = rows if isinstance(rows, Dataset) else load_rows(rows, like, **options)
        if data.feature_names != like.feature_names or (data.texts is None) != (like.texts is None):
            wanted = listing([*like.text_columns, *like.feature_names])
            raise DataError(f"{data.name} has other features than the model: {wanted}. Give its file instead.")
        if self.steps.dimensions and (embed or data.vectors is None):
            if not (source := embed or (self.embedder and self.embedder.name)):
                raise DataError(f"The model learned from your own vectors. Give those of {data.name} with --embed.")
            data = with_vectors(data, source)
        if self.embedder and data.embedder:
            vector, trained = vectors_of([self.embedder.text], data.embedder)[0], self.embedder
            if vector.shape != trained.vector.shape or vector @ trained.vector < SAME_EMBEDDER:
                raise DataError(f"{data.embedder} does not give the embeddings that {trained.name} gave in training.")
        return data

    def scores(self, rows: NewRows) -> Array:
        """Rows x `tags`: the probability of each."""
        return self.decide(self.read(rows))[0]

    def blank(self, rows: NewRows) -> Array:
        """Tell which rows have no word or value that the model knows."""
        data = self.read(rows)
        return _blank_rows(data, self._features(data))

    def decide(self, rows: Dataset, top_k: int | None = None, cut: float | None = None) -> tuple[Array, Array]:
        """For rows that were `read`, return each tag's probability, and whether the row gets the tag."""
        features = self._features(rows)
        scores = self.stack.predict_proba(features) if features.n else np.empty((0, len(self.tags)))
        if top_k:
            return scores, np.argsort(-scores, axis=1, kind="stable").argsort(axis=1) < top_k
        is_likely = scores > (self.stack.threshold_ if cut is None else cut)
        return scores, is_likely & ~_blank_rows(rows, features)[:, None]

    def predict(
        self, rows: NewRows, top_k: int | None = None, precision: float | None = None, threshold: float | None = None
    ) -> list[dict[str, float]]:
        """Each row's tags with their scores, best first.

        By default they are those above a cut that was fitted for F1. A blank row gets tags only with `top_k`.
        """
        cut, predicted = self._cut(top_k, precision, threshold), []
        for scores, chosen in zip(*self.decide(self.read(rows), top_k, cut), strict=True):
            best = np.argsort(-scores, kind="stable")[: chosen.sum()]
            predicted.append({self.tags[tag]: float(scores[tag]) for tag in best})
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
        data = tagged if isinstance(tagged, Dataset) else self._with_tags(tagged, rows, options)
        scores, predicted = self.decide(rows, top_k, cut)
        if len(scores) != len(data.Y):
            raise DataError(f"{data.name} has tags for {plural(len(data.Y), 'row')}, but {len(scores):,} rows to tag.")
        used = list(compress(data.label_names, data.recorded_labels.sum(axis=0)))
        learned = set(map(spelling_key, self.tags))
        new = [tag for tag in used if spelling_key(tag) not in learned]
        if new == used:
            raise DataError(f"No row of {data.name} has one of the model's tags, which are {listing(self.tags)}.")
        data, sentence = settle_untagged(data, untagged, np.where(self.blank(rows), 0, scores.max(axis=1)))
        notices = [*rows.notices, sentence] if sentence else [*rows.notices]
        if new:
            notices.append(f"The model lacks {plural(len(new), 'tag')}, whose rows count as missed: {listing(new)}.")
        Y, known = _labels_named(data, self.tags + new)
        return replace(Quality.of(self.tags + new, Y, predicted, known), notices=tuple(notices))

    def _with_tags(self, file: "str | os.PathLike[str] | DataFrame", rows: Dataset, options: dict[str, Any]) -> Dataset:
        """Read a file's tags as in training. If its own habits give more of the model's tags, follow those."""
        says_where = "tags" in options or "labels" in options
        trained = {name: value for name, value in self.tag_options.items() if name in _HABITS or not says_where}
        if self.columns.layout.get("header") is False:
            trained["header"] = False
        afresh = {name: value for name, value in trained.items() if name not in _HABITS}
        readings, errors = [], []
        for attempt in [trained] if trained == afresh else [trained, afresh]:
            try:
                readings.append(load_dataset(file, **attempt | options))
            except DataError as error:
                errors.append(error)
        if not readings:
            raise errors[-1]
        return max(readings, key=lambda data: (len(data.Y) == len(rows.Y), _labels_named(data, self.tags)[0].sum()))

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
        if (cuts := self.precision_cuts) is None:
            raise DataError("This older model does not know its precision. Train it again, or give --threshold.")
        if (percent := max(math.ceil(round(100 * precision, 6)), 1)) > len(cuts):
            raise DataError(f"No cut reached a precision of {precision:g} in training. The best was {len(cuts) / 100}.")
        return cuts[percent - 1]

    def _features(self, rows: Dataset) -> Features:
        X = self.steps.apply(rows).copy()
        stored(X).clip(-LARGEST_FEATURE, LARGEST_FEATURE, out=stored(X))
        if self.matcher is None:
            return Features(X)
        return NamedFeatures(X, self.matcher.match(StemCounts(rows.texts or [], self.matcher.language)))

    def _empty_rows(self, count: int) -> Dataset:
        """Make rows with the columns of the training data, and nothing in them."""
        return Dataset(
            name="the model",
            X=sparse.csr_array((count, len(self.columns.feature_names))),
            Y=np.zeros((count, len(self.tags)), LABEL_DTYPE),
            label_names=self.tags,
            texts=[""] * count if self.columns.text_columns else None,
            vectors=np.zeros((count, self.steps.dimensions), np.float32) if self.steps.dimensions else None,
            **vars(self.columns),
        )


def train(data: Dataset, seed: int = 0, untagged: Untagged = "auto") -> Model:
    """Learn every tag of `data`. The model holds no record of any of its rows."""
    if not data.recorded_labels.any():
        raise DataError(f"No row of {data.name} has a label to learn from.")
    data, sentence = settle_untagged(data, untagged)
    data = _labelled_rows(data)
    if len(data.Y) < LEAST_ROWS:
        raise DataError(f"Training needs at least {LEAST_ROWS} rows, and {data.name} has {len(data.Y)}. {sentence}")
    model = Model.fit(data, _preparation(data), Stack(keep_rows=False, random_state=seed))
    assert model.quality is not None
    notices = [sentence] if sentence else []
    if lone := list(compress(model.tags, (model.quality.given > 0) & (model.stack.evidence_.positives == 0))):
        fate = "are known only by their names" if model.matcher else "are not learned"
        notices.append(f"To keep rows out of the model, tags that only one row has {fate}: {listing(lone, 3)}.")
    return replace(model, quality=replace(model.quality, notices=tuple(notices)))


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
    position = {spell(name): column for spell in (spelling_key, str) for column, name in enumerate(data.label_names)}
    columns = [position.get(tag, position.get(spelling_key(tag), -1)) for tag in tags]
    Y = np.pad(data.recorded_labels, ((0, 0), (0, 1)))[:, columns]
    return Y, None if data.known is None else np.column_stack([data.known, data.known.all(axis=1)])[:, columns]


def _blank_rows(rows: Dataset, features: Features) -> Array:
    """Tell which rows give the model nothing to go by: no known word, no tag's name, no vector and no other value."""
    values = csr(rows.X)
    gaps = sparse.csr_array((np.isnan(values.data), values.indices, values.indptr), values.shape).sum(axis=1)
    blank = gaps == values.shape[1]
    if rows.embedder:
        return blank & np.array([not text.strip() for text in rows.texts or []], bool)
    blank &= (features.X[:, values.shape[1] :] != 0).sum(axis=1) == 0
    if isinstance(features, NamedFeatures):
        blank &= features.matches[0].sum(axis=1) == 0
    return blank
