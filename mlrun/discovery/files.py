"""The findings as CSV files. Those about rows start with the column that joins them to the user's file."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

from mlrun.arrays import Array
from mlrun.data.dataset import Dataset
from mlrun.data.raw.source import user_path
from mlrun.discovery.finder import recorded_labels
from mlrun.discovery.findings import Findings, row_names
from mlrun.discovery.output import SEPARATOR, csv_bytes
from mlrun.discovery.suspects import Suspect
from mlrun.errors import DataError
from mlrun.files import bears, not_ours, write_atomically, writing_to

APPLIED = "applied.csv"
_ROWS = rb"\A.*,labels,new_labels\b"
HEADINGS = {
    "proposals.csv": rb"\Aproposal,name,rows,",
    "proposed-rows.csv": _ROWS,
    "missing-labels.csv": rb"\A.*,missing_label,score\b",
    "wrong-labels.csv": rb"\A.*,wrong_label,score\b",
    "trust.csv": rb"\Ahidden_label,rows,",
    APPLIED: _ROWS,
}
"""The files, each with what tells it from a user's own file of that name."""
EXAMPLES = 5

Table = Iterator[Sequence[Any]]


def check_folder(folder: Path, inputs: Iterable[Path], applying: bool) -> None:
    """Refuse, before any work is done, a folder that is a file, or in which a user's file would be overwritten."""
    with writing_to(folder):
        for place in (folder, *folder.parents):
            if place.is_file():
                raise DataError(f"{place} is a file. --out takes a folder.")
        outputs = {(folder / name).resolve() for name in HEADINGS}
        for path in inputs:
            if user_path(path).resolve() in outputs:
                raise DataError(f"The results would overwrite {path}. Choose another folder with --out.")
        for name, heading in HEADINGS.items():
            if (applying or name != APPLIED) and not bears(folder / name, heading):
                raise not_ours(folder / name)


def write_files(findings: Findings, folder: Path, new_rows: Dataset | None = None) -> list[str]:
    """Write the findings, and the predictions for `new_rows` if there are any. Returns the files' names."""
    data = findings.data
    tables = [
        _proposals(findings),
        _rows(findings, data, recorded_labels(data), findings.finder.margins(findings.preparation.X)),
        _suspects(findings.missing, "missing_label", data),
        _suspects(findings.wrong, "wrong_label", data),
        _trust(findings),
    ]
    if new_rows is not None:
        predicted = findings.apply(new_rows)
        tables.append(_rows(findings, new_rows, predicted.existing, predicted.scores))
    with writing_to(folder):
        for name, table in zip(HEADINGS, tables, strict=False):
            write_atomically(folder / name, csv_bytes(table))
    return list(HEADINGS)[: len(tables)]


def _keys(findings: Findings) -> list[str]:
    return [f"new_{number + 1}" for number in range(len(findings.proposals))]


def _proposals(findings: Findings) -> Table:
    ids = row_names(findings.data)[1]
    yield "proposal", "name", "rows", "nearest_label", "shared_rows", "overlap", "top_features", "example_rows"
    for key, each in zip(_keys(findings), findings.proposals, strict=True):
        nearest = each.nearest, each.shared_rows, f"{each.overlap:.3f}"
        examples = SEPARATOR.join(ids[row] for row in findings.examples(each, EXAMPLES))
        yield key, each.name, each.rows.size, *nearest, SEPARATOR.join(each.features), examples


def _rows(findings: Findings, data: Dataset, labels: Array, scores: Array) -> Table:
    """Every row with its existing labels, and with the proposed ones that these scores give it."""
    (heading, ids), keys = row_names(data), _keys(findings)
    names = [proposal.name for proposal in findings.proposals]
    yield heading, "labels", "new_labels", *keys, *(f"{key}_score" for key in keys)
    for row, (present, margins) in enumerate(zip(labels, scores, strict=True)):
        marks = (margins > 0).astype(int).tolist()
        old = SEPARATOR.join(data.label_names[label] for label in present.nonzero()[0])
        rounded = map(float, map("{:.3g}".format, margins.tolist()))
        yield ids[row], old, SEPARATOR.join(compress(names, marks)), *marks, *rounded


def _suspects(suspects: list[Suspect], title: str, data: Dataset) -> Table:
    heading, ids = row_names(data)
    yield heading, title, "score"
    for row, label, score in suspects:
        yield ids[row], data.label_names[label], f"{score:.4f}"


def _trust(findings: Findings) -> Table:
    yield "hidden_label", "rows", "f1", "came_back"
    for label, rows, score, back in findings.trials:
        yield label, rows, f"{score:.3f}", int(back)
