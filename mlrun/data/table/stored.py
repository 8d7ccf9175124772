"""DataFrames, Parquet, JSON and Excel: stored values become the cells that a CSV file of them would have."""

import datetime
import io
import json
import math
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mlrun.data import limits
from mlrun.data.dataset import Dataset
from mlrun.data.source import Options, Source, reading, require
from mlrun.data.table.layout import Grid, Record, column_names, find_grid
from mlrun.data.table.tags import TAGS_NAMES
from mlrun.errors import DataError
from mlrun.wording import listing, plural, quoted

_LISTS = (list, tuple, set, frozenset, range, np.ndarray, pd.Series)
_FRACTIONS = (float, np.floating, Decimal)
Spreads: TypeAlias = Callable[[str], bool | None]
"""Whether a column of objects or lists becomes a column for each field. None leaves that to its values."""
Rows: TypeAlias = list[dict[str, Any]]
_NOT_SPACE = re.compile(r"\S")
_TAGS = re.compile("|".join(TAGS_NAMES), re.IGNORECASE)
_UNCOMPUTED = re.compile(rb"<c\s[^<>]*?\br=.(\w+)[^<>]*>\s*<f\b[^<>]*(?:/>|>[^<]*</f>)\s*(?:<v ?/>|<v></v>)?\s*</c>")
_ROW = re.compile(rb'<row r="([^"]+)"')
_FILLED = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^<>]*(?<!/)><[^/]')
_MERGED = re.compile(rb"""<mergeCell\s[^<>]*?["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)""")


def grid_of(name: str, table: pd.DataFrame, spreads: Spreads, notices: list[str], row_word: str = "row") -> Grid:
    """Turn a DataFrame into columns of text. Its index names the rows, and is no column."""
    if table.empty:
        raise DataError(f"{name} is empty.")
    limits.CELLS.check(table.size, f"The size of {name}")
    header = [" ".join(map(cell_text, key if isinstance(key, tuple) else [key])) for key in table.columns]
    whole = zip(column_names(header), table.items(), strict=True)
    parts = [part for column, (key, values) in whole for part in _spread(column, [key], values, spreads)]
    index = table.index if table.index.is_unique else pd.RangeIndex(len(table))
    numbers = list(map(cell_text, index))
    places = [f"{name} {row_word} {row}" for row in numbers]
    grid = Grid(name, {}, {}, numbers, places, notices, index_name=cell_text(index.name) or None)
    for column, (_, keys, values) in zip(column_names([part[0] for part in parts]), parts, strict=True):
        if values.dtype.kind in "biuf":
            codes, distinct = pd.factorize(values)  # a missing value has the code -1
            grid.columns[column] = np.array([*map(cell_text, distinct.to_numpy()), ""], dtype=object)[codes].tolist()
        else:
            grid.columns[column] = list(map(cell_text, values))
        if values.dtype.kind == "f" or has_fractions(values):
            grid.stored_numbers.add(column)
        grid.positions[column] = keys
    return grid


def _spread(name: str, keys: list[Any], values: pd.Series, spreads: Spreads) -> list[tuple[str, list[Any], pd.Series]]:
    """Make a column of each field of a column of objects, or of each item of vectors such as embeddings."""
    present = list(values.dropna()) if values.dtype.kind == "O" and spreads(name) is not False else []
    lists = _all_are(list | np.ndarray, present)
    vectors = lists and (spreads(name) or (len(set(map(len, present))) == 1 and any(map(has_fractions, present))))
    if not vectors and not _all_are(dict, present):
        return [(name, keys, values)]
    rows = [v if isinstance(v, dict) else dict(enumerate(v)) if isinstance(v, _LISTS) else {} for v in values]
    limits.CELLS.check(len(rows) * len(set().union(*rows)), f"The size of column {name!r}")
    fields = pd.DataFrame(rows, dtype=object).items()
    parts = [part for key, field in fields for part in _spread(f"{name}.{key}", [*keys, key], field, spreads)]
    return parts or [(name, keys, values.map(lambda _: None))]


def has_fractions(values: Iterable[object]) -> bool:
    return any(isinstance(value, _FRACTIONS) and math.isfinite(value) and value % 1 != 0 for value in values)


def cell_text(value: object) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    elif isinstance(value, (dict, *_LISTS)):
        value = json.dumps(value, ensure_ascii=False, default=_plain)
    if isinstance(value, str):
        text = value if value.isascii() else unicodedata.normalize("NFC", value.encode(errors="replace").decode())
        return text.replace("\r\n", "\n").replace("\r", "\n").strip()
    if pd.isna(value) is True:
        return ""
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value).removesuffix(".0")


