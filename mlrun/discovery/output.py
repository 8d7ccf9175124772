"""Output that does no harm: a path that replaces no file of the user's, and CSV that no spreadsheet runs."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mlrun.data.raw.source import user_path
from mlrun.errors import DataError
from mlrun.files import bears, not_ours, writing_to

SEPARATOR = "; "
"""Between the items of a cell."""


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
        if mark and not bears(real, mark):
            raise not_ours(Path(out))
    return real


def csv_bytes(table: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in table)
    return text.getvalue().encode(errors="replace")


def _inert(value: Any) -> Any:
    """Text that a spreadsheet would run gets an apostrophe. Numbers and identifiers such as @ann must still join."""
    formula = isinstance(value, str) and re.match(r"=|[-+@](?![\w.+-]*\Z)", value.lstrip())
    return f"'{value}" if formula else value
