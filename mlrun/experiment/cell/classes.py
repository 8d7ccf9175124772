"""Finding the class that a `class:` names: in an installed module, or in source text sent with the cell."""

import builtins
import hashlib
import linecache
import sys
from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

import cloudpickle

from mlrun.errors import DataError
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