def _plain(value: object) -> object:
    """Turn a value that `json` does not know into one that it can write."""
    if isinstance(value, np.ndarray | np.generic | pd.Series):
        return value.tolist()
    return sorted(value, key=str) if isinstance(value, set | frozenset | range) else cell_text(value) or None


def read_parquet(source: Source) -> pd.DataFrame:
    require(source, "pyarrow")
    from pyarrow import parquet

    with reading(source.name, "Parquet"):
        size = parquet.read_metadata(io.BytesIO(source.data))
        limits.CELLS.check(size.num_rows * size.num_columns, f"The size of {source.name}")
        # Nullable types keep all the digits of an identifier in a column that has gaps.
        return pd.read_parquet(io.BytesIO(source.data), "pyarrow", dtype_backend="numpy_nullable", use_threads=False)


def read_json(source: Source, spreads: Spreads, notices: list[str]) -> Grid:
    name, (text, about_encoding) = source.name, source.decoded
    documents, lines = _parse_documents(name, text)
    values = list(documents.values())
    table = _table_in(name, values[0]) if len(values) == 1 else None
    rows, pack, keys = table or (values, None, lines)
    if odd := [line for line, value in zip(lines, values, strict=True) if not table and not isinstance(value, dict)]:
        advice = 'Write each row as an object, such as {"text": "...", "tags": ["a"]}, in a list or one to a line.'
        raise DataError(f"{name} line {odd[0]} is not a row of a table. {advice}")
    fields = Counter(field for row in rows for field in row)
    limits.CELLS.check(len(rows) * len(fields), f"The size of {name}")
    notices += about_encoding
    if partial := [str(field) for field, count in fields.items() if count < len(rows)]:
        notices.append(f"Some rows of {name} lack {listing(partial)}, which were read as empty cells there.")
    frame = pd.DataFrame(rows, index=keys or range(1, len(rows) + 1), dtype=object)
    return replace(grid_of(name, frame, spreads, notices, "row" if table else "line"), parsed=(documents, rows, pack))


def _parse_documents(name: str, text: str) -> tuple[dict[int, Any], list[int]]:
    """Parse the values that follow each other, as in JSON Lines. Return them by position, and their lines."""

    def unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise DataError(f"starts an object with two fields named {quoted(key)}")
        return members

    decoder = json.JSONDecoder(object_pairs_hook=unrepeated, strict=False)
    documents, lines, start, end, line = {}, [], 0, 0, 1
    while (end := skip_space(text, end)) < len(text):
        start, line = end, line + (text.count("\n", start, end) or text.count("\r", start, end))
        try:
            documents[start], end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cause = f"{error.msg} (column {error.colno})"
            raise DataError(f"{name} line {error.lineno} is not valid JSON: {cause}.") from None
        except (RecursionError, ValueError) as error:
            cause = str(error) if isinstance(error, DataError) else "is nested too deeply, or has too long a number"
            raise DataError(f"{name} line {line} {cause}.") from None
        lines.append(line)
    return documents, lines


def skip_space(text: str, position: int) -> int:
    return filled.start() if (filled := _NOT_SPACE.search(text, position)) else len(text)


