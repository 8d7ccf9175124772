"""Put changed cells into a workbook's XML. Saving with openpyxl would lose charts, pictures and formulas' values."""

import io
import re
import zipfile
from itertools import islice
from typing import Any

from lxml import etree
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import coordinate_to_tuple, get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from mlrun.data.source import Source
from mlrun.data.table.layout import SAMPLE, Grid
from mlrun.errors import DataError


def write_workbook(source: Source, grid: Grid, columns: list[tuple[int, int, dict[int, str]]]) -> bytes:
    """Each column has its position, that of the column whose types it follows, and its texts by row number."""
    archive, parts = zipfile.ZipFile(io.BytesIO(source.data)), {}

    def part(member: str) -> Any:
        parts[member] = etree.fromstring(archive.read(member), etree.XMLParser(resolve_entities=False))
        return parts[member]

    sheet, rows, number = part(grid.parsed), {}, 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        rows[number := int(row.get("r", number + 1))] = row
    etree.strip_elements(sheet, "{*}dimension")  # it is optional, and may become too small
    links = get_rels_path(grid.parsed)
    links = get_dependents(archive, links) if links in archive.namelist() else []
    tables = [part(link.target) for link in links if link.Type.endswith("/table")]
    for position, model, texts in columns:
        examples = (_cells(rows[int(number)]).get(model, ()) for number in grid.row_numbers)
        types = {cell.get("t", "n") for cell in islice(filter(len, examples), SAMPLE)}
        for number, text in texts.items():
            cell = _cell(rows[number], number, position, model)
            if cell.find("{*}f") is not None:
                raise DataError(f"{source.name} cell {cell.get('r')} is a formula. Replace formulas by their values.")
            _fill(cell, text, set() if number in grid.headers else types)
        for table in tables if position != model and grid.headers else ():
            _widen(table, position, int(grid.row_numbers[0]), texts[grid.headers[0]])
    if b'fullCalcOnLoad="1"' not in archive.read("xl/workbook.xml"):
        _recalculate(part("xl/workbook.xml"))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as revised:
        for entry in archive.infolist():
            root = parts.get(entry.filename)
            xml = archive.read(entry) if root is None else etree.tostring(root, encoding="UTF-8", standalone=True)
            revised.writestr(entry, xml)
    return content.getvalue()


def _child(parent: Any, tag: str, **attributes: str) -> Any:
    return etree.SubElement(parent, etree.QName(parent, tag), attributes)


def _cells(row: Any) -> dict[int, Any]:
    """Find a row's cells by position. One that does not give its own follows the last."""
    cells, position = {}, -1
    for cell in row.iterfind("{*}c"):
        position = coordinate_to_tuple(cell.get("r"))[1] - 1 if cell.get("r") else position + 1
        cells[position] = cell
    return cells


def _cell(row: Any, number: int, position: int, model: int) -> Any:
    """Find a cell, or make it in the style of the model."""
    if position in (cells := _cells(row)):
        return cells[position]
    cell = _child(row, "c", r=f"{get_column_letter(position + 1)}{number}", s=cells.get(model, {}).get("s", "0"))
    row.insert(sum(other < position for other in cells), cell)
    row.attrib.pop("spans", None)
    return cell


def _fill(cell: Any, text: str, types: set[str]) -> None:
    """Store a text as a boolean (b) or a number (n) if its column has such `types`."""
    cell[:] = []
    cell.attrib.pop("t", None)
    if "b" in types and text in ("True", "False"):
        cell.set("t", "b")
        _child(cell, "v").text = str(int(text == "True"))
    elif "n" in types and re.fullmatch(r"0|-?[1-9][0-9]{0,14}", text):
        _child(cell, "v").text = text
    elif text:
        cell.set("t", "inlineStr")
        _child(_child(cell, "is"), "t").text = re.sub(r"[\0-\x08\x0b-\x1f]", "", text)


def _widen(table: Any, width: int, row: int, name: str) -> None:
    """Take a new column into an Excel table, if that holds this row and ends where the column begins."""
    if (area := CellRange(table.get("ref"))).max_col == width and area.min_row <= row <= area.max_row:
        for node in table.iter("{*}table", "{*}autoFilter"):
            (area := CellRange(node.get("ref"))).expand(right=1)
            node.set("ref", area.coord)
        columns = table.find("{*}tableColumns")
        _child(columns, "tableColumn", id=str(max(int(column.get("id")) for column in columns) + 1), name=name)
        columns.set("count", str(len(columns)))


def _recalculate(book: Any) -> None:
    """Ask for formulas to be computed on opening, as their stored values are those of the old labels."""
    if book.find("{*}calcPr") is None:
        *_, before = book.iterchildren("{*}sheets", "{*}functionGroups", "{*}externalReferences", "{*}definedNames")
        before.addnext(_child(book, "calcPr"))
    book.find("{*}calcPr").set("fullCalcOnLoad", "1")
