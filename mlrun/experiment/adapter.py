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
        self._has_rule = False

    def check_params(self) -> None:
        if not hasattr(model := self._make(), "fit"):
            raise DataError(f"{type(model).__name__} has no `fit` method")
        optional = {name: None for name in _OPTIONAL_ARGUMENTS if takes(model.fit, name)}
        try:
            with suppress(ValueError):  # compiled code may have no signature
                inspect.signature(model.fit).bind("X", "Y", **optional)
        except TypeError as error:
            names = ", ".join(_OPTIONAL_ARGUMENTS)
            raise DataError(f"`fit` must take (X, Y), and may also name {names}: {error}") from None
        if (tags := _tags(first := _steps(model)[0])) and tags.input_tags.string and not tags.input_tags.two_d_array:
            raise DataError(
                f"{type(first).__name__} wants texts, but mlrun has already turned them into features, "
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
        self._never_present, self._one_per_label = Y.sum(axis=0) == 0, False
        takes_sparse = self._library == "skmultilearn" or bool((tags := _tags(model)) and tags.input_tags.sparse)
        self._sparse = takes_sparse or features.n * features.d > _MOST_DENSE_VALUES

        # A chain's `order` counts all the labels. Given its labels in that order, it needs to know of no others.
        order = getattr(last, "order", None) if self._library in _LIBRARIES else None
        self._is_reordered = isinstance(order, list | tuple | np.ndarray)
        labels = np.array(order) if self._is_reordered else np.arange(Y.shape[1])
        if sorted(labels) != list(range(Y.shape[1])):
            raise DataError(f"`order` must list each of the {Y.shape[1]} observed labels once, from 0")

        # Library classifiers fail on a label with one class, or score it as present. A researcher's own
        # method sees every label unless it cannot.
        varying = labels[Y.min(axis=0)[labels] < Y.max(axis=0)[labels]]
        self._labels = varying if self._library in _LIBRARIES else labels
        try:
            self._fit_models(features, Y, known)
        except (ValueError, TypeError, NotImplementedError) as refusal:
            self._one_per_label = _wants_one_label(model, refusal)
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
        fit = self._make().fit
        if takes(fit, "X_val") and takes(fit, "Y_val") and features.groups().max() > 0:  # two different rows at least
            self._rows, held_out = kfold(features.groups(), _VALIDATION_PARTS, 0, generator("validation", features.n))
        X = self._input(features if held_out is None else features.rows(self._rows))
        if not self._labels.size:
            return
        for labels in self._labels if self._one_per_label else [self._labels]:
            model = self._make()
            if self._is_reordered:
                _steps(model)[-1].order = None  # the labels come in that order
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
        is_whole = known is None or used[0] is features
        self._given_rows = np.arange(features.n) if is_whole else np.flatnonzero(np.any(known, axis=1))
        return used

    def training_confidences(self, features: Features) -> Array:
        """Return the estimator's own, with NaN in the rows that it was not fitted on, or else its scores."""
        own = getattr(self._models[0], "confidences_", None) if len(self._models) == 1 else None
        if own is None:
            return self._scores(features)
        confidences = np.full((features.n, self.n_labels_), np.nan)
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
        return self._for_every_label(self._outputs(features, "predictions", lambda model, X: model.predict(X))) > 0.5

    def _scores(self, features: Features) -> Array:
        return self._for_every_label(self._outputs(features, "scores", self._model_scores))

    def _outputs(self, features: Features, what: str, ask: Callable[[Any, Matrix], Any]) -> Array:
        """Ask each fitted model, and return a column for each label that was fitted."""
        X, rows, width = self._input(features), features.n, 1 if self._one_per_label else len(self._labels)
        blocks = [np.empty((rows, 0))]
        for model in self._models:
            name = type(model).__name__
            if (values := ask(model, X)) is None:
                raise DataError(f"{name} gave None for its {what}; is a `return` missing?")
            blocks.append(_floats(values).reshape(rows, -1)[:, -1:] if width == 1 else _floats(values))
            if (shape := blocks[-1].shape) != (rows, width):
                raise DataError(f"{name} gave {what} of shape {shape} for {rows} rows and {width} labels")
        return np.hstack(blocks)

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

    def _model_scores(self, model: Any, X: Matrix) -> Any:
        if _scores_by_probability(model):
            scores = model.predict_proba(X)
            if not isinstance(scores, list) or np.ndim(scores[0]) != 2:
                return scores
            # A matrix for each label, with a column for each class that training showed.
            last = np.column_stack([dense(matrix)[:, -1] for matrix in scores])
            return np.where(self._never_present[self._labels], 0, last) if last.shape[1] == len(self._labels) else last
        if hasattr(model, "decision_function"):
            scores = model.decision_function(X)
            has_margins = self._one_per_label or self._library == "sklearn"  # of about -1 and 1
            return (1 + scores) / 2 if has_margins else scores
        if not hasattr(model, "predict"):
            raise DataError(f"{type(model).__name__} needs `decision_function`, `predict_proba` or `predict`")
        if self._has_rule:
            warnings.warn("it gives only 0/1 predictions, whose ties count against it", stacklevel=1)
        return model.predict(X)

    def _for_every_label(self, scores: Array) -> Array:
        """A label that training never showed ranks last, and one that every row had ranks first."""
        low, high = scores.min(initial=0.0), scores.max(initial=1.0)
        full = np.tile(np.where(self._never_present, low, high), (len(scores), 1))
        full[:, self._labels] = scores
        return full


def _floats(values: Any) -> Array:
    return np.asarray(dense(values), dtype=float)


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


def _steps(model: Any) -> list[Any]:
    return [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]


def _tags(model: Any) -> Tags | None:
    try:
        return get_tags(model)
    except AttributeError:  # not a scikit-learn estimator
        return None


def _wants_one_label(model: Any, refusal: Exception) -> bool:
    """Whether scikit-learn refused a matrix of labels. The tags alone do not tell, as a class may just inherit them."""
    *_, (frame, _) = traceback.walk_tb(refusal.__traceback__)
    declared = [tags.target_tags for step in _steps(model) if (tags := _tags(step))]
    by_tags = any(each.required and not each.multi_output for each in declared)
    return by_tags and frame.f_globals.get("__name__", "").startswith("sklearn.")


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


def _mask_argument(model: Any, name: str, known: Array | None, Y: Array, rows: Array) -> dict[str, Any]:
    """The mask of these rows, for a `fit` that takes `name`. If nothing is unknown, a default value stays."""
    if not takes(fit := _steps(model)[-1].fit, name):
        return {}
    if known is None and inspect.signature(fit).parameters[name].default is not inspect.Parameter.empty:
        return {}
    if isinstance(model, Pipeline):
        name = f"{model.steps[-1][0]}__{name}"
    return {name: np.ones(Y[rows].shape, dtype=bool) if known is None else known[rows]}
