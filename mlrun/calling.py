"""Read a signature. A function, ours or a user's, is given the optional arguments that it names."""

import inspect
from collections.abc import Callable
from typing import Any


def takes(function: Callable[..., Any], name: str) -> bool:
    """Whether the function has a parameter of this name. `**kwargs` does not count: it may pass them on anywhere."""
    try:
        return name in inspect.signature(function).parameters
    except ValueError:  # compiled code may have no signature
        return False


def default_arguments(function: Callable[..., Any]) -> dict[str, Any]:
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return {}
    return {name: each.default for name, each in parameters.items() if each.default is not each.empty}
