"""The catalogue's files, and files as researchers pass them round."""

import numpy as np
import pytest
from scipy import sparse

from mlrun import DataError, load_dataset
from mlrun.arrays import dense
from mlrun.data.catalogue.entries import entries
from mlrun.data.catalogue.fetch import river_yeast
from mlrun.errors import UnavailableError

# Identifiers go and wide nominal features are one-hot encoded.
ENCODED_WIDTHS = {"birds": 271, "flags": 43, "foodtruck": 31, "genbase": 1185}
TRAIN_ROWS = {"birds": 322, "scene": 1211, "arts": 2000, "education": 2000, "delicious": 12920, "bibtex-standard": 4880}


@pytest.mark.parametrize("name", entries())
def test_published_sizes(mirror, name):
    entry = entries()[name]
    if not all((mirror / file.name).exists() for file in entry.files):
        pytest.skip("not in the mirror")
    data = load_dataset(name)
    assert data.X.shape == (entry.rows, ENCODED_WIDTHS.get(name, entry.features))
    assert data.Y.shape == (entry.rows, entry.labels)
    assert data.cardinality == pytest.approx(entry.cardinality, abs=5.1e-4)
    assert (data.candidates is not None) == (entry.group == "partial")
    assert data.train_rows == TRAIN_ROWS.get(name)
    assert entry.group != "mcul" or sparse.issparse(data.X)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("mat/Stackex_cs.mat", "stackex-cs"),
        ("mat/emotions_data-target_LxN_pm1.mat", "emotions"),
        ("mat/emotions_data-target_NxL_01.mat", "emotions"),
        ("mat/emotions_v73.mat", "emotions"),
        ("mat/cal500_data-target_LxN_01.mat", "cal500"),
        ("meka/Medical.arff", "medical"),
        ("meka/SLASHDOT-F.arff", "slashdot"),
        ("meka/Enron.arff.bz2", "enron"),
        ("zip/Enron_Mulan.zip", "enron"),
        ("zip/Corel16k001_Meka.zip", "corel16k001"),
    ],
)
def test_formats_agree(mirror, formats, assert_matrices, file, name):
    expected = load_dataset(name)
    assert_matrices(load_dataset(formats / file), expected.X, expected.Y)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("mat/emotions_train-test_pm1.mat", "emotions"),
        ("mat/medical_train-test_01.mat", "medical"),
        ("train-test/emotions-test.arff", "emotions"),
        ("meka/Yeast.arff.bz2", "yeast"),
        ("libsvm/yeast_test.txt", "yeast"),
        ("xmc/bibtex_test.txt", "bibtex"),
    ],
)
def test_parts_and_reorderings_hold_the_same_rows(mirror, formats, file, name):
    def rows(data):
        return {hash(row.tobytes()) for row in np.hstack([dense(data.X), data.Y]) + 0.0}

    assert rows(load_dataset(formats / file)) <= rows(load_dataset(name))


@pytest.mark.parametrize(
    ("file", "sizes"),
    [
        ("hierarchical/hierarchical-train.arff", (800, 86, 364)),
        ("mat/mirflickr-5000.mat", (5000, 100, 7)),
        ("meka/Music.arff", (592, 71, 6)),
        ("meka/Music-test.arff", (101, 71, 6)),
    ],
)
def test_other_files(formats, file, sizes):
    data = load_dataset(formats / file)
    assert (*data.X.shape, data.Y.shape[1]) == sizes


def test_wide_data_stays_sparse(formats):
    X = load_dataset(formats / "wide/rcv1subset1.arff.gz").X
    assert (X.shape, X.format, X.indices.dtype) == ((6000, 47236), "csr", np.int32)


def test_unknown_labels(formats):
    assert not load_dataset(formats / "meka/Music_missing_classes.arff").known.any()


def test_multi_target_data_is_refused(formats):
    with pytest.raises(DataError, match=r"'c-class' has 5 values.*multi-target"):
        load_dataset(formats / "meka/solar_flare.arff")


def test_river_has_the_same_yeast(mirror, monkeypatch, tmp_path):
    from_arff = load_dataset("yeast")
    monkeypatch.delenv("MLRUN_MIRROR")
    monkeypatch.setenv("MLRUN_DATA", str(tmp_path))
    if river_yeast() is None:
        pytest.skip("needs river")
    assert load_dataset("yeast").digest == from_arff.digest


def test_every_missing_file_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("MLRUN_DATA", str(tmp_path))
    with pytest.raises(UnavailableError) as caught:
        load_dataset("Scene")
    assert all(file.url in str(caught.value) for file in entries()["scene"].files)


def test_genbase_from_mldr_equals_its_arff(mirror, formats):
    from_r, from_arff = load_dataset(formats / "genbase.rda"), load_dataset("genbase")
    assert (from_r.digest, from_r.feature_names) == (from_arff.digest, from_arff.feature_names)
