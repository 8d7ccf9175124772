"""Cells that hold a list, an object or a vector, as JSON, Python, NumPy, R or PostgreSQL prints it. No code is run."""

import ast
import csv
import io
import json
import re
import tokenize
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from mlrun.data import limits
from mlrun.data.cells import is_missing, parse_number
from mlrun.data.dataset import LABEL_DTYPE
from mlrun.data.frame import Frame
from mlrun.data.labels import Target, refuse_three_values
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
_MAY_LACK_COMMAS = re.compile(r"""['"\d.en)}]\s+['"\d\-TFNn{]""")
_NOT_A_VALUE = (ValueError, SyntaxError, RecursionError, MemoryError, tokenize.TokenError)
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
SEPARATORS = " \t\n,;|/:"
DIGITS = re.compile("'?[01]+")  # a spreadsheet keeps leading zeros after an apostrophe
_WORDS = dict.fromkeys(["true", "t", "yes", "y", "1l"], 1.0) | dict.fromkeys(["false", "f", "no", "n", "0l"], 0.0)
_WORDS |= {"none": np.nan, "-100": np.nan}  # PyTorch's losses skip -100


def is_bracketed(cell: str) -> bool:
    return _BRACKETED.fullmatch(cell) is not None


def parse_value(cell: str) -> Value:
    """Parse a bracketed cell. Return None if it is broken."""
    value = [] if cell == "{}" else _parse(cell)
    return _parse(value) if isinstance(value, str) and is_bracketed(value) else value  # it was encoded twice


def bare_r_vector(cell: str) -> Value:
    """R prints one item without brackets, and c(2, 3, 4) as 2:4."""
    run = re.fullmatch(r"([0-9]{1,4}):([0-9]{1,4})", cell)
    if not run:
        return cell
    first, last = sorted(map(int, run.groups()))
    return [str(number) for number in range(first, last + 1)]


def _parse(cell: str) -> Value:
    with suppress(*_NOT_A_VALUE):
        return _JSON.decode(cell)
    with suppress(*_NOT_A_VALUE), warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
        return _evaluate(ast.parse(_with_commas(cell), mode="eval").body)
    return _bare_items(cell)


def _with_commas(cell: str) -> str:
    """NumPy prints no commas, and Python would join `'a' 'b'` into one string."""
    if not _MAY_LACK_COMMAS.search(cell):
        return cell
    tokens = [token for token in tokenize.generate_tokens(io.StringIO(cell).readline) if token.string.strip()]
    parts = [tokens[0].string]
    for before, token in pairwise(tokens):
        apart = before.end != token.start
        ends, starts = before.type != tokenize.OP or before.string in ")}", token.type != tokenize.OP
        if apart:
            parts.append(", " if ends and (starts or token.string in "-{") else " ")
        parts.append(token.string)
    return "".join(parts)


def _evaluate(node: ast.expr | None) -> Value:
    match node:
        case ast.Constant(bool() | str() | None as value):
            return value
        case ast.Constant(bytes() as data):
            return data.decode()
        case ast.Constant(int() | float()) | ast.UnaryOp(ast.USub(), ast.Constant()):
            return ast.unparse(node)
        case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Call(ast.Name("c"), items):
            return list(map(_evaluate, items))
        case ast.Dict(keys, values):
            return {str(_evaluate(key)): _evaluate(value) for key, value in zip(keys, values, strict=True)}
        case ast.Name(word) | ast.Attribute(ast.Name("np"), word) if word in _CONSTANTS:
            return _CONSTANTS[word]
        case ast.Call(ast.Name("character" | "set" | "frozenset" | "list"), [] | [ast.Constant(0)]):
            return []
        case ast.Call(ast.Attribute(ast.Name("np" | "numpy")), [argument]):
            return _evaluate(argument)
        case ast.Call(ast.Name(function), [argument]) if function in _COLLECTIONS:
            return _evaluate(argument)
        case ast.Call(ast.Name("list"), items, []):
            return list(map(_evaluate, items))
    raise ValueError("not a literal")


def _bare_items(cell: str) -> Value:
    """A list whose items need no quotes, such as {bread, rye flour}."""
    inside = cell[1:-1].replace("\n", " ")
    if cell[0] not in "[{(" or re.search(r"""[\[\]{}]|(^|[,(])\s*'|['"]\s*:|\.\.\.""", inside):
        return None
    with suppress(csv.Error):
        return list(next(csv.reader([inside], skipinitialspace=True, escapechar="\\", strict=True)))
    return None


def names_at(value: Value, keys: Sequence[str]) -> list[Value] | None:
    """The values at a dotted path, which passes through lists. None if the path is not there."""
    if isinstance(value, list):
        return [name for item in value for name in names_at(item, keys) or []]
    if not keys:
        return None if value is None else [value]
    return names_at(value.get(keys[0]), keys[1:]) if isinstance(value, dict) else None


