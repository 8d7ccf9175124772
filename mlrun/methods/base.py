"""What all methods have in common: checking input, the threshold, and scikit-learn's interface."""

import dataclasses
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Self, TypeAlias, TypeVar, cast, dataclass_transform, get_type_hints

import numpy as np
from pydantic import Field, InstanceOf, TypeAdapter, ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mlrun.arrays import Array, Matrix, compact, dense
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.products import product
from mlrun.methods.registry import Point
from mlrun.metrics.checks import numbers, zero_one
from mlrun.metrics.classification import best_threshold
from mlrun.metrics.ranking import Ranking

Positive: TypeAlias = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Weight: TypeAlias = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Count: TypeAlias = Annotated[int, Field(ge=1)]
CountOrZero: TypeAlias = Annotated[int, Field(ge=0)]
Seed: TypeAlias = Annotated[int, Field(ge=0, lt=2**32)] | InstanceOf[np.random.RandomState] | None

PathScores: TypeAlias = Callable[[Point], Array]
"""Gives the validation rows' scores at one point of a grid, sharing work with the points before it."""
Path: TypeAlias = PathScores  # its name in release 0.1.0

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, eq_default=False)
def estimator(cls: type[T]) -> type[T]:
    """Turn a class's annotated fields into keyword-only arguments, which `check_params` holds to their types."""
    return dataclasses.dataclass(kw_only=True, repr=False, eq=False)(cls)


@cache
def _validators(cls: Any) -> dict[str, TypeAdapter[Any]]:
    hints = get_type_hints(cls, include_extras=True)
    return {name: TypeAdapter(hints[name]) for name in getattr(cls, "__dataclass_fields__", ())}


def _label_mask(Y: Any, rows: int) -> Array:
    if Y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    Y = numbers(Y, "Y")
    if Y.ndim != 2 or len(Y) != rows or Y.shape[1] == 0:
        raise ValueError(f"Y must have {rows} rows, like X, and a column per label; its shape is {Y.shape}")
    return zero_one(Y, "Y")


