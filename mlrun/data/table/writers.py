"""Put changed cells into a file of each format, and leave all else as it was."""

import copy
import io
import json
import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from mlrun.data.frame import truth
from mlrun.data.source import Source
from mlrun.data.table.edits import Edits
from mlrun.data.table.layout import SAMPLE, Delimited, Grid
from mlrun.data.table.stored import Rows, cell_text, require, skip_space
from mlrun.errors import DataError
from mlrun.wording import quoted

_ENCODINGS = ("utf-8", "cp1252", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_LINE_END = re.compile(r"(\r\r\n|\r\n|\r|\n)")
_DECODER = json.JSONDecoder(strict=False)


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


def write_delimited(source: Source, grid: Grid, edits: Edits) -> bytes:
    text, encode = _open_text(source)
    rows, numbers = _Rows(text, grid.parsed), list(map(int, grid.row_numbers))
    for column, cells in edits.cells.items():
        model = grid.positions.get(column, grid.positions[edits.model])
        quote = any(rows.has_needless_quotes(number, model) for number in numbers[:SAMPLE])
        if new := column in edits.new_columns:
            position = max(grid.positions.values()) + 1 + edits.new_columns.index(column)
            for number in grid.headers:
                rows.put(number, position, column, rows.has_needless_quotes(number, model), insert=True)
        for row, cell in cells.items():
            rows.put(numbers[row], position if new else model, cell, quote, insert=new)
    return encode(rows.text())


class _Rows:
    """A file's rows by number, each cut into its cells as they are written, with their quotes and padding."""

    def __init__(self, text: str, table: Delimited) -> None:
        self._table, self._parts = table, _LINE_END.split(text)  # lines, with their ends between them
        self._line_end = "".join(self._parts[1:2]) or "\n"
        self._cut: dict[int, list[str]] = {}
        quoted = '"(?:[^"]++|"")*+"|' if table.quotes else ""
        self._cell = re.compile(f"( *(?:{quoted}[^{re.escape(table.separator)}]*)){re.escape(table.separator)}?")

    def _span(self, number: int) -> slice:
        last_lines = self._table.last_lines
        return slice(2 * last_lines[number - 2] if number > 1 else 0, 2 * last_lines[number - 1] - 1)

    def _cells(self, number: int) -> list[str]:
        if number not in self._cut:
            row = "".join(self._parts[self._span(number)])
            cells = self._cell.findall(row)  # the last match is empty, and is a cell only after a separator
            self._cut[number] = cells if self._table.separator.join(cells) == row else cells[:-1]
        return self._cut[number]

    def _needs_quotes(self, cell: str) -> bool:
        return any(mark in cell for mark in (self._table.separator, '"', "\n", "\r"))

    def has_needless_quotes(self, number: int, position: int) -> bool:
        cell = "".join(self._cells(number)[position : position + 1]).strip()
        return cell.startswith('"') and not self._needs_quotes(cell[1:-1])

    def put(self, number: int, position: int, text: str, quote: bool, insert: bool) -> None:
        cells = self._cells(number)
        cells += [""] * (position - len(cells))
        if insert or position == len(cells):
            cells.insert(position, "")
        old = cells[position]
        # A tab-separated file seldom quotes a cell for the quotes inside it, and does not need to.
        bare = old and not old.lstrip().startswith('"') and '"' in old and not text.startswith('"')
        needed = self._needs_quotes(text.replace('"', "") if bare else text) or (
            not text and self._table.separator == " "
        )
        if self._table.quotes and (quote or needed):
            text = '"' + text.replace('"', '""').replace("\n", self._line_end if "\r" in old else "\n") + '"'
        else:
            text += old[len(old.rstrip(" ")) :] if old.strip() else ""
        cells[position] = old[: len(old) - len(old.lstrip(" "))] + text

    def text(self) -> str:
        for number, cells in self._cut.items():
            span = self._span(number)
            self._parts[span] = [self._table.separator.join(cells)] + [""] * (span.stop - span.start - 1)
        return "".join(self._parts)


def write_workbook(source: Source, grid: Grid, edits: Edits) -> bytes:
    if not source.data.startswith(b"PK"):
        raise DataError(f"{source.name} is in Excel's old format, which cannot be written. Save it as .xlsx first.")
    require("lxml", source)
    archive, member = zipfile.ZipFile(io.BytesIO(source.data)), grid.parsed
    sheet, numbers = _Sheet(source.name, archive.read(member)), list(map(int, grid.row_numbers))
    for column, cells in edits.cells.items():
        position = model = grid.positions.get(column, grid.positions[edits.model])
        types = sheet.types(numbers, model)
        if column in edits.new_columns:
            position = max(grid.positions.values()) + 1 + edits.new_columns.index(column)
            for number in grid.headers:
                sheet.put(number, position, model, column, set())
        for row, text in cells.items():
            sheet.put(numbers[row], position, model, text, types)
    parts = {member: _xml(sheet.root)} | _recalculated(archive)
    if edits.new_columns:
        parts |= _widened_tables(archive, member, max(grid.positions.values()) + 1, numbers[0], edits.new_columns)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as revised:
        for entry in archive.infolist():
            revised.writestr(entry, parts.get(entry.filename) or archive.read(entry))
    return content.getvalue()


def _parse_xml(xml: bytes) -> Any:
    from lxml import etree

    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def _xml(root: Any) -> bytes:
    from lxml import etree

    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)


