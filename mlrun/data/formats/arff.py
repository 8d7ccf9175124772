"""ARFF files as Weka reads them, with labels named as MULAN or MEKA names them.

A block of rows of plain numbers is parsed in bulk. Any other goes through the tokenizer, which defines what is legal.
"""

import math
import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest

import numpy as np

from mlrun.arrays import Array, Matrix
from mlrun.data import limits
from mlrun.data.cells import (
    STRING,
    blocks,
    by_index,
    csr_from_pairs,
    parse_bulk,
    parse_finite,
    parse_number,
    parse_pairs,
)
from mlrun.data.dataset import Dataset, as_features, stack_rows
from mlrun.data.features import assemble, claim_roles
from mlrun.data.frame import Column, Frame, Kind
from mlrun.data.labels import labels_by_count, named_labels, target_from_columns
from mlrun.data.source import Options, Source, family
from mlrun.errors import DataError
from mlrun.wording import listing, plural, quoted

_MEKA_COUNT = re.compile(r"(?:^|[\s:'\"])-C\s+([-+]?[0-9]{1,9})(?![0-9.])")
_MEKA_LOWER_CASE = re.compile(r":(?:[^:]*\s)?-c\s+([-+]?[0-9]{1,9})(?![0-9.])")
_TOKEN = re.compile(rf"""{STRING}|[{{}},]|%.*|[^\s{{}},%'"][^\s{{}},%]*|['"]""", re.ASCII)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
# The two declarations that make up nearly all of a wide header.
_COMMON = re.compile(r"@(?i:attribute) ([^\s{},%'\"]+) (?:(numeric)|\{0,1\})", re.ASCII)
_KINDS: dict[str, Kind] = dict.fromkeys(["numeric", "real", "integer"], "numeric")
_KINDS |= {"string": "string", "date": "date"}
_UNSUPPORTED = {
    "hierarchical": "is hierarchical, as in Clus's format. Give each class a {0,1} attribute of its own",
    "relational": "is relational. Flatten multi-instance data to one row per example",
}
_NEEDS_TOKENS = re.compile(r"""['"%{}]|[^\S\n]""", re.ASCII)


def read_arff(parts: list[Source], options: Options) -> Dataset:
    frame, relation = read_arff_frame(parts)
    labels = named_labels(frame, options.labels, parts[0])
    if not labels and (count := _MEKA_COUNT.search(relation) or _MEKA_LOWER_CASE.search(relation)):
        labels = labels_by_count(frame, int(count[1]), "MEKA's -C")
        if "weka.filters" in relation:
            frame.notices.append(f"A Weka filter wrote this file. If its -C {count[1]} is out of date, give `labels`.")
    if not labels:
        raise DataError(
            f"{frame.name} does not say which attributes are labels. Put MULAN's {family(parts[0].stem)}.xml "
            "beside it, or give `labels`: an XML file, a count (-6 is the last six), a pattern or names."
        )
    return assemble(frame, target_from_columns(frame, *labels), claim_roles(frame, options, labels[0]))


def read_arff_frame(parts: list[Source]) -> tuple[Frame, str]:
    """Read the rows of a file, or of a train and a test file, and the relation's name."""
    notices: list[str] = []
    matrices: list[Matrix] = []
    places: list[str] = []
    for source in parts:
        limits.WIDTH.check(source.data.count(b"\n@") - 1, f"The width of {source.name}")
        lines = enumerate(source.text(notices).split("\n"), 1)
        name, columns = _read_header(source.name, lines)
        if not (train_rows := len(places)):
            relation, reader = name, RowReader(columns)
        for number, pair in enumerate(zip_longest(reader.declared, columns), 1):
            if pair[0] != pair[1]:
                both = " and ".join(
                    f"{one.name} ({listing(one.levels) or one.kind})" if one else "none" for one in pair
                )
                raise DataError(f"{parts[0].name} and {source.name} must agree, but attribute {number} is {both}.")
        rows = {n: row for n, line in lines if (row := line.strip(string.whitespace)) and row[0] != "%"}
        if not rows:
            raise DataError(f"{source.name} has no rows after @data.")
        places += [f"{source.name} line {number}" for number in rows]
        matrices += reader.read(list(rows.values()), places[train_rows:])
    if reader.weighted:
        notices.append("The file gives weights to its rows; row weights are not used.")
    values = stack_rows(matrices)
    return Frame(parts[0].name, reader.columns, values, places.__getitem__, train_rows or None, notices), relation


