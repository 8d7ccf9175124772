"""Anyone's estimator, from a config's `class:`, behind the interface of the built-in methods."""

import inspect
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags

from mlrun.arrays import Array, Matrix, dense
from mlrun.calling import default_arguments, takes
from mlrun.errors import DataError
from mlrun.methods.base import MultiLabelEstimator, PathScores, Rule
from mlrun.methods.numerics.features import Features
from mlrun.methods.registry import Point
from mlrun.protocol.folds import kfold
from mlrun.protocol.seeds import generator

_MOST_DENSE_VALUES = 2**27  # 1 GB
_LIBRARIES = ("sklearn", "skmultilearn")
_OPTIONAL_ARGUMENTS = ("known", "X_val", "Y_val", "known_val")
_VALIDATION_PARTS = 5  # a `fit` that names X_val gets one part in five of the training rows
_PASSED_ON = ("discovered_scores", "discovered_weights", "discovered_thresholds_", "objective_")
_PROBED_ROWS = 100  # on which `predict` shows whether it gives labels or scores


class Adapter(MultiLabelEstimator):
    """Scores come out dense, a column per label, about 0 for absent and 1 for present.

    `make` gives a fresh outside estimator, at another grid point if it is passed one.
    """

    def __init__(self, make: Callable[..., Any]) -> None:
        self._make = make
        self._models: list[Any] = []

    def check_params(self) -> None:
        if not hasattr(model := self._make(), "fit"):
            raise DataError(f"{type(model).__name__} has no `fit` method")
        optional = {name: None for name in _OPTIONAL_ARGUMENTS if takes(model.fit, name)}
        try:
            with suppress(ValueError):  # compiled code may have no signature
                inspect.signature(model.fit).bind("X", "Y", **optional)
        except TypeError as error:
            raise DataError(
                f"`fit` must take (X, Y), and may also name {', '.join(_OPTIONAL_ARGUMENTS)}: {error}"
            ) from None
        if _reads_text(model):
            raise DataError(
                f"{type(_steps(model)[0]).__name__} wants texts, but mlrun has already turned them into features, "
                "from the training rows alone; leave that step out"
            )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def defaults(self) -> Point:
        model = self._make()
        nested = model.get_params() if hasattr(model, "get_params") else {}
        found = default_arguments(type(model))
        for name, part in nested.items():
            if hasattr(part, "get_params"):
                found |= {f"{name}__{inner}": value for inner, value in default_arguments(type(part)).items()}
        return found

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        model = self._make()
        last = _steps(model)[-1]
        self._library = type(last).__module__.partition(".")[0]
        self._first_row, self._constant, self._one_per_label = Y[0], Y.min(axis=0) == Y.max(axis=0), False
        self._sparse = _takes_sparse(model, self._library) or features.n * features.d > _MOST_DENSE_VALUES

        # Library classifiers fail on a label with one class, or score it as present. A researcher's own
        # method sees every label unless it cannot.
        labels = _chain_order(last, Y.shape[1]) if self._library in _LIBRARIES else np.arange(Y.shape[1])
        varying = labels[~self._constant[labels]]
        self._labels = varying if self._library in _LIBRARIES else labels
        try:
            self._fit_models(features, Y, known)
        except (ValueError, TypeError, NotImplementedError) as refusal:
            self._one_per_label = _takes_one_label(model) and _raised_by_scikit_learn(refusal)
            if not self._one_per_label and len(self._labels) == len(varying):
                raise
            self._labels = varying
            try:
                self._fit_models(features, Y, known)
            except Exception as error:
                raise (error if self._library in _LIBRARIES else refusal) from None
            if self._library not in _LIBRARIES:
                how = "once per label" if self._one_per_label else "without the labels that are constant in training"
                warnings.warn(f"it was fitted {how}, as its first fit raised {refusal!r}", stacklevel=1)

    def _fit_models(self, features: Features, Y: Array, known: Array | None) -> None:
        self._models, self._rows, held_out = [], np.arange(features.n), None
        if _wants_validation(self._make()) and features.groups().any():
            self._rows, held_out = kfold(features.groups(), _VALIDATION_PARTS, 0, generator("validation", features.n))
        X = self._input(features if held_out is None else features.rows(self._rows))
        if not self._labels.size:
            return
        for labels in self._labels if self._one_per_label else [self._labels]:
            model = self._make()
            if self._library in _LIBRARIES and _has_order(chain := _steps(model)[-1]):
                chain.order = None  # the labels come in that order
            targets, mask = Y[:, labels].astype(int), None if known is None else known[:, labels]
            arguments = _mask_argument(model, "known", mask, targets, self._rows)
            if held_out is not None:
                arguments |= _mask_argument(model, "known_val", mask, targets, held_out)
                arguments["X_val"] = self._input(features.rows(held_out))
                arguments["Y_val"] = targets[held_out]
            model.fit(X, targets[self._rows], **arguments)
            self._models.append(model)

    def _path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        return lambda point: Adapter(partial(self._make, point))._learn(train, Y, known)._scores(valid)

    def training_rows(self, features: Features, Y: Array, known: Array | None) -> tuple[Features, Array, Array | None]:
        last = _steps(self._make())[-1]
        self.ignores_known = not takes(last.fit, "known") or getattr(last, "ignores_known", False)
        self.keeps_unlabelled_rows = not self.ignores_known
        used = super().training_rows(features, Y, known)
        self._given_rows = (
            np.arange(features.n) if known is None or used[0] is features else np.flatnonzero(known.any(axis=1))
        )
        return used

    def training_confidences(self, features: Features) -> Array:
        """Rows that the estimator was not fitted on get their scores."""
        confidences = self._scores(features)
        if len(self._models) == 1 and (own := getattr(self._models[0], "confidences_", None)) is not None:
            confidences[self._given_rows[self._rows]] = self._for_every_label(_floats(own))
        return confidences

    def _fit_thresholds(self, features: Features, Y: Array, known: Array | None) -> None:
        super()._fit_thresholds(features, Y, known)
        # Between training rows, since a regressor may give exactly 0 and 1 on the rows themselves.
        rows = np.arange(min(features.n, _PROBED_ROWS))
        some = self._input(Features((features.X[rows] + features.X[rows[::-1]]) / 2))
        self._has_rule = all(_predicts_labels(model, some) for model in self._models)

    def default_rule(self) -> Rule:
        return "own" if self._has_rule else "fitted"

    def _own_predictions(self, features: Features, scores: Array) -> Array:
        if not self._has_rule:
            raise DataError("threshold: own needs a `predict` that gives 0 and 1; use `fitted` or a number")
        X, width = self._input(features), 1 if self._one_per_label else len(self._labels)
        blocks = [_checked_shape(model, model.predict(X), "predictions", features.n, width) for model in self._models]
        return self._for_every_label(np.hstack([np.empty((features.n, 0)), *blocks])) > 0.5

    def _scores(self, features: Features) -> Array:
        X, width = self._input(features), 1 if self._one_per_label else len(self._labels)
        blocks = [self._model_scores(model, X, width) for model in self._models]
        return self._for_every_label(np.hstack([np.empty((features.n, 0)), *blocks]))

    def __getattr__(self, name: str) -> Any:
        """What the wrapped estimator may offer beyond scores, and only if it does."""
        if name not in _PASSED_ON or len(self._models) != 1 or (found := getattr(self._models[0], name)) is None:
            raise AttributeError(name)
        if name == "discovered_scores":
            return lambda X: _floats(found(self._input(self._features(X))))
        if name == "objective_":
            if (values := np.atleast_1d(found)).dtype.kind not in "fiu" or values.size != len(values):
                raise AttributeError(name)  # such as the name of a loss
            return values.ravel()
        return found

    def _input(self, features: Features) -> Matrix:
        """A copy, since the fold's features serve other cells and an estimator may write to its input."""
        if isinstance(X := features.X, np.ndarray):
            return np.array(X)
        # Much existing code knows only SciPy's older matrix type, with 32-bit indices.
        return sparse.csr_matrix((X.data, X.indices, X.indptr), X.shape, copy=True) if self._sparse else dense(X)

    def _model_scores(self, model: Any, X: Matrix, width: int) -> Array:
        if _scores_by_probability(model):
            scores = model.predict_proba(X)
            if isinstance(scores, list) and np.ndim(scores[0]) == 2:  # a matrix per label, with a column per class
                scores = np.column_stack([dense(matrix)[:, -1] for matrix in scores])
                if not self._one_per_label and scores.shape[1] == width:  # of a label that is 0 throughout, that is 0's
                    scores = np.where(self._constant[self._labels], self._first_row[self._labels], scores)
        elif hasattr(model, "decision_function"):
            scores = model.decision_function(X)
            if self._one_per_label or self._library == "sklearn":
                scores = (1 + scores) / 2  # margins are about -1 and 1
        elif not hasattr(model, "predict"):
            raise DataError(f"{type(model).__name__} needs `decision_function`, `predict_proba` or `predict`")
        else:
            scores = model.predict(X)
            if np.isin(dense(scores), (0, 1)).all():
                warnings.warn("it gives only 0/1 predictions, whose ties count against it", stacklevel=1)
        return _checked_shape(model, scores, "scores", X.shape[0], width)

    def _for_every_label(self, scores: Array) -> Array:
        """A label that training never showed ranks last, and one that every row had ranks first."""
        low, high = scores.min(initial=0.0), scores.max(initial=1.0)
        full = np.tile(np.where(self._first_row, high, low), (len(scores), 1))
        full[:, self._labels] = scores
        return full


