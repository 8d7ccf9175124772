"""Among rows of length 1, a row without features is at distance 1, and so nearer than most true neighbours."""

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from mlrun.methods import PARTICLE, PMLMA


def texts_with_empty_ones():
    random = np.random.RandomState(0)
    Y = np.eye(4, dtype=bool)[random.randint(4, size=700)]
    X = normalize(1.0 * (random.rand(700, 200) < 0.02 + 0.1 * np.repeat(Y, 50, axis=1)))
    X[:12] = 0
    return X, Y


@pytest.mark.parametrize("model", [PMLMA(alpha=0.3), PARTICLE(rule="vls"), PARTICLE(rule="map")], ids=repr)
def test_empty_rows_are_not_every_rows_neighbours(model):
    X, Y = texts_with_empty_ones()
    assert model.fit(X[:600], Y[:600]).score(X[600:], Y[600:]) > 0.9


def test_pml_ma_says_when_such_neighbours_make_it_diverge():
    X, Y = texts_with_empty_ones()
    with pytest.warns(UserWarning, match="diverged.*lower alpha"):
        PMLMA(alpha=1.0).fit(1.1 * X, Y)