class MultiLabelEstimator(ClassifierMixin, BaseEstimator):
    """A method implements `_fit`. Unless it also overrides `_scores`, it is linear.

    A linear method sets `coef_` (labels x features) and `intercept_`. Rows past the `n_labels_` observed
    labels belong to discovered ones.
    """

    coef_: Array
    intercept_: Array
    n_labels_: int
    ignores_known = False
    """True of a method that learns from an unknown entry as from a 0. A run says so when it meets a mask."""
    _absent = 0

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        """Learn from a boolean Y. `known` is False where a label's value is unknown, and Y is False there."""
        raise NotImplementedError

    def _scores(self, features: Features) -> Array:
        return self._linear(features, slice(self.n_labels_))

    def _training_scores(self, features: Features, Y: Array) -> Array:
        return self._scores(features)

    def _path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        """Override this where grid points can share more than `Features` already does."""
        return lambda point: self._at(point)._learn(train, Y, known)._scores(valid)

    def _path_cost(self, point: Point, tried: list[Point]) -> float:
        return 1.0

    def fit(self, X: Matrix | Features, y: Array, known: Array | None = None) -> Self:
        """Fit to features X and a 0/1 label matrix y. `known` marks with False the entries of y that are unknown."""
        self.fit_confidences(X, y, known)
        return self

    def fit_confidences(self, X: Matrix | Features, y: Array, known: Array | None = None) -> Array:
        """Fit, and return the belief in each training label: `confidences_` if the method keeps them, else scores."""
        self.check_params()
        features = self._features(X, reset=True)
        Y = _label_mask(y, features.n)
        if known is not None:
            known = numbers(known, "known").astype(bool, copy=False)
            if known.shape != Y.shape:
                raise ValueError(f"known must have the shape of Y, {Y.shape}, not {known.shape}")
            Y = Y & known
        self._learn(features, Y, known)
        self.classes_ = np.arange(max(self.n_labels_, 2))  # given one class, scikit-learn negates the scores
        self._absent = -1 if np.min(np.asarray(dense(y))) == -1 else 0
        scores = self._training_scores(features, Y)
        self.threshold_ = best_threshold(Y, scores, known)
        return getattr(self, "confidences_", scores)

    def path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        """For tuning: a function from a grid point to the scores of `valid`, after a fit on `train`."""
        return (type(self) if self._has_own("_path") else MultiLabelEstimator)._path(self, train, Y, known, valid)

    def path_cost(self, point: Point, tried: list[Point]) -> float:
        """What `path` spends on a point after those `tried`, in fits from cold on the same rows."""
        return self._path_cost(point, tried) if self._has_own("_path", "_path_cost") else 1.0

    def magnitude(self, name: str, value: Any, n_labels: int) -> Any:
        """A parameter's value on a scale on which it can be compared with the parameter's other values."""
        return value

    def decision_function(self, X: Matrix | Features) -> Array:
        """Scores of the observed labels, about 0 for absent and 1 for present."""
        return self._scores(self._features(X))

    def predict(self, X: Matrix | Features) -> Array:
        """1 where a label's score is above `threshold_`, and elsewhere 0, or −1 after a fit on ±1."""
        return np.where(self.decision_function(X) > self.threshold_, 1, self._absent)

    def score(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> float:
        """Ranking average precision, with a weight for each row if given."""
        return Ranking(y, self.decision_function(X)).average_precision(sample_weight)

    def check_params(self) -> None:
        """Raise ValueError for a parameter of the wrong type or out of range."""
        for name, validator in _validators(cast(Any, type(self))).items():
            value = getattr(self, name)
            try:
                validator.validate_python(value.item() if isinstance(value, np.generic) else value, strict=True)
            except ValidationError as error:
                wanted = " or ".join(item["msg"].removeprefix("Input should be ") for item in error.errors())
                raise ValueError(f"{type(self).__name__}: {name} should be {wanted}, not {value!r}") from None

    def _has_own(self, *hooks: str) -> bool:
        """A parent's shortcut would pass over a subclass's own `_fit` or `_scores`."""
        changes = (vars(cls).keys() & {*hooks, "_fit", "_scores"} for cls in type(self).__mro__)
        return not next(filter(None, changes)).isdisjoint(hooks)

    def _at(self, point: Point) -> Self:
        return clone(self).set_params(**point)

    def _learn(self, features: Features, Y: Array, known: Array | None) -> Self:
        self.n_labels_ = Y.shape[1]
        self._fit(features, Y, known)
        return self

    def _linear(self, features: Features, labels: slice) -> Array:
        scores = product(features.X, self.coef_[labels].T)
        scores += self.intercept_[labels]
        return scores

    def _keep_weights(self, W: Array) -> None:
        """Store weights that were fitted on `Features.with_constant`."""
        self.coef_, self.intercept_ = W[:-1].astype(np.float64).T, W[-1].astype(np.float64)

    def _features(self, X: Matrix | Features, reset: bool = False) -> Features:
        if not reset:
            check_is_fitted(self, "threshold_")
        if not isinstance(X, Features):
            return Features(compact(validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=reset)))
        if reset:
            self.n_features_in_ = X.d
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        tags.classifier_tags.multi_label, tags.classifier_tags.multi_class = True, False
        return tags


class DiscoveringEstimator(MultiLabelEstimator):
    """A method that also proposes labels which Y lacks. Its `n_unobserved` says how many."""

    def discovered_scores(self, X: Matrix | Features) -> Array:
        """Scores of the discovered labels: rows x n_unobserved."""
        return self._linear(self._features(X), slice(self.n_labels_, None))

    def discovered_weights(self) -> Array:
        """How much each feature speaks for each discovered label: n_unobserved x features."""
        check_is_fitted(self, "threshold_")
        return self.coef_[self.n_labels_ :]
