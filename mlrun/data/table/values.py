"""Cells that hold a list, an object or a vector, as JSON, Python, NumPy, R or PostgreSQL prints it. No code is run."""

import ast
import csv
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from mlrun.data import limits
from mlrun.data.cells import STRING, is_missing, parse_number
from mlrun.data.frame import Frame
from mlrun.data.labels import Target, refuse_three_values, split_unknown
from mlrun.errors import DataError
from mlrun.wording import listing, quoted

# Numbers stay text, so that a tag keeps its spelling.
Value: TypeAlias = "str | bool | list[Value] | dict[str, Value] | None"

_COLLECTIONS = ("c", "list", "set", "frozenset", "tuple", "array", "tensor", "Index", "dict_keys")
_BRACKETED = re.compile(
    rf"""\[.*\]|\{{.*\}}|((np\.)?({"|".join(_COLLECTIONS)}))?\(.*\)|character\(0\)|'.*'|".*\"""", re.DOTALL
)
_CONSTANTS: dict[str, Value] = dict.fromkeys(["nan", "NaN", "NA", "NULL", "null"])
_CONSTANTS |= {word: "t" in word.lower() for word in ("true", "false", "TRUE", "FALSE", "True_", "False_")}
# A value, and any space between it and the next. NumPy prints no commas, and Python would join 'a' 'b' into one.
_VALUE_AND_GAP = re.compile(rf"""({STRING}|[\w.]+|[)}}])(\s+(?=[\w'"{{-]))?""", re.DOTALL)
_NOT_A_VALUE = (ValueError, SyntaxError, RecursionError, MemoryError)
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_LEADING_ZERO = re.compile("'?0.")
DIGITS = re.compile("'?[01]+")  # a spreadsheet keeps leading zeros after an apostrophe
_WORDS = dict.fromkeys(["true", "t", "yes", "y", "1l"], 1.0) | dict.fromkeys(["false", "f", "no", "n", "0l"], 0.0)
_WORDS |= {"none": np.nan, "-100": np.nan}  # PyTorch's losses skip -100


def is_bracketed(cell: str) -> bool:
    return _BRACKETED.fullmatch(cell) is not None


def parse_value(cell: str) -> Value:
    """Parse a bracketed cell. Return None if it is broken."""
    value = [] if cell == "{}" else _parse(cell)
    return _parse(value) if isinstance(value, str) and is_bracketed(value) else value  # it was encoded twice


def _parse(cell: str) -> Value:
    with suppress(*_NOT_A_VALUE):
        return _JSON.decode(cell)
    with suppress(*_NOT_A_VALUE), warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
        python = _VALUE_AND_GAP.sub(lambda found: found[1] + (", " if found[2] else ""), cell)
        return _evaluate(ast.parse(python, mode="eval").body)
    inside = cell[1:-1].replace("\n", " ")
    if cell[0] in "[{(" and not re.search(r"""[\[\]{}]|(^|[,(])\s*'|['"]\s*:|\.\.\.""", inside):
        with suppress(csv.Error):  # items need no quotes, as in {bread, rye flour}
            return list(next(csv.reader([inside], skipinitialspace=True, escapechar="\\", strict=True)))
    return None


def _evaluate(node: ast.expr | None) -> Value:
    match node:
        case ast.Constant(bool() | str() | None as value):
            return value
        case ast.Constant(bytes() as data):
            return data.decode()
        case ast.Constant(int() | float()) | ast.UnaryOp(ast.USub(), ast.Constant()):
            return ast.unparse(node)
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return list(map(_evaluate, items))
        case ast.Dict(keys, values):
            return {str(_evaluate(key)): _evaluate(value) for key, value in zip(keys, values, strict=True)}
        case ast.Name(word) | ast.Attribute(ast.Name("np"), word) if word in _CONSTANTS:
            return _CONSTANTS[word]
        case ast.Call(ast.Name("character" | "set" | "frozenset" | "list"), [] | [ast.Constant(0)]):
            return []
        case ast.Call(ast.Attribute(ast.Name("np" | "numpy")), [argument]):
            return _evaluate(argument)
        case ast.Call(ast.Name(function), [argument]) if function in _COLLECTIONS and function != "c":
            return _evaluate(argument)
        case ast.Call(ast.Name("c" | "list"), items):
            return list(map(_evaluate, items))
    raise ValueError("not a literal")


def names_at(value: Value, keys: Sequence[str]) -> list[Value] | None:
    """The values at a dotted path, which passes through lists. None if the path is not there."""
    if isinstance(value, list):
        return [name for item in value for name in names_at(item, keys) or []]
    if not keys:
        return None if value is None else [value]
    return names_at(value.get(keys[0]), keys[1:]) if isinstance(value, dict) else None


def _paths_in(value: Value) -> list[str]:
    """The dotted path to each plain value, with a dot before every key."""
    if isinstance(value, dict):
        return [f".{key}{path}" for key, item in value.items() for path in _paths_in(item)]
    return [path for item in value for path in _paths_in(item)] if isinstance(value, list) else [""]