def _table_in(name: str, value: Any) -> tuple[Rows, Callable[[Rows], Any], list[Any] | None] | None:
    """Unpack a list, or any shape that pandas writes. Return the rows, what packs them again, and their names."""
    if _all_are(dict, value):
        return value, list, None
    if not isinstance(value, dict) or not value:
        return None
    parts = list(value.values())
    if _all_are(str | int, value.get("columns")) and _all_are(list, value.get("data")):
        if any(len(row) != len(value["columns"]) for row in value["data"]):
            raise DataError(f'{name} has a row in "data" that is not as long as its "columns".')
        rows = [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
        return rows, lambda rows: value | {"columns": list(rows[0]), "data": [[*r.values()] for r in rows]}, None
    tables = [key for key, part in value.items() if _all_are(dict, part) and not _TAGS.fullmatch(key)]
    if _all_are(list, parts) and len(set(map(len, parts))) == 1 and len(tables) < len(parts):
        rows = [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
        return rows, lambda rows: {column: [row[column] for row in rows] for column in rows[0]}, None
    if len(tables) > 1:
        raise DataError(f"{name} holds several tables: {listing(tables)}. Save the one to read as a file of its own.")
    if tables:
        return value[tables[0]], lambda rows: value | {tables[0]: rows}, None
    if not _all_are(dict, parts):
        return None
    keys = list(dict.fromkeys(key for part in parts for key in part))
    mixed = any(len({type(cell) for cell in part.values()} - {int, type(None)}) > 1 for part in parts)
    row_under_each_key = mixed or len(parts) > len(keys) or all(map(str.isdigit, value))
    if row_under_each_key and not all(map(str.isdigit, keys)):
        return parts, lambda rows: dict(zip(value, rows, strict=True)), list(value)
    rows = [{column: cells.get(key) for column, cells in value.items()} for key in keys]
    return rows, lambda rows: {c: {k: r[c] for k, r in zip(keys, rows, strict=True)} for c in rows[0]}, keys


def _all_are(kind: Any, values: object) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(value, kind) for value in values)


def read_sheet(source: Source, options: Options, notices: list[str], like: Dataset | None) -> Grid:
    """Find the table of the chosen sheet."""
    zipped = source.data.startswith(b"PK")
    require(source, engine := "openpyxl" if zipped else "xlrd")
    with reading(source.name, "an Excel workbook"):
        xml = _xml_of_sheets(source) if zipped else {}
        quiet = {} if zipped else {"logfile": io.StringIO()}
        with pd.ExcelFile(io.BytesIO(source.data), engine, engine_kwargs=quiet) as book:
            names = [name for name in book.sheet_names if name.casefold() == str(options.sheet or name).casefold()]
            if not names:
                raise DataError(f"{source.name} has no sheet {options.sheet!r}, only {listing(book.sheet_names)}.")
            sheets = book.parse(names, header=None, dtype=object, na_filter=False)
            sheet = sheets[name := _choose_sheet(source, sheets, notices)]
            member = book.book[name]._worksheet_path if zipped else ""
    if errors := int(sheet.isna().to_numpy().sum()):
        notices.append(f"{plural(errors, 'cell')} with an error such as #DIV/0! in {source.name} counted as missing.")
    # openpyxl leaves Excel's escape for a carriage return in the text.
    rows = [[cell_text(cell).replace("_x000D_", "") for cell in row] for row in sheet.fillna("#N/A").to_numpy()]
    records = [Record(cells, f"{source.name} row {at}", at) for at, cells in enumerate(rows, 1) if any(cells)]
    grid = find_grid(source.name, records, options, "", notices, like)
    if zipped:
        _refuse_hidden_values(source, xml[member], grid)
    stored = {column for column, at in grid.positions.items() if has_fractions(sheet[at])}
    return replace(grid, stored_numbers=stored, parsed=member)


def _xml_of_sheets(source: Source) -> dict[str, bytes]:
    """Read XML for patterns to search, and check each sheet's rectangle, which one stray cell can make huge."""
    from openpyxl.utils import column_index_from_string

    archive, sheets = zipfile.ZipFile(io.BytesIO(source.data)), {}
    limits.BYTES.check(sum(entry.file_size for entry in archive.infolist()), f"The decompressed size of {source.name}")
    for member in archive.namelist():
        if b"sheetData" in (xml := archive.read(member)):
            sheets[member] = xml = xml if b"<sheetData" in xml else re.sub(rb"(</?)[\w.-]+:", rb"\1", xml)
            limits.LINES.check(max(map(float, _ROW.findall(xml)), default=0), f"The length of {source.name}")
            if filled := _FILLED.findall(xml):
                width = max(column_index_from_string(letters.decode()) for letters in dict(filled))
                limits.CELLS.check(width * int(filled[-1][1]), f"The size of {source.name}")
    return sheets


def _choose_sheet(source: Source, sheets: dict[str, pd.DataFrame], notices: list[str]) -> str:
    """The only sheet with several rows and columns: the others are empty, or a cover or notes."""
    filled = [name for name, sheet in sheets.items() if not sheet.empty] or list(sheets)[:1]
    tables = [name for name in filled if ((sheets[name] != "").sum(axis=1) > 1).sum() > 1] or filled
    if len(tables) > 1:
        raise DataError(f"{source.name} has tables on the sheets {listing(tables)}. Choose one with `sheet`.")
    if others := [name for name in filled if name not in tables]:
        notices.append(f"Read the sheet {quoted(tables[0])} of {source.name} and left out {listing(others)}.")
    return tables[0]


def _refuse_hidden_values(source: Source, xml: bytes, grid: Grid) -> None:
    """pandas gives an empty cell for a formula that was never computed, and for all but the first of merged cells."""
    from openpyxl.utils import coordinate_to_tuple, range_boundaries

    rows, columns = set(map(int, grid.row_numbers)), set(grid.positions.values())
    for match in _UNCOMPUTED.finditer(xml):
        row, column = coordinate_to_tuple(cell := match[1].decode())
        if row in rows and column - 1 in columns and b't="str"' not in match[0]:
            raise DataError(f"{source.name} cell {cell} has a formula and no value. Save it again in a spreadsheet.")
    for cells in map(bytes.decode, _MERGED.findall(xml)):
        _, top, _, bottom = range_boundaries(cells)
        if top in rows or bottom in rows:
            raise DataError(f"{source.name} has the merged cells {cells}. Unmerge them, and fill in each cell.")
