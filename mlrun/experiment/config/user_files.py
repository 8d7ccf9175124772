"""The Python files that a config's `class:` entries name, gathered as text so that workers need no shared disk."""

import ast
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from mlrun.experiment.config.reader import ConfigError, Text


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
        if source := getattr(target, "source", None):  # an object, which brings its own
            sources[file], spec["class"] = source, str(target)
        elif file.endswith(".py"):
            _gather(target.file.parent / file, sources, target.where)
            spec["class"] = f"{Path(file).name}:{name.strip()}"
        elif target.endswith(".py"):
            raise ConfigError(target.where, f"name the class too, as in {target}:MyMethod")
    return spec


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
