"""R's saved objects, through rdata's parser.

mldr stores sparse data as dense columns, so a file of 3 MB can decompress to 5 GB. It is therefore read as a stream,
and each column is packed into runs of equal values as soon as it has been read.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import IO, Any, NamedTuple

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectType, parse_data
from rdata.parser._xdr import ParserXDR

from mlrun.arrays import Array
from mlrun.data import limits
from mlrun.data.source import Source, open_stream
from mlrun.errors import DataError

_XDR = re.compile(rb"(RDX[23]\n)?X\n")
_CHARACTER = np.dtype([("flags", ">u4"), ("size", ">i4"), ("value", "u1")])
_CHUNK = 2**20
_OBJECT_BYTES = 500  # about what rdata needs for one object


class _Runs(NamedTuple):
    """A vector as values and how often each repeats. In one of strings, they index `words`, of which None is NA."""

    values: Array
    counts: Array | int
    words: Sequence[bytes | None] = ()


def _pack(vector: Array) -> _Runs:
    ends = np.append(np.flatnonzero(vector[1:] != vector[:-1]), len(vector) - 1)
    if np.ma.isMaskedArray(vector) or 3 * len(ends) > len(vector):
        return _Runs(vector, 1)
    return _Runs(vector[ends], np.diff(ends, prepend=-1).astype(np.int32))


class _StreamParser(ParserXDR):
    """Reads string vectors in bulk: rdata makes an object of each string, and corel16k has seven million."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        super().__init__(memoryview(b""), expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP)
        self.name, self.stream = name, stream
        self.data, self.at = b"", 0
        self.kept, self.most = 0, limits.BYTES.value

    def _has(self, size: int) -> bool:
        """Bring the next bytes into `data`, if the file has so many."""
        if self.at + size > len(self.data):
            limits.BYTES.check(size, f"A vector in {self.name}")
            self.data, self.at = self.data[self.at :] + self.stream.read(max(size, _CHUNK)), 0
            limits.STREAMED.check(self.stream.tell(), f"The decompressed size of {self.name}")
        return 0 <= size <= len(self.data) - self.at

    def _take(self, size: int) -> bytes:
        if not 0 <= size <= len(self.data) - self.at and not self._has(size):
            raise EOFError("it ends too early")
        self.at += size
        return self.data[self.at - size : self.at]

    def _keep(self, size: int) -> None:
        self.kept += size
        if self.kept > self.most:
            limits.BYTES.check(self.kept, f"The memory that {self.name} needs")

    def parse_int(self) -> int:
        return int.from_bytes(self._take(4), signed=True)

    def parse_string(self, length: int) -> bytes:
        self._keep(length)
        return self._take(length)

    def _parse_array_values(self, dtype: Any, length: int) -> Array:
        stored = np.dtype(dtype).newbyteorder(">")
        return np.frombuffer(self.parse_string(length * stored.itemsize), stored).astype(dtype)

    def parse_R_object(self, *arguments: Any, **keywords: Any) -> RObject:
        self._keep(_OBJECT_BYTES)
        return super().parse_R_object(*arguments, **keywords)

    def expand_altrep_to_object(self, info: RObject, state: RObject) -> Any:
        if state.info.type == RObjectType.REAL:  # a compact sequence, whose first number is its length
            limits.IMPLIED.check(state.value[0], f"A sequence in {self.name}")
            self._keep(8 * int(state.value[0]))
        return super().expand_altrep_to_object(info, state)

    def _parse_vector_value(self, reference_list: Any, bytecode_rep_list: Any = None) -> Any:
        length = self.parse_int()
        # Only a string vector holds CHAR items. The type is the last byte of an item's flags.
        if length > 0 and self._has(4) and self.data[self.at + 3] == RObjectType.CHAR.value:
            return self._kept(self._single_characters(length) or self._any_strings(length))
        items = []
        for _ in range(length):
            items.append(item := self.parse_R_object(reference_list, bytecode_rep_list))
            if isinstance(item.value, np.ndarray):
                self._keep(-item.value.nbytes)
                item.value = self._kept(_pack(item.value))
        return items

    def _kept(self, runs: _Runs) -> _Runs:
        self._keep(runs.values.nbytes + np.asarray(runs.counts).nbytes)
        return runs

    def _single_characters(self, length: int) -> _Runs | None:
        if not self._has(length * _CHARACTER.itemsize):
            return None
        items = np.frombuffer(self.data, _CHARACTER, length, self.at)
        if (items["size"] != 1).any():
            return None
        self.at += items.nbytes
        runs = _pack(items["value"])
        present, codes = np.unique(runs.values, return_inverse=True)
        return _Runs(codes.astype(np.uint8), runs.counts, [bytes([value]) for value in present])

    def _any_strings(self, length: int) -> _Runs:
        seen: dict[bytes | None, int] = {}
        codes, counts = [], []
        while length:
            head = self._take(8)
            size = int.from_bytes(head[4:], signed=True)
            value = None if size == -1 else self._take(size)
            if value not in seen:
                self._keep(size + 100)
            codes.append(seen.setdefault(value, len(seen)))
            counts.append(1 + self._skip_repeats(head + (value or b""), length - 1))
            length -= counts[-1]
        return _Runs(np.array(codes, np.min_scalar_type(len(seen))), np.array(counts, np.int32), list(seen))

    def _skip_repeats(self, item: bytes, most: int) -> int:
        """Pass over copies of `item`, in long steps first, and count them."""
        data, at, end = self.data, self.at, self.at + most * len(item)
        if len(item) < 32 and data.startswith(item, at, end):
            for run in _runs(item):
                while data.startswith(run, at, end):
                    at += len(run)
        skipped, self.at = (at - self.at) // len(item), at
        return skipped


