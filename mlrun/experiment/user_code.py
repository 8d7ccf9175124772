"""The Python files that a config's `class:` entries name: gathering them, and digesting what they define."""

import ast
import inspect
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from mlrun.experiment.code_hash import code_hash, imported_modules, source_hash
from mlrun.experiment.schema import ConfigError
from mlrun.experiment.spec import Method
from mlrun.experiment.yaml_reader import Text


def collect_sources(spec: Any, sources: dict[str, str]) -> Any:
    """Add every file that `spec` names to `sources`, and return `spec` with the files' bare names."""
    if isinstance(spec, list):
        return [collect_sources(item, sources) for item in spec]
    if not isinstance(spec, dict):
        return spec
    spec = {key: collect_sources(item, sources) for key, item in spec.items()}
    target = spec.get("class")
    if isinstance(target, Text):
        file, _, name = target.replace("\\", "/").rpartition(":")
        if file.endswith(".py"):
            _gather(target.file.parent / file, sources, target.where)
            spec["class"] = f"{Path(file).name}:{name.strip()}"
        elif target.endswith(".py"):
            raise ConfigError(target.where, f"name the class too, as in {target}:MyMethod")
    return spec


def user_code_hashes(method: Method) -> dict[str, str]:
    """Of the entry's own files, of the installed module of each other class it names, and of what they use of mlrun."""
    from mlrun.experiment.classes import find_class

    hashes = {name: source_hash(text) for name, text in method.sources.items()}
    ours = {module for text in method.sources.values() for module in imported_modules(text)}
    for target in _targets([{"class": method.estimator}, method.params, method.grid]):
        if ".py:" not in target:
            found = find_class(target, {})
            ours |= {base.__module__ for base in inspect.getmro(found) if base.__module__.startswith("mlrun.")}
            try:
                hashes[target] = source_hash(Path(inspect.getfile(found)).read_bytes())
            except (TypeError, OSError, SyntaxError, ValueError):  # compiled code has no source
                hashes[target] = ""
    return hashes | {module: code_hash(module) for module in ours}


def _targets(spec: Any) -> Iterator[str]:
    if isinstance(spec, dict) and "class" in spec:
        yield spec["class"]
    for item in spec.values() if isinstance(spec, dict) else spec if isinstance(spec, list) else ():
        yield from _targets(item)


def _gather(path: Path, sources: dict[str, str], where: str) -> None:
    """The file, and the files beside it that it imports."""
    try:
        text = decode_source(path.read_bytes())
        tree = ast.parse(text, path.name)
    except OSError as error:
        raise ConfigError(where, f"cannot read {path}: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        raise ConfigError(where, f"{path} is not valid Python: {error}") from None
    if path.name in sources:
        if sources[path.name] != text:
            raise ConfigError(where, f"two different files are called {path.name}; rename one")
        return
    sources[path.name] = text
    for node in ast.walk(tree):
        modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        modules += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
        for sibling in (path.with_name(f"{module}.py") for module in modules):
            if sibling.is_file():
                _gather(sibling, sources, where)
