"""Writing files whole."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mlrun.errors import DataError

DRAFTS = f".*.{'[0-9a-f]' * 32}.part"
"""What a process that is killed in `write_atomically` leaves behind."""


def write_atomically(path: Path, content: bytes) -> None:
    """Other processes see the whole file or none, so several may write it at once without a lock."""
    if path.is_file() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def not_ours(path: Path) -> DataError:
    return DataError(f"{path} would be overwritten, and mlrun did not write it; move it away, or choose another --out")


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"cannot write to {folder}: {error.strerror}") from None
