"""A program that reads a MATLAB 7.3 file on standard input, and pickles the arrays of each variable.

Its arguments are a limit in bytes and the lower-case names that are wanted. A variable has no arrays, one dense matrix,
or a sparse one's height, values, rows and column starts. It imports nothing of mlrun, so that it starts quickly.
"""

import faulthandler
import io
import pickle
import sys
from typing import Any

import h5py
import numpy as np

SECONDS = 8
BYTES_A_SECOND = 2e6


def stored(group: Any, key: str) -> Any:
    """A group or numbers, else None. Links and external storage would read other files."""
    node = group[key] if isinstance(group.get(key, getlink=True), h5py.HardLink) else None
    if not isinstance(node, h5py.Dataset):
        return node
    if node.external or node.is_virtual or node.dtype.kind not in "biuf":
        return None
    special = "MATLAB_empty" in node.attrs or "MATLAB_object_decode" in node.attrs
    return None if special or node.attrs.get("MATLAB_class") == b"char" else node


def parts(node: Any) -> list[Any]:
    if isinstance(node, h5py.Dataset):
        return [node]
    if node is None or "MATLAB_sparse" not in node.attrs:
        return []
    arrays = [stored(node, key) if key in node else np.empty(0) for key in ("data", "ir", "jc")]
    return [] if any(array is None for array in arrays) else [np.array(node.attrs["MATLAB_sparse"], int), *arrays]


if __name__ == "__main__":
    content, limit, wanted = io.BytesIO(sys.stdin.buffer.read()), int(sys.argv[1]), sys.argv[2:]
    faulthandler.dump_traceback_later(SECONDS, exit=True)
    with h5py.File(content, "r") as file:
        found = {name: parts(stored(file, name)) if name.lower() in wanted else [] for name in file if name[0] != "#"}
        size = sum(array.nbytes for arrays in found.values() for array in arrays)
        faulthandler.dump_traceback_later(SECONDS + size / BYTES_A_SECOND, exit=True)
        loaded = {name: list(map(np.asarray, arrays)) for name, arrays in found.items() if size <= limit}
    pickle.dump((size, loaded), sys.stdout.buffer)
