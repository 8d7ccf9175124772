"""Excel workbooks: which sheet holds the table, and its rows."""

import io
import re
import zipfile
from dataclasses import replace

import pandas as pd

from mlrun.data import limits
from mlrun.data.dataset import Dataset
from mlrun.data.source import Options, Source, reading, require
from mlrun.data.table.layout import Grid, Record, find_grid
from mlrun.data.table.stored import cell_text, has_fractions
from mlrun.errors import DataError
from mlrun.wording import listing, plural, quoted

_UNCOMPUTED = re.compile(rb'<c [^<>]*?\br="(\w+)"[^<>]*>\s*<f\b[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')
_ROW = re.compile(rb'<row r="([^"]+)"')
_FILLED = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^<>]*(?<!/)><[^/]')
_MERGED = re.compile(rb'<mergeCell ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"')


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