def _floats(values: Any) -> Array:
    return np.asarray(dense(values), dtype=float)


def _checked_shape(model: Any, values: Any, what: str, rows: int, width: int) -> Array:
    if values is None:
        raise DataError(f"{type(model).__name__} gave None for its {what}; is a `return` missing?")
    values = _floats(values)
    if width == 1:
        values = values.reshape(rows, -1)[:, -1:]
    if values.shape != (rows, width):
        raise DataError(
            f"{type(model).__name__} gave {what} of shape {values.shape} for {rows} rows and {width} labels"
        )
    return values


def _predicts_labels(model: Any, X: Matrix) -> bool:
    """Whether `predict` is a 0/1 rule. A regressor's is not, although it may fit its training rows exactly."""
    tags = _tags(model)
    if not hasattr(model, "predict") or (tags and tags.estimator_type == "regressor"):
        return False
    predict = _steps(model)[-1].predict
    if getattr(predict, "__func__", None) is MultiLabelEstimator.predict:
        return predict.__self__.default_rule() == "own"
    try:
        return bool(np.isin(dense(model.predict(X)), (-1, 0, 1)).all())
    except NotImplementedError:
        return False


def _wants_validation(model: Any) -> bool:
    return takes(model.fit, "X_val") and takes(model.fit, "Y_val")


