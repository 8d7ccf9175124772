import io
import struct
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from scipy import sparse
from scipy.io import loadmat, savemat

from mlrun import DataError, load_dataset
from mlrun.arrays import dense
from mlrun.data import load_rows
from mlrun.data.formats.matlab import read_variables
from mlrun.data.source import Source
from mlrun.experiment.exchange import read_scores

X = np.array([[1.5, 0], [0, 2], [3, 0], [0, 0]])
Y = np.array([[1, 0, 0], [0, 1, 1], [1, 0, 1], [0, 0, 0]])


@pytest.fixture
def saved(tmp_path):
    def saved(name="a.mat", **variables):
        savemat(tmp_path / name, variables, do_compression=True)
        return tmp_path / name

    return saved


@pytest.mark.parametrize(
    "variables",
    [
        {"data": X, "target": Y.T},
        {"data": X.T, "target": 2 * Y - 1},
        {"X": sparse.csc_array(X), "Y": sparse.csc_array(Y > 0)},
        {"train_data": X[:3], "train_target": Y[:3].T, "test_data": X[3:], "test_target": Y[3:].T},
        {"X_train": X[:3], "Y_train": Y[:3], "X_test": X[3:], "Y_test": Y[3:]},
    ],
)
def test_layouts(saved, assert_matrices, variables):
    data = load_dataset(saved(**variables, note="stray"))
    assert_matrices(data, X, Y)
    assert data.train_rows == (3 if len(variables) == 4 else None)
    assert "Ignored 1 variable: 'note'." in data.notices


def test_candidates_and_unknown_labels(saved):
    target, candidates = Y.astype(float), Y | [0, 1, 0]
    target[3, 0] = np.nan
    data = load_dataset(saved(data=X, target=target.T, candidate_labels=candidates.T))
    np.testing.assert_array_equal(data.candidates, candidates > 0, strict=True)
    assert np.argwhere(~data.known).tolist() == [[3, 0]]


def test_two_files_and_new_rows(saved, assert_matrices):
    data = load_dataset(saved(data=X, target=Y), test=saved("b.mat", data=X[:2], target=Y[:2]))
    assert_matrices(data, np.vstack([X, X[:2]]), np.vstack([Y, Y[:2]]))
    assert_matrices(load_rows(saved("c.mat", data=X), data), X, 0 * Y)
    with pytest.raises(DataError, match="3 and 2 labels differ"):
        load_dataset(saved(data=X, target=Y), test=saved("b.mat", data=X, target=Y[:, :2]))


def test_version_73_sparse(tmp_path, assert_matrices):
    columns = sparse.csc_array(X)
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["target"] = Y
        group = file.create_group("data")
        group.attrs["MATLAB_sparse"] = len(X)
        group.update(data=columns.data, ir=columns.indices.astype("u8"), jc=columns.indptr.astype("u8"))
    assert_matrices(load_dataset(tmp_path / "a.mat"), X, Y)


def test_version_73_links_are_not_followed(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["data"] = X.T
    with h5py.File(tmp_path / "a.mat", "w") as file:
        file.update(target=Y, data=h5py.ExternalLink(tmp_path / "other.h5", "data"))
    with pytest.raises(DataError, match="data must be a matrix"):
        load_dataset(tmp_path / "a.mat")


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"stuff": X}, "needs the variables data and target.*It has 'stuff'"),
        ({"data": X, "target": Y[:3]}, "do not describe the same rows"),
        ({"data": X, "target": 2 * Y}, "target holds 2"),
        ({"data": X, "target": Y - [0, 1, 0]}, "absent or unknown"),
        ({"data": X + np.inf, "target": Y}, "infinite"),
        ({"data": "text", "target": Y}, "must be a matrix"),
        ({"data": X, "target": Y, "partial_labels": Y[:, :2]}, "differ in size"),
    ],
)
def test_faults_are_named(saved, variables, message):
    with pytest.raises(DataError, match=message):
        load_dataset(saved(**variables))


def test_cut_short(saved, load):
    with pytest.raises(DataError, match=r"as a MATLAB file.*cut short"):
        load("b.mat", saved(data=X, target=Y).read_bytes()[:-20])


def test_an_element_of_unknown_type_is_refused_in_data_and_scores(saved, write):
    """SciPy alone ends the process on each of these."""
    with pytest.raises(DataError, match="numbers of an unknown type"):
        load_dataset(Path(__file__).parent / "faults" / "one_wrong_byte.mat")
    savemat(stream := io.BytesIO(), {"scores": X})
    content = stream.getvalue().replace(struct.pack("<II", 9, X.nbytes), struct.pack("<II", 60, X.nbytes))
    packed = zlib.compress(content[128:])
    for damaged in (content, content[:128] + struct.pack("<II", 15, len(packed)) + packed):
        with pytest.raises(DataError, match="numbers of an unknown type"):
            read_scores(write("a.mat", damaged), 4, 2)


def test_variables_can_be_named(saved, assert_matrices):
    path = saved(network=X, group=Y.T, Group=1 - Y, more=Y | 1, other=X[:2], truth=Y[:2])
    for variables in ("network, group", ["network", "group"]):
        assert_matrices(load_dataset(path, variables=variables), X, Y)
    assert load_dataset(path, variables="network,group,more").candidates.all()
    assert load_dataset(path, variables="network,group,other,truth").train_rows == 4
    for variables, message in [(None, "with `variables`"), ("network", "the labels"), ("netwrk,group", "'network'")]:
        with pytest.raises(DataError, match=message):
            load_dataset(path, variables=variables)
    assert_matrices(load_rows(saved("b.mat", network=X), load_dataset(path, variables="network,group")), X, 0 * Y)


def test_a_list_of_names_is_not_taken_for_the_labels(saved, assert_matrices):
    assert_matrices(load_dataset(saved(X=X, x=3, labels=Y, target=np.array(["a", "b", "c"], object))), X, Y)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_version_4(tmp_path, assert_matrices, form):
    savemat(tmp_path / "a.mat", {"note": "hi", "data": form(X), "target": form(Y.astype(float))}, format="4")
    assert_matrices(load_dataset(tmp_path / "a.mat"), X, Y)


def test_scipys_own_samples_read_as_in_scipy():
    """Files from many versions of MATLAB, on machines of both byte orders."""
    paths = sorted((Path(scipy.io.matlab.__file__).parent / "tests" / "data").glob("test*_[4-7].*.mat"))
    if not paths:
        pytest.skip("SciPy was installed without its tests")
    compared = 0
    for path in (path for path in paths if "hdf5" not in path.name):
        expected = {name: value for name, value in loadmat(path, spmatrix=False).items() if name[0] != "_"}
        found = read_variables(Source(path.name, path.read_bytes()), set(expected))
        assert found.keys() == expected.keys()
        for name, value in expected.items():
            if value.ndim == 2 and value.dtype.kind in "biuf" and 0 not in value.shape:
                np.testing.assert_array_equal(dense(found[name]), dense(value))
                compared += 1
    assert compared > 20
