"""The plain scalers against the scikit-learn classes whose numbers they hold."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, StandardScaler

from mlrun.arrays import dense
from mlrun.protocol.scaling import ColumnSteps, fit_scaler


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("kind", ["standard", "minmax", "tfidf", "unit-rows"])
def test_a_scaler_gives_the_bits_of_scikit_learn(kind, is_sparse):
    random = np.random.default_rng(0)
    values = random.gamma(2, 3, (2, 40, 9)) * (random.random((2, 40, 9)) < 0.6)
    values[0, :, :2] = 0, 7  # columns that are constant in training
    train, new = map(sparse.csr_array if is_sparse else np.array, values)
    theirs = {
        "standard": StandardScaler(with_mean=not is_sparse),
        "minmax": MaxAbsScaler() if is_sparse else MinMaxScaler(),
        "tfidf": TfidfTransformer(),
        "unit-rows": Normalizer(),
    }[kind].fit(train)
    scaled = fit_scaler(train, kind)(new)
    np.testing.assert_array_equal(dense(scaled), dense(theirs.transform(new) / (3.0 if kind == "standard" else 1)))
    np.testing.assert_array_equal(dense(new), values[1])


def test_auto_centres_a_date_beside_a_few_rare_flags():
    random = np.random.RandomState(0)
    X = np.column_stack([random.rand(200, 30) < 0.03, 1.7e9 + random.randint(0, 10**5, 200)])
    scaled = ColumnSteps.fit(sparse.csr_array(X), "auto")(X)
    np.testing.assert_allclose(scaled.toarray(), ColumnSteps.fit(X, "auto")(X), atol=1e-9)
