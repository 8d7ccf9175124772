from dataclasses import fields, replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from mlrun import load_dataset
from mlrun.data import make_synthetic
from mlrun.data.catalogue.entries import entries
from mlrun.data.catalogue.fetch import cached


@pytest.fixture(scope="module")
def data():
    return load_dataset("synthetic")


def test_digest_follows_content_not_storage(data):
    assert replace(data, X=data.X.toarray(), name="other", train_rows=5, notices=("a",)).digest == data.digest
    changes = {
        "X": 2 * data.X,
        "Y": data.Y[::-1],
        "known": data.Y == 0,
        "candidates": data.Y == 0,
        "texts": [""] * len(data.Y),
    }
    digests = {replace(data, **{name: value}).digest for name, value in changes.items()}
    assert len(digests | {data.digest}) == len(changes) + 1


def test_label_arithmetic_does_not_overflow(data):
    assert (data.Y.ravel() @ data.Y.ravel()) == np.count_nonzero(data.Y) > 2000


def test_synthetic_is_seeded_marked_and_learnable(data):
    assert data.digest == make_synthetic().digest != make_synthetic(random_state=1).digest
    assert "synthetic)" in repr(data)
    assert all(name.isalpha() for name in data.feature_names)
    scores = Ridge(10).fit(data.X[:900].toarray(), data.Y[:900]).predict(data.X[900:].toarray())
    assert 0.85 < roc_auc_score(data.Y[900:], scores) < 0.995


@pytest.mark.parametrize("sizes", [(1, 2, 1), (50, 635, 274), (50, 1000, 3), (20, 31, 30)])
def test_synthetic_sizes(sizes):
    data = make_synthetic(*sizes)
    assert (*data.X.shape, data.Y.shape[1]) == sizes
    assert (len(set(data.feature_names)), len(set(data.label_names))) == sizes[1:]
    assert data.Y.any(axis=1).all()


@pytest.mark.parametrize("dense", [False, True])
def test_cache_returns_what_was_parsed_and_survives_damage(data, tmp_path, monkeypatch, dense):
    monkeypatch.setenv("MLRUN_DATA", str(tmp_path))
    data = replace(data, X=data.X.toarray() if dense else data.X, candidates=data.Y >= 0, notices=("a",))
    entry, parses = entries()["medical"], []

    def parse():
        parses.append(1)
        return data

    cached(entry, parse)
    stored = cached(entry, parse)
    assert (stored.digest, stored.Y.dtype, sparse.issparse(stored.X)) == (data.digest, np.int32, not dense)
    assert all(type(getattr(stored, field.name)) is type(getattr(data, field.name)) for field in fields(data))
    assert len(parses) == 1

    [path] = (tmp_path / "parsed").iterdir()
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert cached(entry, parse).digest == data.digest
    cached(replace(entry, files=entry.files[:1]), parse)
    assert len(parses) == 3
