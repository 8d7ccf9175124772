"""From an entry of `methods` to an estimator. Ours and anyone's are built in the same way."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

from mlrun.errors import DataError
from mlrun.experiment.adapter import Adapter
from mlrun.experiment.spec import Method
from mlrun.experiment.usercode import Prototype, find_class
from mlrun.methods.base import MultiLabelEstimator
from mlrun.methods.registry import Point
from mlrun.wording import nearest

_PUBLIC_METHODS = ("fit", "decision_function", "predict_proba", "discovered_scores")


def build(method: Method, point: Point, *, random_state: int, n_unobserved: int) -> MultiLabelEstimator:
    """A fresh estimator with the entry's parameters and those of one grid point."""
    offered = {"random_state": random_state, "n_unobserved": n_unobserved}

    def make(point: Point = point) -> Any:
        params = method.params | point | method.spec.fixed
        return _build({"class": method.spec.target, "params": params}, method.sources, offered)

    return make() if _has_our_interface(find_class(method.spec.target, method.sources)) else Adapter(make)


def _has_our_interface(found: Any) -> bool:
    """A subclass that replaces a public method expects plain matrices there, and so is adapted like any other."""
    cls = type(found.original) if isinstance(found, Prototype) else found
    if not (isinstance(cls, type) and issubclass(cls, MultiLabelEstimator) and is_dataclass(cls)):
        return False
    public = [getattr(cls, name) for name in _PUBLIC_METHODS if hasattr(cls, name)]
    optional = all(each.default is not each.empty for each in inspect.signature(found).parameters.values())
    return optional and all(function.__module__.startswith("mlrun.") for function in public)


def _build(spec: Any, sources: Mapping[str, str], offered: Mapping[str, int]) -> Any:
    if isinstance(spec, list):
        return [_build(item, sources, offered) for item in spec]
    if not isinstance(spec, dict):
        return spec
    if "class" not in spec:
        return {key: _build(item, sources, offered) for key, item in spec.items()}
    if set(spec) - {"class", "params"} or not isinstance(spec.get("params", {}), dict):
        raise DataError(f"the parameters of {spec['class']} go in a mapping under `params`")
    cls = find_class(spec["class"], sources)
    params, deep = _push_down(copy.deepcopy(spec.get("params", {})))
    accepted = inspect.signature(cls).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        for name in params.keys() - accepted.keys():
            owner = spec["class"].rpartition(":")[2]
            raise DataError(f"{owner} has no parameter {name!r}; {nearest(name, accepted)}")
    open_names = filter(cls.leaves_open, accepted) if isinstance(cls, Prototype) else accepted
    defaults = {name: offered[name] for name in open_names if name in offered}
    estimator = cls(**defaults | {name: _build(value, sources, offered) for name, value in params.items()})
    if deep:
        estimator.set_params(**_build(deep, sources, offered))
    if hasattr(estimator, "_parameter_constraints") and hasattr(estimator, "_validate_params"):
        estimator._validate_params()  # scikit-learn would wait for the first fit
    return estimator


def _push_down(params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Move each `a__b` into the nested class `a`, since not every estimator has a working `set_params`.

    Returns the constructor's parameters, and those left for `set_params`.
    """
    own = {name: value for name, value in params.items() if "__" not in name}
    deep = {}
    for name in (name for name in params if "__" in name):
        head, _, rest = name.partition("__")
        if isinstance(own.get(head), dict) and "class" in own[head]:
            own[head].setdefault("params", {})[rest] = params[name]
        else:
            deep[name] = params[name]
    return own, deep
