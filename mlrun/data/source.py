"""From a path to a file's content, and the options that say how to read it."""

import bz2
import gzip
import importlib.util
import io
import lzma
import os
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal, TypeAlias

from mlrun.data import limits
from mlrun.decoding import WINDOWS, decode_text
from mlrun.errors import DataError
from mlrun.wording import listing, suggestion

LabelColumns: TypeAlias = int | str | os.PathLike[str] | Sequence[str]
ColumnNames: TypeAlias = str | Sequence[str]
FileFormat = Literal["ARFF", "MATLAB", "R", "NumPy", "LIBSVM", "fastText", "CSV", "Excel", "Parquet", "JSON"]
FORMAT_BY_SUFFIX: dict[str, FileFormat | None] = {
    ".arff": "ARFF",
    ".mat": "MATLAB",
    ".npz": "NumPy",
    **dict.fromkeys([".rda", ".rdata", ".rds"], "R"),
    **dict.fromkeys([".svm", ".libsvm"], "LIBSVM"),
    **dict.fromkeys([".csv", ".tsv"], "CSV"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], "Excel"),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "JSON"),
    ".parquet": "Parquet",
    ".txt": None,  # only the content can tell
}
_COLUMNS = "labels text id ignore folds"
_TABLE = f"{_COLUMNS} tags features tag_separator decimal"
_OPTIONS = {
    "CSV": f"{_TABLE} header skip_rows encoding separator",
    "Excel": f"{_TABLE} header skip_rows sheet",
    "JSON": f"{_TABLE} encoding",
    "Parquet": _TABLE,
    "ARFF": f"{_COLUMNS} encoding",
    "R": _COLUMNS,
    **dict.fromkeys(["MATLAB", "NumPy"], "variables"),
    **dict.fromkeys(["LIBSVM", "fastText"], "encoding"),
}
_COMPRESSED = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)
_PART = re.compile(r"(?:^|[-_. ])(train|training|tra|trn|test|testing|tst)(?=([-_](sparse|dense))?$)", re.IGNORECASE)
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_CHUNK = 2**22
_R_STARTS = (b"RDX2\n", b"RDX3\n", b"X\n\0")


@dataclass(frozen=True)
class Options:
    """The options of `load_dataset`, which documents them."""

    labels: LabelColumns | None = None
    text: ColumnNames | None = None
    tags: ColumnNames | None = None
    id: ColumnNames | None = None
    ignore: ColumnNames | None = None
    separator: str | None = None
    tag_separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    variables: ColumnNames | None = None
    header: bool | None = None
    sheet: str | None = None
    features: ColumnNames | None = None
    skip_rows: int | None = None
    folds: str | None = None
    """A column. A file of folds suits every format, and is no option of a reader."""

    def allow_only(self, what: str, *formats: str) -> None:
        """Refuse the options that none of these formats has a use for."""
        allowed = " ".join(_OPTIONS[kind] for kind in formats).split()
        for name, value in vars(self).items():
            if value is not None and name not in allowed:
                raise DataError(f"The option `{name}` does not apply to {what}. Leave it out.")


@dataclass(frozen=True)
class Source:
    """One file's content, as `decompress` leaves it."""

    name: str
    data: bytes
    xml_files: Mapping[str, Callable[[], bytes]] = field(default_factory=dict)
    """The XML files beside it, by name."""
    archived: bool = False
    notices: tuple[str, ...] = ()
    """What was left out of its archive."""
    encoding: str | None = None
    """The encoding that the user named."""
    legacy_encoding: str = WINDOWS
    """Without one, the encoding of a file that is not Unicode."""

    @cached_property
    def decoded(self) -> tuple[str, list[str]]:
        """The text, with its own line ends, and the notices about its encoding."""
        notices: list[str] = []
        limits.LINES.check(max(map(self.data.count, (b"\n", b"\r"))), f"The length of {self.name}")
        try:
            data = self.data if self.encoding is None else self.data.decode(self.encoding).encode()
        except LookupError as error:
            raise DataError(f"There is no encoding named {self.encoding!r}. Examples: cp1251, gbk.") from error
        except ValueError as error:
            raise DataError(f"{self.name} is not in the encoding {self.encoding}: {error}") from error
        return decode_text(self.name, data, notices, self.legacy_encoding), notices

    def text(self, notices: list[str]) -> str:
        """The text, with Unix line ends."""
        notices += self.decoded[1]
        return self.decoded[0].replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")

    @property
    def suffix(self) -> str:
        return uncompressed(self.name).suffix.lower()

    @property
    def stem(self) -> str:
        return uncompressed(self.name).stem


