"""The ways to scale features, and which of them `auto` chooses."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import PlainSerializer, PlainValidator
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler, normalize

from mlrun.arrays import SPARSE_BELOW, Array, Matrix, csr
from mlrun.errors import DataError
from mlrun.protocol.settings import Scaling


def _vector(numbers: list[float]) -> Array:
    return np.asarray_chkfinite(numbers, float).reshape(len(numbers))


Numbers: TypeAlias = Annotated[Array, PlainValidator(_vector), PlainSerializer(np.ndarray.tolist)]
"""A vector, which is a list in JSON."""


def stored(X: Matrix) -> Array:
    """The values that X holds in memory: of a sparse matrix, those that are not 0."""
    return X if isinstance(X, np.ndarray) else X.data


def automatic_scaling(X: Matrix) -> Scaling:
    """Unit rows for counts, 0/1 values and sparse weights such as tf-idf; standard for measurements.

    Gaps have no say, and nor do the means that fill them.
    """
    values = stored(X)[~np.isnan(stored(X))]
    counts = (values >= 0).all() and (sparse.issparse(X) or (values == np.round(values)).all())
    return "unit-rows" if counts else "standard"


def automatic_is_unsteady(X: Matrix, parts: Iterable[Array]) -> bool:
    """Whether `auto` chooses differently for some of these sets of rows, as when a single value is negative."""
    values = stored(X)
    filled, negative, fractional = (_per_row(X, mask) for mask in (values != 0, values < 0, values > np.floor(values)))
    choices = {
        not negative[rows].any() and (filled[rows].mean() < SPARSE_BELOW * X.shape[1] or not fractional[rows].any())
        for rows in parts
    }
    return len(choices) > 1


def _per_row(X: Matrix, mask: Array) -> Array:
    """How many of each row's stored values the mask marks."""
    return mask.sum(axis=1) if isinstance(X, np.ndarray) else np.diff(np.append(0, mask.cumsum())[X.indptr])


def check_scaling(name: str, X: Matrix, scaling: Scaling) -> None:
    if scaling == "tfidf" and (stored(X) < 0).any():
        raise DataError(f"{name}: scaling: tfidf needs counts, but some features are negative")


@dataclass(frozen=True, eq=False)
class Scaler:
    """A scaling as plain numbers. It gives the same bits as the scikit-learn class that they come from."""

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
            case _:
                return rows


def _times(rows: Matrix, factors: Array) -> Matrix:
    scaled = csr(rows).copy()
    scaled.data *= factors[scaled.indices]
    return scaled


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
