"""A program that turns a MATLAB 7.3 file on standard input into .npy arrays on standard output.

Its arguments are a limit in bytes and the lower-case names that are wanted. For each variable it writes the name and
a count, then that many arrays: none, one dense matrix, or a sparse one's height, values, rows and column starts.
It imports nothing of mlrun, so that it starts quickly.
"""

import faulthandler
import io
import os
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
    return [] if any(array is None for array in arrays) else [np.array(node.attrs["MATLAB_sparse"]), *arrays]


def convert(content: bytes, limit: int, wanted: list[str]) -> list[Any]:
    faulthandler.dump_traceback_later(SECONDS, exit=True)
    with h5py.File(io.BytesIO(content), "r") as file:
        found = {name: parts(stored(file, name)) if name.lower() in wanted else [] for name in file if name[0] != "#"}
        size = sum(array.nbytes for arrays in found.values() for array in arrays)
        if size > limit:
            raise ValueError("too large")
        faulthandler.dump_traceback_later(SECONDS + size / BYTES_A_SECOND, exit=True)
        return [np.asarray(item) for name, arrays in found.items() for item in ([name, str(len(arrays))], *arrays)]


if __name__ == "__main__":
    try:
        converted = convert(sys.stdin.buffer.read(), int(sys.argv[1]), sys.argv[2:])
    except Exception as error:  # h5py reports damage with many kinds of exception
        os.write(1, str(error).encode(errors="replace"))
        os._exit(2)
    for item in converted:
        np.save(buffer := io.BytesIO(), item, allow_pickle=False)  # NumPy cannot write to a pipe
        sys.stdout.buffer.write(buffer.getbuffer())
