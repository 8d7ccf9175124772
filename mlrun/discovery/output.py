"""The CSV files of a search. They replace no file of the user's, and no spreadsheet runs their text."""

import csv
import io
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

from mlrun.arrays import Array
from mlrun.data.dataset import Dataset
from mlrun.data.source import user_path
from mlrun.discovery.findings import Findings
from mlrun.discovery.suspects import Suspect
from mlrun.errors import DataError
from mlrun.files import not_ours, write_atomically, writing_to

SEPARATOR = "; "
"""Between the items of a cell."""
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


def output_path(out: str | os.PathLike[str], inputs: Iterable[object] = (), mark: bytes = b"") -> Path:
    """Where `out` leads. Refuses an input under any name, what is no plain file, and a file without the `mark`."""
    real = Path(os.path.realpath(user_path(out)))  # through links, and through absent/../
    with writing_to(real):
        if real.exists() and not real.is_file():
            raise DataError(f"{out} is {'a folder' if real.is_dir() else 'no plain file'}. --out takes a file's name.")
        for path in (user_path(each) for each in inputs if isinstance(each, str | os.PathLike)):
            # Its parents too, for a member of an archive, as in data.zip/train.csv.
            if real.exists() and any(os.path.exists(place) and real.samefile(place) for place in (path, *path.parents)):
                raise DataError(f"Writing {out} would overwrite the input {path}. Choose another --out.")
        _refuse_foreign(real, mark)
        _try_writing(real.parent)
    return real


def _refuse_foreign(path: Path, mark: bytes) -> None:
    """Refuse a file that is not empty and does not match `mark`, a pattern that what mlrun writes there matches."""
    content = path.read_bytes() if mark and path.exists() else b""
    if content.strip(b"\0") and not re.search(mark, content):
        raise not_ours(path)


def _try_writing(folder: Path) -> None:
    """Raise OSError if files cannot be made in this folder, or in its nearest parent that exists."""
    tempfile.TemporaryFile(dir=next(filter(os.path.lexists, (folder, *folder.absolute().parents)))).close()


def csv_bytes(table: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in table)
    return text.getvalue().encode(errors="replace")


def _inert(value: Any) -> Any:
    """Text that a spreadsheet would run gets an apostrophe. Numbers and identifiers such as @ann must still join."""
    if isinstance(value, str) and starts_formula(value) and not re.fullmatch(r"[-+@][\w.+-]*", value.lstrip()):
        return f"'{value}"
    return value


def starts_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@"))


def check_folder(folder: Path, inputs: Iterable[Path], applying: bool) -> None:
    """Refuse, before any work is done, a folder that cannot be written to, or where a user's file would be lost."""
    with writing_to(folder):
        for place in (folder, *folder.parents):
            if place.is_file():
                raise DataError(f"{place} is a file. --out takes a folder.")
        _try_writing(folder)
        outputs = {(folder / name).resolve() for name in HEADINGS}
        for path in inputs:
            if user_path(path).resolve() in outputs:
                raise DataError(f"The results would overwrite {path}. Choose another folder with --out.")
        for name, heading in HEADINGS.items():
            if applying or name != APPLIED:
                _refuse_foreign(folder / name, heading)


def write_files(findings: Findings, folder: Path, new_rows: Dataset | None = None) -> list[str]:
    """Write the findings, and the predictions for `new_rows` if there are any. Returns the files' names.

    The files of an earlier search go first, so that a process that is killed here never leaves a mixture.
    """
    data = findings.data
    tables = [
        _proposals(findings),
        _rows(findings, data, data.recorded_labels, findings.margins),
        _suspects(findings.missing, "missing_label", data),
        _suspects(findings.wrong, "wrong_label", data),
        _trust(findings),
    ]
    if new_rows is not None:
        margins = findings.finder.margins(findings.preparation.transform(new_rows), new_rows.texts)
        tables.append(_rows(findings, new_rows, findings.tagger.predict(new_rows), margins))
    contents = dict(zip(HEADINGS, map(csv_bytes, tables), strict=False))
    with writing_to(folder):
        for name in contents:
            (folder / name).unlink(missing_ok=True)
        for name, content in contents.items():
            write_atomically(folder / name, content)
    return list(contents)


def _keys(findings: Findings) -> list[str]:
    return [f"new_{number + 1}" for number in range(len(findings.proposals))]


def _proposals(findings: Findings) -> Table:
    ids = findings.data.row_names[1]
    yield "proposal", "name", "rows", "nearest_label", "shared_rows", "overlap", "top_features", "example_rows"
    for key, each in zip(_keys(findings), findings.proposals, strict=True):
        nearest = each.nearest, each.shared_rows, f"{each.overlap:.3f}"
        examples = SEPARATOR.join(ids[row] for row in findings.examples(each, EXAMPLES))
        yield key, each.name, each.rows.size, *nearest, SEPARATOR.join(each.features), examples


def _rows(findings: Findings, data: Dataset, labels: Array, scores: Array) -> Table:
    """Every row with its existing labels, and with the proposed ones that these scores give it."""
    (heading, ids), keys = data.row_names, _keys(findings)
    names = [proposal.name for proposal in findings.proposals]
    yield heading, "labels", "new_labels", *keys, *(f"{key}_score" for key in keys)
    for row, (present, margins) in enumerate(zip(labels, scores, strict=True)):
        marks = (margins > 0).astype(int).tolist()
        old = SEPARATOR.join(data.label_names[label] for label in present.nonzero()[0])
        rounded = map(float, map("{:.3g}".format, margins.tolist()))
        yield ids[row], old, SEPARATOR.join(compress(names, marks)), *marks, *rounded


def _suspects(suspects: list[Suspect], title: str, data: Dataset) -> Table:
    heading, ids = data.row_names
    yield heading, title, "score"
    for row, label, score in suspects:
        yield ids[row], data.label_names[label], f"{score:.4f}"


def _trust(findings: Findings) -> Table:
    yield "hidden_label", "rows", "f1", "came_back"
    for label, rows, score, back in findings.trials:
        yield label, rows, f"{score:.3f}", int(back)
