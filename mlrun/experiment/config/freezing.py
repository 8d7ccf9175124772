"""An object from a notebook as a file of code, so that it is keyed and sent to workers as a user's files are."""

import base64
import io
import marshal
import pickle
from contextlib import ExitStack, suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from mlrun.errors import DataError
from mlrun.experiment.config.fingerprint import fingerprint, own_modules
from mlrun.experiment.usercode import Prototype, arguments


def freeze(original: Any, called: bool) -> tuple[str, str]:
    """The object as `file.py:name`, and that file's text. Unless it is `called`, the name gives a copy of it.

    The file's name identifies the object. Its pickle, which varies, is a mere docstring.
    """
    named = isinstance(original, type | FunctionType)
    name = (original if named else type(original)).__name__.strip("<>").replace("lambda", "function")
    try:
        if not named and hasattr(original, "fit"):
            original = _unfitted(original)
            code = Prototype(original, rebuilt=_is_as_built(original))
        else:
            code = original if called else Prototype(original)
        identity, content = fingerprint(original), base64.b64encode(_copy(code, own_modules(original))).decode()
    except (AttributeError, TypeError, ValueError, pickle.PicklingError, RuntimeError) as error:
        raise DataError(f"{name} cannot be copied for each cell: {error}") from None
    source = f'"{content}"\nfrom {Prototype.__module__} import thaw\n{name} = thaw(__doc__)\n'
    return f"object_{identity}.py:{name}", source


def _unfitted(model: Any) -> Any:
    """What it has learnt elsewhere, perhaps from the test rows, must not reach a cell."""
    given = arguments(model)
    learnt = [name for name, value in vars(model).items() if name.endswith("_") and value is not None]
    if set(learnt) <= set(given or ()) and not isinstance(model, Pipeline):
        return model
    if given is None:
        raise ValueError("it is fitted, and does not keep its arguments under their names; give its class")
    return clone(model) if hasattr(model, "get_params") else type(model)(**given)


def _is_as_built(model: Any) -> bool:
    """Whether its constructor gives the same object again: nothing was set by hand."""
    with suppress(Exception):  # the constructor is the user's
        return fingerprint(type(model)(**(arguments(model) or {}))) == fingerprint(model)
    return False


def _copy(code: Any, modules: list[ModuleType]) -> bytes:
    """With the user's modules as they are loaded: a worker would import their files, which may have been edited."""
    buffer, registered = io.BytesIO(), cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as stack:
        for module in (module for module in modules if module.__name__ not in registered):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        _Copier(buffer).dump(code)
    return buffer.getvalue()


class _Copier(cloudpickle.Pickler):
    """Loading its pickle leaves the notebook's classes alone.

    cloudpickle finds a class again by an id, and replaces its methods with copies that no longer see the
    notebook's variables. With the fingerprint for an id, each version of a class gets a copy of its own.
    """

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, which tracebacks and the debugger need
            return marshal.loads, (marshal.dumps(value),)
        reduced = super().reducer_override(value)
        if not isinstance(value, type) or reduced is NotImplemented or len(reduced[1]) < 2:
            return reduced
        make, (*skeleton, _, extra), *state = reduced
        return make, (*skeleton, fingerprint(value), extra), *state
