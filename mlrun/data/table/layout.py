"""From the rows of a text file or a sheet to named columns: separators, titles, the header, totals and notes."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile, zip_longest
from statistics import mode
from typing import Any, Final, NamedTuple

import numpy as np

from mlrun.arrays import Array
from mlrun.data import limits
from mlrun.data.cells import is_missing, looks_like_number
from mlrun.data.dataset import Dataset, digest
from mlrun.data.frame import Column, Frame
from mlrun.data.source import Options, Source
from mlrun.errors import DataError
from mlrun.wording import listing, plural, quoted

# In order of preference: a file that splits evenly at both ; and , has decimal commas.
_SEPARATORS = ("\t", ";", ",", "|")
SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
NO_SEPARATOR = "\x1f"
SAMPLE = 200
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt", re.IGNORECASE)
_RULE = re.compile(r":?-{3,}:?")  # Markdown and SQL clients underline the header
_NOTE = re.compile(r"(source|note)s?:", re.IGNORECASE)
# Narrower than `truth`, whose x, y, positive and negative are also common names of columns.
_BINARY = {"0", "1", "-1", "0.0", "1.0", "true", "false", "yes", "no"}


class Record(NamedTuple):
    """A row that is not empty."""

    cells: list[str]
    place: str
    number: int
    """The row that a spreadsheet shows it in, which is less than its line after a cell of several lines."""
    lines: range = range(0)

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


@dataclass(frozen=True)
class Grid:
    name: str
    columns: dict[str, Sequence[str]]
    positions: dict[str, Any]
    """Where each column lies in a row: its place, which counts empty columns too, or the keys that lead to it."""
    row_numbers: list[str]
    """What each row is called where the user sees it: its row in a spreadsheet, or its index in a DataFrame."""
    places: list[str]
    """Where each row stands, as in "a.csv line 7"."""
    notices: list[str]
    train_rows: int | None = None
    stored_numbers: set[str] = field(default_factory=set)
    """The columns whose fractions were stored as numbers, so that their decimal mark is not in doubt."""
    index_name: str | None = None
    layout: dict[str, Any] = field(default_factory=dict)
    """See `Dataset.layout`."""
    headers: Sequence[int] = ()
    """In a text file or a sheet, the numbers of the header row and its repeats."""
    plain_rows: bool = False
    """Read as the models and reviews of format 1 need: each row is an item, and an empty category is missing."""
    parsed: Any = None
    """What the reader of the format made of the file, so that its writer need not parse it again."""

    def frame(self) -> Frame:
        """Hold every column as strings, which are typed once the column's role is known."""
        columns, values = [], np.empty((len(self.places), len(self.columns)), order="F")
        for index, (name, cells) in enumerate(self.columns.items()):
            codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
            columns.append(Column(name, "string", list(codes)))
            values[:, index] = list(map(codes.__getitem__, cells))
        frame = Frame(self.name, columns, values, self.places.__getitem__, self.train_rows, self.notices)
        return replace(frame, row_numbers=self.row_numbers, index_name=self.index_name, is_table=not self.plain_rows)

    def items(self, key: str, texts: Collection[str]) -> Array:
        """Number the rows by item. A row with neither an identifier nor any of its `texts` continues the one above."""
        numbers: dict[object, int] = {}
        items: list[int] = []
        for row, cell in enumerate(self.columns[key]):
            continues = not cell and row not in (0, self.train_rows) and texts
            if continues and not any(self.columns[name][row] for name in texts if name in self.columns):
                items.append(items[-1])
            else:
                item = row if is_missing(cell) else (row < (self.train_rows or 0), cell)
                items.append(numbers.setdefault(item, len(numbers)))
        return np.array(items)

    def conflicts(self, items: Array, name: str) -> int:
        """Count the values of a column that differ from the first one of their item."""
        pairs = {pair for pair in zip(items.tolist(), self.columns[name], strict=True) if not is_missing(pair[1])}
        return len(pairs) - len(dict(pairs))

    def merged(self, key: str, texts: Collection[str]) -> "Grid":
        """Make one row of each item, with the first value of a column, or all its distinct `texts`."""
        items, columns = self.items(key, texts), self.columns.copy()
        first = np.unique(items, return_index=True)[1].tolist()
        self.notices.append(f"Rows with the same {quoted(key)} are one item: {len(items):,} rows gave {len(first):,}.")
        for name, cells in self.columns.items():
            values: list[list[str]] = [[] for _ in first]
            for item, cell in dict.fromkeys(zip(items.tolist(), cells, strict=True)):
                if not is_missing(cell) and (name in texts or not values[item]):
                    values[item].append(cell)
            columns[name] = ["\n".join(several) or cells[row] for several, row in zip(values, first, strict=True)]
        numbers, places = [self.row_numbers[row] for row in first], [self.places[row] for row in first]
        border, layout = self.train_rows and int(items[self.train_rows]), self.layout | {"merged": True}
        return replace(self, columns=columns, row_numbers=numbers, places=places, train_rows=border, layout=layout)


