"""A digest of the code that computes a method's cells, read from the source without running it.

It covers `cell.py`, the method's module and all that they import from mlrun. Editing one method, a reader,
the store or a report therefore leaves every other cell current.
"""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from mlrun.experiment.keys import digest, method_digest
from mlrun.experiment.spec import Method, Tuning
from mlrun.methods.registry import REGISTRY

_ROOT = Path(__file__).parents[2]
_CELL = "mlrun.experiment.cell"
_EXTERNAL = "mlrun.experiment.external"
# The key holds what the readers and the registry yield, in place of their code.
_LEFT_OUT = ("mlrun.data", "mlrun.methods.registry", "mlrun.errors")


def own_module(method: Method) -> str | None:
    if method.kind == "builtin":
        return REGISTRY[method.estimator].module
    return _EXTERNAL if method.kind == "class" else None


def hashed_modules(own: str | None) -> list[str]:
    methods = {entry.module for entry in REGISTRY.values()} | {_EXTERNAL}
    # A method that builds on another's module depends on it; the cell merely dispatches to them.
    return sorted(_closure(_CELL, methods) | (_closure(own, set()) if own else set()))


@cache
def code_hash(own: str | None) -> str:
    return digest({module: _canonical_module(module) for module in hashed_modules(own)})


def installed_digest(method: Method, tuning: Tuning) -> str:
    """Of how this copy of mlrun would compute the method: its code, and its default grid."""
    return method_digest(method, tuning, code_hash(own_module(method)))


def imported_modules(source: str) -> set[str]:
    """The modules of mlrun that a user's file imports."""
    found = _imported(ast.parse(source), "")
    # Any method may be reached as an attribute of these two.
    return found | {entry.module for entry in REGISTRY.values() if found & {"mlrun", "mlrun.methods"}}


def source_hash(source: str | bytes) -> str:
    return digest(_canonical(ast.parse(source)))


@cache
def _canonical_module(module: str) -> Any:
    return _canonical(_tree(module))


def _canonical(node: Any) -> Any:
    """A syntax tree without docstrings, in a form that all Python versions agree on.

    `ast.dump` will not do: versions differ in the empty fields they add and in how they cut f-strings.
    """
    if isinstance(node, list):
        return [_canonical(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.Constant):
        return ["Constant", ascii(node.value)]
    if isinstance(node, ast.JoinedStr):
        parts: list[Any] = [""]
        for part in node.values:
            if isinstance(part, ast.Constant):
                parts[-1] += part.value
            else:
                parts += [_canonical(part), ""]
        return ["JoinedStr", parts]
    if isinstance(node, ast.AST):
        fields = {name: _canonical(value) for name, value in ast.iter_fields(node) if name != "ctx"}
        return [type(node).__name__, {name: value for name, value in fields.items() if value}]
    return node


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and type(node.value.value) is str


def _closure(start: str, barred: set[str]) -> set[str]:
    found, queue = {start}, [start]
    while queue:
        for module in _imports(queue.pop()):
            left_out = module in barred or any(f"{module}.".startswith(f"{name}.") for name in _LEFT_OUT)
            if module not in found and not left_out:
                found.add(module)
                queue.append(module)
    return found


@cache
def _imports(module: str) -> frozenset[str]:
    return frozenset(_imported(_tree(module), module))


def _imported(tree: ast.AST, module: str) -> set[str]:
    found = set()
    for node in _running(tree):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names if _path(alias.name)}
        elif isinstance(node, ast.ImportFrom) and (module or not node.level) and _path(source := _source(node, module)):
            found |= {_home(source, alias.name) for alias in node.names}
    return found


def _running(node: ast.AST) -> Iterator[ast.AST]:
    """Every statement but those under `if TYPE_CHECKING`."""
    yield node
    typing_only = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    for child in node.orelse if isinstance(node, ast.If) and typing_only else ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _running(child)


def _home(module: str, name: str) -> str:
    """The module that defines `name`, looking through a package's `__init__` that only passes it on."""
    if not _is_package(module):
        return module
    for node in ast.walk(_tree(module)):
        if isinstance(node, ast.ImportFrom) and (source := _source(node, module)) != module and _path(source):
            for alias in node.names:
                if (alias.asname or alias.name) == name:
                    return _home(source, alias.name)
    for entry in REGISTRY.values():
        if (module, name) == ("mlrun.methods", entry.class_name):  # loaded on first use
            return entry.module
    return f"{module}.{name}" if _path(f"{module}.{name}") else module


def _source(node: ast.ImportFrom, module: str) -> str:
    package = module if _is_package(module) else module.rpartition(".")[0]
    return resolve_name("." * node.level + (node.module or ""), package)


def _is_package(module: str) -> bool:
    return _ROOT.joinpath(*module.split("."), "__init__.py") == _path(module)


@cache
def _path(module: str) -> Path | None:
    """Where one of mlrun's modules lives; None for any other name."""
    parts = module.split(".")
    if parts[0] != "mlrun":
        return None
    stem = _ROOT.joinpath(*parts)
    # A listing, since a file system that ignores case would take the class BR for the module br.
    if not stem.parent.is_dir() or stem.name not in {path.stem for path in stem.parent.iterdir()}:
        return None
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


@cache
def _tree(module: str) -> ast.Module:
    path = _path(module)
    if path is None:
        raise ModuleNotFoundError(f"no source file for {module}")
    return ast.parse(path.read_bytes())
