"""What all methods have in common: checking input, the threshold, and scikit-learn's interface."""

import dataclasses
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar, cast, dataclass_transform, get_type_hints

import numpy as np
from pydantic import Field, InstanceOf, TypeAdapter, ValidationError
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mlrun.arrays import Array, Matrix, compact, dense
from mlrun.calling import default_arguments
from mlrun.methods import decisions
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.products import product
from mlrun.methods.registry import Point
from mlrun.metrics.checks import numbers, zero_one
from mlrun.metrics.ranking import Ranking

Positive: TypeAlias = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Weight: TypeAlias = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Count: TypeAlias = Annotated[int, Field(ge=1)]
CountOrZero: TypeAlias = Annotated[int, Field(ge=0)]
Seed: TypeAlias = Annotated[int, Field(ge=0, lt=2**32)] | InstanceOf[np.random.RandomState] | None

PathScores: TypeAlias = Callable[[Point], Array]
"""Gives the validation rows' scores at one point of a grid, sharing work with the points before it."""
Rule: TypeAlias = Literal["own", "fitted"] | float
"""How scores become 0/1 predictions: by the method's own rule, at the fitted `threshold_`, or at this number."""

LARGEST_FEATURE = 1e15  # its square still fits in single precision

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, eq_default=False)
def estimator(cls: type[T]) -> type[T]:
    """Turn a class's annotated fields into keyword-only arguments, which `check_params` holds to their types."""
    return dataclasses.dataclass(kw_only=True, repr=False, eq=False)(cls)


@cache
def _validators(cls: Any) -> dict[str, TypeAdapter[Any]]:
    hints = get_type_hints(cls, include_extras=True)
    return {name: TypeAdapter(hints[name]) for name in getattr(cls, "__dataclass_fields__", ())}


def _label_mask(Y: Any, rows: int) -> tuple[Any, int]:
    """Y as a boolean matrix, which is sparse if Y is, and the number that stands for an absent label in Y."""
    if Y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    Y = sparse.csr_array(Y) if sparse.issparse(Y) else numbers(Y, "Y")
    if Y.ndim != 2 or Y.shape[0] != rows or Y.shape[1] == 0:
        raise ValueError(f"Y must have {rows} rows, like X, and a column per label; its shape is {Y.shape}")
    zero_one(Y.data if sparse.issparse(Y) else Y, "Y")
    return Y > 0, -1 if Y.min() == -1 else 0


