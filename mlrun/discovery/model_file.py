"""A model's file: a zip of model.json and NumPy arrays of numbers. Reading one runs no code."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mlrun import __version__
from mlrun.arrays import Array
from mlrun.data import limits
from mlrun.data.source import read_file
from mlrun.errors import DataError

FORMAT = 2
JSON_FILE = "model.json"
MARK = "stack/threshold.npy"
"""A member that every model has, and that no file of a user's has."""


def pack(fields: dict[str, Any], arrays: Mapping[str, Array]) -> bytes:
    head = {"format": FORMAT, "written_by": f"mlrun {__version__}", "checksum": _checksum(fields, arrays)}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as members:
        with members.open(JSON_FILE, "w") as member:
            member.write(json.dumps(head | {"model": fields}).encode())
        for name, array in arrays.items():
            with members.open(f"stack/{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
    return content.getvalue()


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """Give the fields and the arrays that were packed. An error in using them is reported as damage too."""
    content = read_file(path)
    if not content.startswith(b"PK") or JSON_FILE.encode() not in content:
        raise DataError(f"{path} is not a model from `mlrun train`.")
    try:
        members = np.load(io.BytesIO(content), allow_pickle=False)
        limits.BYTES.check(sum(entry.file_size for entry in members.zip.infolist()), f"The size of {path.name}")
        head = json.loads(members[JSON_FILE])
        if head["format"] > FORMAT:
            raise DataError(
                f"{path} is a model of format {head['format']}, and mlrun {__version__} reads up to {FORMAT}. "
                "Upgrade mlrun, or train the model again."
            )
        arrays = {name.removeprefix("stack/"): members[name] for name in members if name.startswith("stack/")}
        if head["checksum"] != _checksum(head["model"], arrays):
            raise ValueError("it has changed since it was saved")
        if not all(array.dtype.kind in "biuf" and np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("an array holds something other than numbers")
        yield head["model"], arrays
    except (DataError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib, JSON and NumPy have no narrower class in common
        cause = str(error).partition("\n")[0][:200]
        raise DataError(f"The model {path} is damaged ({cause}). Copy it or train it again.") from None


def _checksum(fields: dict[str, Any], arrays: Mapping[str, Array]) -> str:
    whole = hashlib.sha256(json.dumps(fields, sort_keys=True).encode())
    for name in sorted(arrays):
        array = np.asarray(arrays[name])
        whole.update(f"{name} {array.dtype.str} {array.shape}".encode() + array.tobytes())
    return whole.hexdigest()