def _reads_text(model: Any) -> bool:
    tags = _tags(_steps(model)[0])
    return bool(tags and tags.input_tags.string and not tags.input_tags.two_d_array)


def _steps(model: Any) -> list[Any]:
    return [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]


def _tags(model: Any) -> Tags | None:
    try:
        return get_tags(model)
    except AttributeError:  # not a scikit-learn estimator
        return None


def _takes_sparse(model: Any, library: str) -> bool:
    return library == "skmultilearn" or bool((tags := _tags(model)) and tags.input_tags.sparse)


def _takes_one_label(model: Any) -> bool:
    """By its tags. A class that merely inherits them may still take a matrix, so that is tried first."""
    declared = [tags for step in _steps(model) if (tags := _tags(step))]
    return any(tags.target_tags.required and not tags.target_tags.multi_output for tags in declared)


def _raised_by_scikit_learn(error: Exception) -> bool:
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return frame.f_globals.get("__name__", "").startswith("sklearn.")


def _scores_by_probability(model: Any) -> bool:
    """Probabilities come first, unless a subclass has replaced `decision_function` and only inherits them."""
    for cls in type(_steps(model)[-1]).__mro__:
        if cls.__module__.partition(".")[0] in _LIBRARIES or "predict_proba" in vars(cls):
            break
        if "decision_function" in vars(cls):
            return False
    return _has_probabilities(model)


def _has_probabilities(model: Any) -> bool:
    """scikit-multilearn has the method even where what it wraps has none, or has one that only raises."""
    if type(model).__module__ == "skmultilearn.ensemble.voting" or not hasattr(model, "predict_proba"):
        return False
    wraps = type(model).__module__.startswith("skmultilearn") and hasattr(model, "classifier")
    return not wraps or _has_probabilities(model.classifier)


def _has_order(model: Any) -> bool:
    return isinstance(getattr(model, "order", None), list | tuple | np.ndarray)


def _chain_order(model: Any, labels: int) -> Array:
    """A chain's `order` counts all the labels. Given its labels in that order, it needs to know of no others."""
    order = np.array(model.order) if _has_order(model) else np.arange(labels)
    if sorted(order) != list(range(labels)):
        raise DataError(f"`order` must list each of the {labels} observed labels once, from 0")
    return order


def _mask_argument(model: Any, name: str, known: Array | None, Y: Array, rows: Array) -> dict[str, Any]:
    """The mask of these rows, for a `fit` that takes `name`. If nothing is unknown, a default value stays."""
    if not takes(fit := _steps(model)[-1].fit, name):
        return {}
    if known is None and inspect.signature(fit).parameters[name].default is not inspect.Parameter.empty:
        return {}
    if isinstance(model, Pipeline):
        name = f"{model.steps[-1][0]}__{name}"
    return {name: np.ones(Y[rows].shape, dtype=bool) if known is None else known[rows]}