def uncompressed(name: str) -> PurePosixPath:
    """The name without the suffix of its compression."""
    return PurePosixPath(_COMPRESSED.sub("", name))


def family(stem: str) -> str:
    """Return the name that `x`, `x-train` and `x_test` have in common."""
    return _PART.sub("", stem) or stem


def user_path(path: str | os.PathLike[str]) -> Path:
    """Expand ~ in a path. `Path.expanduser` would raise for a name such as ~$data.csv."""
    return Path(os.path.expanduser(path))


def open_sources(path: Path, encoding: str | None = None) -> list[Source]:
    """Open a file. A zip gives its one data file, or its train and test files; `x.zip/y.arff` picks one."""
    archive = next((parent for parent in path.parents if os.path.isfile(parent)), None)
    if archive is not None and zipfile.is_zipfile(archive):
        sources = _unzip(archive.name, read_file(archive), path.relative_to(archive).as_posix())
    elif (data := read_file(path)).startswith((b"PK\3\4", b"PK\5\6")):
        sources = _unzip(path.name, data, None)
    else:
        beside = {xml.name: partial(read_file, xml) for xml in path.parent.glob("*.[xX][mM][lL]")}
        sources = [Source(path.name, data, beside)]
    return [replace(source, encoding=encoding) for source in sources]


def read_file(path: Path) -> bytes:
    """A file's bytes, decompressed if they are compressed."""
    try:
        limits.BYTES.check(path.stat().st_size, f"The size of {path.name}")
        if path.is_file():
            return decompress(path.name, path.read_bytes())
    except FileNotFoundError as error:
        beside = [other.name for other in path.parent.glob("*")]
        raise DataError(f"There is no file {path}.{suggestion(path.name, beside)}") from error
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}") from error
    raise DataError(f"{path} is a folder, a pipe or a device. Name a regular file.")


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Libraries raise errors of every type for a damaged file, and warn of whatever they do not know."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (DataError, MemoryError):
        raise
    except Exception as error:
        cause = "".join(filter(str.isprintable, str(error)))[:200] or type(error).__name__
        raise DataError(f"Cannot read {name} as {kind}: it is locked, damaged or cut short ({cause}).") from error


