from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mlrun import DataError, Dataset, load_dataset
from mlrun.arrays import dense
from mlrun.protocol.folds import make_fold, split_rows
from mlrun.protocol.preparation import Preparation
from mlrun.protocol.settings import Split

SCALINGS = ["auto", "unit-rows", "standard", "minmax", "tfidf", "none"]


def dataset(X, **fields):
    return Dataset("toy", X, np.ones((X.shape[0], 2), int), [f"x{i}" for i in range(X.shape[1])], ["a", "b"], **fields)


def counts(density):
    random = np.random.RandomState(0)
    return random.randint(1, 5, (30, 80)) * (random.random_sample((30, 80)) < density).astype(float)


@given(st.integers(7, 60), st.integers(2, 7), st.integers(0, 99))
def test_folds_partition_the_rows_evenly(rows, folds, seed):
    parts = [split_rows(dataset(np.eye(rows)), Split(folds=folds, seed=seed, fold=i)) for i in range(folds)]
    assert sorted(np.concatenate([test for _, test in parts])) == list(range(rows))
    assert all(sorted([*train, *test]) == list(range(rows)) for train, test in parts)
    assert np.ptp([len(test) for _, test in parts]) <= 1


def test_holdout_is_a_new_fifth_each_repeat():
    first, second = (split_rows(dataset(np.eye(50)), Split("holdout", 1, repeat=i))[1] for i in (0, 1))
    assert len(first) == len(second) == 10
    assert (first != second).any()


def test_given_parts_are_kept():
    assert split_rows(dataset(np.ones((5, 1)), train_rows=3), Split("given"))[1].tolist() == [3, 4]


@pytest.mark.parametrize(("split", "message"), [(Split("given"), "no train and test"), (Split(), "too few")])
def test_impossible_splits_are_refused(split, message):
    with pytest.raises(DataError, match=message):
        split_rows(dataset(np.ones((3, 1))), split)


@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("density", [0.08, 0.9])
def test_test_rows_never_reach_scaling_and_storage_does_not_matter(scaling, density):
    X, split = counts(density), Split(scaling=scaling)
    X[::7, 3] = np.nan
    fold = make_fold(dataset(X), split)
    X[fold.test[1:]] = 1000.5 + fold.test[1:, None]
    other = make_fold(dataset(sparse.csr_array(X)), split)
    assert np.array_equal(dense(fold.X_train), dense(other.X_train))
    assert np.array_equal(dense(fold.X_test)[0], dense(other.X_test)[0])
    assert sparse.issparse(fold.X_train) == (density < 0.1)
    assert np.isfinite(dense(fold.X_test)).all()


def test_auto_gives_counts_unit_rows_and_standardises_measurements():
    np.testing.assert_allclose(np.linalg.norm(Preparation(dataset(counts(0.3))).X, axis=1), 1)
    X = Preparation(dataset(counts(0.9) + 0.5)).X
    np.testing.assert_allclose(X.mean(axis=0), 0, atol=1e-12)
    assert (X**2).sum(axis=1).mean() == pytest.approx(1)


def test_gaps_take_the_training_mean():
    data = dataset(np.array([[1.0], [np.nan], [3.0], [np.nan], [50.0]]), train_rows=3)
    fold = make_fold(data, Split("given", scaling="none"))
    assert (fold.X_train[1, 0], fold.X_test[0, 0]) == (2, 2)


def test_words_come_from_the_training_rows():
    texts = ["green tea", "green beans", "black tea", "saffron saffron tea", "saffron"]
    data = dataset(np.empty((5, 0)), texts=texts, train_rows=3)
    fold = make_fold(data, Split("given"))
    assert fold.feature_names == ["green", "tea"]
    assert dense(fold.X_test).tolist() == [[0, 1], [0, 0]]
    with pytest.raises(DataError, match="no usable words"):
        make_fold(replace(data, texts=["the"] * 5), Split("given"))