def paths_in(value: Value) -> list[str]:
    """The dotted path to each plain value, with a dot before every key."""
    if isinstance(value, dict):
        return [f".{key}{path}" for key, item in value.items() for path in paths_in(item)]
    return [path for item in value for path in paths_in(item)] if isinstance(value, list) else [""]


class TagCells:
    """The cells of one or more columns of labels, one column after another."""

    def __init__(self, frame: Frame, columns: list[int]) -> None:
        self.frame, self.columns, self.name = frame, columns, listing(frame.names_of(columns), 3)
        self.cells = [cell for index in columns for cell in frame.strings(index)]
        self.given = [cell for cell in dict.fromkeys(self.cells) if not is_missing(cell)]

    def fault(self, cell: str, fault: str) -> DataError:
        column, row = divmod(self.cells.index(cell), self.frame.values.shape[0])
        name = self.frame.columns[self.columns[column]].name
        return DataError(f"{self.frame.locate(row)} has the tags {quoted(cell)}: column {quoted(name)} {fault}.")


class Vectors(Target):
    """Labels that were read from one column of vectors."""


def read_vectors(column: TagCells) -> Vectors | None:
    """The column as labels; None unless it holds vectors. A cell's missing item is an unknown label."""
    frame, vectors = column.frame, _vectors(column)
    if not vectors:
        return None
    width = Counter(map(len, vectors.values())).most_common(1)[0][0]
    if all(map(DIGITS.fullmatch, vectors)) and not any(cell.startswith("0") and cell != "0" for cell in vectors):
        width = max(map(len, vectors.values()))  # as numbers, they lost their leading zeros
        vectors = {cell: [0.0] * (width - len(vector)) + vector for cell, vector in vectors.items()}
    if width < 2:
        return None
    limits.CELLS.check(frame.values.shape[0] * width, f"The label matrix of {frame.name}")
    writes_none = any(1 not in vectors.get(cell, []) for cell in column.given if cell in vectors or cell == "[]")
    code_of = {cell: code for code, cell in enumerate(dict.fromkeys(column.cells))}
    table = np.zeros((len(code_of), width), dtype=np.float32)
    for cell, code in code_of.items():
        vector = vectors.get(cell, [np.nan if is_missing(cell) and (cell or writes_none) else 0] * width)
        if len(vector) != width or any(abs(item) not in (0, 1) for item in vector if item == item):
            fault = f"looks like vectors, so each cell must have {width} values that are 0 or 1. Correct the cell"
            raise column.fault(cell, fault)
        table[code] = vector
    refuse_three_values(table, f"{frame.name}: column {column.name}")
    values, names = table[[code_of[cell] for cell in column.cells]], [f"label{place + 1}" for place in range(width)]
    frame.notices.append(f"Read column {column.name} as a 0 or 1 for each of {names[0]} to {names[-1]}.")
    known = ~np.isnan(values)
    origin = f"the vectors in column {column.name}"
    return Vectors(column.columns, origin, names, (values == 1).astype(LABEL_DTYPE), None if known.all() else known)


def vector_doubt(column: TagCells) -> str | None:
    """Find a cell that could be a vector or tags. Return None if all must be vectors, and "" if all must be tags."""
    vectors = _vectors(column)
    lengths = set(map(len, vectors.values()))
    if max(lengths, default=0) < 2:
        return ""
    longest = max(vectors, key=lambda cell: len(vectors[cell]))
    items = {item for vector in vectors.values() for item in vector if item == item}
    if all(map(DIGITS.fullmatch, vectors)):
        return None if any(cell.lstrip("'").startswith("0") and cell != "0" for cell in vectors) else longest
    # A list of tags names none twice, and has no words for yes and no.
    stated = [[item for item in vector if item == item] for vector in vectors.values()]
    repeats = sum(len(set(vector)) < len(vector) for vector in stated)
    if re.search("(?i)true|false", longest) or (repeats and (items <= {-1, 0, 1} or 2 * repeats > len(vectors))):
        return None if items <= {-1, 0, 1} else longest
    if len(lengths) == 1 and all(0 <= item <= 1 for item in items):
        return longest if items <= {0, 1} else None  # scores, which are then refused
    return ""


def _vectors(column: TagCells) -> dict[str, list[float]]:
    """The numbers in each cell that has any; nothing if a cell holds something else."""
    digits, vectors = all(map(DIGITS.fullmatch, column.given)), {}
    for cell in column.given:
        items = parse_value(cell) if is_bracketed(cell) else re.findall(f"[^{SEPARATORS}]+", cell)
        if isinstance(items, list) and len(items) == 1 and isinstance(items[0], list):  # a matrix of one row
            items = items[0]
        if not isinstance(items, list):
            return {}
        vector = [_number(str(item).strip()) for item in (cell.lstrip("'") if digits else items)]
        if None in vector:
            return {}
        if vector:
            vectors[cell] = [number for number in vector if number is not None]
    return vectors


def _number(item: str) -> float | None:
    return np.nan if is_missing(item) else _WORDS.get(item.casefold(), parse_number(item))
