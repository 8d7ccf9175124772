"""The review file: suggestions go out to a spreadsheet, and decisions come back."""

import base64
import csv
import hashlib
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from enum import Enum
from functools import cache
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlrun.arrays import Array, csr
from mlrun.data.cells import spelling_key
from mlrun.data.dataset import Dataset
from mlrun.data.source import Options, open_sources
from mlrun.data.table.layout import read_delimited
from mlrun.data.table.reader import open_grid, table_format
from mlrun.discovery.findings import Findings
from mlrun.discovery.output import SEPARATOR, escaped, is_value
from mlrun.errors import DataError
from mlrun.files import write_atomically, writing_to
from mlrun.wording import listing, plural, quoted

DECISION, TAG, EVIDENCE, KEY = "decision", "tag", "evidence", "key"
LONGEST_TEXT = 2000
LONGEST_ROWS = 30_000  # characters; Excel cuts a cell off at 32,767
REVIEW = "review.csv"
WORDS, EXAMPLES, EXAMPLE_LENGTH = 6, 3, 90

_BEFORE_ID, _AFTER_ID = (DECISION, "kind", TAG, "score", EVIDENCE), ("present_tags", "text", KEY)
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def id_heading(data: Dataset) -> str:
    name = data.row_names[0]
    return as_cell(f"row_{name}" if name.casefold() in (*_BEFORE_ID, *_AFTER_ID) else name)


def as_cell(text: str) -> str:
    """Put text on one line, with an apostrophe if a spreadsheet would take it for a formula, a number or a date."""
    line = " ".join(_CONTROLS.sub(" ", text[:LONGEST_TEXT]).split())
    return escaped(line + "..." if len(text) > LONGEST_TEXT else line, for_editing=True)


def may_show(cell: str, text: str) -> bool:
    """Whether saving alone can have turned `as_cell(text)` into this cell."""
    written = as_cell(text).lstrip("'")
    forms = written, written.encode("cp1252", "replace").decode("cp1252"), written.encode().decode("cp1252", "replace")
    return spelling_key(cell.lstrip("'")) in map(spelling_key, forms) or is_value(written)


class Kind(Enum):
    """The values are what the review shows."""

    TAG = "new tag"
    """A proposal as a whole."""
    NEW = "new"
    """One of its rows."""
    MISSING = "missing"
    WRONG = "wrong"


class Key(NamedTuple):
    kind: Kind
    data: str
    """The fingerprint of all the data that was searched."""
    tag: str
    row: str
    """The row's fingerprint. For a whole proposal, its packed rows."""

    def __str__(self) -> str:
        return "_".join([self.kind.name.lower(), self.data, _base32(self.tag.encode(errors="replace")), self.row])

    @classmethod
    def parse(cls, text: str) -> "Key | None":
        try:
            kind, data, tag, row = text.lower().split("_")
            return cls(Kind[kind.upper()], data, _from_base32(tag).decode(), row)
        except (ValueError, KeyError):
            return None


class Fingerprints:
    """Hashes of the rows and of the whole data. They find a row wherever it has moved, but not once it has changed."""

    def __init__(self, data: Dataset) -> None:
        ids = data.row_ids if data.id_column and data.row_ids else [""] * len(data.Y)
        names, seen = list(map(spelling_key, data.label_names)), Counter[str]()
        self.rows: list[str] = []
        for name, content, labels in zip(ids, data.texts or _values(data), data.recorded_labels, strict=True):
            mark = _hash([name, content, sorted(names[label] for label in labels.nonzero()[0])])
            seen[mark] += 1
            self.rows.append(_hash([mark, seen[mark]]))
        self.data = _hash(self.rows)[:6]


def pack_rows(rows: Array) -> str:
    """Write row numbers as short text, which is empty if it would not fit in a cell."""
    packed = _base32(zlib.compress(np.packbits(np.bincount(rows)).tobytes()))
    return packed if len(packed) <= LONGEST_ROWS else ""


def unpack_rows(packed: str) -> list[int]:
    """Read what `pack_rows` wrote. Damaged text gives no rows."""
    try:
        return np.unpackbits(np.frombuffer(zlib.decompress(_from_base32(packed)), np.uint8)).nonzero()[0].tolist()
    except (ValueError, zlib.error):
        return []


def _values(data: Dataset) -> list[str]:
    X, names = csr(data.X), np.array(data.feature_names, object)
    return [_hash([names[X.indices[a:b]].tolist(), X.data[a:b].tolist()]) for a, b in pairwise(X.indptr)]


def _hash(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=7).hexdigest()


def _base32(content: bytes) -> str:
    return base64.b32encode(content).decode().rstrip("=").lower()


def _from_base32(text: str) -> bytes:
    return base64.b32decode(text + "=" * (-len(text) % 8), casefold=True)


def write_review(findings: Findings, folder: Path) -> Path:
    """Write review.csv. If that holds anyone's work, write review-2.csv, and so on. Returns the path."""
    header = [*_BEFORE_ID, id_heading(findings.data), *_AFTER_ID]
    text = io.StringIO()
    # Quoted, as LibreOffice splits at semicolons too. With a byte order mark, without which Excel misreads UTF-8.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([header, *_lines(findings)])
    with writing_to(folder):
        paths = (folder / (f"review-{number}.csv" if number > 1 else REVIEW) for number in count(1))
        path = next(filter(_is_free, paths))
        write_atomically(path, text.getvalue().encode("utf-8-sig"))
    return path


