from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata

from mlrun import DataError, load_dataset
from mlrun.data import limits
from mlrun.data.formats import rfile

TABLE = pd.DataFrame(
    {
        "count": [1.5, np.nan, 0],
        "word": pd.array(["0", "1", "1"], dtype="string[python]"),
        "amount": pd.array(["10.5", None, "2"], dtype="string[python]"),
        "size": pd.Categorical(["small", "large", "small"]),
        "a": pd.Categorical(["1", "0", "1"], categories=["1", "0"]),
        "b": [0.0, 1, 1],
        ".labelcount": [1.0, 1, 2],
        ".SCUMBLE": [0.0, 0, 0],
    }
)
MLDR = {
    "dataset": TABLE,
    "attributes": np.array(["numeric", "{0,1}", "numeric", "{small,large}", "{1,0}", "{0,1}"]),
    "labels": pd.DataFrame({"index": [5.0, 6.0]}),
}
X = [[1.5, 0, 10.5, 0], [np.nan, 1, np.nan, 1], [0, 1, 2, 0]]
Y = [[1, 0], [0, 1], [1, 1]]


@pytest.mark.parametrize(("file_format", "compression"), [("xdr", "xz"), ("xdr", None), ("ascii", "gzip")])
def test_mldr_objects(tmp_path, assert_matrices, file_format, compression):
    rdata.write_rda(tmp_path / "a.rda", {"mine": MLDR}, file_format=file_format, compression=compression)
    rdata.write_rds(tmp_path / "a.rds", MLDR, file_format=file_format, compression=compression)
    for name in ("a.rda", "a.rds"):
        data = load_dataset(tmp_path / name)
        assert_matrices(data, X, Y)
        assert (data.feature_names, data.label_names) == (["count", "word", "amount", "size=large"], ["a", "b"])


def test_a_plain_data_frame_needs_labels(tmp_path):
    rdata.write_rds(tmp_path / "a.rds", TABLE)
    assert load_dataset(tmp_path / "a.rds", labels=-2).Y.tolist() == Y
    with pytest.raises(DataError, match="plain data frame"):
        load_dataset(tmp_path / "a.rds")


def test_other_objects_are_refused(tmp_path):
    rdata.write_rda(tmp_path / "a.rda", {"numbers": np.arange(3.0)})
    with pytest.raises(DataError, match="must hold one mldr object or data frame; it has 'numbers'"):
        load_dataset(tmp_path / "a.rda")


def test_every_truncation_is_refused(tmp_path, load):
    rdata.write_rds(tmp_path / "a.rds", MLDR, compression=None)
    content = (tmp_path / "a.rds").read_bytes()
    for size in range(1, len(content), 37):
        with pytest.raises(DataError):
            load("b.rds", content[:size])


@pytest.mark.parametrize(
    ("name", "features"),
    [
        ("spaces", ["city=Boston", "city=New Jersey", "city=New York"]),
        ("percent", ["city=10%", "city=20%", "city=30%"]),
        ("ordered", ["o=hi", "o=lo", "o=mid"]),
    ],
)
@pytest.mark.filterwarnings("ignore:Missing constructor")
def test_nominal_features_as_mldr_writes_them(name, features):
    path = Path(__file__).parent / "faults" / f"mldr_{name}.rds"
    data = load_dataset(path)
    assert (data.feature_names, data.label_names) == (["x", *features], ["l1", "l2"])
    cells = rdata.read_rds(path, constructor_dict={})["dataset"][features[0].partition("=")[0]]
    expected = cells - 1 if name == "ordered" else np.unique(cells, return_inverse=True)[1]
    np.testing.assert_array_equal(data.X[:, 1:], np.eye(3)[expected])


@pytest.mark.parametrize(
    ("declared", "cells", "levels"),
    [
        ("{b, a, c}", [" a", " b", " ?"], ["b", "a", "c"]),
        ("{'b b', 'a,a', c}", ["'a,a'", " 'b b'", None], ["b b", "a,a", "c"]),
        ("{it's,{a},5\"}", ["{a}", "it's", None], ["it's", "{a}", '5"']),
        ("{a,b, or c,d}", ["b, or c", "a", "d"], ["a", "b, or c", "d"]),
    ],
)
def test_levels_with_spaces_quotes_and_commas(tmp_path, declared, cells, levels):
    table = pd.DataFrame({"v": pd.array(cells, dtype="string[python]"), "y": [1.0, 0, 1]})
    mldr = {"dataset": table, "attributes": np.array([declared, "{0,1}"]), "labels": pd.DataFrame({"index": [2.0]})}
    rdata.write_rds(tmp_path / "a.rds", mldr)
    data = load_dataset(tmp_path / "a.rds")
    assert data.feature_names == [f"v={level}" for level in levels]
    assert data.X[:2].tolist() == [[0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize("stored_as", [float, np.int32, "string[python]", "category"])
def test_sparse_data_stored_densely_is_never_held_whole(tmp_path, monkeypatch, assert_matrices, stored_as):
    generator = np.random.default_rng(0)
    X = generator.choice([0, 1, 7, 12], (1500, 8), p=[0.994, 0.002, 0.002, 0.002])
    X[:, 0] = X[:, 0] > 0
    Y = (generator.random((1500, 1)) < 0.01).astype(int)
    table = pd.DataFrame(np.hstack([X, Y]), columns=list("abcdefghy"))
    table = table.astype(str).astype(stored_as) if isinstance(stored_as, str) else table.astype(stored_as)
    types = np.array(["numeric"] * 8 + ["{0,1}"])
    mldr = {"dataset": table, "attributes": types, "labels": pd.DataFrame({"index": [9.0]})}
    rdata.write_rds(tmp_path / "a.rds", mldr, compression="gzip")
    monkeypatch.setattr(rfile, "_CHUNK", 1000)
    monkeypatch.setattr(rfile, "_OBJECT_BYTES", 0)
    monkeypatch.setattr(limits, "BYTES", limits.Limit(25_000, "bytes"))
    assert_matrices(load_dataset(tmp_path / "a.rds"), X, Y)
    monkeypatch.setattr(limits, "STREAMED", limits.Limit(25_000, "bytes"))
    with pytest.raises(DataError, match=r"decompressed size.*past the limit"):
        load_dataset(tmp_path / "a.rds")
