"""ARFF files as Weka reads them, with labels named as MULAN or MEKA names them.

A block of rows of plain numbers is parsed in bulk. Any other goes through the tokenizer, which defines what is legal.
"""

import math
import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, Matrix
from mlrun.data import limits
from mlrun.data.cells import blocks, parse_bulk, parse_finite, parse_number, rows_from_pairs
from mlrun.data.dataset import Dataset, as_features, stack_rows
from mlrun.data.features import assemble
from mlrun.data.frame import Column, Frame
from mlrun.data.labels import choose_labels, labels_by_count, labels_from_xml, target_from_columns, xml_beside
from mlrun.data.source import Options, Source, family
from mlrun.errors import DataError
from mlrun.wording import listing, plural, quoted

_MEKA_COUNT = re.compile(r"(?:^|[\s:'\"])-C\s+([-+]?[0-9]{1,9})(?![0-9.])")
_MEKA_LOWER_CASE = re.compile(r":(?:[^:]*\s)?-c\s+([-+]?[0-9]{1,9})(?![0-9.])")
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[{},]|%.*|[^\s{},%'"][^\s{},%]*|['"]""", re.ASCII)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
# The two declarations that make up nearly all of a wide header.
_COMMON = re.compile(r"@(?i:attribute) ([^\s{},%'\"]+) (?:(numeric)|\{0,1\})", re.ASCII)
PUNCTUATION = ("{", "}", ",")
_NEEDS_TOKENS = re.compile(r"""['"%{}]|[^\S\n]""", re.ASCII)


@dataclass(frozen=True)
class Header:
    relation: str
    columns: list[Column]
    data_line: int
    """The number of lines up to and including @data."""


def read_arff(parts: list[Source], options: Options) -> Dataset:
    options.allow_only("an ARFF file", "labels", "text", "id", "ignore", "folds", "encoding")
    frame, relation = read_arff_frame(parts)
    if options.labels is not None:
        columns, origin = choose_labels(frame.name, frame.names, options.labels)
    elif xml := xml_beside(parts[0]):
        columns, origin = labels_from_xml(frame.name, frame.names, xml)
    elif count := _MEKA_COUNT.search(relation) or _MEKA_LOWER_CASE.search(relation):
        columns, origin = labels_by_count(frame.name, frame.names, int(count[1]), "MEKA's -C")
        if "weka.filters" in relation:
            frame.notices.append(
                f"A Weka filter has rewritten this file, so its -C {count[1]} may be out of date. The labels "
                f"were taken to be {listing([frame.columns[index].name for index in columns], 3)}; "
                "give `labels` if that is wrong."
            )
    else:
        raise DataError(
            f"{frame.name} does not say which attributes are labels. Put MULAN's {family(parts[0].stem)}.xml "
            "beside it, or give `labels`: an XML file, a count (-6 is the last six), a pattern or names."
        )
    return assemble(frame, target_from_columns(frame, columns, origin), options)


def read_arff_frame(parts: list[Source]) -> tuple[Frame, str]:
    """The rows of a file, or of a train and a test file, and the relation's name."""
    notices: list[str] = []
    blocks: list[Matrix] = []
    headers, line_numbers = [], []
    for source in parts:
        limits.WIDTH.check(source.data.count(b"\n@") - 1, f"The width of {source.name}")
        lines = source.text(notices).split("\n")
        headers.append(header := read_header(source.name, lines))
        if source is parts[0]:
            reader = RowReader(header.columns)
        else:
            _check_agreement(parts[0].name, headers[0], source.name, header)
        lines = [line.strip(string.whitespace) for line in lines]
        numbers = [n for n, line in enumerate(lines, 1) if n > header.data_line and line and line[0] != "%"]
        if not numbers:
            raise DataError(f"{source.name} has no rows after @data.")
        blocks += reader.read(source.name, [lines[number - 1] for number in numbers], numbers)
        line_numbers.append(numbers)
    if reader.weighted:
        notices.append("The file gives weights to its rows; row weights are not used.")
    first = len(line_numbers[0])

    def locate(row: int) -> str:
        part, offset = (0, row) if row < first else (1, row - first)
        return f"{parts[part].name} line {line_numbers[part][offset]}"

    train_rows = first if len(parts) > 1 else None
    return Frame(parts[0].name, reader.columns, stack_rows(blocks), locate, train_rows, notices), headers[0].relation