class Delimited(NamedTuple):
    records: list[Record]
    separator: str
    quotes: bool
    """Whether quotes enclose cells, or are ordinary characters."""


def column_names(header: Sequence[str]) -> list[str]:
    """Names with plain spacing. A repeated one is numbered, and a column without one is named as pandas names it."""
    names: dict[str, None] = {}
    seen = Counter[str]()
    for place, cell in enumerate(header):
        name = plain = " ".join(cell.split()) or f"Unnamed: {place}"
        while name in names:
            seen[plain] += 1
            name = f"{plain}#{seen[plain] + 1}"
        names[name] = None
    return list(names)


def join(train: Grid, test: Grid) -> Grid:
    """Rows are joined before columns are typed, so both parts get the same categories and tags."""
    by_case = {name.casefold(): name for name in test.columns if name not in train.columns}
    twins = {name: name if name in test.columns else by_case.get(name.casefold(), name) for name in train.columns}
    if odd := sorted(set(twins.values()) ^ set(test.columns)):
        raise DataError(f"The headers of {train.name} and {test.name} must agree, but only one has {listing(odd)}.")
    return replace(
        train,
        columns={name: [*train.columns[name], *test.columns[twin]] for name, twin in twins.items()},
        row_numbers=train.row_numbers + test.row_numbers,
        places=train.places + test.places,
        train_rows=len(train.places),
        stored_numbers=train.stored_numbers | {name for name in twins if twins[name] in test.stored_numbers},
    )


def read_delimited(source: Source, separator: str | None, notices: list[str], like: Dataset | None = None) -> Delimited:
    """Cut a text file into cells. New rows whose first line names the text of `like` have only that column."""
    sole_column = "".join(like.text_columns[:1]) if like else ""
    name, text = source.name, unicodedata.normalize("NFC", source.text(notices))
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    hint = re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.IGNORECASE)
    if hint:  # Excel's own way to name the separator
        text = "\n" + text[hint.end() :]
    if separator is not None:
        separator = SPELLED.get(separator, separator)
        if len(separator) != 1 or separator in '"\r\n':
            raise DataError(f"The separator is {separator!r}; give one character, or the word tab.")
    elif sole_column and text.lstrip().partition("\n")[0].strip('" ').casefold() == sole_column.casefold():
        separator = NO_SEPARATOR
    separator = separator or (hint[1] if hint and hint[1] != '"' else _find_separator(text, like))
    limits.WIDTH.check(text.partition("\n")[0].count(separator), f"The width of {name}")
    limits.CELLS.check(text.count(separator), f"The size of {name}")
    return _split(name, text, separator, notices)


def _find_separator(text: str, like: Dataset | None) -> str:
    """The separator that cuts the largest share of rows into the same number of cells."""

    def evenness(separator: str) -> float:
        # Not strict here, so that a broken quote is reported as that and not as a wrong separator.
        rows = csv.reader(io.StringIO(text[: 2**22]), delimiter=separator, skipinitialspace=True)
        widths = Counter(map(len, islice(filter(None, rows), SAMPLE)))
        return max((count / widths.total() for width, count in widths.items() if width > 1), default=0)

    trained = like.layout.get("separator") if like else None
    best = max([*_SEPARATORS, trained or ","], key=evenness)
    return best if evenness(best) else NO_SEPARATOR if like and like.text_columns and not like.feature_names else " "


