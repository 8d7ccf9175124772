"""Read a config, so that every message can say where a mistake is.

Every scalar of a YAML file stays text that remembers its line. The schema decides what it means, so `no` can be a
label's name and `1e-5` a number. A dict keeps its values, and its texts remember their place.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
import yaml

from mlrun.data.source import decode_lines
from mlrun.errors import DataError, UnavailableError
from mlrun.wording import fold_name, nearest

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # counted after aliases are expanded
MAX_DEPTH = 40

_INTEGER = re.compile(r"[-+]?\d{1,100}")
_REAL = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?) *(%?)")
_WORDS = {
    **dict.fromkeys(("true", "yes", "on"), True),
    **dict.fromkeys(("false", "no", "off"), False),
    **dict.fromkeys(("", "~", "null"), None),
    ".inf": float("inf"),
    "-.inf": float("-inf"),
}
_HINTS = {
    "character '\\t'": "indent with spaces, not tabs",
    "character '%'": "put the value in quotes",
    "character '`'": "remove the Markdown fence",
    "escape": "write paths with / or in single quotes",
    "mapping values are not allowed": "check the indentation, and that each key has a space after its colon",
    "another document": "a config is one document: remove the second `---`",
    "could not find expected ':'": "a key needs a colon and a space after it",
    "expected <block end>": "check the indentation",
}


class ConfigError(DataError):
    """A mistake whose message already starts with its file and line."""

    def __init__(self, where: str, problem: str) -> None:
        super().__init__(f"{where}: {problem}")


@contextmanager
def at(where: str) -> Iterator[None]:
    """Give any error about the input this place, unless it has one."""
    try:
        yield
    except DataError as error:
        raise (error if isinstance(error, ConfigError | UnavailableError) else ConfigError(where, str(error))) from None


class Text(str):
    """A scalar as it was written."""

    where: str
    folder: Path
    quoted: bool

    def __new__(cls, text: str, where: str = "config", folder: Path = Path(), quoted: bool = True) -> Self:
        self = super().__new__(cls, text)
        self.where, self.folder, self.quoted = where, folder, quoted
        return self


def read_yaml(path: Path) -> Any:
    """Return dicts, lists and `Text`, or None for an empty file."""
    text = _decode(path)
    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        raise DataError(_explain(error, path)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise DataError(f"{path}, line {line}: a control character; is this a YAML text file?") from None
    except RecursionError:
        raise DataError(f"{path}: nested more than {MAX_DEPTH} levels deep") from None
    return None if root is None else _values(root, path, 0, count(1))


def read_dict(value: Any, where: str = "config", depth: int = 0) -> Any:
    """Copy a dict config's mappings, lists and tuples, with `Text` for strings and Python's numbers for NumPy's."""
    if depth > MAX_DEPTH:
        raise DataError(f"the config is nested more than {MAX_DEPTH} levels deep, or holds itself")
    if isinstance(value, Mapping):
        placed = [(f"{where}[{key!r}]", key, item) for key, item in value.items()]
        return {read_dict(key, place): read_dict(item, place, depth + 1) for place, key, item in placed}
    if type(value) in (list, tuple):
        return type(value)(read_dict(item, f"{where}[{index}]", depth + 1) for index, item in enumerate(value))
    if isinstance(value, np.generic):
        value = value.item()
    return Text(os.fspath(value), where) if type(value) is str or isinstance(value, os.PathLike) else value


def place_of(*values: Any) -> str:
    """Return the place of the first value that has one."""
    return next((value.where for value in values if isinstance(value, Text)), "config")


def locate(written: str) -> Path:
    """A path is relative to the file that it is written in, and may have Windows' separators."""
    return getattr(written, "folder", Path()) / os.path.expanduser(written.strip().replace("\\", "/"))


def typed(value: Any) -> Any:
    """Read unquoted scalars as numbers, percentages, truth values or None where they look like one."""
    if isinstance(value, dict):
        # As in scikit-learn's class_weight. Keys of mixed types could not be sorted for a digest.
        numbered = all(isinstance(key, Text) and not key.quoted and _INTEGER.fullmatch(key) for key in value)
        return {
            int(key) if numbered else str(key) if isinstance(key, Text) else key: typed(item)
            for key, item in value.items()
        }
    if type(value) in (list, tuple):
        return type(value)(map(typed, value))
    if not isinstance(value, Text):
        return value
    if value.quoted:
        return str(value)
    if value == "None":  # Python's spelling; `none` is the name of many an option
        return None
    return _WORDS[value.lower()] if value.lower() in _WORDS else number(value)


