"""DataFrames, Parquet and JSON: stored values become the cells that a CSV file of them would have."""

import datetime
import importlib.util
import io
import json
import math
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from mlrun.data import limits
from mlrun.data.source import Source
from mlrun.data.table.layout import Grid, column_names
from mlrun.data.table.tags import TAGS_NAMES
from mlrun.errors import DataError
from mlrun.wording import listing, quoted

_LISTS = (list, tuple, set, frozenset, range, np.ndarray, pd.Series)
_FRACTIONS = (float, np.floating, Decimal)
Spreads: TypeAlias = Callable[[str], bool | None]
"""Whether a column of objects or lists becomes a column for each field. None leaves that to its values."""
Rows: TypeAlias = list[dict[str, Any]]
_SPACE = re.compile(r"\s*")
_TAGS = re.compile("|".join(TAGS_NAMES), re.IGNORECASE)


class Document(NamedTuple):
    """One of the values that follow each other in a file: JSON Lines has one for each row."""

    value: Any
    start: int
    line: int


class Unpacked(NamedTuple):
    rows: Rows
    pack: Callable[[Rows], Any]
    """Puts rows back in the shape that these came in."""
    keys: list[str] | None = None
    """The name of each row, if the file gives them."""


def grid_of(name: str, table: pd.DataFrame, spreads: Spreads, row_word: str = "row") -> Grid:
    """Turn a DataFrame into columns of text. Its index names the rows, and is no column."""
    if table.empty:
        raise DataError(f"{name} is empty.")
    limits.CELLS.check(table.size, f"The size of {name}")
    header = [" ".join(map(cell_text, key if isinstance(key, tuple) else [key])) for key in table.columns]
    columns = [
        part
        for column, (_, values) in zip(column_names(header), table.items(), strict=True)
        for part in _spread(column, values, spreads)
    ]
    names = column_names([column for column, _ in columns])
    cells = {column: _cells(values) for column, (_, values) in zip(names, columns, strict=True)}
    stored = {column for column, values in columns if values.dtype.kind == "f" or has_fractions(values)}
    named_rows = table.index.is_unique
    numbers = list(map(cell_text, table.index if named_rows else range(len(table))))
    index_name = cell_text(table.index.name) if named_rows else ""
    return Grid(name, cells, numbers, [f"{name} {row_word} {row}" for row in numbers], stored, index_name or None)


def _spread(name: str, values: pd.Series, spreads: Spreads) -> Iterator[tuple[str, pd.Series]]:
    """A column for each field of a column of objects, or for each item of vectors such as embeddings."""
    present = values.dropna() if values.dtype.kind == "O" and spreads(name) is not False else ()
    objects = len(present) > 0 and all(isinstance(value, dict) for value in present)
    lists = len(present) > 0 and all(isinstance(value, list | np.ndarray) for value in present)
    vectors = lists and (spreads(name) or (len(set(map(len, present))) == 1 and any(map(has_fractions, present))))
    if not objects and not vectors:
        yield name, values
        return
    rows = [
        value if isinstance(value, dict) else dict(enumerate(value)) if isinstance(value, _LISTS) else {}
        for value in values
    ]
    limits.CELLS.check(len(rows) * len(set().union(*rows)), f"The size of column {name!r}")
    if not any(rows):
        yield name, values.map(lambda _: None)
    for field, part in pd.DataFrame(rows, dtype=object).items():
        yield from _spread(f"{name}.{field}", part, spreads)


def has_fractions(values: Iterable[object]) -> bool:
    return any(isinstance(value, _FRACTIONS) and math.isfinite(value) and value % 1 != 0 for value in values)


def _cells(values: pd.Series) -> list[str]:
    if values.dtype.kind not in "biuf":
        return list(map(cell_text, values))
    codes, distinct = pd.factorize(values)  # a missing value has the code -1
    return np.array([*map(cell_text, distinct.to_numpy()), ""], dtype=object)[codes].tolist()


def cell_text(value: object) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        text = value if value.isascii() else unicodedata.normalize("NFC", value.encode(errors="replace").decode())
        return text.replace("\r\n", "\n").replace("\r", "\n").strip()
    if isinstance(value, (dict, *_LISTS)):
        return (
            unicodedata.normalize("NFC", json.dumps(value, ensure_ascii=False, default=_plain))
            .encode(errors="replace")
            .decode()
        )
    if pd.isna(value) is True:
        return ""
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return str(value).removesuffix(".0")


def _plain(value: object) -> object:
    """Turn a value that `json` does not know into one that it can write."""
    if isinstance(value, np.ndarray | np.generic | pd.Series):
        return value.tolist()
    return sorted(value, key=str) if isinstance(value, set | frozenset | range) else cell_text(value) or None


def require(package: str, source: Source) -> None:
    if importlib.util.find_spec(package) is None:
        raise DataError(
            f"{source.name} needs the package {package}, which is in mlrun's `formats` extra. "
            f"Install it with `pip install {package}`, or save the table as CSV."
        )