def suggest_paths(frame: Frame, columns: Iterable[int]) -> str:
    """Suggest the dotted paths in these columns whose values could be tags, as they differ and recur."""
    paths = []
    for column in (frame.columns[index] for index in columns):
        values = [parse_value(cell) for cell in column.levels[:200] if cell.startswith(("[", "{"))]
        for path in dict.fromkeys(path for value in values for path in _paths_in(value) if path):
            names = [str(name) for value in values for name in names_at(value, path.split(".")[1:]) or []]
            if 1 < len(set(names)) < len(names):
                paths.append(column.name + path)
    return f" For nested tags, give `tags` a dotted path: {listing(paths)}." if paths else ""


class TagCells:
    """The cells of one or more columns of labels, one column after another, and what reading learns of them."""

    def __init__(self, frame: Frame, columns: list[int], keys: tuple[str, ...] = ()) -> None:
        self.frame, self.columns, self.name = frame, columns, listing(frame.names_of(columns), 3)
        self.keys = keys  # the path to the tags inside a cell
        self.cells = [cell for index in columns for cell in frame.strings(index)]
        self.given = [cell for cell in dict.fromkeys(self.cells) if not is_missing(cell)]
        self.tags: dict[str, list[str]] = {}  # of each cell that is not empty or unknown, as they are spelled there
        self.denied: dict[str, list[str]] = {}  # if the cells are objects of flags, the names that each gives a no
        self.separators = ""  # none for lists and objects
        self.none = ""  # the cell that says "no tags", such as [] or 0

    def fault(self, cell: str, fault: str) -> DataError:
        column, row = divmod(self.cells.index(cell), len(self.frame))
        name = self.frame.columns[self.columns[column]].name
        return DataError(f"{self.frame.locate(row)} has the tags {quoted(cell)}: column {quoted(name)} {fault}.")


class Vectors(Target):
    """Labels that were read from one column of vectors."""


def _parse_vectors(cells: list[str]) -> dict[str, list[float]]:
    """Find the numbers in each cell that has any. Return nothing if a cell holds something else."""
    digits, vectors = all(map(DIGITS.fullmatch, cells)), {}
    for cell in cells:
        items = parse_value(cell) if is_bracketed(cell) else re.findall(r"[^\s,;|/:]+", cell)
        if not isinstance(items, list):
            return {}
        if len(items) == 1 and isinstance(items[0], list):  # a matrix of one row
            items = items[0]
        words = [str(item).strip().casefold() for item in (cell.lstrip("'") if digits else items)]
        vector = [np.nan if is_missing(word) else _WORDS.get(word, parse_number(word)) for word in words]
        if None in vector:
            return {}
        if vector:
            vectors[cell] = [number for number in vector if number is not None]
    return vectors


def _are_vectors(vectors: dict[str, list[float]]) -> bool | None:
    """Tell vectors from lists of the numbers of tags. Return None if they could be either."""
    lengths = set(map(len, vectors.values()))
    if max(lengths, default=0) < 2:
        return False
    if all(map(DIGITS.fullmatch, vectors)):
        return any(map(_LEADING_ZERO.match, vectors)) or None
    # A list of tags names none twice, and has no words for yes and no.
    stated = [[item for item in vector if item == item] for vector in vectors.values()]
    items, repeats = set().union(*stated), sum(len(set(vector)) < len(vector) for vector in stated)
    if items <= {-1, 0, 1} and (repeats or re.search("(?i)true|false", "".join(vectors))):
        return True
    if len(lengths) == 1 and all(0 <= item <= 1 for item in items):
        return None if items <= {0, 1} else True  # scores, which are then refused
    return None if 2 * repeats > len(vectors) else False


def read_vectors(column: TagCells, in_doubt: bool | None) -> Vectors | None:
    """Read a column as vectors, if it holds them. `in_doubt` decides where they could be tags; None asks the user."""
    vectors = _parse_vectors(column.given)
    if (shown := _are_vectors(vectors)) is None and in_doubt is None:
        question = "For a 0 or 1 for each label, give it as `labels`; for the numbers of tags, set `tag_separator`"
        raise column.fault(max(vectors, key=len), f"can be read in two ways. {question}")
    if not (in_doubt if shown is None else shown):
        return None
    frame, width = column.frame, Counter(map(len, vectors.values())).most_common(1)[0][0]
    if all(map(DIGITS.fullmatch, vectors)) and not any(map(_LEADING_ZERO.match, vectors)):
        width = max(map(len, vectors.values()))  # as numbers, they lost their leading zeros
        vectors = {cell: [0.0] * (width - len(vector)) + vector for cell, vector in vectors.items()}
    limits.check_labels(len(frame), width, frame.name)
    writes_none = any(1 not in vectors.get(cell, []) for cell in column.given if cell in vectors or cell == "[]")
    levels = frame.columns[column.columns[0]].levels
    table = np.zeros((len(levels), width), dtype=np.float32)
    for code, cell in enumerate(levels):
        vector = vectors.get(cell, [np.nan if is_missing(cell) and (cell or writes_none) else 0] * width)
        if len(vector) != width or any(abs(item) not in (0, 1) for item in vector if item == item):
            raise column.fault(cell, f"looks like vectors, so each cell must have {width} values that are 0 or 1")
        table[code] = vector
    refuse_three_values(table, f"{frame.name}: column {column.name}")
    values, names = table[frame.column(column.columns[0]).astype(int)], [f"label{at + 1}" for at in range(width)]
    frame.notices.append(f"Read column {column.name} as a 0 or 1 for each of {names[0]} to {names[-1]}.")
    return Vectors(column.columns, f"the vectors in column {column.name}", names, *split_unknown(values))
