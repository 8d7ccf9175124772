"""The findings as one review file: first the new tags, then missing and wrong ones, then the new tags' rows."""

import csv
import io
from collections.abc import Iterator
from functools import cache
from itertools import count
from pathlib import Path

from mlrun.discovery.finder import recorded_labels
from mlrun.discovery.findings import Findings, row_names
from mlrun.discovery.output import SEPARATOR
from mlrun.discovery.proposals import Proposal
from mlrun.discovery.review.cells import as_cell, headings, id_heading
from mlrun.discovery.review.keys import Key, Kind, Marks, pack_rows
from mlrun.files import write_atomically, writing_to
from mlrun.wording import plural

REVIEW = "review.csv"
WORDS, EXAMPLES, EXAMPLE_LENGTH = 6, 3, 90


def write_review(findings: Findings, folder: Path) -> Path:
    """Write review.csv. If that holds anyone's work, write review-2.csv, and so on. Returns the path."""
    header = headings(id_heading(findings.data))
    text = io.StringIO()
    # Quoted, as LibreOffice splits at semicolons too. With a byte order mark, without which Excel misreads UTF-8.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([header, *_lines(findings)])
    with writing_to(folder):
        paths = (folder / (f"review-{number}.csv" if number > 1 else REVIEW) for number in count(1))
        path = next(filter(_is_free, paths))
        write_atomically(path, text.getvalue().encode("utf-8-sig"))
    return path


def _is_free(path: Path) -> bool:
    """Whether there is no such file, or a review in the form that it was written in, with no decision."""
    if not path.is_file():
        return not path.exists()
    header, *lines = path.read_bytes().decode("utf-8-sig", "replace").removesuffix("\r\n").split("\r\n")
    names = header[1:-1].split('","')
    ours = any(names == headings(name) for name in names)
    return ours and all(line.startswith('"","') and Key.parse(line.rpartition(',"')[2][:-1]) for line in lines)


def _lines(findings: Findings) -> Iterator[list[str]]:
    data = findings.data
    marks, ids, Y = Marks(data), row_names(data)[1], recorded_labels(data)

    @cache
    def about(row: int) -> list[str]:
        present = SEPARATOR.join(data.label_names[label] for label in Y[row].nonzero()[0])
        return [as_cell(ids[row]), as_cell(present), as_cell(findings.sketch(row))]

    def line(kind: Kind, tag: str, row: int, score: float) -> list[str]:
        key = Key(kind, marks.data, tag, marks.rows[row])
        return ["", kind.value, as_cell(tag), f"{score:.3f}", *about(row), str(key)]

    for proposal in findings.proposals:
        key = Key(Kind.TAG, marks.data, proposal.name, pack_rows(proposal.rows))
        yield ["", Kind.TAG.value, as_cell(proposal.name), "", "", "", _summary(findings, proposal), str(key)]
    for kind, suspects in ((Kind.MISSING, findings.missing), (Kind.WRONG, findings.wrong)):
        yield from (line(kind, data.label_names[label], row, score) for row, label, score in suspects)
    margins = findings.finder.margins(findings.preparation.X)
    for proposal in findings.proposals:
        yield from (line(Kind.NEW, proposal.name, row, margins[row, proposal.column]) for row in proposal.rows.tolist())


def _summary(findings: Findings, proposal: Proposal) -> str:
    shared = f", {proposal.shared_rows:,} of them tagged {proposal.nearest}" if proposal.nearest else ""
    examples = " | ".join(findings.sketch(row)[:EXAMPLE_LENGTH] for row in findings.examples(proposal, EXAMPLES))
    marked = ", ".join(proposal.features[:WORDS])
    return as_cell(f"All {plural(proposal.rows.size, 'row')}{shared}. Marked by: {marked}. Such as: {examples}")
