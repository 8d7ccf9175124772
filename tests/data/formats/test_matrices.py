import numpy as np
import pytest
from scipy import sparse

from mlrun import DataError, load_dataset
from mlrun.data import load_rows

X = np.arange(8.0).reshape(4, 2)
Y = np.array([[1, 0, 0], [0, 1, 1], [0, 0, 1], [1, 1, 0]])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "arrays",
    [
        {"X": X, "Y": Y},
        {"features": np.asfortranarray(X, ">f4"), "y": Y > 0, "labels": np.array(["a", "b", "c"])},
        {"x": X.astype(np.float16), "y": 2 * Y - 1, "notes": np.array([{}, None])},
        {"x_train": X[:1], "y_train": Y[:1], "x_test": X[1:], "y_test": Y[1:]},
    ],
)
def test_layouts(tmp_path, assert_matrices, save, arrays):
    save(tmp_path / "a.npz", **arrays)
    assert_matrices(load_dataset(tmp_path / "a.npz"), X, Y)


def test_unnamed_arrays_square_labels_and_new_rows(tmp_path, assert_matrices):
    np.savez(tmp_path / "a.npz", X[:3], Y[1:])
    with pytest.raises(DataError, match=r"'arr_0', 'arr_1'.*`variables`"):
        load_dataset(tmp_path / "a.npz")
    data = load_dataset(tmp_path / "a.npz", variables="arr_0,arr_1")
    assert_matrices(data, X[:3], Y[1:])
    np.savez(tmp_path / "b.npz", X)
    assert_matrices(load_rows(tmp_path / "b.npz", data), X, 0 * Y)


def test_pickles_and_lone_matrices_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", X=sparse.csr_matrix(X), Y=Y)
    sparse.save_npz(tmp_path / "b.npz", sparse.csr_array(X))
    np.savez(tmp_path / "c.npz", X=X, y=Y[:, 0])
    for name, message in [("a", "is a pickle"), ("b", "one SciPy sparse matrix"), ("c", "y must be a matrix")]:
        with pytest.raises(DataError, match=message):
            load_dataset(tmp_path / f"{name}.npz")
