import numpy as np
import pytest
from scipy import sparse

from mlrun.arrays import dense
from mlrun.methods.numerics import products
from mlrun.methods.numerics.products import add_product, product


@pytest.fixture(autouse=True)
def _always_compiled(monkeypatch):
    monkeypatch.setattr(products, "FEW_MULTIPLICATIONS", 0)


@pytest.mark.parametrize("left", [sparse.csr_array, sparse.csc_array, np.asarray])
@pytest.mark.parametrize("right", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_equal_numpys(left, right, dtype):
    random = np.random.RandomState(0)
    for rows, columns in [(1, 1), (300, 64), (5, 13), (20, 150)]:
        A = (random.randn(rows, 270) * (random.rand(rows, 270) < 0.1)).astype(dtype)
        A[1::4] = 0
        B = random.randn(270, columns).astype(dtype)
        found = product(left(A), right(B))
        assert found.dtype == dtype
        np.testing.assert_allclose(found, A @ B, atol=1e-4)
        for out in (found.copy("C"), found.copy("F")):
            add_product(out, left(A), right(B))
            np.testing.assert_allclose(out, 2 * A @ B, atol=1e-4)


def test_mixed_types_and_shapes_that_do_not_fit():
    A, B = sparse.csr_array(np.eye(20)[::-1]), np.tri(20, dtype=bool)
    np.testing.assert_array_equal(product(A, B), dense(A) @ B)
    with pytest.raises(ValueError, match="cannot be multiplied"):
        product(A, B[1:])