def remove_undecided_reviews(folder: Path) -> None:
    """Remove the reviews of earlier searches that hold nobody's work."""
    with writing_to(folder):
        for path in folder.glob("review*.csv"):
            if re.fullmatch(r"review(-\d+)?\.csv", path.name) and _is_free(path):
                path.unlink(missing_ok=True)


def _is_free(path: Path) -> bool:
    """Whether there is no such file, or a review in the form that it was written in, with no decision."""
    if not path.is_file():
        return not path.exists()
    header, *lines = path.read_bytes().decode("utf-8-sig", "replace").removesuffix("\r\n").split("\r\n")
    columns = {*header[1:-1].split('","'), EVIDENCE}  # earlier reviews have no evidence
    ours = len(columns ^ {*_BEFORE_ID, *_AFTER_ID}) == 1  # our columns, and one for the identifier
    return ours and all(line.startswith('"","') and Key.parse(line.rpartition(',"')[2][:-1]) for line in lines)


def _lines(findings: Findings) -> Iterator[list[str]]:
    data, evidence = findings.data, findings.evidence
    prints, ids, Y = Fingerprints(data), data.row_names[1], data.recorded_labels
    profile_of = cache(lambda label: evidence.profile(np.flatnonzero(Y[:, label])))

    @cache
    def about(row: int) -> list[str]:
        present = SEPARATOR.join(data.label_names[label] for label in Y[row].nonzero()[0])
        return [as_cell(ids[row]), as_cell(present), as_cell(findings.sketch(row))]

    def line(kind: Kind, tag: str, row: int, chance: float, profile: Array) -> list[str]:
        speaking = evidence.speaking_against if kind is Kind.WRONG else evidence.speaking_for
        reason = ", ".join(speaking(row, profile)) or "the row as a whole"
        key = Key(kind, prints.data, tag, prints.rows[row])
        return ["", kind.value, as_cell(tag), f"{chance:.3f}", as_cell(reason), *about(row), str(key)]

    proposals = [proposal for proposal in findings.proposals if proposal.rows.size]
    for each in proposals:
        key = Key(Kind.TAG, prints.data, each.name, pack_rows(each.rows))
        shared = f", {each.shared_rows:,} of them tagged {each.nearest}" if each.nearest else ""
        examples = " | ".join(findings.sketch(row)[:EXAMPLE_LENGTH] for row in findings.examples(each, EXAMPLES))
        summary = as_cell(f"All {plural(each.rows.size, 'row')}{shared}. Such as: {examples}")
        about_all = as_cell(", ".join(each.features[:WORDS])), "", "", summary
        yield ["", Kind.TAG.value, as_cell(each.name), f"{each.chances.mean():.3f}", *about_all, str(key)]
    for kind, suspects in ((Kind.MISSING, findings.missing), (Kind.WRONG, findings.wrong)):
        for row, label, chance in suspects:
            yield line(kind, data.label_names[label], row, chance, profile_of(label))
    for each in proposals:
        profile = evidence.profile(each.rows)
        for row, chance in zip(each.rows.tolist(), each.chances, strict=True):
            yield line(Kind.NEW, each.name, row, chance, profile)


class Line(NamedTuple):
    key: Key
    cells: dict[str, str]
    """By heading, in lower case."""
    place: str
    decision: bool | str | None = None
    """Once its cell is understood: True to accept, False to reject, or the name of a tag."""

    def name(self, default: str) -> str:
        return self.decision if isinstance(self.decision, str) else default


def read_review(path: Path) -> list[Line]:
    """Only the columns of decisions and keys must be there. Lines and columns may be in any order."""
    rows = _rows(path)
    folded = [[cell.casefold() for cell in cells] for _, cells in rows]
    start = next((at for at, cells in enumerate(folded) if DECISION in cells and KEY in cells), None)
    if start is None:
        found = f" Its columns are {listing(rows[0][1])}." if rows else ""
        raise DataError(f"{path} is not a review from `mlrun discover`: it needs the columns decision and key.{found}")
    header = folded[start]
    if repeated := [name for name in (DECISION, KEY) if header.count(name) > 1]:
        raise DataError(f"{path.name} has two columns named {repeated[0]}. Rename one of them.")
    lines = []
    for (number, values), lower in zip(rows, folded, strict=True):  # sorting may have moved the header
        cells, place = dict(zip(header, values, strict=False)), f"{path.name} row {number}"
        if key := Key.parse(cells.get(KEY, "")):
            lines.append(Line(key, cells, place))
        elif lower != header and (cells.get(KEY) or (cells.get(DECISION) and sum(map(bool, values)) > 1)):
            raise DataError(
                f"{place} has {quoted(cells.get(KEY, ''))} for its key, which `mlrun discover` did not write. "
                "Undo the change, or delete the line: a review cannot take lines of your own."
            )
    return lines


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    """The rows that are not empty, each with its number in a spreadsheet."""
    source = open_sources(path)[0]
    if table_format(source) == "CSV":
        return [(record.number, record.cells) for record in read_delimited(source, None, []).records]
    grid = open_grid(source, Options(header=True), [])
    columns = grid.columns.values()
    return [(0, list(grid.columns)), *((int(n), cells) for n, *cells in zip(grid.row_numbers, *columns, strict=True))]
