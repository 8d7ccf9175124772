"""Each kind of damage is held to its definition, as `make_labels` applies it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mlrun import DataError, Dataset
from mlrun.data import make_synthetic
from mlrun.protocol.folds import split_rows
from mlrun.protocol.labels import (
    add_plausible_labels,
    fill_candidates,
    flip_negatives,
    keep_one_positive,
    make_labels,
    mask_entries,
)
from mlrun.protocol.settings import Condition, Split

TRAIN, TEST = np.arange(30), np.arange(30, 40)


@st.composite
def datasets(draw):
    random = np.random.RandomState(draw(st.integers(0, 10**6)))
    q = draw(st.integers(1, 8))
    known = random.random_sample((40, q)) < 0.8 if draw(st.booleans()) else None
    Y = (random.random_sample((40, q)) < draw(st.sampled_from([0.05, 0.4]))) & (True if known is None else known)
    return Dataset("toy", random.normal(size=(40, 3)), Y.astype(int), list("xyz"), list("abcdefgh")[:q], known)


def damaged(data, **damage):
    """The clean training labels and their mask, then the damaged ones."""
    labels = make_labels(data, Split(), Condition(**damage), TRAIN, TEST)
    assert (labels.Y_test == data.Y[TEST]).all()
    assert labels.known_test is None if data.known is None else (labels.known_test == data.known[TEST]).all()
    known = np.ones((30, data.Y.shape[1]), bool) if data.known is None else data.known[TRAIN]
    return data.Y[TRAIN] > 0, known, labels.Y_train, labels.known_train


@given(datasets())
def test_masks_are_counted_nested_and_blind_to_the_labels(data):
    before = True
    for percent in (5, 15, 50, 99):
        clean, known, Y, mask = damaged(data, masked_rate=percent / 100)
        drawn = damaged(replace(data, Y=1 - data.Y, known=None), masked_rate=percent / 100)[3]
        assert (~drawn).sum() == (percent * Y.size + 50) // 100
        assert (mask == drawn & known).all()
        assert ((clean & mask) == Y).all()
        assert (mask <= before).all()
        before = mask


def test_masks_are_spread_evenly():
    known = mask_entries(np.ones((2000, 4), bool), 0.3, np.random.RandomState(0))[1]
    np.testing.assert_allclose([known.mean(axis=0), known.reshape(4, -1).mean(axis=1)], 0.7, atol=0.03)


@given(datasets())
def test_each_row_keeps_one_of_its_positives_and_the_method_is_not_told(data):
    clean, known, Y, mask = damaged(data, single_positive=True)
    assert (clean >= Y).all()
    assert (Y.sum(axis=1) == clean.any(axis=1)).all()
    assert mask is None if data.known is None else (mask == known).all()


def test_the_single_positive_is_chosen_uniformly():
    kept = keep_one_positive(np.tile([True, False, True, True], (3000, 1)), np.random.RandomState(0))
    np.testing.assert_allclose(kept.mean(axis=0), [1 / 3, 0, 1 / 3, 1 / 3], atol=0.03)


@given(datasets(), st.integers(1, 9))
def test_plausible_labels_are_the_absent_ones_that_ridge_scores_highest(data, count):
    clean, known, Y, _ = damaged(data, false_labels=count, false_kind="plausible")
    X = data.X[TRAIN]
    X = np.column_stack([(X - X.mean(axis=0)) / X.std(axis=0) / np.sqrt(3), np.ones(30)])
    scores = (X @ np.linalg.solve(X.T @ X + np.eye(4), X.T @ clean)).round(9)
    for row in TRAIN:
        absent = sorted(np.flatnonzero(known[row] & ~clean[row]), key=lambda label: -scores[row, label])
        assert set(np.flatnonzero(Y[row])) == {*np.flatnonzero(clean[row]), *absent[:count]}


@pytest.mark.parametrize("features", [5, 60])
def test_plausible_labels_are_the_same_on_sparse_features(features):
    random = np.random.RandomState(0)
    X, Y = random.poisson(0.5, (30, features)).astype(float), random.random_sample((30, 6)) < 0.3
    assert (add_plausible_labels(Y, 2, X) == add_plausible_labels(Y, 2, sparse.csr_array(X))).all()


@given(datasets(), st.sampled_from(["uniform", "plausible"]))
def test_missing_and_false_labels_are_each_drawn_from_the_clean_ones(data, kind):
    clean, _, both, _ = damaged(data, missing_rate=0.5, false_labels=2, false_kind=kind)
    assert ((both & clean) == damaged(data, missing_rate=0.5)[2]).all()
    assert ((both | clean) == damaged(data, false_labels=2, false_kind=kind)[2]).all()


@given(datasets())
def test_a_users_damage_gets_what_it_names_and_harms_nothing_else(data):
    def hide_first(Y, known, X):
        assert X.shape == (30, 3)
        Y[:], known[:, 0], X[:] = True, False, 0
        return Y.astype(int), known

    X = data.X.copy()
    _, known, Y, mask = damaged(data, damage=hide_first)
    assert not mask[:, 0].any()
    assert (mask[:, 1:] == known[:, 1:]).all()
    assert (mask == Y).all()
    assert (data.X == X).all()


@given(datasets())
def test_a_users_damage_repeats_even_if_it_draws_from_the_global_generator(data):
    def flip(Y):
        return Y ^ (np.random.random(Y.shape) < 0.3)

    assert (damaged(data, damage=flip)[2] == damaged(data, damage=flip)[2]).all()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda Y: None, "not None"),
        (lambda Y: Y.T, r"not the shape \(2, 30\)"),
        (lambda Y: Y * 0.5, "only 0 and 1"),
        (lambda Y: Y - 2, "mark unknown entries"),
        (lambda Y: (Y, "all"), "known must be a matrix of numbers"),
    ],
)
def test_a_wrong_return_value_is_named(function, message):
    with pytest.raises(DataError, match=message):
        damaged(Dataset("toy", np.ones((40, 1)), np.ones((40, 2), int), ["x"], ["a", "b"]), damage=function)


@pytest.mark.parametrize("seed", range(3))
def test_candidates_fill_each_row_up_to_the_count_and_are_nested(seed):
    Y = np.random.default_rng(seed).random((200, 7)) < 0.35
    three, five, nine = (fill_candidates(Y, count, np.random.RandomState(seed)) for count in (3, 5, 9))
    assert three.sum(axis=1).tolist() == [max(3, row.sum()) for row in Y]
    assert five.sum(axis=1).tolist() == [max(5, row.sum()) for row in Y]
    assert ((three >= Y) & (three <= five) & nine).all()


def test_flips_add_absent_labels_at_the_rate_and_are_nested():
    Y = np.random.default_rng(0).random((2000, 10)) < 0.3
    few, many = (flip_negatives(Y, rate, np.random.RandomState(0)) for rate in (0.1, 0.4))
    assert [few[~Y].mean(), many[~Y].mean()] == pytest.approx([0.1, 0.4], abs=0.015)
    assert ((few >= Y) & (few <= many)).all()


def test_shares_of_the_training_rows_are_nested():
    data = replace(make_synthetic(120, 5, 3), train_rows=100)

    def rows(share, repeat=0):
        return split_rows(data, Split("given", repeat=repeat, train_share=share))[0].tolist()

    assert (len(rows(0.07)), len(rows(0.5)), rows(1.0)) == (7, 50, list(range(100)))
    assert set(rows(0.07)) < set(rows(0.5)) != set(rows(0.5, repeat=1))