def _recalculated(archive: zipfile.ZipFile) -> dict[str, bytes]:
    """Ask for formulas to be computed on opening, as their stored values are those of the old labels."""
    book = _parse_xml(archive.read("xl/workbook.xml"))
    if (settings := book.find("{*}calcPr")) is None:
        settings = book.makeelement(book.tag.removesuffix("workbook") + "calcPr")
        *_, before = book.iterchildren("{*}sheets", "{*}functionGroups", "{*}externalReferences", "{*}definedNames")
        before.addnext(settings)
    elif settings.get("fullCalcOnLoad") in ("1", "true"):
        return {}
    settings.set("fullCalcOnLoad", "1")
    return {"xl/workbook.xml": _xml(book)}


def _widened_tables(archive: zipfile.ZipFile, sheet: str, width: int, row: int, names: list[str]) -> dict[str, bytes]:
    """Take new columns into the Excel table that holds this row and ends where they begin."""
    from openpyxl.packaging.relationship import get_dependents, get_rels_path
    from openpyxl.worksheet.cell_range import CellRange

    links = get_dependents(archive, get_rels_path(sheet)) if get_rels_path(sheet) in archive.namelist() else []
    for member in (link.target for link in links if link.Type.endswith("/table")):
        table = _parse_xml(archive.read(member))
        if (area := CellRange(table.get("ref"))).max_col != width or not area.min_row <= row <= area.max_row:
            continue
        for node in table.iter("{*}table", "{*}autoFilter"):
            (area := CellRange(node.get("ref"))).expand(right=len(names))
            node.set("ref", area.coord)
        columns = table.find("{*}tableColumns")
        for name in names:
            number = max(int(column.get("id")) for column in columns) + 1
            columns.append(columns.makeelement(columns[0].tag, id=str(number), name=name))
        columns.set("count", str(len(columns)))
        return {member: _xml(table)}
    return {}


class _Sheet:
    """A sheet's XML. Saving with openpyxl instead would lose charts, pictures and the values of formulas."""

    def __init__(self, file: str, xml: bytes) -> None:
        self._file, self.root = file, _parse_xml(xml)
        self._space = self.root.tag.removesuffix("worksheet")
        self._rows, number = {}, 0
        for row in self.root.iterfind("{*}sheetData/{*}row"):
            self._rows[number := int(row.get("r", number + 1))] = row

    def _cells(self, number: int) -> dict[int, Any]:
        """A row's cells by position. One that does not give its own follows the last."""
        from openpyxl.utils import coordinate_to_tuple

        cells, position = {}, -1
        for cell in self._rows[number].iterfind("{*}c"):
            position = coordinate_to_tuple(cell.get("r"))[1] - 1 if cell.get("r") else position + 1
            cells[position] = cell
        return cells

    def types(self, numbers: list[int], position: int) -> set[str]:
        """The types that a column's cells are stored in: n for numbers, b for booleans and others for text."""
        cells = (self._cells(number).get(position) for number in numbers)
        return {cell.get("t", "n") for cell in cells if cell is not None and len(cell)}

    def put(self, number: int, position: int, model: int, text: str, types: set[str]) -> None:
        from openpyxl.utils import get_column_letter

        row, cells = self._rows[number], self._cells(number)
        address = f"{get_column_letter(position + 1)}{number}"
        if position not in cells:
            cells[position] = row.makeelement(self._space + "c", r=address)
            row.insert(sum(other < position for other in cells), cells[position])
            row.attrib.pop("spans", None)
            if style := cells.get(model, cells[position]).get("s"):
                cells[position].set("s", style)
            for size in self.root.findall("{*}dimension"):  # it is optional, and may now be too small
                self.root.remove(size)
        cell = cells[position]
        if cell.find("{*}f") is not None:
            raise DataError(f"{self._file} cell {address} is a formula. Replace the labels by their values first.")
        cell[:] = []
        if "b" in types and text in ("True", "False"):
            cell.set("t", "b")
            self._add(cell, "v").text = str(int(text == "True"))
        elif not text or ("n" in types and re.fullmatch(r"0|-?[1-9][0-9]{0,14}", text)):
            cell.attrib.pop("t", None)
            if text:
                self._add(cell, "v").text = text
        else:
            cell.set("t", "inlineStr")
            self._add(self._add(cell, "is"), "t").text = re.sub(r"[\0-\x08\x0b-\x1f]", "", text)

    def _add(self, parent: Any, tag: str) -> Any:
        parent.append(child := parent.makeelement(self._space + tag))
        return child