@lru_cache(maxsize=64)
def _runs(item: bytes) -> list[bytes]:
    return [item * count for count in (256, 64, 16, 4, 1)]


def parse_objects(source: Source) -> dict[str, RObject]:
    """The objects of an .rda file by name, or the one object of an .rds file."""
    with open_stream(source.data) as stream:
        if start := _XDR.match(stream.read(8)):
            stream.seek(start.end())
            root = _StreamParser(source.name, stream).parse_all().object
            stream.read(_CHUNK)  # the checksum of a compressed file is at its end
        elif re.match(rb"(RD[AB][23]\r?\n)?[AB]\r?\n", source.data):
            root = parse_data(source.data).object
        else:
            raise DataError(f"{source.name} is not an R data file, as `save` or `saveRDS` writes them.")
    return _pairs(root) if root.info.type == RObjectType.LIST else {source.stem: root}


def _pairs(node: RObject | None) -> dict[str, RObject]:
    found = {}
    while node is not None and node.info.type == RObjectType.LIST:
        if node.tag is not None:
            symbol = node.tag.referenced_object or node.tag
            found[_text(symbol.value.value)] = node.value[0]
        node = node.value[1]
    return found


def _text(string: bytes) -> str:
    """R keeps each string in UTF-8 or, on Windows, in the Western code page."""
    try:
        return string.decode()
    except UnicodeDecodeError:
        return string.decode("cp1252", "backslashreplace")


def attributes(node: RObject) -> dict[str, RObject]:
    return _pairs(node.attributes)


def coded_strings(node: RObject) -> tuple[Array, list[str | None]]:
    """Give a string vector as codes, and the texts that they index; None is NA."""
    runs = node.value
    if not isinstance(runs, _Runs):  # rdata's own parser read it
        runs = _Runs(np.arange(len(runs)), 1, [item.value for item in runs])
    return np.repeat(runs.values, runs.counts), [None if word is None else _text(word) for word in runs.words]


def strings(node: RObject) -> list[str]:
    codes, values = coded_strings(node)
    return ["NA" if (value := values[code]) is None else value for code in codes.tolist()]


def numbers(node: RObject) -> Array:
    runs = node.value if isinstance(node.value, _Runs) else _Runs(node.value, 1)
    return np.repeat(np.ma.filled(runs.values.astype(np.float64), np.nan), runs.counts)


def members(node: RObject) -> dict[str, RObject]:
    """The items of a named list; nothing for any other object."""
    names = attributes(node).get("names")
    if node.info.type != RObjectType.VEC or names is None:
        return {}
    return dict(zip(strings(names), node.value, strict=True))
