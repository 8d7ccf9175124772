"""From a dataset's rows to the features that methods see: fill gaps, count words, scale."""

from dataclasses import dataclass

from scipy import sparse

from mlrun.arrays import Array, Matrix, compact, csr, dense
from mlrun.data.dataset import Dataset
from mlrun.errors import DataError
from mlrun.protocol.scaling import ColumnSteps, Scaler, check_scaling, fit_scaler
from mlrun.protocol.settings import Scaling
from mlrun.text.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class WordSteps:
    vocabulary: Vocabulary
    scaler: Scaler


@dataclass(frozen=True, eq=False)
class Steps:
    """All that it takes to prepare further rows, as plain values. Saved models hold these fields by name."""

    columns: ColumnSteps | None
    words: WordSteps | None
    dimensions: int
    """Of the vectors."""
    is_sparse: bool

    def apply(self, data: Dataset, rows: Array | None = None) -> Matrix:
        X, texts, vectors = _select(data, rows)
        if (given := 0 if vectors is None else vectors.shape[1]) != self.dimensions:
            raise DataError(f"The rows of {data.name} need vectors of {self.dimensions} numbers, and have {given}.")
        words = self.words.scaler(self.words.vocabulary.count(texts)) if self.words and texts is not None else None
        X = _beside(self.columns(X) if self.columns else None, words, vectors)
        return csr(X) if self.is_sparse else dense(X)


class Preparation:
    """Everything learned about the features from the given rows (default: all). `X` is those rows, prepared.

    Its columns are the dataset's own, then words, then the vectors, which are left as they are. With `terms`, words
    lose their inflections, phrases count too, and markup does not. Words follow `scaling`, or else `word_scaling`.
    """

    def __init__(
        self,
        data: Dataset,
        scaling: Scaling = "auto",
        rows: Array | None = None,
        *,
        terms: bool = False,
        word_scaling: Scaling | None = None,
    ) -> None:
        self.feature_names = list(data.feature_names)
        self.vocabulary: Vocabulary | None = None
        (X, texts, vectors), columns, words, weights = _select(data, rows), None, None, None
        if texts is not None:
            self.vocabulary, counts = Vocabulary.learn(texts, data.stop_words, terms)
            if not self.vocabulary.names:
                raise DataError(f"{data.name}: the text column has no usable words in the training rows")
            self.feature_names += self.vocabulary.names
            scaler = fit_scaler(counts, word_scaling or ("tfidf" if scaling == "auto" else scaling))
            words, weights = WordSteps(self.vocabulary, scaler), scaler(counts)
        if X.shape[1]:
            X = compact(X)
            check_scaling(data.name, X, scaling)
            words_beside = 0.0 if weights is None else weights.size / X.shape[0]
            columns = ColumnSteps.fit(X, data.scaling if scaling == "auto" else scaling, words_beside)
        self.dimensions = 0 if vectors is None else vectors.shape[1]
        """Of the vectors."""
        self.feature_names += [f"vector[{number + 1}]" for number in range(self.dimensions)]
        self.X = compact(_beside(columns(X) if columns else None, weights, vectors))
        self.steps = Steps(columns, words, self.dimensions, sparse.issparse(self.X))

    def transform(self, data: Dataset, rows: Array | None = None) -> Matrix:
        """Prepare other rows, of this dataset or of one with the same columns."""
        return self.steps.apply(data, rows)


def _beside(*blocks: Matrix | None) -> Matrix:
    parts = [block for block in blocks if block is not None]
    return parts[0] if len(parts) == 1 else sparse.hstack([csr(part) for part in parts], format="csr")


def _select(data: Dataset, rows: Array | None) -> tuple[Matrix, list[str] | None, Array | None]:
    if rows is None:
        return data.X, data.texts, data.vectors
    texts = None if data.texts is None else [data.texts[row] for row in rows]
    return data.X[rows], texts, None if data.vectors is None else data.vectors[rows]
