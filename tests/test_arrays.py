import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mlrun.arrays import row_groups


@given(st.integers(1, 40), st.sampled_from([0, 1, 3, 40]), st.booleans(), st.integers(0, 99))
def test_row_groups_equal_those_of_comparing_every_pair(rows, columns, with_text, seed):
    random = np.random.RandomState(seed)
    X = random.choice([0, 0, 0, -0.0, 1, 0.1, np.nan], (6, columns))[random.randint(6, size=rows)]
    X[: rows // 4, -1:] = 5
    texts = list(random.choice(["", "a"], rows)) if with_text else [""] * rows

    def same(i, j):
        filled = X[i].any() or texts[i]
        return i == j or (filled and texts[i] == texts[j] and np.array_equal(X[i], X[j], equal_nan=True))

    first = [next(j for j in range(rows) if same(i, j)) for i in range(rows)]
    for form in X, sparse.csr_array(X):
        assert np.array_equal(row_groups(form, texts), np.unique(first, return_inverse=True)[1])
