"""MATLAB files of every version, read so that no damage can end or hang the process."""

import io
import struct
import subprocess
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from mlrun.data import limits
from mlrun.data.source import Source
from mlrun.errors import DataError

_HDF5 = b"\x89HDF\r\n\x1a\n"
_HEADER = 128
# From MathWorks' "MAT-File Format": the types of data elements, and the classes of arrays.
_NUMBER_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13}
_MATRIX, _COMPRESSED = 14, 15
_CELL, _SPARSE, _NUMERIC, _OPAQUE = 1, 5, range(6, 16), 17
_COMPLEX = 0x800


def read_mat(source: Source, wanted: set[str]) -> dict[str, Any]:
    if _HDF5 in (source.data[:8], source.data[512:520]):
        return _read_version_73(source, wanted)
    if source.data.startswith(b"# Created by Octave"):
        raise DataError(f"{source.name} is in Octave's text format. Save it again with `save -v7`.")
    return _read_version_4(source, wanted) if 0 in source.data[:4] else dict(_read_version_5(source, wanted))


def _load(content: bytes, name: str) -> Any:
    from scipy.io import loadmat

    file: Any = io.BytesIO(content)  # the stubs allow only a path
    return loadmat(file, variable_names=[name], spmatrix=False)[name]


def _read_version_4(source: Source, wanted: set[str]) -> dict[str, Any]:
    """Walk the headers here, because SciPy follows a negative size round in a circle."""
    variables: dict[str, Any] = {}
    data, start = source.data, 0
    order = "<" if 0 <= struct.unpack_from("<i", data)[0] < 5000 else ">"
    while start < len(data):
        kind, rows, columns, imaginary, letters = struct.unpack_from(order + "5I", data, start)
        end = start + 20 + letters + rows * columns * (8, 4, 4, 2, 2, 1)[kind // 10 % 10] * (2 if imaginary else 1)
        if end > len(data):
            raise ValueError("it ends too early")
        name = data[start + 20 : start + 20 + letters].strip(b"\0").decode("latin-1")
        variables[name] = value = _load(data[start:end], name) if name.lower() in wanted else None
        if value is not None:
            limits.check_shape(value.shape, f"Variable {name} of {source.name}", dense=False)
        start = end
    return variables


def _read_version_5(source: Source, wanted: set[str]) -> Iterator[tuple[str, Any]]:
    """SciPy's compiled reader crashes on an element of unknown type, so it sees only checked matrices."""
    order = {b"IM": "<", b"MI": ">"}.get(source.data[_HEADER - 2 : _HEADER])
    if order is None:
        raise ValueError("its header is wrong")
    inflated, groups = 0, {}
    for kind, content in _elements(memoryview(source.data)[_HEADER:], order):
        if kind not in (_MATRIX, _COMPRESSED):
            raise ValueError(f"a variable has the unknown type {kind}")
        head = zlib.decompressobj().decompress(content[:4096], 512) if kind == _COMPRESSED else b""
        parts = _elements(memoryview(head)[8:] if head else content, order)
        flags = struct.unpack_from(order + "I", next(parts)[1])[0]
        group = flags & 0xFF
        shape = [] if group == _OPAQUE else np.frombuffer(next(parts)[1], order + "i4").tolist()
        name = bytes(next(parts)[1]).decode("latin-1")
        groups[name.lower()] = group
        if name.lower() not in wanted or flags & _COMPLEX or group not in (_SPARSE, *_NUMERIC):
            if name:  # the nameless variable holds MATLAB's own objects
                yield name, None
            continue
        limits.check_shape(shape, f"Variable {name} of {source.name}", dense=group != _SPARSE)
        if head:
            size = struct.unpack_from(order + "I", head, 4)[0]
            limits.BYTES.check(inflated := inflated + size, f"The decompressed size of {source.name}")
            content = _inflate(content, 8 + size)[8:]
        if not {kind for kind, _ in _elements(content, order)} <= {*_NUMBER_TYPES}:
            raise ValueError(f"{name} has numbers of an unknown type")
        tag = struct.pack(order + "II", _MATRIX, len(content))
        yield name, _load(b"".join([source.data[:_HEADER], tag, content]), name)
    if set(groups.values()) == {_CELL} and not wanted & set(groups):
        raise DataError(f"{source.name} holds cell arrays. Save the matrices in them as the variables data and target.")


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """The type and content of each element in a row of them."""
    start = 0
    while start < len(data):
        kind, size = struct.unpack_from(order + "II", data, start)
        if kind >> 16:  # up to four bytes share a word with their type
            yield kind & 0xFFFF, data[start + 4 : start + 4 + min(kind >> 16, 4)]
            start += 8
            continue
        if start + 8 + size > len(data):
            raise ValueError("it ends too early")
        yield kind, data[start + 8 : start + 8 + size]
        start += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _inflate(content: memoryview, size: int) -> memoryview:
    inflater = zlib.decompressobj()
    data = inflater.decompress(content, size + 8)
    if not inflater.eof:  # the checksum is at the end
        raise ValueError("a compressed variable does not have the size that it declares")
    return memoryview(data)[:size]


def _read_version_73(source: Source, wanted: set[str]) -> dict[str, Any]:
    """The HDF5 library can crash or loop on a damaged file, so another process turns the file into plain arrays."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("hdf5.py")), str(limits.BYTES.value), *wanted]
    done = subprocess.run(command, input=source.data, capture_output=True)
    if done.returncode:
        reason = done.stdout.decode(errors="replace")[-300:] if done.returncode == 2 else "it stops the HDF5 library"
        limits.BYTES.check(np.inf if reason == "too large" else 0, f"The decompressed size of {source.name}")
        raise ValueError(reason)
    stream = io.BytesIO(done.stdout)
    variables: dict[str, Any] = {}
    while stream.tell() < len(done.stdout):
        name, count = np.load(stream).tolist()
        arrays = [np.load(stream) for _ in range(int(count))]
        if len(arrays) == 4:
            rows, data, indices, starts = arrays
            shape = (int(rows.item()), len(starts) - 1)
            limits.check_shape(shape, f"Variable {name} of {source.name}", dense=False)
            variables[name] = sparse.csc_array((data, indices.astype(np.int64), starts.astype(np.int64)), shape=shape)
        elif arrays:
            limits.check_shape(arrays[0].shape, f"Variable {name} of {source.name}", dense=True)
            variables[name] = arrays[0].T  # MATLAB stores columns first
        else:
            variables[name] = None
    return variables
