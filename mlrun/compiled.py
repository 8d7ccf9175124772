"""Compile a function with Numba when it is first called, and keep the result on disk."""

from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from time import perf_counter
from typing import Any

OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"contract", "reassoc"}, "error_model": "numpy"}


class compiled:
    """A decorator for a loop over arrays. Numba takes a second to import, so it is imported at the first call.

    A cache that is torn, full or read-only costs a compilation, and is no error.
    """

    startup_seconds = 0.0
    """The time that this process has spent on loading and compiling, which is no part of a method's time."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self._function = function
        self._versions: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        kinds = tuple(map(_kind, arguments))
        if kinds not in self._versions:
            started = perf_counter()
            self._versions[kinds] = self._compile(arguments)
            compiled.startup_seconds += perf_counter() - started
        return self._versions[kinds](*arguments)

    def _compile(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        import numba

        types = tuple(map(numba.typeof, arguments))
        # A torn file can raise anything. The second turn writes the cache anew, and the third does without it.
        for start_afresh in (False, True):
            with suppress(Exception):
                loop = numba.njit(cache=True, **OPTIONS)(self._function)
                if start_afresh:
                    loop.recompile()  # this empties the cache's index
                loop.compile(types)
                return loop
        loop = numba.njit(**OPTIONS)(self._function)
        loop.compile(types)
        return loop


def _kind(argument: Any) -> Any:
    """What decides an argument's type in Numba."""
    if hasattr(argument, "flags"):
        flags = argument.flags
        return argument.dtype, argument.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    return tuple(map(_kind, argument)) if isinstance(argument, tuple) else type(argument)