@contextmanager
def reading(source: Source, kind: str) -> Iterator[None]:
    """The libraries raise errors of every type for a damaged file, and warn of styles that they do not know."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (DataError, MemoryError):
        raise
    except Exception as error:
        cause = "".join(filter(str.isprintable, str(error)))[:200] or type(error).__name__
        raise DataError(
            f"Cannot read {source.name} as {kind}: it is damaged, cut short or locked ({cause})."
        ) from error


def read_parquet(source: Source) -> pd.DataFrame:
    require("pyarrow", source)
    from pyarrow import parquet

    with reading(source, "Parquet"):
        size = parquet.read_metadata(io.BytesIO(source.data))
        limits.CELLS.check(size.num_rows * size.num_columns, f"The size of {source.name}")
        # Nullable types keep all the digits of an identifier in a column that has gaps.
        return pd.read_parquet(io.BytesIO(source.data), "pyarrow", dtype_backend="numpy_nullable", use_threads=False)


def read_json(source: Source, spreads: Spreads, notices: list[str]) -> Grid:
    documents = _parse_documents(source.name, source.decoded[0])
    notices += source.decoded[1]
    rows, pack, keys = _unpack(source.name, documents)
    fields = Counter(field for row in rows for field in row)
    limits.CELLS.check(len(rows) * len(fields), f"The size of {source.name}")
    if partial := [str(field) for field, count in fields.items() if count < len(rows)]:
        notices.append(f"Some rows of {source.name} lack {listing(partial)}, which were read as empty cells there.")
    lines = len(documents) > 1
    index = [document.line for document in documents] if lines else keys or range(1, len(rows) + 1)
    grid = grid_of(source.name, pd.DataFrame(rows, index=index, dtype=object), spreads, "line" if lines else "row")
    return replace(grid, parsed=(documents, rows, pack))


def _parse_documents(name: str, text: str) -> list[Document]:
    def unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise DataError(f"{name} has an object with two fields named {quoted(key)}, from line {line} on.")
        return members

    decoder = json.JSONDecoder(object_pairs_hook=unrepeated, strict=False)
    documents, start, end, line = [], 0, 0, 1
    while (end := skip_space(text, end)) < len(text):
        start, line = end, line + (text.count("\n", start, end) or text.count("\r", start, end))
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise DataError(
                f"{name} line {error.lineno} is not valid JSON: {error.msg} (column {error.colno})."
            ) from error
        except DataError:
            raise
        except (RecursionError, ValueError) as error:
            raise DataError(f"{name} line {line} is nested too deeply, or has too long a number.") from error
        documents.append(Document(value, start, line))
    return documents


def skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _unpack(name: str, documents: list[Document]) -> Unpacked:
    """The rows of a file. `pack` gives a value for each document."""
    if len(documents) == 1 and (table := _table_in(name, documents[0].value)):
        return table._replace(pack=lambda rows: [table.pack(rows)])
    if odd := [document for document in documents if not isinstance(document.value, dict)]:
        raise DataError(
            f"{name} line {odd[0].line} is not a row of a table. "
            'Write each row as an object, such as {"text": "...", "tags": ["a"]}, in a list or one to a line.'
        )
    return Unpacked([document.value for document in documents], list)


def _table_in(name: str, value: Any) -> Unpacked | None:
    """The table in one value: a list of rows, or any shape that pandas writes. None for a single row."""
    if _all_are(dict, value):
        return Unpacked(value, list)
    if not isinstance(value, dict) or not value:
        return None
    parts = list(value.values())
    if _all_are(str | int, value.get("columns")) and _all_are(list, value.get("data")):
        if any(len(row) != len(value["columns"]) for row in value["data"]):
            raise DataError(f'{name} has a row in "data" that is not as long as its "columns".')
        rows = [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
        return Unpacked(rows, lambda rows: value | {"columns": list(rows[0]), "data": [[*r.values()] for r in rows]})
    tables = [key for key, part in value.items() if _all_are(dict, part) and not _TAGS.fullmatch(key)]
    if _all_are(list, parts) and len(set(map(len, parts))) == 1 and len(tables) < len(parts):
        rows = [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
        return Unpacked(rows, lambda rows: {column: [row[column] for row in rows] for column in rows[0]})
    if len(tables) > 1:
        raise DataError(f"{name} holds several tables: {listing(tables)}. Save the one to read as a file of its own.")
    if tables:
        return Unpacked(value[tables[0]], lambda rows: value | {tables[0]: rows})
    if not _all_are(dict, parts):
        return None
    keys = list(dict.fromkeys(key for part in parts for key in part))
    mixed = any(len({type(cell) for cell in part.values()} - {int, type(None)}) > 1 for part in parts)
    row_under_each_key = mixed or len(parts) > len(keys) or all(map(str.isdigit, value))
    if row_under_each_key and not all(map(str.isdigit, keys)):
        return Unpacked(parts, lambda rows: dict(zip(value, rows, strict=True)), list(value))
    rows = [{column: cells.get(key) for column, cells in value.items()} for key in keys]
    return Unpacked(rows, lambda rows: {c: {k: r[c] for k, r in zip(keys, rows, strict=True)} for c in rows[0]}, keys)


def _all_are(kind: Any, values: object) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(value, kind) for value in values)
