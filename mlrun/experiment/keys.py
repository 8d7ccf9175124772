"""The key of a cell: a digest of everything that decides its numbers, and of nothing else.

Names and labels stay out, so a cell has one key in every config. Published results are found again by
these keys: a change to the recipe orphans them.
"""

import ast
import hashlib
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import mlrun
from mlrun import revisions
from mlrun.data.digest import DIGEST_LENGTH, digest
from mlrun.experiment.spec import Method, Tuning
from mlrun.experiment.tuning import on_budget, searched_grid
from mlrun.experiment.usercode import Function, find_class
from mlrun.methods.registry import REGISTRY
from mlrun.protocol.settings import Condition, Split


def method_digest(method: Method, tuning: Tuning, code: str) -> str:
    # Pairs, because a search within a budget takes the axes in their order.
    grid = [[axis, list(values)] for axis, values in searched_grid(method, tuning).items()]
    recipe: dict[str, Any] = {"estimator": method.estimator, "params": method.params, "code": code}
    if method.threshold is not None:
        recipe["threshold"] = method.threshold
    if method.kind == "builtin":
        entry = method.spec
        recipe |= {"class": entry.class_name, "fixed": dict(entry.fixed), "iterative": entry.iterative}
    if grid:
        budget = tuning.budget if on_budget(method, tuning) else None
        recipe |= {"grid": grid, "tuning": asdict(tuning) | {"budget": budget}}
    return digest(recipe)


def fold_digest(record: Mapping[str, Any], split: Split, condition: Condition) -> str:
    """From a dataset's record in run.json, so that the rows of an absent dataset can still be checked."""
    damage = dict(vars(condition))
    if isinstance(condition.damage, Function):
        damage["damage"] = function_digest(condition.damage)
    if isinstance(condition.hide, tuple):
        damage["hide"] = sorted(record.get("label_positions", {}).get(name, -1) for name in condition.hide)
    given = record.get("folds_digest", record.get("train_rows")) if split.kind == "given" else None
    return digest([record["digest"], given, asdict(split), damage])


def cell_key(fold: str, method: str) -> str:
    return digest([fold, method])


def code_digest(method: Method) -> str:
    if method.kind != "class":
        return _revision(method.estimator)
    return digest([_revision("class"), _user_code(method)])


def function_digest(function: Function) -> str:
    """Of a user's damage or metric: its code and its parameters."""
    code = _user_code(Method(function.name, function.target, "class", sources=function.sources))
    return digest([function.target, function.params, code])


@cache
def package_hash() -> str:
    """Of every source file of this copy of mlrun. It tells copies apart, and is in no key."""
    root, total = Path(mlrun.__file__).parent, hashlib.sha256()
    for name in sorted(path.relative_to(root).as_posix() for path in root.rglob("*.py")):
        total.update(f"{name}\0{(root / name).read_text(encoding='utf-8')}\0".encode())
    return total.hexdigest()[:DIGEST_LENGTH]


def source_hash(source: str | bytes) -> str:
    """Of a user's file, less its comments, docstrings and layout."""
    return digest(_canonical(ast.parse(source)))


def _revision(name: str) -> str:
    return f"{name} {revisions.current(name)}"


def _user_code(method: Method) -> dict[str, str]:
    """Of the entry's files, the module of each installed class that it names, and the built-in methods they use."""
    hashes = {name: source_hash(text) for name, text in method.sources.items()}
    used = {name for text in method.sources.values() if "mlrun" in text for name in _names(text)}
    for target in _targets([{"class": method.estimator}, method.params, method.grid]):
        if ".py:" in target:
            continue
        found = find_class(target, {})
        used |= {base.__name__ for base in getattr(found, "__mro__", ()) if _is_ours(base)}
        try:
            hashes[target] = "" if _is_ours(found) else source_hash(Path(inspect.getfile(found)).read_bytes())
        except (TypeError, OSError, SyntaxError, ValueError):  # compiled code has no source
            hashes[target] = ""
    # Where two names share a class, the first is the class as it stands.
    built_in = [(name, entry) for name, entry in reversed(REGISTRY.items()) if entry.class_name in used]
    return hashes | {entry.module: _revision(name) for name, entry in built_in}


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("mlrun.")


def _names(source: str) -> Iterator[str]:
    """What a file imports, or reads as an attribute."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.alias):
            yield from (entry.class_name for entry in REGISTRY.values() if node.name == "*")
            yield node.name
        elif isinstance(node, ast.Attribute):
            yield node.attr


def _targets(spec: object) -> Iterator[str]:
    if isinstance(spec, dict) and "class" in spec:
        yield spec["class"]
    for item in spec.values() if isinstance(spec, dict) else spec if isinstance(spec, list) else ():
        yield from _targets(item)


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