def number(text: str) -> int | float | str:
    """Return the number that `text` spells, or else the text."""
    spelled = text.strip().replace("−", "-")
    if _INTEGER.fullmatch(spelled):
        return int(spelled)
    if match := _REAL.fullmatch(spelled):
        # Decimal, so that 7% is exactly the float that 0.07 is.
        return float(Decimal(match[1]) / (100 if match[2] else 1))
    return str(text)


def _decode(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DataError(f"cannot read the config {path}: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise DataError(f"{path} is larger than {MAX_BYTES // 10**6} MB, too large for a config")
    text = decode_lines(str(path), raw)
    # Text pasted from a web page or a word processor brings invisible characters with it.
    text = re.sub("[\u200b\ufeff]", "", re.sub("[\u00a0\u202f]", " ", text))
    return "\n".join(line.rstrip(" \t") for line in text.split("\n"))


def _explain(error: yaml.MarkedYAMLError, path: Path) -> str:
    problem = ", ".join(part for part in (error.context, error.problem) if part)
    # An unclosed bracket or quote is noticed far below the line that has the mistake.
    unclosed = re.search("flow|quoted|simple key", error.context or "")
    mark = (error.context_mark if unclosed else None) or error.problem_mark
    hint = next((f"; {hint}" for cause, hint in _HINTS.items() if cause in problem), "")
    return f"{path}, line {mark.line + 1 if mark else 1}: not valid YAML ({problem}){hint}"


def _values(node: yaml.Node, path: Path, depth: int, counter: Iterator[int]) -> Any:
    where = f"{path}, line {node.start_mark.line + 1}"
    if next(counter) > MAX_VALUES:
        raise ConfigError(where, f"the config expands to more than {MAX_VALUES:,} values")
    if depth > MAX_DEPTH:
        raise ConfigError(where, f"nested more than {MAX_DEPTH} levels deep, or an alias holds itself")
    if node.tag.removeprefix("tag:yaml.org,2002:") not in ("str", "seq", "map", "int", "float", "bool"):
        raise ConfigError(where, f"the tag {node.tag} is not supported")
    if isinstance(node, yaml.ScalarNode):
        if not node.style and node.value.startswith(tuple("“”„‘’")):
            raise ConfigError(where, f"{node.value} has typographic quotes; use straight ones or none")
        return Text(node.value, where, path.parent, bool(node.style))
    if isinstance(node, yaml.SequenceNode):
        return [_values(item, path, depth + 1, counter) for item in node.value]
    own: dict[Text, Any] = {}
    for pair in node.value:
        key, value = (_values(each, path, depth + 1, counter) for each in pair)
        if not isinstance(key, Text):
            raise ConfigError(where, "a key must be a name, not a list or a mapping")
        if key in own:
            first = next(seen for seen in own if seen == key).where.rpartition(", ")[2]
            raise ConfigError(key.where, f"the key {key!r} is repeated; it is also on {first}")
        own[key] = value
    merged: dict[Text, Any] = {}
    for parent in as_list(own.pop(Text("<<"), [])):
        if not isinstance(parent, dict):
            raise ConfigError(where, "`<<` takes a mapping or a list of mappings")
        merged = parent | merged
    return {key: value for key, value in merged.items() if key not in own} | own


def as_list(value: Any) -> list[Any]:
    """A single value may stand where a list is expected."""
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return value.tolist()
    return list(value) if isinstance(value, list | tuple | range) else [value]


def choose(name: Any, valid: Iterable[str], what: str) -> str:
    """Return the valid spelling of `name`."""
    by_folded = {fold_name(choice): choice for choice in valid}
    if not isinstance(name, str):
        raise DataError(f"expected one of {', '.join(by_folded.values())}")
    if fold_name(name) in by_folded:
        return by_folded[fold_name(name)]
    advice = nearest(name, by_folded.values())
    if re.match(r"\w+:\S", name):
        advice = "put a space after the colon"
    elif what in ("key", "parameter") and name.rstrip("%").isdigit():
        advice = "write decimals with a point, since a comma separates values"
    problem = f"unknown {what} {name!r}; {advice}"
    raise ConfigError(name.where, problem) if isinstance(name, Text) else DataError(problem)


def spell(value: Any) -> str:
    """Write a swept value as it appears in a condition's name or a method's label."""
    if isinstance(value, tuple | list):
        return "+".join(map(spell, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
