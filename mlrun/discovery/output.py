"""Writing for a user: no file of theirs is lost, and no spreadsheet runs or changes their text."""

import csv
import io
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mlrun.data.source import user_path
from mlrun.errors import DataError
from mlrun.files import not_ours, write_atomically, writing_to

SEPARATOR = "; "
"""Between the items of a cell."""

_IDENTIFIER = re.compile(r"\s*[-+@][\w.+-]*")
_SAFE_NUMBER = re.compile("0|[1-9][0-9]{0,10}")  # Excel shows a longer one with an exponent, and saves what it shows
_MONTH = r"(?:jan|feb|fév|m[aä]r|a[pvb]r|ma[yi]|ju[nli]|a[uo][gû]|sep|o[ck]t|nov|d[eéi][cz])[^\W\d]{0,6}"
_NUMBER_OR_DATE = re.compile(rf"(?=.*\d)(?:[\d\W]|{_MONTH}|(?<=[\d .])(?:[etz]|[ap]m?)(?![^\W\d]))+", re.IGNORECASE)
_TRUTHS = {"true", "false", "wahr", "falsch", "vrai", "faux", "verdadero", "falso"}


def output_path(out: str | os.PathLike[str], inputs: Iterable[object] = (), mark: str = "") -> Path:
    """Check before any work that `out` can be written, and return where it leads.

    It must not be one of the `inputs` under any name. A file that is there must hold `mark`, as our own output does.
    """
    real = Path(os.path.realpath(user_path(out)))  # through links, and through absent/../
    with writing_to(real):
        if real.exists() and not real.is_file():
            raise DataError(f"{out} is {'a folder' if real.is_dir() else 'no plain file'}. --out takes a file's name.")
        for path in (user_path(each) for each in inputs if isinstance(each, str | os.PathLike)):
            # Its parents too, for a member of an archive, as in data.zip/train.csv.
            if real.exists() and any(os.path.exists(place) and real.samefile(place) for place in (path, *path.parents)):
                raise DataError(f"Writing {out} would overwrite the input {path}. Choose another --out.")
        content = real.read_bytes() if mark and real.exists() else b""
        if content.strip(b"\0") and mark.encode() not in content:
            raise not_ours(real)
        tempfile.TemporaryFile(dir=next(filter(os.path.lexists, real.parents))).close()
    return real


def write_output(path: Path, content: bytes) -> None:
    with writing_to(path):
        write_atomically(path, content)


def csv_bytes(table: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([escaped(cell) if isinstance(cell, str) else cell for cell in row] for row in table)
    return text.getvalue().encode(errors="replace")


def escaped(text: str, for_editing: bool = False) -> str:
    """Put an apostrophe before text that a spreadsheet would run. Identifiers such as @ann are spared, to still join.

    In a file `for_editing`, which a spreadsheet will save again, all text that it would change gets one.
    """
    is_formula = text.lstrip().startswith(("=", "+", "-", "@"))
    if for_editing:
        return f"'{text}" if is_formula or text.startswith("'") or is_value(text) else text
    return f"'{text}" if is_formula and not _IDENTIFIER.fullmatch(text) else text


def is_value(text: str) -> bool:
    """Tell whether a spreadsheet would read it as a value, and write it back in another way."""
    if len(text) > 100 or _SAFE_NUMBER.fullmatch(text):
        return False
    return text.casefold() in _TRUTHS or bool(_NUMBER_OR_DATE.fullmatch(text))
