"""Damaged copies of binary files give a dataset or a DataError, and nothing else.

MLRUN_DAMAGED_COPIES=3000 makes it a thorough search.
"""

import bz2
import gzip
import lzma
import os
import random
import re
import struct
import zlib

import h5py
import numpy as np
import pandas as pd
import pytest
import rdata
from scipy import sparse
from scipy.io import savemat

from mlrun import DataError, load_dataset
from tests.data.archives import unzipped, zipped

COPIES = int(os.environ.get("MLRUN_DAMAGED_COPIES", "40"))
X = np.array([[1.5, 0], [0, 2], [3, 0], [0, 0]])
Y = np.array([[1.0, 0, 0], [0, 1, 1], [1, 0, 1], [0, 0, 0]])
ARFF = b"@relation 'r: -C -1'\n@attribute x real\n@attribute y {0,1}\n@data\n1,1\n2,0\n"
WORDS = pd.array(list("abca"), dtype="string[python]")
TABLE = pd.DataFrame({"x": X[:, 0], "word": WORDS, "label_a": pd.Categorical(list("0110"))})
TYPES = np.array(["real", "{a,b,c}", "{0,1}"])
MLDR = {"dataset": TABLE, "attributes": TYPES, "labels": pd.DataFrame({"index": [3.0]})}


def matlab(**options):
    return lambda path: savemat(path, {"data": sparse.csc_array(X), "note": "hi", "target": Y}, **options)


def matlab_73(path):
    columns = sparse.csc_array(X)
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("target", data=Y, compression="gzip").attrs["MATLAB_class"] = np.bytes_("double")
        file.create_group("data").update(data=columns.data, ir=columns.indices, jc=columns.indptr)
        file["data"].attrs["MATLAB_sparse"] = len(X)


def workbook(path):
    """With a fixed time of writing, so that a seed always damages the same bytes."""
    TABLE.assign(label_b=Y[:, 0]).to_excel(path, index=False)
    members = unzipped(path.read_bytes())
    dated = re.sub(rb"[\d-]{10}T[\d:]{8}", b"2000-01-01T00:00:00", members["docProps/core.xml"])
    path.write_bytes(zipped(members | {"docProps/core.xml": dated}))


def damage(content, generator):
    content = bytearray(content)
    for _ in range(generator.choice([1, 1, 2, 4])):
        at = generator.randrange(len(content) + 1)
        word = generator.choice([b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\x7f\xff\xff\xff", bytes(4)])
        byte = bytes([generator.choice([generator.randrange(256), generator.randrange(20)])])
        size, piece = generator.choice([(1, byte)] * 6 + [(4, word)] * 2 + [(1, b""), (0, byte), (len(content), b"")])
        content[at : at + size] = piece
    return bytes(content)


def damage_a_member(content, generator):
    """Behind the archive's checksums, which would catch nearly all other damage."""
    members = unzipped(content)
    name = generator.choice(sorted(members))
    return zipped(members | {name: damage(members[name], generator)})


def damage_and_compress(content, generator):
    """As `damage_a_member`, for the first variable of a MATLAB file."""
    end = 136 + struct.unpack_from("<I", content, 132)[0]
    packed = zlib.compress(damage(content[128:end], generator))
    return content[:128] + struct.pack("<II", 15, len(packed)) + packed + content[end:]


FILES = {
    "4.mat": (matlab(format="4"), damage),
    "5.mat": (matlab(), damage),
    "7.mat": (matlab(do_compression=True), damage),
    "inner.mat": (matlab(), damage_and_compress),
    "73.mat": (matlab_73, damage),
    "plain.rds": (lambda path: rdata.write_rds(path, MLDR, compression=None), damage),
    "xz.rda": (lambda path: rdata.write_rda(path, {"a": MLDR}, compression="xz"), damage),
    "ascii.rda": (lambda path: rdata.write_rda(path, {"a": MLDR}, file_format="ascii", compression=None), damage),
    "a.npz": (lambda path: np.savez_compressed(path, X=X, Y=Y), damage),
    "inner.npz": (lambda path: np.savez(path, X=X, Y=Y), damage_a_member),
    "a.xlsx": (workbook, damage),
    "inner.xlsx": (workbook, damage_a_member),
    "a.parquet": (lambda path: TABLE.assign(label_b=Y[:, 0]).to_parquet(path), damage),
    "a.zip": (lambda path: path.write_bytes(zipped({"a-train.arff": ARFF, "a-test.arff": ARFF})), damage),
    "a.arff.gz": (lambda path: path.write_bytes(gzip.compress(ARFF, mtime=0)), damage),
    "a.arff.bz2": (lambda path: path.write_bytes(bz2.compress(ARFF)), damage),
    "a.arff.xz": (lambda path: path.write_bytes(lzma.compress(ARFF)), damage),
}


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_a_dataset_or_a_data_error(tmp_path, name):
    if library := {"xlsx": "openpyxl", "parquet": "pyarrow"}.get(name.rpartition(".")[2]):
        pytest.importorskip(library)
    save, spoil = FILES[name]
    save(path := tmp_path / name)
    assert load_dataset(path).Y.any()
    content, refused = path.read_bytes(), 0
    for seed in range(COPIES // 10 if name == "73.mat" else COPIES):  # each of those starts a process
        path.write_bytes(spoil(content, random.Random(seed)))
        try:
            load_dataset(path)
        except DataError as error:
            assert name in str(error) or "arff" in str(error), seed
            refused += 1
    assert refused