def unquote(token: str) -> str:
    return _ESCAPE.sub(_unescape, token[1:-1]) if token[0] in "'\"" else token


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 1:
        return _CONTROLS.get(code, code)
    point = int(code[1:], 16) if code[0] == "u" else int(code, 8)
    return "\ufffd" if 0xD800 <= point < 0xE000 else chr(point)  # half a surrogate pair cannot be printed


def _read_header(name: str, lines: Iterator[tuple[int, str]]) -> tuple[str, list[Column]]:
    """Take the lines up to @data, and return the relation's name and the attributes."""
    relation, columns = "", dict[str, Column]()
    for number, line in lines:
        where = f"{name} line {number}"
        if common := _COMMON.fullmatch(line):
            column = Column(common[1], "numeric") if common[2] else Column(common[1], "nominal", ("0", "1"))
        else:
            first, *words = [word for word in _TOKEN.findall(line) if not word.startswith("%")] or [""]
            if first.lower() == "@relation":
                relation = " ".join(words)
            if first.lower() in ("", "@relation"):
                continue
            if first.lower() == "@data" and columns and not words:
                return relation, list(columns.values())
            if first.lower() != "@attribute":
                expected = "@relation, @attribute, or @data alone after the attributes"
                raise DataError(f"{where} starts with {quoted(first)}, and is not {expected}.")
            column = _read_attribute(words, where)
        if column.name in columns:
            raise DataError(f"{where}: attribute {column.name} is declared twice. Rename one of them.")
        columns[column.name] = column
    raise DataError(f"{name} has no @data line: it is cut short, or it is not an ARFF file.")


def _read_attribute(tokens: list[str], where: str) -> Column:
    if len(tokens) < 2 or tokens[0] in ("{", "}", ",", "'", '"'):
        raise DataError(f"{where}: @attribute needs a name and a type, with any quote closed.")
    name, kind = unquote(tokens[0]), tokens[1].lower().partition("[")[0]
    if kind in _KINDS:
        return Column(name, _KINDS[kind])
    fault = f"has the unknown type {quoted(tokens[1])}; a name with spaces needs quotes. Types: {listing([*_KINDS])}"
    if kind == "{":
        inside = tokens[2 : tokens.index("}")] if "}" in tokens else []
        levels = tuple(unquote(token) for token in inside if token != ",")
        if levels and len(set(levels)) == len(levels) and not {"{", "'", '"'} & set(inside):
            return Column(name, "nominal", levels)
        fault = "must declare at least one value and each only once, with its braces and quotes closed"
    raise DataError(f"{where}: attribute {quoted(name)} {_UNSUPPORTED.get(kind, fault)}.")