def _check_agreement(train: str, train_header: Header, test: str, test_header: Header) -> None:
    disagree = f"The headers of {train} and {test} must agree, but"
    for number, (ours, theirs) in enumerate(zip(train_header.columns, test_header.columns, strict=False), 1):
        if ours != theirs:
            raise DataError(f"{disagree} attribute {number} is {_describe(ours)} and {_describe(theirs)}.")
    if len(train_header.columns) != len(test_header.columns):
        raise DataError(f"{disagree} they have {len(train_header.columns)} and {len(test_header.columns)} attributes.")


def _describe(column: Column) -> str:
    return f"{quoted(column.name)} ({listing(column.levels) or column.kind})"


def tokenize(line: str, where: str) -> list[str]:
    """Split a line, without its comment. Quoted tokens keep their quotes, since '?' is not ?."""
    tokens = _TOKEN.findall(line)
    if tokens and tokens[-1].startswith("%"):
        tokens.pop()
    if "'" in tokens or '"' in tokens:
        raise DataError(f"{where} has a quote that is never closed. Write a quote inside a value as \\'.")
    return tokens


def unquote(token: str) -> str:
    return _ESCAPE.sub(_unescape, token[1:-1]) if token[0] in "'\"" else token


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 1:
        return _CONTROLS.get(code, code)
    point = int(code[1:], 16) if code[0] == "u" else int(code, 8)
    return "\ufffd" if 0xD800 <= point < 0xE000 else chr(point)  # half a surrogate pair cannot be printed


def read_header(name: str, lines: list[str]) -> Header:
    relation = ""
    columns: dict[str, Column] = {}
    for number, line in enumerate(lines, 1):
        where = f"{name} line {number}"
        if common := _COMMON.fullmatch(line):
            column = Column(common[1], "numeric") if common[2] else Column(common[1], "nominal", ("0", "1"))
        else:
            words = _TOKEN.findall(line)
            keyword = words[0].lower() if words else "%"
            if keyword.startswith("%"):
                continue
            if keyword == "@relation":
                relation = " ".join(word for word in words[1:] if not word.startswith("%"))
                continue
            if keyword == "@data":
                if not columns or tokenize(line, where)[1:]:
                    raise DataError(f"{where}: @data must follow the attributes, on a line of its own.")
                return Header(relation, list(columns.values()), number)
            if keyword != "@attribute":
                raise DataError(f"{where} starts with {quoted(words[0])}, not @relation, @attribute or @data.")
            column = _read_attribute([word for word in words[1:] if not word.startswith("%")], where)
        if column.name in columns:
            raise DataError(f"{where}: attribute {column.name} is declared twice. Rename one of them.")
        columns[column.name] = column
    raise DataError(f"{name} has no @data line: it is cut short, or it is not an ARFF file.")


def _read_attribute(tokens: list[str], where: str) -> Column:
    if len(tokens) < 2 or tokens[0] in (*PUNCTUATION, "'", '"'):
        raise DataError(f"{where}: @attribute needs a name and a type, with any quote closed.")
    name, kind = unquote(tokens[0]), tokens[1].lower().partition("[")[0]
    attribute = f"{where}: attribute {quoted(name)}"
    if kind == "{":
        return Column(name, "nominal", _read_levels(tokens[1:], attribute))
    if kind in ("numeric", "real", "integer"):
        return Column(name, "numeric")
    if kind in ("string", "date"):
        return Column(name, "string" if kind == "string" else "date")
    if kind == "hierarchical":
        raise DataError(
            f"{attribute} is hierarchical: this is Clus's format, which mlrun does not read. "
            "Give each class a {0,1} attribute of its own, as MULAN does."
        )
    if kind == "relational":
        raise DataError(f"{attribute} is relational. Flatten multi-instance data to one row per example.")
    raise DataError(
        f"{attribute} has the unknown type {quoted(tokens[1])}. The types are numeric, real, integer, "
        "string, date and {values}; a name with spaces needs quotes."
    )