def require(source: Source, package: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise DataError(f"{source.name} needs the package {package}. Install it, or mlrun's `formats` extra.")


def open_stream(data: bytes) -> IO[bytes]:
    """Undo gzip, bzip2 or xz, going by the content: R files are compressed without a suffix to say so."""
    opener = next((opener for magic, opener in _OPENERS.items() if data.startswith(magic)), None)
    return opener(io.BytesIO(data)) if opener else io.BytesIO(data)


def is_r_binary(data: bytes) -> bool:
    """Whether what `decompress` gave is a binary R file. Only these are still compressed."""
    return data.startswith((*_OPENERS, *_R_STARTS))


def decompress(name: str, data: bytes) -> bytes:
    """R's binary files stay compressed, as they may not fit in memory otherwise."""
    if not data.startswith(tuple(_OPENERS)):
        return data
    with reading(name, "a compressed file"), open_stream(data) as stream:
        content = io.BytesIO()
        content.write(stream.read(8))
        if content.getvalue().startswith(_R_STARTS):
            return data
        while content.write(stream.read(_CHUNK)):
            limits.BYTES.check(content.tell(), f"The decompressed size of {name}")
    return content.getvalue()


def _unzip(name: str, data: bytes, wanted: str | None) -> list[Source]:
    with reading(name, "a zip archive"):
        archive = zipfile.ZipFile(io.BytesIO(data))
    if "xl/workbook.xml" in archive.namelist() or {Path(member).suffix for member in archive.namelist()} == {".npy"}:
        return [Source(name, data)]
    if {"xl/workbook.bin", "content.xml"} & set(archive.namelist()):
        raise DataError(f"{name} is an OpenDocument or binary workbook. Save it as .xlsx or CSV and give that file.")

    def read(member: str) -> bytes:
        limits.BYTES.check(archive.getinfo(member).file_size, f"The decompressed size of {member} in {name}")
        with reading(name, "a zip archive"), archive.open(member) as stream:
            return decompress(member, stream.read(archive.getinfo(member).file_size))

    # macOS adds a hidden twin of every file to its archives.
    members = [member for member in archive.namelist() if not uncompressed(member).name.startswith(".")]
    files = [member for member in members if uncompressed(member).suffix.lower() in FORMAT_BY_SUFFIX]
    files = [member for member in files if uncompressed(member).stem.lower() not in ("readme", "license", "licence")]
    if not (wanted in members if wanted else files):
        raise DataError(f"{name} has no {wanted or 'data file'}. It holds {listing(members) or 'nothing'}.")
    chosen = [wanted] if wanted else _choose_members(name, files)
    left_out = [] if wanted else [member for member in files if member not in chosen]
    notices = (f"Read {listing(chosen)} from {name} and left out {listing(left_out)}.",) if left_out else ()

    def source(member: str) -> Source:
        beside = {key: partial(read, xml) for key, xml in _xml_members(member, members).items()}
        return Source(PurePosixPath(member).name, read(member), beside, archived=True, notices=notices)

    return list(map(source, chosen))


def _xml_members(member: str, members: list[str]) -> dict[str, str]:
    """Find by name the XML files in a member's folder, and those elsewhere that cannot be mistaken for another's."""
    path, paths = uncompressed(member), {other: uncompressed(other) for other in members}
    rivals = {other.parent for other in paths.values() if other.name == path.name} - {path.parent}
    found = {xml: at for xml, at in paths.items() if at.suffix.lower() == ".xml" and at.parent not in rivals}
    names = Counter(at.name.lower() for at in found.values())
    return {at.name: xml for xml, at in found.items() if at.parent == path.parent or names[at.name.lower()] == 1}


def _choose_members(name: str, files: list[str]) -> list[str]:
    paths = {member: uncompressed(member.lower()) for member in files}
    parts = {member: found[1][:2] for member in files if (found := _PART.search(paths[member].stem))}
    # Beside other data, JSON files and workbooks are descriptions, and so is a .txt file unless it is named as a part.
    if any(path.suffix not in (".json", ".xlsx", ".xls", ".txt") for path in paths.values()):
        files = [member for member in files if paths[member].suffix not in (".json", ".xlsx", ".xls")]
    files = [member for member in files if paths[member].suffix != ".txt" or member in parts] or files
    whole = [member for member in files if member not in parts]
    if len(files) == 1 or (len(whole) == 1 and len({family(paths[member].stem) for member in files}) == 1):
        return whole or files
    rests = {tuple(filter(None, (_PART.sub("", step) for step in paths[one].with_suffix("").parts))) for one in files}
    if sorted(parts.get(member) == "tr" for member in files) == [False, True] and not whole and len(rests) == 1:
        return sorted(files, key=lambda member: parts[member] != "tr")
    raise DataError(f"{name} holds several data files: {listing(files)}. Name one, as in {name}/{files[0]}")


def decode_lines(name: str, data: bytes) -> str:
    """Decode a file's bytes, with Unix line ends."""
    return Source(name, data).text([])
