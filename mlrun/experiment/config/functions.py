"""A config's `function:` entries, which add a kind of damage or a metric."""

import inspect
import sys
from contextlib import redirect_stdout

from mlrun.calling import takes
from mlrun.errors import DataError
from mlrun.experiment.config.reader import ConfigError, typed
from mlrun.experiment.config.schema import FunctionEntry
from mlrun.experiment.config.user_files import collect_sources
from mlrun.experiment.spec import split_target
from mlrun.experiment.usercode import Function, find_class


def user_function(entry: FunctionEntry, given: tuple[str, ...], optional: tuple[str, ...]) -> Function:
    """The entry's function, once it is seen to take the `given` arguments and to need no others than `optional`."""
    if entry.function is None:
        raise ConfigError(entry.where, "this entry needs a `function`, as in {function: my_file.py:my_function}")
    if str(entry.function).endswith(".py"):
        raise ConfigError(entry.where, f"name the function too, as in {entry.function}:my_function")
    sources: dict[str, str] = {}
    target = typed(collect_sources({"class": entry.function}, sources))["class"]
    try:
        with redirect_stdout(sys.stderr):  # standard output is for tables
            found = find_class(target, sources, "function")
    except DataError as error:
        raise ConfigError(entry.where, str(error)) from None
    except (Exception, SystemExit) as error:  # the file is the user's, and may raise anything
        raise ConfigError(entry.where, f"cannot load {entry.function}: {type(error).__name__}: {error}") from None
    name = entry.name or split_target(target)[1]
    function = Function(name, target, typed(entry.params), sources)
    try:
        inspect.signature(found).bind(*given, **{key: 0 for key in optional if takes(found, key)} | function.params)
    except TypeError as error:
        form = f"({', '.join(given)}), and may also take {', '.join(optional)} and its `params`"
        raise ConfigError(entry.where, f"{target} must take {form}: {error}") from None
    return function