def _split(name: str, text: str, separator: str, notices: list[str], quotes: bool = True) -> Delimited:
    quoting: Final = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    reader = csv.reader(io.StringIO(text), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    records, line = [], 0
    try:
        for number, cells in enumerate(reader, 1):
            if any(cells := [cell.strip() for cell in cells]):
                records.append(Record(cells, f"{name} line {line + 1}", number, range(line, reader.line_num)))
            line = reader.line_num
    except csv.Error as error:
        if not quotes or separator not in ("\t", NO_SEPARATOR):
            advice = 'Close it, and write a quote inside a quoted cell as "".'
            raise DataError(f"{name} line {line + 1} opens a quote that its cell does not close. {advice}") from error
    else:
        # Many programs write TSV without quoting. Quotes are strays if each line that they join is a whole row.
        spans = [record.lines for record in records if separator == "\t" and len(record.lines) > 1]
        tabs = [one.count("\t") if one else None for one in text.split("\n")] if spans else []
        joined = {tabs[at] for span in spans for at in span} - {None}
        if not any(joined) or joined != {mode(filter(None, tabs))}:
            return Delimited(records, separator, quotes)
    notices.append(f"The quotes in {name} do not enclose whole cells, so they were read as ordinary characters.")
    return _split(name, text, separator, notices, quotes=False)


def find_grid(
    name: str, records: list[Record], options: Options, separator: str, notices: list[str], like: Dataset | None
) -> Grid:
    """Find the table among the rows of a text file or a sheet. New rows lose the rows that `like` skipped."""
    header, skip = options.header, options.skip_rows
    if not isinstance(skip or 0, int) or (skip or 0) < 0:
        raise DataError(f"`skip_rows` is {skip!r}; give the number of rows to drop below the header.")
    if not records:
        raise DataError(f"{name} is empty.")
    if header is not False and _lacks_row_names(records[0], records[1:]):
        records = [records[0]._replace(cells=["", *records[0].cells]), *records[1:]]
    width = mode(len(record.cells) for record in reversed(records[:SAMPLE]))
    if start := 0 if header is False else _find_start(records[:SAMPLE], width):
        notices.append(f"Skipped {plural(start, 'title row')} above {records[start].place}.")
    records = _without_footer(records[start:], notices)
    names, headers = records[0].cells, []
    if header or (header is None and not _is_data(names, records[1:SAMPLE])):
        headers = [record.number for record in records if record.cells == names]
        records = [record for record in records if record.cells != names]
        if headers[1:]:
            notices.append(f"Skipped {plural(len(headers) - 1, 'repeat')} of the header row in {name}.")
        if records and records[0].filled > 1 and all(map(_RULE.fullmatch, filter(None, records[0].cells))):
            notices.append(f"Skipped the dashes under the header, in {records.pop(0).place}.")
    else:
        names = [f"column{index + 1}" for index in range(width)]
        if header is None:
            notices.append(f"{name} has no header row, so its columns are named column1, column2 and so on.")
    if skip is None and like:
        known = {*like.layout.get("skipped", ()), digest("")}
        skip = len(list(takewhile(lambda record: known.issuperset(map(digest, record.cells)), records)))
    skipped, records = [digest(cell) for record in records[: skip or 0] for cell in record.cells], records[skip or 0 :]
    if not records:
        raise DataError(f"{name} has a header and no rows.")
    named = max(index for index, cell in enumerate(names) if cell) + 1
    for cells, place, _, _ in records:
        if len(cells) < named or any(cells[len(names) :]):
            advice = f"Give every row all its cells, and put quotes round a cell that contains {separator!r}."
            raise DataError(f"{place} has {plural(len(cells), 'cell')}, but the header has {named:,}. {advice}")
    limits.CELLS.check(len(names) * len(records), f"The size of {name}")
    whole = zip_longest(names, *(record.cells for record in records), fillvalue="")
    kept = {position: cells for position, cells in enumerate(whole) if any(cells)}
    positions = dict(zip(column_names([cells[0] for cells in kept.values()]), kept, strict=True))
    columns: dict[str, Sequence[str]] = {column: kept[at][1:] for column, at in positions.items()}
    numbers, places = [str(record.number) for record in records], [record.place for record in records]
    layout = {"header": bool(headers), "separator": separator, "skipped": skipped}
    return Grid(name, columns, positions, numbers, places, notices, layout=layout, headers=headers)


def _lacks_row_names(header: Record, rows: list[Record]) -> bool:
    """R's write.table numbers the rows, and gives the header no cell for that column."""
    if not 1 < header.filled == len(header.cells) or len(rows) < 2 or rows[0].cells[0] != "1":
        return False
    numbers = {row.cells[0] for row in rows if len(row.cells) == len(header.cells) + 1 and row.cells[0].isdecimal()}
    return len(numbers) == len(rows) and any(row.cells[-1] for row in rows)


def _find_start(records: list[Record], width: int) -> int:
    """The first row that spans the table. Titles above it fill only a cell or two."""
    body = [record.cells for record in records if len(record.cells) == width]
    used = [index for index, cells in enumerate(zip(*body, strict=True)) if any(cells)]
    for position, record in enumerate(records):
        # pandas and R leave the name of their index column empty.
        unnamed_index = len(record.cells) == width and not record.cells[used[0]]
        spans = record.filled + unnamed_index >= len(used) or record.filled > max(2, 0.6 * len(used))
        comment = record.cells[0].startswith("#") and len(record.cells) != width
        numbers = record.filled > 1 and all(map(looks_like_number, filter(None, record.cells)))
        if (spans and not comment) or numbers:
            # A table without a header may begin with rows that are mostly empty, and so look like titles.
            rest = records[position + 1 :]
            rows = (at for at in range(position) if records[at].filled > 1 and _is_data(records[at].cells, rest))
            return next(rows, position) if position and _is_data(record.cells, rest) else position
    return 0


def _without_footer(records: list[Record], notices: list[str]) -> list[Record]:
    """Drop a row of totals, and notes that stand under the table after an empty row."""
    end = len(records)
    while end > 2 and records[end - 1].filled == 1 and records[end - 1].cells[0] and records[0].filled > 1:
        end -= 1
    body = [record.cells for record in records[1:end][:SAMPLE]]
    # A row with only its first cell may be a text without tags, unless it lacks several cells that every row has.
    needed = sum(map(all, zip(*(cells[1:] for cells in body), strict=False)))

    def is_note(row: list[str]) -> bool:
        return bool(needed > 1 or len(row) < records[0].filled or _NOTE.match(row[0]) or _under_numbers(row, body))

    # In a double-spaced file, an empty row sets nothing apart.
    gaps = [at for at in range(end, len(records)) if records[at].number > records[at - 1].number + 1]
    single = gaps and records[1].number == records[0].number + 1
    end = next((at for at in gaps if single and is_note(records[at].cells)), len(records))
    first, *rest = filter(None, last := records[end - 1].cells)
    totals = end > 2 and _TOTAL.fullmatch(first) and all(map(looks_like_number, rest))
    # A row may also have the text "sum", and labels of 0 and 1.
    if totals and (not _BINARY.issuperset(rest) or _under_numbers(last, body[: end - 2])):
        end -= 1
    if footer := [next(filter(None, record.cells)) for record in records[end:]]:
        notices.append(f"Skipped {plural(len(footer), 'footer row')} from {records[end].place}: {listing(footer, 2)}.")
    return records[:end]


def _under_numbers(cells: list[str], body: list[list[str]]) -> bool:
    """Whether a row's first filled cell is a word in a column of numbers."""
    index, cell = next((index, cell) for index, cell in enumerate(cells) if cell)
    above = [other for row in body for other in row[index : index + 1] if not is_missing(other)]
    return bool(above) and all(map(looks_like_number, above)) and not looks_like_number(cell)


def _is_data(first: list[str], body: list[Record]) -> bool:
    """Whether the first row is of the same kind as those under it."""
    if len(first) > 2 and first == [str(index) for index in range(len(first))]:
        return False  # pandas' default names
    numeric, binary = [], []
    columns = zip(*(record.cells for record in body if len(record.cells) == len(first)), strict=True)
    for cell, column in zip(first, columns if body else ([cell] for cell in first), strict=False):
        values = {value.lower() for value in set(column) if not is_missing(value)}
        if values and not is_missing(cell) and all(v in _BINARY or looks_like_number(v) for v in values):
            numeric.append(cell.lower() in _BINARY or looks_like_number(cell))
            binary += [cell.lower() in _BINARY] if values <= _BINARY else []
    return bool(numeric) and all(numeric) and 2 * sum(binary) >= len(binary)