class RowReader:
    """Reads rows under one header; a train and a test file share it, so their strings share codes."""

    def __init__(self, columns: list[Column]) -> None:
        self.declared, self.weighted = columns, False
        # An omitted string is the empty one, so that has code 0.
        levels = {index: column.levels or [""] for index, column in enumerate(columns) if column.kind != "numeric"}
        self._codes = {index: {level: code for code, level in enumerate(levels[index])} for index in levels}
        # Levels that are distinct numbers also have codes by value, so that 1.0 is read as the level 1.
        numbers = {index: {parse_finite(level): code for code, level in enumerate(levels[index])} for index in levels}
        self._by_number = {i: codes for i, codes in numbers.items() if len(codes.keys() - {None}) == len(levels[i])}
        self._worded = [index for index in levels if index not in self._by_number]
        self._binary = np.array([column.levels == ("0", "1") for column in columns])
        self._numbered = np.array([index in self._by_number for index in range(len(columns))])

    @property
    def columns(self) -> list[Column]:
        """The header's columns, with the strings met so far as levels."""
        return [
            replace(column, levels=tuple(self._codes[index])) if column.kind in ("string", "date") else column
            for index, column in enumerate(self.declared)
        ]

    def read(self, rows: list[str], places: list[str]) -> Iterator[Matrix]:
        """Yield blocks of values for stripped lines that are not empty."""
        for part in blocks(rows):
            block = self._read_in_bulk(rows[part])
            yield as_features(self._read_by_token(rows[part], places[part]) if block is None else block)

    def _read_in_bulk(self, rows: list[str]) -> Matrix | None:
        width = len(self.declared)
        if rows[0][0] != "{":
            text = "\n".join(rows).replace(", ", ",") + "\n"
            if len(text) < width * len(rows):
                return None
            values = parse_bulk(
                self._words_as_codes(text) if self._worded else text, "," * (width - 1) + "\n", len(rows)
            )
            return values if values is not None and self._encode(values, np.arange(width)) else None
        if self._worded or not all(row[0] == "{" and row[-1] == "}" for row in rows):
            return None
        bodies = [row[1:-1].strip(" \t") for row in rows]
        counts = [body.count(",") + 1 if body else 0 for body in bodies]
        block = parse_pairs(",".join(filter(None, bodies)).replace(", ", ",") + ",", " ,", counts, width)
        return block if block is not None and self._encode(block.data, block.indices) else None

    def _words_as_codes(self, text: str) -> str:
        """Dense rows with each unquoted word replaced by its code; empty if they need the tokenizer."""
        rows = [row.split(",") for row in text[:-1].split("\n")]
        if _NEEDS_TOKENS.search(text) or any(len(row) != len(self.declared) or "" in row for row in rows):
            return ""
        columns: list[Sequence[str]] = list(zip(*rows, strict=True))
        for index in self._worded:
            codes = self._codes[index]
            if self.declared[index].kind != "nominal":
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
        pairs, counts = [], []
        for row, where in zip(rows, places, strict=True):
            cells = self._cells(row, where)
            pairs += [(index, self._value(index, token, where)) for index, token in cells.items()]
            counts.append(len(cells))
        return csr_from_pairs(np.array(pairs, dtype=float).reshape(-1, 2), counts, len(self.declared))

    def _cells(self, row: str, where: str) -> dict[int, str]:
        """Find a row's tokens by column. Quoted ones keep their quotes, since '?' is not ?."""
        tokens, width = [token for token in _TOKEN.findall(row) if token[0] != "%"], len(self.declared)
        if "'" in tokens or '"' in tokens:
            raise DataError(f"{where} has a quote that is never closed. Write a quote inside a value as \\'.")
        if len(tokens) > 3 and tokens[-3::2] == ["{", "}"] and parse_finite(tokens[-2]) is not None:
            self.weighted, tokens = True, tokens[:-3]
        tokens = tokens[:-1] if len(tokens) > 1 and tokens[-1] == "," else tokens
        is_sparse = tokens[0] == "{" and tokens[-1] == "}"
        tokens = tokens[1:-1] if is_sparse else tokens
        words = [token for token in tokens if token != ","]
        if "{" in words or "}" in words or (is_sparse and len(words) % 2):
            raise DataError(f"{where} is not a sparse row of the form {{index value, ...}}, or has a stray brace.")
        if tokens[:1] == [","] or (",", ",") in pairwise(tokens):
            raise DataError(f"{where} has an empty field. Write ? for a missing value.")
        if is_sparse:
            return by_index(zip(words[::2], words[1::2], strict=True), width, where)
        if len(words) != width:
            advice = "Write ? for a missing value, and put a value with spaces or commas in quotes."
            raise DataError(f"{where} has {plural(len(words), 'value')}, {width:,} are declared. {advice}")
        return dict(enumerate(words))

    def _value(self, index: int, token: str, where: str) -> float:
        if token == "?":
            return math.nan
        column, text = self.declared[index], unquote(token)
        if column.kind == "numeric":
            number = parse_number(text)
            if number is not None and not math.isinf(number):
                return number
            fault = "not a number" if number is None else "infinite"
        elif column.kind != "nominal":
            return self._codes[index].setdefault(text, len(self._codes[index]))
        elif text in self._codes[index]:
            return self._codes[index][text]
        elif (code := self._by_number.get(index, {}).get(parse_finite(text))) is not None:
            return code
        else:
            fault = f"not among its declared values ({listing(column.levels)})"
        advice = "Correct it, or write ? for a missing value."
        raise DataError(f"{where}: attribute {quoted(column.name)} is {quoted(text)}, which is {fault}. {advice}")
