"""The variables of NumPy files and of MATLAB files of every version. No damage can end or hang the process."""

import io
import math
import pickle
import struct
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, Matrix, csr
from mlrun.data import limits
from mlrun.data.source import Source, reading
from mlrun.errors import DataError

Variables: TypeAlias = Iterator[tuple[str, Any]]
_HDF5 = b"\x89HDF\r\n\x1a\n"
_HEADER = 128
# From MathWorks' "MAT-File Format": the types of data elements, and the classes of arrays.
_NUMBER_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13}
_MATRIX, _COMPRESSED = 14, 15
_CELL, _SPARSE, _NUMERIC, _OPAQUE = 1, 5, range(6, 16), 17
_COMPLEX = 0x800


def read_variables(source: Source, wanted: set[str]) -> dict[str, Matrix | None]:
    """Read every variable. It is None unless it is a matrix and its name, in lower case, is wanted."""
    if source.data.startswith(b"# Created by Octave"):
        raise DataError(f"{source.name} is in Octave's text format. Save it again with `save -v7`.")
    if source.data.startswith(b"PK"):
        read = _read_npz
    elif _HDF5 in (source.data[:8], source.data[512:520]):
        read = _read_version_73
    else:
        read = _read_version_4 if 0 in source.data[:4] else _read_version_5
    with reading(source.name, "a NumPy file" if read is _read_npz else "a MATLAB file"):
        return {name: _as_matrix(value, f"Variable {name} of {source.name}") for name, value in read(source, wanted)}


def _as_matrix(value: Any, what: str) -> Matrix | None:
    if value is None or value.ndim != 2 or value.dtype.kind not in "biuf" or 0 in value.shape:
        return None
    limits.check_shape(value.shape, what, dense=isinstance(value, np.ndarray))
    if isinstance(value, np.ndarray):
        return value
    # SciPy's conversions trust the indices, and its own check skips a matrix that claims to be empty.
    columns = sparse.csc_array(value)
    columns.check_format(full_check=True)
    if (np.diff(columns.indptr) < 0).any():
        raise ValueError("the columns of a sparse matrix overlap")
    return csr(columns.tocsr())


def _read_npz(source: Source, wanted: set[str]) -> Variables:
    archive = zipfile.ZipFile(io.BytesIO(source.data))
    if {"format.npy", "shape.npy", "data.npy"} <= set(archive.namelist()):
        raise DataError(f"{source.name} holds one SciPy sparse matrix. Save X and Y with scipy.io.savemat.")
    for member in archive.namelist():
        name = member.removesuffix(".npy")
        yield name, _read_array(archive, member, f"{name} in {source.name}") if name.lower() in wanted else None


def _read_array(archive: zipfile.ZipFile, member: str, what: str) -> Array | None:
    """Read an array. Its header is checked first, as NumPy would allocate whatever it declares."""
    with archive.open(member) as stream:
        old = np.lib.format.read_magic(stream) == (1, 0)
        shape, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(stream)
        if dtype.hasobject and not shape:
            raise DataError(f"{what} is a pickle, which could run code. Save sparse matrices with scipy.io.savemat.")
        if dtype.kind not in "biuf":
            return None
        limits.check_shape(shape, what, dense=True)
        if stream.tell() + math.prod(shape) * dtype.itemsize != archive.getinfo(member).file_size:
            raise ValueError(f"{member} does not have the size that it declares")
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)


def _load(content: bytes, name: str) -> Any:
    from scipy.io import loadmat

    file: Any = io.BytesIO(content)  # the stubs allow only a path
    return loadmat(file, variable_names=[name], spmatrix=False)[name]


def _read_version_4(source: Source, wanted: set[str]) -> Variables:
    """Walk the headers here, because SciPy follows a negative size round in a circle."""
    data, start = source.data, 0
    order = "<" if 0 <= struct.unpack_from("<i", data)[0] < 5000 else ">"
    while start < len(data):
        kind, rows, columns, imaginary, letters = struct.unpack_from(order + "5I", data, start)
        end = start + 20 + letters + rows * columns * (8, 4, 4, 2, 2, 1)[kind // 10 % 10] * (2 if imaginary else 1)
        if end > len(data):
            raise ValueError("it ends too early")
        name = data[start + 20 : start + 20 + letters].strip(b"\0").decode("latin-1")
        yield name, _load(data[start:end], name) if name.lower() in wanted else None
        start = end


def _read_version_5(source: Source, wanted: set[str]) -> Variables:
    """SciPy's compiled reader crashes on an element of unknown type, so it sees only checked matrices."""
    order = {b"IM": "<", b"MI": ">"}[source.data[_HEADER - 2 : _HEADER]]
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
            content = memoryview((inflater := zlib.decompressobj()).decompress(content, size + 16))[8 : 8 + size]
            if not inflater.eof:  # the checksum is at the end
                raise ValueError(f"{name} does not have the size that it declares")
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


def _read_version_73(source: Source, wanted: set[str]) -> Variables:
    """The HDF5 library can crash or loop on a damaged file, so another process turns the file into plain arrays."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("hdf5.py")), str(limits.BYTES.value), *wanted]
    done = subprocess.run(command, input=source.data, capture_output=True)
    if done.returncode:
        raise ValueError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "it stops HDF5")
    size, variables = pickle.loads(done.stdout)
    limits.BYTES.check(size, f"The decompressed size of {source.name}")
    for name, arrays in variables.items():
        if len(arrays) == 4:
            rows, data, indices, starts = arrays
            shape = (rows.item(), len(starts) - 1)
            yield name, sparse.csc_array((data, indices.astype(int), starts.astype(int)), shape)
        else:
            yield name, arrays[0].T if arrays else None  # MATLAB stores columns first