@pytest.mark.parametrize("density", [0.08, 0.3])
@pytest.mark.parametrize("gaps", [1, 12])
def test_gaps_do_not_change_the_automatic_scaling_of_any_fold(density, gaps):
    X = counts(density)
    X[:gaps, 3] = np.nan
    for fold in range(5):
        automatic, unit = (make_fold(dataset(X), Split(fold=fold, scaling=name)) for name in ("auto", "unit-rows"))
        assert np.array_equal(dense(automatic.X_train), dense(unit.X_train))


def test_whole_numbers_that_most_rows_have_are_measurements():
    X = np.column_stack([counts(1), np.arange(30) * 3000.0])
    assert np.array_equal(Preparation(dataset(X)).X, Preparation(dataset(X), "standard").X)


@pytest.mark.parametrize("density", [0.08, 0.3])
@pytest.mark.parametrize(
    "column",
    [1990.0 + np.arange(30), np.arange(30) % 5 + 1.0, np.arange(30) % 3 // 2 * 4500.0, np.linspace(-1, 1, 30)],
    ids=["year", "rating", "price or 0", "signed"],
)
def test_a_measurement_beside_counts_leaves_them_alone_and_weighs_as_one_word(density, column):
    words = counts(density)
    X = dense(Preparation(dataset(np.insert(words, 7, column, axis=1))).X)
    np.testing.assert_allclose(np.delete(X, 7, axis=1), dense(Preparation(dataset(words)).X))
    standard = (column - column.mean()) / column.std()
    np.testing.assert_allclose(X[:, 7], standard / np.sqrt(1 + np.count_nonzero(words) / 30), atol=1e-12)


def test_a_huge_value_in_a_test_row_stays_finite_in_single_precision():
    X = counts(1)
    X[-1, 0] = 1e30
    assert np.isfinite(make_fold(dataset(X, train_rows=20), Split("given")).X_test.astype(np.float32) ** 2).all()
    X[0, 0] = 1e300
    with pytest.raises(DataError, match="beyond 1e"):
        make_fold(dataset(X, train_rows=20), Split("given"))


def test_the_catalogue_keeps_its_scaling(mirror):
    expected = dict.fromkeys(["flags", "genbase", "langlog", "enron", "medical", "stackex-chess"], "unit-rows")
    expected |= dict.fromkeys(["birds", "emotions", "scene", "cal500"], "standard")
    assert {name: Preparation(load_dataset(name)).steps.columns.scaler.kind for name in expected} == expected


@given(
    st.lists(st.integers(1, 4), min_size=8, max_size=30),
    st.sampled_from(["kfold", "stratified"]),
    st.sampled_from(["dense", "sparse", "text"]),
    st.integers(0, 99),
)
def test_equal_rows_stay_in_one_fold(copies, kind, form, seed):
    items = np.random.RandomState(seed).permutation(np.repeat(np.arange(len(copies)), copies))
    X = np.eye(len(copies))[items]
    if form == "text":
        data = dataset(X[:, :0], texts=[f"{'Item ' if row % 2 else 'item'} {item}" for row, item in enumerate(items)])
    else:
        data = dataset(X if form == "dense" else sparse.csr_array(X))
    parts = [split_rows(data, Split(kind, folds=4, seed=seed, fold=fold)) for fold in range(4)]
    assert sorted(np.concatenate([test for _, test in parts])) == list(range(len(items)))
    assert all(set(items[train]).isdisjoint(items[test]) for train, test in parts)
    assert np.ptp([len(test) for _, test in parts]) <= max(copies)


@pytest.mark.parametrize("kind", ["kfold", "stratified", "holdout"])
def test_independent_rows_and_empty_rows_are_divided_as_if_all_differed(kind):
    expected = split_rows(dataset(np.eye(40)), Split(kind))[1].tolist()
    assert split_rows(dataset(np.ones((40, 2))), Split(kind, duplicates="independent"))[1].tolist() == expected
    assert split_rows(dataset(np.zeros((40, 2))), Split(kind))[1].tolist() == expected
    with pytest.raises(DataError, match="duplicates: independent"):
        split_rows(dataset(np.ones((40, 2))), Split(kind))