def _read_levels(tokens: list[str], attribute: str) -> tuple[str, ...]:
    """The values between the braces of a nominal type."""
    inside = tokens[1 : tokens.index("}")] if "}" in tokens else ["{"]
    if {"{", "'", '"'} & set(inside):
        raise DataError(f"{attribute} has a brace or a quote that is never closed.")
    levels = tuple(unquote(token) for token in inside if token != ",")
    if not levels or len(set(levels)) < len(levels):
        raise DataError(f"{attribute} must declare at least one value, and each only once.")
    return levels


class RowReader:
    """Reads rows under one header; a train and a test file share it, so their strings share codes."""

    def __init__(self, columns: list[Column]) -> None:
        self._columns = columns
        self.weighted = False
        # An omitted string is the empty one, so that has code 0.
        self._codes = {
            index: {level: code for code, level in enumerate(column.levels or [""])}
            for index, column in enumerate(columns)
            if column.kind != "numeric"
        }
        self._binary = np.array([column.levels == ("0", "1") for column in columns])
        self._by_number = {index: _codes_by_number(columns[index]) for index in self._codes}
        self._numbered = np.array([bool(self._by_number.get(index)) for index in range(len(columns))])
        self._worded = [index for index, codes in self._by_number.items() if not codes]

    @property
    def columns(self) -> list[Column]:
        """The header's columns, with the strings met so far as levels."""
        return [
            replace(column, levels=tuple(self._codes[index])) if column.kind in ("string", "date") else column
            for index, column in enumerate(self._columns)
        ]

    def read(self, name: str, rows: list[str], numbers: list[int]) -> Iterator[Matrix]:
        """Yield blocks of values for stripped, non-empty lines and their line numbers."""
        for part in blocks(rows):
            block = self._read_in_bulk(rows[part])
            if block is None:
                places = [f"{name} line {number}" for number in numbers[part]]
                block = self._read_by_token(rows[part], places)
            yield as_features(block)

    def _read_in_bulk(self, rows: list[str]) -> Matrix | None:
        width = len(self._columns)
        if rows[0][0] != "{":
            text = "\n".join(rows).replace(", ", ",") + "\n"
            if len(text) < width * len(rows):
                return None
            if self._worded:
                text = self._words_as_codes(text)
            values = parse_bulk(text, "," * (width - 1) + "\n", len(rows))
            return values if values is not None and self._encode(values, np.arange(width)) else None
        if self._worded or not all(row[0] == "{" and row[-1] == "}" for row in rows):
            return None
        bodies = [row[1:-1].strip(" \t") for row in rows]
        counts = [body.count(",") + 1 if body else 0 for body in bodies]
        if not any(counts):
            return sparse.csr_array((len(rows), width))
        pairs = parse_bulk(",".join(filter(None, bodies)).replace(", ", ",") + ",", " ,", sum(counts))
        block = None if pairs is None else rows_from_pairs(pairs, counts, width)
        return block if block is not None and self._encode(block.data, block.indices) else None

    def _words_as_codes(self, text: str) -> str:
        """Dense rows with each unquoted word replaced by its code; empty if they need the tokenizer."""
        rows = [row.split(",") for row in text[:-1].split("\n")]
        if _NEEDS_TOKENS.search(text) or any(len(row) != len(self._columns) or "" in row for row in rows):
            return ""
        columns: list[Sequence[str]] = list(zip(*rows, strict=True))
        for index in self._worded:
            codes = self._codes[index]
            if self._columns[index].kind != "nominal":
                for word in columns[index]:
                    if word != "?":
                        codes.setdefault(word, len(codes))
            numerals = {word: str(codes.get(word, "undeclared")) for word in set(columns[index])} | {"?": "?"}
            columns[index] = [numerals[word] for word in columns[index]]
        return "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"

    def _encode(self, values: Array, columns: Array) -> bool:
        """Turn nominal values into codes in place, given each one's column; False if one is undeclared."""
        if ((values != 0) & (values != 1) & (values == values) & self._binary[columns]).any():
            return False
        places = np.flatnonzero((self._numbered & ~self._binary)[columns])
        cells, owners = values[..., places], columns[places]
        pairs = zip(np.broadcast_to(owners, cells.shape).ravel().tolist(), cells.ravel().tolist(), strict=True)
        codes = [number if number != number else self._by_number[index].get(number) for index, number in pairs]
        values[..., places] = np.array(codes, dtype=float).reshape(cells.shape)
        return None not in codes

    def _read_by_token(self, rows: list[str], places: list[str]) -> Matrix:
        indices: list[int] = []
        values: list[float] = []
        starts = [0]
        for row, where in zip(rows, places, strict=True):
            tokens = self._without_weight(tokenize(row, where))
            cells = self._sparse_cells(tokens, where) if tokens[0] == "{" else self._dense_cells(tokens, where)
            indices += cells
            values += [self._value(index, token, where) for index, token in cells.items()]
            starts.append(len(values))
        shape = (len(rows), len(self._columns))
        return sparse.csr_array((np.array(values, dtype=float), np.array(indices, dtype=int), starts), shape)

    def _without_weight(self, tokens: list[str]) -> list[str]:
        if len(tokens) > 3 and tokens[-3::2] == ["{", "}"] and parse_finite(tokens[-2]) is not None:
            self.weighted = True
            tokens = tokens[:-3]
        return tokens[:-1] if len(tokens) > 1 and tokens[-1] == "," else tokens

    def _dense_cells(self, tokens: list[str], where: str) -> dict[int, str]:
        if "{" in tokens or "}" in tokens:
            raise DataError(f"{where} has a stray brace. Put a value that holds one in quotes.")
        _refuse_empty_field(tokens, where)
        cells = [token for token in tokens if token != ","]
        if len(cells) != len(self._columns):
            raise DataError(
                f"{where} has {plural(len(cells), 'value')}, {len(self._columns):,} are declared. "
                "Write ? for a missing value, and put a value with spaces or commas in quotes."
            )
        return dict(enumerate(cells))

    def _sparse_cells(self, tokens: list[str], where: str) -> dict[int, str]:
        words = [token for token in tokens[1:-1] if token != ","]
        if tokens[-1] != "}" or len(words) % 2 or any(word in PUNCTUATION for word in words):
            raise DataError(f"{where} is not a sparse row of the form {{index value, index value}}.")
        _refuse_empty_field(tokens[1:-1], where)
        cells: dict[int, str] = {}
        for word, token in zip(words[::2], words[1::2], strict=True):
            index = parse_finite(word)
            if index is None or not index.is_integer() or not 0 <= index < len(self._columns):
                last = len(self._columns) - 1
                raise DataError(f"{where} sets index {quoted(word)}, out of the range 0 to {last}.")
            if index in cells:
                raise DataError(f"{where} sets index {index:.0f} twice. Keep one of the values.")
            cells[int(index)] = token
        return cells

    def _value(self, index: int, token: str, where: str) -> float:
        if token == "?":
            return math.nan
        column, text = self._columns[index], unquote(token)
        if column.kind == "numeric":
            number = parse_number(text)
            if number is not None and not math.isinf(number):
                return number
            fault = "not a number" if number is None else "infinite"
        elif column.kind != "nominal":
            return self._codes[index].setdefault(text, len(self._codes[index]))
        else:
            code = self._codes[index].get(text)
            if code is None:
                code = self._by_number[index].get(parse_finite(text))
            if code is not None:
                return code
            fault = f"not among its declared values ({listing(column.levels)})"
        raise DataError(
            f"{where}: attribute {quoted(column.name)} is {quoted(text)}, which is {fault}. "
            "Correct it, or write ? for a missing value."
        )


def _codes_by_number(column: Column) -> dict[float | None, int]:
    """Codes by value when the levels are distinct numbers, so that 1.0 is read as the level 1."""
    codes = {parse_finite(level): code for code, level in enumerate(column.levels)}
    return codes if None not in codes and len(codes) == len(column.levels) else {}


def _refuse_empty_field(tokens: list[str], where: str) -> None:
    if tokens[:1] == [","] or (",", ",") in pairwise(tokens):
        raise DataError(f"{where} has an empty field. Write ? for a missing value.")
