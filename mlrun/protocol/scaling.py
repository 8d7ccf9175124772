"""Fill the gaps in columns and scale them. `auto` judges each column."""

from dataclasses import dataclass
from typing import Annotated, Self, TypeAlias

import numpy as np
from pydantic import PlainSerializer, PlainValidator
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler, normalize

from mlrun.arrays import Array, Matrix, csr, dense
from mlrun.errors import DataError
from mlrun.protocol.settings import Scaling

MOSTLY_FILLED = 0.75  # a column that is not 0 in more of the rows than this is a measurement, unless it is a flag
OUTSIZE = 20  # so is one whose values are this many times as large as those of the median sparse column
FEWEST_WORDS = 50  # and so are all, in a table that has fewer columns of counts than this
LARGEST_VALUE = 1e150  # the square of a larger one overflows
FARTHEST = 1e6  # a new row's scaled values are held within this, so that single precision can square them


def _vector(numbers: list[float]) -> Array:
    return np.asarray_chkfinite(numbers, float).reshape(len(numbers))


Numbers: TypeAlias = Annotated[Array, PlainValidator(_vector), PlainSerializer(np.ndarray.tolist)]
"""A vector, which is a list in JSON."""


def stored(X: Matrix) -> Array:
    """The values that X holds in memory: of a sparse matrix, those that are not 0."""
    return X if isinstance(X, np.ndarray) else X.data


def count_columns(X: Matrix) -> Array:
    """Which columns are counts or weights of words, and not measurements.

    A word is absent from many rows, its counts are of about the size of other words', and it is one of many.
    Gaps have no say.
    """
    sizes, present = X.copy(), X.copy()
    stored(present)[...] = np.nan_to_num(stored(X)) != 0
    stored(sizes)[...] = abs(np.nan_to_num(stored(X)))
    filled = present.sum(axis=0)
    mean_size = sizes.sum(axis=0) / np.maximum(filled, 1)
    not_one = present.copy()
    stored(not_one)[stored(sizes) == 1] = 0
    is_flag = not_one.sum(axis=0) == 0
    seldom = (filled > 0) & (filled <= MOSTLY_FILLED * X.shape[0])
    usual_size = np.median(mean_size[seldom]) if seldom.any() else 0.0
    counts = (is_flag | seldom) & (mean_size <= OUTSIZE * usual_size)
    return counts & (np.count_nonzero(counts) >= FEWEST_WORDS)


def check_scaling(name: str, X: Matrix, scaling: Scaling) -> None:
    if scaling == "tfidf" and (stored(X) < 0).any():
        raise DataError(f"{name}: scaling: tfidf needs counts, but some features are negative")
    if (abs(stored(X)) > LARGEST_VALUE).any():
        raise DataError(
            f"{name}: a feature is beyond {LARGEST_VALUE:g}; if that stands for a missing value, leave it out"
        )


@dataclass(frozen=True, eq=False)
class Scaler:
    """A scaling as plain numbers. It gives the same bits as the scikit-learn class that they come from.

    The kind `auto` is for a mixture. Columns with a `scale` are measurements, and those with 0 are counts.
    """

    kind: Scaling
    scale: Numbers
    shift: Numbers

    def __call__(self, rows: Matrix) -> Matrix:
        match self.kind:
            case "unit-rows":
                return normalize(rows)
            case "standard":
                standard = _times(rows, 1 / self.scale) if sparse.issparse(rows) else (rows - self.shift) / self.scale
                # Rows then have mean squared length 1, like unit rows, and the same grids suit both.
                return standard / np.sqrt(rows.shape[1])
            case "minmax":
                return _times(rows, 1 / self.scale) if sparse.issparse(rows) else rows * self.scale + self.shift
            case "tfidf":
                return normalize(_times(rows, self.scale), copy=False)
            case "auto":
                measured = self.scale > 0
                counts = normalize(_times(rows, ~measured))
                standard = (dense(rows[:, measured]) - self.shift[measured]) / self.scale[measured]
                return counts + csr(standard) @ sparse.eye_array(measured.size, format="csr")[measured]
            case _:
                return rows


def _times(rows: Matrix, factors: Array) -> Matrix:
    scaled = csr(rows).copy()
    scaled.data *= factors[scaled.indices]
    return scaled


def fit_automatic_scaler(X: Matrix, counts: Array, words_beside: float = 0.0) -> Scaler:
    """Scale the `counts` columns to rows of length 1, and standardise the others.

    Beside words, a measurement weighs as much as one word of a row. `words_beside` is the mean number in a row's text.
    """
    if counts.all():
        return fit_scaler(X, "unit-rows")
    if not counts.any() and not words_beside and not sparse.issparse(X):  # `standard` would not centre a sparse X
        return fit_scaler(X, "standard")
    standard = StandardScaler().fit(dense(X[:, ~counts]))
    words = words_beside + (X[:, counts] != 0).sum() / X.shape[0]
    scale, shift = np.zeros((2, X.shape[1]))
    scale[~counts], shift[~counts] = standard.scale_ * np.sqrt(standard.n_features_in_ + words), standard.mean_
    return Scaler("auto", scale, shift)


def fit_scaler(X: Matrix, scaling: Scaling) -> Scaler:
    """Learn a scaling from X. Sparse features are never shifted, so that they stay sparse."""
    nothing = np.empty(0)
    match scaling, sparse.issparse(X):
        case "standard", is_sparse:
            standard = StandardScaler(with_mean=not is_sparse).fit(X)
            return Scaler(scaling, standard.scale_, nothing if is_sparse else standard.mean_)
        case "minmax", True:
            return Scaler(scaling, MaxAbsScaler().fit(X).scale_, nothing)
        case "minmax", False:
            ranges = MinMaxScaler().fit(X)
            return Scaler(scaling, ranges.scale_, ranges.min_)
        case "tfidf", _:
            return Scaler(scaling, TfidfTransformer().fit(X).idf_, nothing)
        case _:
            return Scaler(scaling, nothing, nothing)


def _column_means(X: Matrix) -> Array:
    """Means of the values that are present; 0 for a column with none."""
    gaps, present = X.copy(), X.copy()
    stored(gaps)[...] = np.isnan(stored(X))
    np.nan_to_num(stored(present), copy=False)
    return present.sum(axis=0) / np.maximum(X.shape[0] - gaps.sum(axis=0), 1)


def _filled(X: Matrix, means: Array) -> Matrix:
    gaps = np.isnan(stored(X))
    if not gaps.any():
        return X
    X = X.copy()
    stored(X)[gaps] = means[np.nonzero(gaps)[1] if isinstance(X, np.ndarray) else X.indices[gaps]]
    return X


@dataclass(frozen=True, eq=False)
class ColumnSteps:
    means: Numbers
    """They fill the gaps."""
    is_sparse: bool
    scaler: Scaler

    @classmethod
    def fit(cls, X: Matrix, scaling: Scaling, words_beside: float = 0.0) -> Self:
        means = _column_means(X)
        if scaling == "auto":
            scaler = fit_automatic_scaler(_filled(X, means), count_columns(X), words_beside)
        else:
            scaler = fit_scaler(_filled(X, means), scaling)
        return cls(means, sparse.issparse(X), scaler)

    def __call__(self, X: Matrix) -> Matrix:
        scaled = self.scaler(_filled(csr(X) if self.is_sparse else dense(X), self.means))
        if self.scaler.kind != "none":
            stored(scaled).clip(-FARTHEST, FARTHEST, out=stored(scaled))
        return scaled