class MultiLabelEstimator(ClassifierMixin, BaseEstimator):
    """A method implements `_fit`. Unless it also overrides `_scores`, it is linear.

    A linear method sets `coef_` (labels x features) and `intercept_`. Rows past the `n_labels_` observed
    labels belong to discovered ones.
    """

    coef_: Array
    intercept_: Array
    n_labels_: int
    confidences_: Array
    ignores_known = False
    """True of a method that learns from an unknown entry as from a 0. A run says so when it meets a mask."""
    keeps_unlabelled_rows = False
    """True of a method whose `_fit` is also given the rows in which every label is unknown."""
    takes_sparse_labels = False
    """True of a method whose `_fit` is given a sparse Y as it came, and not as a dense array."""
    _absent = 0

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        """Learn from a boolean Y. `known` is False where a label's value is unknown, and Y is False there."""
        raise NotImplementedError

    def _scores(self, features: Features) -> Array:
        return self._linear(features, slice(self.n_labels_))

    def _held_out_scores(self, features: Features) -> Matrix | None:
        """After `_fit`, each training row's scores without its own labels, if the method has them at little cost."""
        return None

    def _own_predictions(self, features: Features, scores: Array) -> Array:
        """Override this where the method's authors give a rule for 0/1 predictions. It returns a boolean matrix."""
        raise ValueError("it has no 0/1 rule of its own; set its `threshold` to `fitted` or to a number")

    def _path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        """Override this where grid points can share more than `Features` already does."""
        return lambda point: self._at(point)._learn(train, Y, known)._scores(valid)

    def fit(self, X: Matrix | Features, y: Array, known: Array | None = None) -> Self:
        """Fit to features X and a 0/1 label matrix y. `known` marks with False the entries of y that are unknown."""
        self.check_params()
        features = self._features(X, reset=True)
        Y, self._absent = _label_mask(y, features.n)
        if known is not None:
            known = numbers(known, "known").astype(bool, copy=False)
            if known.shape != Y.shape:
                raise ValueError(f"known must have the shape of Y, {Y.shape}, not {known.shape}")
            Y = sparse.csr_array(Y.multiply(known)) if sparse.issparse(Y) else Y & known
        if not self.takes_sparse_labels:
            Y = dense(Y)
        used, Y, used_known = self.training_rows(features, Y, known)
        self._learn(used, Y, used_known)
        self.classes_ = np.arange(max(self.n_labels_, 2))  # given one class, scikit-learn negates the scores
        self._fit_thresholds(used, Y, used_known)
        if known is not None and used is not features and "confidences_" in vars(self):
            of_used, self.confidences_ = self.confidences_, np.zeros(known.shape)
            self.confidences_[known.any(axis=1)] = of_used
        return self

    def training_rows(self, features: Features, Y: Any, known: Array | None) -> tuple[Features, Any, Array | None]:
        """Leave out the rows in which every label is unknown, as they would be learned from as negatives."""
        if known is None or self.keeps_unlabelled_rows or known.any(axis=1).all() or not known.any():
            return features, Y, known
        rows = np.flatnonzero(known.any(axis=1))
        return features.rows(rows), Y[rows], None if known[rows].all() else known[rows]

    def training_confidences(self, features: Features) -> Array:
        """After `fit`, the belief in each training label: `confidences_` if the method keeps them, or else scores."""
        return self.confidences_ if hasattr(self, "confidences_") else self._scores(features)

    def _fit_thresholds(self, features: Features, Y: Any, known: Array | None) -> None:
        held_out = self._held_out_scores(features)
        if held_out is not None:
            self.threshold_ = decisions.fitted_threshold(Y, held_out, known)
            return
        rows, guide = decisions.guide_scores(features, dense(Y), known)
        if not rows.size:  # nearly all rows are equal, so none can be held out
            self.threshold_ = decisions.fitted_threshold(Y, self._scores(features), known)
            return
        scores, mask = self._scores(Features(features.X[rows])), None if known is None else known[rows]
        self.threshold_ = decisions.guided_threshold(dense(Y[rows]), scores, guide, mask)

    def path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        """For tuning: a function from a grid point to the scores of `valid`, after a fit on `train`."""
        # A parent's `_path` would pass over a subclass's own `_fit` or `_scores`, and is then not used.
        nearest = next(cls for cls in type(self).__mro__ if vars(cls).keys() & {"_path", "_fit", "_scores"})
        return (type(self) if "_path" in vars(nearest) else MultiLabelEstimator)._path(self, train, Y, known, valid)

    def defaults(self) -> Point:
        """The default value of each parameter that has one. Tuning starts from these."""
        return default_arguments(type(self))

    def magnitude(self, name: str, value: Any, n_labels: int) -> Any:
        """A parameter's value on a scale on which it can be compared with the parameter's other values."""
        return value

    def decision_function(self, X: Matrix | Features) -> Array:
        """Scores of the observed labels, about 0 for absent and 1 for present."""
        return self._scores(self._features(X))

    def predict(self, X: Matrix | Features) -> Array:
        """1 for a predicted label, and elsewhere 0, or −1 after a fit on ±1.

        A method with a rule of its own follows that. Any other predicts the scores above `threshold_`.
        """
        scores = self.decision_function(X)
        if self.default_rule() == "own":  # only then are the features needed again, and checking them takes time
            predicted = self._own_predictions(self._features(X), scores)
        else:
            predicted = scores > self.threshold_
        return np.where(predicted, 1, self._absent)

    def default_rule(self) -> Rule:
        return "fitted" if type(self)._own_predictions is MultiLabelEstimator._own_predictions else "own"

    def decide(self, features: Features, scores: Array, rule: Rule) -> Array:
        """The predictions, as a boolean matrix, for rows that have these scores."""
        if rule == "own":
            return self._own_predictions(features, scores)
        return scores > (self.threshold_ if rule == "fitted" else rule)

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

    def _keep_weights(self, W: Array, has_constant: bool = True) -> None:
        """Store weights that were fitted on `Features.with_constant`, or else with no intercept."""
        if not has_constant:
            W = np.vstack([W, np.zeros(W.shape[1])])
        self.coef_, self.intercept_ = W[:-1].astype(np.float64).T, W[-1].astype(np.float64)

    def _features(self, X: Matrix | Features, reset: bool = False) -> Features:
        if not reset:
            check_is_fitted(self, "threshold_")
        if not isinstance(X, Features):
            X = Features(compact(validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=reset)))
        elif reset:
            self.n_features_in_ = X.d
        values = X.X.data if sparse.issparse(X.X) else X.X
        if (largest := max(values.max(initial=0), -values.min(initial=0))) > LARGEST_FEATURE:
            raise ValueError(f"a feature is as large as {largest:.3g}, which overflows; scale the features")
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        tags.classifier_tags.multi_label, tags.classifier_tags.multi_class = True, False
        return tags


class DiscoveringEstimator(MultiLabelEstimator):
    """A method that also proposes labels which Y lacks. Its `n_unobserved` says how many.

    `discovered_thresholds_` has a cut for each. It is the MCUL paper's, unless the method sets its own in `_fit`.
    """

    def _learn(self, features: Features, Y: Array, known: Array | None) -> Self:
        self.__dict__.pop("discovered_thresholds_", None)  # of an earlier fit
        return super()._learn(features, Y, known)

    def _fit_thresholds(self, features: Features, Y: Any, known: Array | None) -> None:
        super()._fit_thresholds(features, Y, known)
        if not hasattr(self, "discovered_thresholds_"):
            count = self.discovered_scores(features.rows(np.arange(1))).shape[1]
            cut = decisions.paper_threshold(Y, self._scores(features), known) if count else 0.0
            self.discovered_thresholds_ = np.full(count, cut)

    def discovered_scores(self, X: Matrix | Features) -> Array:
        """Scores of the discovered labels: rows x n_unobserved."""
        return self._linear(self._features(X), slice(self.n_labels_, None))

    def discovered_weights(self) -> Array:
        """How much each feature speaks for each discovered label: n_unobserved x features."""
        check_is_fitted(self, "threshold_")
        return self.coef_[self.n_labels_ :]