def write_json(source: Source, grid: Grid, edits: Edits) -> bytes:
    text, encode = _open_text(source)
    documents, rows, pack = grid.parsed
    separators = (", ", ": ") if re.search(r'^[^:]*":\s', text) else (",", ":")
    dump = partial(json.dumps, ensure_ascii=text.isascii() and "\\u" in text, separators=separators)
    parts, end = [], 0
    for document, new in zip(documents, pack(_edited(rows, edits)), strict=True):
        if new is not document.value:
            parts += [text[end : document.start], _spliced(text, document.start, new, dump)]
            end = _DECODER.raw_decode(text, document.start)[1]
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


def write_parquet(source: Source, grid: Grid, edits: Edits) -> bytes:
    import pyarrow as pa
    from pyarrow import parquet

    file = parquet.ParquetFile(io.BytesIO(source.data))
    table, wanted = file.read(), [edits.model, *edits.cells]
    # Arrow reads the old INT96 times as nanoseconds, which wrap round outside the years 1678 to 2261.
    times = {column.physical_type for column in file.schema if column.logical_type.type == "TIMESTAMP"}
    if old_times := any(column.physical_type == "INT96" for column in file.schema):
        for at, coarse in enumerate(
            parquet.ParquetFile(io.BytesIO(source.data), coerce_int96_timestamp_unit="us").read()
        ):
            if coarse.type != table[at].type and not table[at].cast(coarse.type, safe=False).equals(coarse):
                table = table.set_column(at, table.field(at).with_type(coarse.type), coarse)
    used = [key for key in table.column_names if any(f"{name}.".startswith(f"{_name(key)}.") for name in wanted)]
    rows = _edited(table.select(used).to_pylist(), edits)
    model = _path(rows, edits.model)
    for key in rows[0]:
        known = key in table.column_names
        field = table.field(key if known else model[0]).with_name(key)
        try:
            column = pa.array([row[key] for row in rows], field.type if known or len(model) == 1 else None)
        except (pa.ArrowException, TypeError, OverflowError) as error:
            raise DataError(
                f"Column {quoted(key)} of {source.name} holds {field.type}, and so not the new labels."
            ) from error
        field = field.with_type(column.type)
        table = (
            table.set_column(table.column_names.index(key), field, column)
            if known
            else table.append_column(field, column)
        )
    content, compression = io.BytesIO(), file.metadata.row_group(0).column(0).compression
    compression = compression.replace("UNCOMPRESSED", "NONE").replace("_RAW", "")
    parquet.write_table(
        table, content, compression=compression, use_deprecated_int96_timestamps=old_times and not times
    )
    return content.getvalue()


def _edited(rows: Rows, edits: Edits) -> Rows:
    """Apply the edits. Rows that change are copies, and the others are the same objects."""
    changed = {row for cells in edits.cells.values() for row in cells}
    result = [copy.deepcopy(values) if row in changed else values for row, values in enumerate(rows)]
    model = _path(rows, edits.model)
    nest = "".join(f"{_name(key)}." for key in model[:-1])
    for column, cells in edits.cells.items():
        beside_model = [*model[:-1], column.removeprefix(nest)] if column.startswith(nest) else [column]
        path = _path(rows, column) or beside_model
        values = (_value(row, known) for known in (path, model) for row in rows)
        examples = [value for value in values if value is not None and value == value] or [""]
        example = next((value for value in examples if isinstance(value, list | dict)), examples[0])
        for row, text in cells.items():
            holder = result[row]
            for key in path[:-1]:
                holder[key] = holder.get(key) or {}
                holder = holder[key]
            holder[path[-1]] = _stored_like(example, text)
    return result


def _name(key: object) -> str:
    return " ".join(cell_text(key).split())


def _path(rows: Rows, column: str) -> list[str]:
    """The keys that lead to a column, which may be a field of an object; none if no row has it."""
    for row in rows:
        for key, value in row.items():
            if (name := _name(key)) == column:
                return [key]
            nested = isinstance(value, dict) and column.startswith(f"{name}.")
            if nested and (rest := _path([value], column.removeprefix(f"{name}."))):
                return [key, *rest]
    return []


def _value(holder: Any, path: list[str]) -> Any:
    for key in path:
        holder = holder.get(key) if isinstance(holder, dict) else None
    return holder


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


WRITERS = {"CSV": write_delimited, "Excel": write_workbook, "JSON": write_json, "Parquet": write_parquet}
