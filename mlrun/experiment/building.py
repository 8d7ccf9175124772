"""Build an estimator from an entry of `methods`. Ours and anyone's are built in the same way."""

import inspect
import pickle
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import is_dataclass
from types import FunctionType
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from mlrun.errors import DataError
from mlrun.experiment.adapter import Adapter
from mlrun.experiment.spec import Method
from mlrun.experiment.usercode import Carried, Code, carry, fingerprint
from mlrun.methods.base import MultiLabelEstimator
from mlrun.methods.registry import Point
from mlrun.wording import nearest

_PUBLIC_METHODS = ("fit", "decision_function", "predict_proba", "predict", "discovered_scores")


def build(method: Method, point: Point, *, random_state: int, n_unobserved: int) -> MultiLabelEstimator:
    """Return a fresh estimator with the entry's parameters and those of one grid point."""
    offered = {"random_state": random_state, "n_unobserved": n_unobserved}

    def make(point: Point = point) -> Any:
        params = method.params | point | method.spec.fixed
        return _build({"class": method.spec.target, "params": params}, method.code, offered)

    return make() if _has_our_interface(method.code.find(method.spec.target)) else Adapter(make)


def _has_our_interface(found: Any) -> bool:
    """A subclass that replaces a public method expects plain matrices there, and so is adapted like any other."""
    cls = type(found.original) if isinstance(found, Prototype) else found
    if not (isinstance(cls, type) and issubclass(cls, MultiLabelEstimator) and is_dataclass(cls)):
        return False
    public = [getattr(cls, name) for name in _PUBLIC_METHODS if hasattr(cls, name)]
    optional = all(each.default is not each.empty for each in inspect.signature(found).parameters.values())
    return optional and all(function.__module__.startswith("mlrun.") for function in public)


def _build(spec: Any, code: Code, offered: Mapping[str, int]) -> Any:
    if type(spec) in (list, tuple):
        return type(spec)(_build(item, code, offered) for item in spec)
    if not isinstance(spec, dict):
        return spec
    if "class" not in spec:
        return {key: _build(item, code, offered) for key, item in spec.items()}
    if set(spec) - {"class", "params"} or not isinstance(spec.get("params", {}), dict):
        raise DataError(f"the parameters of {spec['class']} go in a mapping under `params`")
    cls = code.find(spec["class"])
    params, deep = deepcopy(spec.get("params", {})), {}
    for name in [name for name in params if "__" in name]:
        outer, _, rest = name.partition("__")
        if isinstance(params.get(outer), dict) and "class" in params[outer]:  # not all have a working `set_params`
            params[outer].setdefault("params", {})[rest] = params.pop(name)
        else:
            deep[name] = params.pop(name)
    accepted = inspect.signature(cls).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        for name in params.keys() - accepted.keys():
            owner = spec["class"].rpartition(":")[2]
            raise DataError(f"{owner} has no parameter {name!r}; {nearest(name, accepted)}")
    open_names = filter(cls.leaves_open, accepted) if isinstance(cls, Prototype) else accepted
    defaults = {name: offered[name] for name in open_names if name in offered}
    estimator = cls(**defaults | {name: _build(value, code, offered) for name, value in params.items()})
    if deep:
        estimator.set_params(**_build(deep, code, offered))
    if hasattr(estimator, "_parameter_constraints") and hasattr(estimator, "_validate_params"):
        estimator._validate_params()  # scikit-learn would wait for the first fit
    return estimator


class Prototype:
    """A call to a prototype gives a fresh copy of the object, with some parameters changed.

    One that can be `rebuilt` goes through its constructor, which may derive other attributes from the parameters.
    """

    def __init__(self, original: Any, rebuilt: bool = False) -> None:
        self.original, self.arguments = original, (arguments(original) or {}) if rebuilt else {}
        self.params: dict[str, Any] = {}
        if hasattr(original, "fit") and not isinstance(original, type):
            self.params = original.get_params(deep=False) if hasattr(original, "get_params") else vars(original)
        self.__signature__ = inspect.Signature(
            [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in self.params]
        )

    def __call__(self, **params: Any) -> Any:
        changed = {name: params.pop(name) for name in self.arguments if name in params}
        model = type(self.original)(**deepcopy(self.arguments) | changed) if changed else deepcopy(self.original)
        if hasattr(model, "set_params") and params:
            model.set_params(**params)
        else:
            for name, value in params.items():
                setattr(model, name, value)
        return model

    def leaves_open(self, name: str) -> bool:
        """Return whether the run may set `random_state` or `n_unobserved`, as its owner did not."""
        return self.params.get(name) is None or (name == "n_unobserved" and self.params[name] == 0)


def arguments(model: Any) -> dict[str, Any] | None:
    """Return the arguments that an estimator was built with, or None if it does not keep them all under their names."""
    if hasattr(model, "get_params"):
        return model.get_params(deep=False)
    wanted = inspect.signature(type(model)).parameters.values()
    if all(hasattr(model, each.name) and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL) for each in wanted):
        return {each.name: getattr(model, each.name) for each in wanted}
    return None


def as_target(original: Any, called: bool) -> Carried:
    """Return the target for an object in a dict config. Unless it is to be `called`, the target gives copies of it."""
    named = isinstance(original, type | FunctionType)
    name = (original if named else type(original)).__name__.strip("<>").replace("lambda", "function")
    try:
        if not named and hasattr(original, "fit"):
            original = _unfitted(original)
            return carry(name, Prototype(original, rebuilt=_is_as_built(original)), original)
        return carry(name, original if called else Prototype(original), original)
    except (AttributeError, TypeError, ValueError, pickle.PicklingError, RuntimeError) as error:
        raise DataError(f"{name} cannot be copied for each cell: {error}") from None


def _unfitted(model: Any) -> Any:
    """Return it unfitted. What it has learnt elsewhere, perhaps from the test rows, must not reach a cell."""
    given = arguments(model)
    learnt = [name for name, value in vars(model).items() if name.endswith("_") and value is not None]
    if set(learnt) <= set(given or ()) and not isinstance(model, Pipeline):
        return model
    if given is None:
        raise ValueError("it is fitted, and does not keep its arguments under their names; give its class")
    return clone(model) if hasattr(model, "get_params") else type(model)(**given)


def _is_as_built(model: Any) -> bool:
    """Return whether its constructor gives the same object again: nothing was set by hand."""
    with suppress(Exception):  # the constructor is the user's
        return fingerprint(type(model)(**(arguments(model) or {}))) == fingerprint(model)
    return False
