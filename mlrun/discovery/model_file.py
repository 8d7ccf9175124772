"""A model's file: a zip of model.json and NumPy arrays of numbers. Reading one runs no code."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter, ValidationError
from scipy import sparse

from mlrun import __version__
from mlrun.arrays import Array
from mlrun.data import limits
from mlrun.data.dataset import LABEL_DTYPE, Dataset
from mlrun.data.source import read_file
from mlrun.errors import DataError
from mlrun.methods.stack import Stack
from mlrun.protocol.preparation import Steps
from mlrun.protocol.scaling import Numbers
from mlrun.text.names import NameMatcher

FORMAT = 2
JSON_FILE = "model.json"
MARK = rb"(?s)\APK\x03\x04.{26}model\.json.*stack/threshold\.npy"
"""What tells a model from a user's own file."""


@dataclass(frozen=True, eq=False)
class Columns:
    """How the training file was read, as far as new rows must be read in the same way. See `Dataset`."""

    feature_names: list[str]
    text_columns: tuple[str, ...]
    id_column: str | None
    categories: dict[str, list[str]]
    decimal_marks: dict[str, str]
    blank_is_no: dict[str, bool]
    layout: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Dataset) -> Self:
        text = data.text_columns or (() if data.texts is None else ("text",))
        columns = data.id_column, data.categories, data.decimal_marks, data.blank_is_no, data.layout
        return cls(data.feature_names, text, *columns)


@dataclass(frozen=True, eq=False)
class Embedder:
    name: str
    """A folder, or a name on Hugging Face with its revision."""
    text: str
    vector: Numbers
    """Of `text`. It tells whether a model is still the same one."""


@dataclass(frozen=True, eq=False)
class Description:
    """All of a model but Stack's arrays. Fields that format 1 lacks have defaults."""

    tags: list[str]
    columns: Columns
    steps: Steps
    embedder: Embedder | None
    """None without vectors, and with a user's own."""
    best_is_right: float
    """The share of the tagged training rows that have their best-scored tag, each scored without its own tags."""
    matcher: NameMatcher | None = None
    """None without a text, and in format 1."""
    precision_cuts: list[float] | None = None
    """The lowest cuts that gave a held-out precision of 1%, 2% and so on, as far as any did. None in format 1."""
    tag_options: dict[str, str] = field(default_factory=dict)
    """The options that said where the training file's tags are. A file to evaluate on is read with them too."""

    def __post_init__(self) -> None:
        columns, words = self.steps.columns, self.steps.words
        if (len(columns.means) if columns else 0) != len(self.columns.feature_names):
            raise ValueError("it prepares other columns than it reads")
        if bool(words) != bool(self.columns.text_columns):
            raise ValueError("its words and its text columns do not go together")
        if words:
            vocabulary = words.vocabulary
            if not len(vocabulary.words) + len(vocabulary.phrases) == len(vocabulary.names) == len(words.scaler.scale):
                raise ValueError("its words, their names and their weights differ in number")

    def empty_rows(self, count: int) -> Dataset:
        """Rows with the columns of the training data, and nothing in them."""
        return Dataset(
            name="the model",
            X=sparse.csr_array((count, len(self.columns.feature_names))),
            Y=np.zeros((count, len(self.tags)), LABEL_DTYPE),
            label_names=self.tags,
            texts=[""] * count if self.steps.words else None,
            vectors=np.zeros((count, self.steps.dimensions), np.float32) if self.steps.dimensions else None,
            **vars(self.columns),
        )


_DESCRIPTION = TypeAdapter(Description)


def pack(description: Description, stack: Stack) -> bytes:
    contents = {"format": FORMAT, "written_by": f"mlrun {__version__}", "model": _DESCRIPTION.dump_python(description)}
    return archive(contents, stack.to_arrays())


def archive(contents: dict[str, Any], arrays: Mapping[str, Array]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as members:
        with members.open(JSON_FILE, "w") as member:
            member.write(json.dumps(contents | {"checksum": _checksum(contents["model"], arrays)}).encode())
        for name, array in arrays.items():
            with members.open(f"stack/{name}.npy", "w") as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
    return content.getvalue()


def read_model(path: Path) -> tuple[Description, Stack]:
    content = read_file(path)
    if not content.startswith(b"PK") or JSON_FILE.encode() not in content:
        raise DataError(f"{path} is not a model from `mlrun train`.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as members:
            limits.BYTES.check(sum(entry.file_size for entry in members.infolist()), f"The size of {path.name}")
            contents = json.loads(members.read(JSON_FILE))
            if contents["format"] > FORMAT:
                raise DataError(
                    f"{path} is a model of format {contents['format']}, and mlrun {__version__} reads up to {FORMAT}. "
                    "Upgrade mlrun, or train the model again."
                )
            return _unpack(contents, read_arrays(members))
    except (DataError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib, JSON and NumPy have no narrower class in common
        raise DataError(f"The model {path} is damaged: {_cause(error)}. Copy it or train it again.") from None


def read_arrays(members: zipfile.ZipFile) -> dict[str, Array]:
    return {
        name.removeprefix("stack/").removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(members.read(name)))
        for name in members.namelist()
        if name.startswith("stack/") and name.endswith(".npy")
    }


def _unpack(contents: dict[str, Any], arrays: dict[str, Array]) -> tuple[Description, Stack]:
    if contents["checksum"] != _checksum(contents["model"], arrays):
        raise ValueError("it has changed since it was saved")
    if not all(array.dtype.kind in "biuf" and np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("an array holds something other than numbers")
    description = _DESCRIPTION.validate_python(contents["model"])
    width = description.steps.apply(description.empty_rows(1)).shape[1]
    if arrays["n_features"] != width or len(arrays["evidence.positives"]) != len(description.tags):
        raise ValueError("its arrays are for other features or tags")
    stack = Stack.from_arrays(arrays)
    named = description.matcher.names if description.matcher else None
    if named != (description.tags if stack.evidence_.names else None):
        raise ValueError("it looks for other names than its tags'")
    return description, stack


def _checksum(model: dict[str, Any], arrays: Mapping[str, Array]) -> str:
    whole = hashlib.sha256(json.dumps(model, sort_keys=True).encode())
    for name in sorted(arrays):
        array = np.asarray(arrays[name])
        whole.update(f"{name} {array.dtype.str} {array.shape}".encode() + array.tobytes())
    return whole.hexdigest()


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"in {'.'.join(map(str, [JSON_FILE, *first['loc']]))}, {first['msg']}"
    if isinstance(error, zipfile.BadZipFile):
        return "it is cut short, or some of its bytes have changed"
    line = str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
    return f"it lacks {line}" if isinstance(error, KeyError) else line
