import numpy as np
import pytest

from mlrun import load_dataset
from mlrun.arrays import dense


@pytest.fixture
def write(tmp_path):
    """Save text or bytes under a name, exactly as given."""

    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def load(write):
    return lambda name, content, **options: load_dataset(write(name, content), **options)


@pytest.fixture(scope="session")
def assert_matrices():
    def assert_matrices(data, X, Y):
        np.testing.assert_array_equal(dense(data.X), np.asarray(dense(X), dtype=float), strict=True)
        np.testing.assert_array_equal(data.Y, np.asarray(Y, dtype=np.int32), strict=True)

    return assert_matrices
