"""Put changed cells into a file of each format, and leave all else as it was."""

import copy
import io
import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from itertools import count
from typing import Any

from mlrun.data.frame import truth
from mlrun.data.source import Source, require
from mlrun.data.table.edits import Edits
from mlrun.data.table.layout import SAMPLE, Grid
from mlrun.data.table.stored import Rows, skip_space
from mlrun.errors import DataError
from mlrun.wording import quoted

_ENCODINGS = ("utf-8", "cp1252", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_LINE = re.compile(r"[^\r\n]*(?:\r\r\n|\r\n|\r|\n|$)")
_DECODER = json.JSONDecoder(strict=False)


def write_table(kind: str, source: Source, grid: Grid, edits: Edits) -> bytes:
    if kind in ("JSON", "Parquet"):
        return (_write_json if kind == "JSON" else _write_parquet)(source, grid, edits)
    columns, spare = [], count(max(grid.positions.values()) + 1)
    for name, cells in edits.cells.items():
        texts = {int(grid.row_numbers[row]): text for row, text in cells.items()}
        if name in grid.positions:
            columns.append((grid.positions[name], grid.positions[name], texts))
        else:
            columns.append((next(spare), grid.positions[edits.model], texts | dict.fromkeys(grid.headers, name)))
    if kind == "CSV":
        return _write_delimited(source, grid, columns)
    if not source.data.startswith(b"PK"):
        raise DataError(f"{source.name} is in Excel's old format, which cannot be written. Save it as .xlsx first.")
    require(source, "lxml")
    from mlrun.data.table.xlsx_writer import write_workbook

    return write_workbook(source, grid, columns)


def _open_text(source: Source) -> tuple[str, Callable[[str], bytes]]:
    """A file's text with its own line ends, and a function that encodes new text as the file is, mark and all."""
    text = source.decoded[0]
    for codec in filter(None, (source.encoding, *_ENCODINGS)):
        with suppress(UnicodeError):
            before, found, after = source.data.partition(text.encode(codec))
            if found and not (before + after).decode(codec).strip("\ufeff\x1a"):
                break
    else:
        raise DataError(f"{source.name} cannot be written again in its own encoding. Save it as UTF-8 first.")

    def encode(new: str) -> bytes:
        try:
            return before + new.encode(codec) + after
        except UnicodeEncodeError as error:
            letters = error.object[error.start : error.end]
            raise DataError(f"{source.name} is in {codec}, which lacks {letters!r}. Save it as UTF-8 first.") from error

    return text, encode


def _write_delimited(source: Source, grid: Grid, columns: list[tuple[int, int, dict[int, str]]]) -> bytes:
    text, encode = _open_text(source)
    records, separator, quotes = grid.parsed
    lines, spans = _LINE.findall(text), {record.number: record.lines for record in records}
    enclosed, mark = '"(?:[^"]++|"")*+"|' if quotes else "", re.escape(separator)
    cell_pattern = re.compile(f"( *(?:{enclosed}[^{mark}]*)){mark}")

    def cut(number: int) -> list[str]:
        """Cut a row into its cells as they are written, with their quotes and padding."""
        return cell_pattern.findall("".join(lines[at] for at in spans[number]).rstrip("\r\n") + separator)

    # Quotes that are not needed show that a column has them on every cell.
    needless, rows = re.compile(f' *"[^"\r\n{mark}]*"').fullmatch, dict[int, list[str]]()
    for position, model, texts in columns:
        always = any(needless(cell) for n in grid.row_numbers[:SAMPLE] for cell in cut(int(n))[model : model + 1])
        for number, new in texts.items():
            cells = rows.setdefault(number, cut(number))
            cells += [""] * (position + 1 - len(cells))
            old, quote = cells[position], needless(cells[model]) if number in grid.headers else always
            # A tab-separated file seldom quotes a cell for the quotes inside it, and does not need to.
            bare = '"' in old and not old.lstrip().startswith('"') and not new.startswith('"')
            needed = separator in (new or " ") or "\n" in new or ('"' in new and not bare)
            if quotes and (quote or needed):
                new = '"' + new.replace('"', '""').replace("\n", "\r\n" if "\r\n" in old else "\n") + '"'
            elif old.strip():
                new += old[len(old.rstrip(" ")) :]
            cells[position] = old[: len(old) - len(old.lstrip(" "))] + new
    for number, cells in rows.items():
        *first, last = spans[number]
        row = separator.join(cells) + lines[last][len(lines[last].rstrip("\r\n")) :]
        lines[last - len(first) : last + 1] = [""] * len(first) + [row]
    return encode("".join(lines))


def _write_json(source: Source, grid: Grid, edits: Edits) -> bytes:
    text, encode = _open_text(source)
    documents, rows, pack = grid.parsed
    separators = (", ", ": ") if re.search(r'^[^:]*":\s', text) else (",", ":")
    dump = partial(json.dumps, ensure_ascii=text.isascii() and "\\u" in text, separators=separators)
    parts, end, rows = [], 0, _edited(rows, grid.positions, edits)
    for (start, old), new in zip(documents.items(), [pack(rows)] if pack else rows, strict=True):
        if new is not old:
            parts += [text[end:start], _spliced(text, start, new, dump)]
            end = _DECODER.raw_decode(text, start)[1]
    return encode("".join(parts) + text[end:])


def _spliced(text: str, start: int, new: Any, dump: Callable[[Any], str]) -> str:
    """The text of the value at `start`, changed only where `new` differs from it."""
    old, end = _DECODER.raw_decode(text, start)
    if old == new or repr(old) == repr(new):  # NaN differs from itself
        return text[start:end]
    if not (isinstance(old, dict | list) and type(old) is type(new) and old and new):
        return dump(new)
    members = _members(text, start, end, isinstance(old, dict))
    before, after = text[start : members[0][0]], text[members[-1][2] : end]
    between = text[members[0][2] : members[1][0]] if len(members) > 1 else "," + (before[1:] or dump([0, 0])[3:-2])
    if isinstance(old, list) and len(old) != len(new):
        written = [text[first:last] for first, _, last in members]
        items = [written[old.index(item)] if item in old else dump(item) for item in new]
        return before + between.join(items) + after
    parts, done = [], start
    for key, (_, value, last) in zip(old if isinstance(old, dict) else range(len(old)), members, strict=True):
        parts += [text[done:value], _spliced(text, value, new[key], dump)]
        done = last
    added = [{key: new[key]} for key in new if key not in old and new[key] is not None] if isinstance(old, dict) else []
    return "".join(parts) + "".join(between + dump(member)[1:-1] for member in added) + after


def _members(text: str, start: int, end: int, keyed: bool) -> list[tuple[int, int, int]]:
    """Find where each member of a list or an object starts, where its value starts, and where it ends."""
    members, position = [], start
    while position < end - 1:
        first = value = skip_space(text, position + 1)
        if keyed:
            value = skip_space(text, skip_space(text, _DECODER.raw_decode(text, first)[1]) + 1)
        members.append((first, value, last := _DECODER.raw_decode(text, value)[1]))
        position = skip_space(text, last)
    return members


def _write_parquet(source: Source, grid: Grid, edits: Edits) -> bytes:
    import pyarrow as pa
    from pyarrow import parquet

    file = parquet.ParquetFile(io.BytesIO(source.data))
    table, types = file.read(), {column.physical_type for column in file.schema}
    if "INT96" in types:  # Arrow reads these old times as nanoseconds, which wrap round outside 1678 to 2261
        for at, coarse in enumerate(parquet.read_table(io.BytesIO(source.data), coerce_int96_timestamp_unit="us")):
            if coarse.type != table[at].type and not table[at].cast(coarse.type, safe=False).equals(coarse):
                table = table.set_column(at, table.field(at).with_type(coarse.type), coarse)
    paths = {name: [str(key), *rest] for name, (key, *rest) in grid.positions.items()}
    used = {paths[name][0] for name in (edits.model, *edits.cells) if name in paths}
    rows = _edited(table.select(sorted(used)).to_pylist(), paths, edits)
    for key in rows[0]:
        field, values = table.field(key if key in used else paths[edits.model][0]), [row[key] for row in rows]
        try:
            if pa.types.is_struct(field.type):  # it takes in the fields of new labels
                more = [new for new in pa.array(values).type if field.type.get_field_index(new.name) < 0]
                field = field.with_type(pa.struct([*field.type, *more]))
            column = field.with_name(key), pa.array(values, field.type)
        except (pa.ArrowException, TypeError, OverflowError):
            raise DataError(f"Column {quoted(key)} holds {field.type}, and so not the new labels.") from None
        at = table.schema.get_field_index(key)
        table = table.append_column(*column) if at < 0 else table.set_column(at, *column)
    old_times = "INT96" in types and all(column.logical_type.type != "TIMESTAMP" for column in file.schema)
    codec = file.metadata.row_group(0).column(0).compression.replace("UNCOMPRESSED", "NONE").removesuffix("_RAW")
    parquet.write_table(table, content := io.BytesIO(), compression=codec, use_deprecated_int96_timestamps=old_times)
    return content.getvalue()


def _edited(rows: Rows, paths: dict[str, list[Any]], edits: Edits) -> Rows:
    """Apply the edits. Rows that change are copies, and the others are the same objects."""
    changed, model = set().union(*edits.cells.values()), paths[edits.model]
    result = [copy.deepcopy(values) if row in changed else values for row, values in enumerate(rows)]
    for column, cells in edits.cells.items():
        path = paths.get(column) or [*model[:-1], column.removeprefix("".join(f"{key}." for key in model[:-1]))]
        values = (reduce(_field, known, row) for known in (path, model) for row in rows)
        examples = [value for value in values if value is not None and value == value]
        example = max(examples, key=lambda value: isinstance(value, list | dict), default="")
        only_numbers = examples and all(isinstance(value, int | float) for value in examples)
        for row, text in cells.items():
            holder = result[row]
            for key in path[:-1]:
                holder[key] = holder.get(key) or {}
                holder = holder[key]
            holder[path[-1]] = value = _stored_like(example, text)
            if isinstance(value, str) and only_numbers:
                raise DataError(f"Column {quoted(column)} holds one number a row, so {quoted(text)} cannot be stored.")
    return result


def _field(holder: Any, key: Any) -> Any:
    return holder.get(key) if isinstance(holder, dict) else None


def _stored_like(example: object, text: str) -> object:
    if isinstance(example, str | bytes):
        return text
    if not text:
        return None
    if isinstance(example, list | dict) and text.startswith(("[", "{")):
        return json.loads(text)
    if isinstance(example, bool):
        return truth(text)
    return type(example)(text) if isinstance(example, int | float) and text.lstrip("-").isdecimal() else text
