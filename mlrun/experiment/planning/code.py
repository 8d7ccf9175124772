"""What stands for code in a cell's key: the revisions of mlrun's own, and the syntax trees of a user's."""

import ast
import hashlib
import inspect
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import mlrun
from mlrun import revisions
from mlrun.data.digest import DIGEST_LENGTH, digest
from mlrun.experiment.spec import Method
from mlrun.experiment.usercode import Function, find_class
from mlrun.methods.registry import REGISTRY

# Release 0.1.0 put a hash of the code in its keys. Revision 1 is spelt as that hash, so its results are still found.
_FIRST_REVISIONS = {
    "mcul": "c0160d4942ca29621b41",
    "mcul-o": "c0160d4942ca29621b41",
    "pml-cc": "3e68bc1fe2b73b1f40ba",
    "br": "9f0b3ff3dcd726e5ca63",
    "ecc": "24837f995649ca37891f",
    "mlknn": "ecd4d13f5c86629c4453",
    "lsml": "dc596d4d951465d9a787",
    "lsml-u": "28a8cc353942e74035f4",
    "glocal": "8d5b79d5b693bb9d75ee",
    "glocal-u": "42d35fa79206445c7d63",
    "pml-ni": "b6fc37681e796b76de03",
    "discover": "95e4a17d99facab49b59",
    "chance": "86687226fce64ae10f66",
    "supervised": "9f0b3ff3dcd726e5ca63",
    "class": "c93517acdf2a3c2a3ba4",
    "scores": "b69a72f3d81e7e0735ce",
}
_BASE, _FIRST_BASE = "mlrun.methods.base", "174adab2164e543f5f52"  # what that release added for a subclass of ours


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
    protocol, own = revisions.current(name)
    spelt = _FIRST_REVISIONS[name] if own == 1 and name in _FIRST_REVISIONS else f"{name} {own}"
    return spelt if protocol == 1 else f"{spelt}, protocol {protocol}"


def _user_code(method: Method) -> dict[str, str]:
    """Of the entry's files, the module of each installed class that it names, and the built-in methods they use."""
    hashes = {name: source_hash(text) for name, text in method.sources.items()}
    if any(f"from {_BASE} import" in text for text in method.sources.values()):
        hashes[_BASE] = _FIRST_BASE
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
