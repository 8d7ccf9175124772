"""Load a user's own classes and functions."""

import base64
import builtins
import hashlib
import inspect
import linecache
import pickle
import sys
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import cloudpickle

from mlrun.errors import DataError
from mlrun.experiment.failures import raised_at
from mlrun.experiment.spec import split_target
from mlrun.wording import nearest


def find_class(target: Any, sources: Mapping[str, str], what: str = "class") -> Any:
    place, name = split_target(target)
    if not place or not name.isidentifier():
        raise DataError(f"{what}: expected package.module.{what.title()} or file.py:{what.title()}, not {target!r}")
    try:
        module = _load(place, sources) if place in sources else import_module(place)
    except ImportError as error:
        raise DataError(f"cannot import {place}: {error}") from None
    if not callable(getattr(module, name, None)):
        classes = [public for public, value in vars(module).items() if callable(value)]
        raise DataError(f"{place} has no {what} {name!r}; {nearest(name, classes)}")
    return getattr(module, name)


def _load(file: str, sources: Mapping[str, str]) -> ModuleType:
    # Named after the text, because a cluster's worker outlives the edits of a file.
    version = hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:12]
    name = f"{file.removesuffix('.py')}_{version}"
    if name in sys.modules:
        return sys.modules[name]

    def import_sibling(wanted: str, *args: Any, **kwargs: Any) -> ModuleType:
        if f"{wanted}.py" in sources:
            return _load(f"{wanted}.py", sources)
        return builtins.__import__(wanted, *args, **kwargs)

    module = sys.modules[name] = ModuleType(name)
    vars(module).update(__file__=file, __builtins__=vars(builtins) | {"__import__": import_sibling})
    linecache.cache[file] = (len(sources[file]), None, sources[file].splitlines(keepends=True), file)
    # No other process can import this module, so what joblib sends to one must carry its code.
    cloudpickle.register_pickle_by_value(module)
    try:
        exec(compile(sources[file], file, "exec", optimize=0), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


class Prototype:
    """Calling it gives a fresh copy of the object, with some parameters changed.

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
        """Whether the run may set `random_state` or `n_unobserved`, as its owner did not."""
        return self.params.get(name) is None or (name == "n_unobserved" and self.params[name] == 0)


def arguments(model: Any) -> dict[str, Any] | None:
    """Those that an estimator was built with, or None if it does not keep them all under their names."""
    if hasattr(model, "get_params"):
        return model.get_params(deep=False)
    wanted = inspect.signature(type(model)).parameters.values()
    if all(hasattr(model, each.name) and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL) for each in wanted):
        return {each.name: getattr(model, each.name) for each in wanted}
    return None


def thaw(text: str) -> Any:
    """The class, function or `Prototype` that `config.freezing` froze."""
    return pickle.loads(base64.b64decode(text))


@dataclass(frozen=True)
class Function:
    name: str
    target: str
    params: dict[str, Any] = field(default_factory=dict, hash=False)
    sources: dict[str, str] = field(default_factory=dict, hash=False)

    def load(self) -> Callable[..., Any]:
        return partial(find_class(self.target, self.sources), **self.params)

    @property
    def __signature__(self) -> inspect.Signature:
        """Without the parameters that the config fixes."""
        whole = inspect.signature(self.load())
        return whole.replace(parameters=[each for each in whole.parameters.values() if each.name not in self.params])

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        try:
            return self.load()(*arguments, **named)
        except (Exception, SystemExit) as error:
            place = raised_at(error, self.sources)
            raise DataError(f"{self.target} raised {type(error).__name__}: {error} ({place})") from error

    def __str__(self) -> str:
        return self.name
