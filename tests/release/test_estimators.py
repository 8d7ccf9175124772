"""Estimators that a release pickled still give the same answers, and a subclass written for it still works."""

import gzip
import pickle
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import mlrun.methods

HERE = Path(__file__).parent


@pytest.mark.parametrize("path", sorted(HERE.glob("*/pickles/*")), ids=lambda path: str(path.relative_to(HERE)))
def test_a_released_pickle_gives_its_stored_answers(path):
    stored, name = pickle.loads(gzip.decompress(path.read_bytes())), path.name.partition(".")[0]
    model = stored["model"]
    assert type(model) is getattr(mlrun.methods, name)
    for call, answer in stored["answers"].items():
        np.testing.assert_allclose(getattr(model, call)(stored["X"]), answer, rtol=1e-5, atol=1e-7)
    assert repr(model).startswith(name)
    assert model.get_params().keys() == type(model)().get_params().keys()


def test_a_subclass_written_for_the_release_fits_and_is_searched(monkeypatch):
    monkeypatch.syspath_prepend(HERE / "0.1.0")
    centroid = import_module("centroid").Centroid
    X = Y = np.tile(np.eye(3), (4, 1))
    assert (centroid().fit(X, Y).predict(X) == Y).all()
    assert GridSearchCV(centroid(), {"shrinkage": [1.0, 2.0]}, cv=2).fit(X, Y).best_score_ == 1
    with pytest.raises(ValueError, match="shrinkage should be"):
        centroid(shrinkage=-1).fit(X, Y)
