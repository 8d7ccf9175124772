import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlrun import DataError, Dataset
from mlrun.protocol.folds import split_rows
from mlrun.protocol.labels import add_false_labels, clear_positives, hidden_labels, make_labels
from mlrun.protocol.settings import Condition, Split

seeds = st.integers(0, 10**6)


def dataset(labels=10, rows=40, **fields):
    Y = (np.random.RandomState(0).random_sample((rows, labels)) < 0.3).astype(int)
    return Dataset("toy", np.zeros((rows, 1)), Y, ["x"], [f"tag{i}" for i in range(labels)], **fields)


@pytest.mark.parametrize(("labels", "share", "hidden"), [(274, 0.1, 28), (100, 0.07, 7), (90, 0.3, 27), (6, 0, 0)])
def test_the_last_labels_are_hidden_by_exact_arithmetic(labels, share, hidden):
    assert hidden_labels(dataset(labels), Split(), Condition(share)).tolist() == list(range(labels - hidden, labels))


def test_a_random_choice_is_drawn_once_per_repeat():
    def drawn(**split):
        return hidden_labels(dataset(50), Split(**split), Condition(0.1, "random")).tolist()

    assert drawn(fold=0) == drawn(fold=3) != drawn(repeat=1)
    assert len(drawn()) == 5


def test_labels_are_hidden_by_name():
    assert hidden_labels(dataset(), Split(), Condition(hide=("tag7", "tag2"))).tolist() == [2, 7]
    with pytest.raises(DataError, match="Did you mean 'tag7'"):
        hidden_labels(dataset(), Split(), Condition(hide=("Tag7",)))


def test_hiding_everything_is_refused():
    with pytest.raises(DataError, match="leaves none"):
        hidden_labels(dataset(1), Split(), Condition(0.1))


@given(seeds, st.sampled_from([0.05, 0.3]))
def test_clearing_is_counted_nested_and_spares_a_labels_last(seed, density):
    Y = np.random.RandomState(seed).random_sample((30, 8)) < density
    before = Y
    for percent in (10, 15, 50, 99):
        cleared = clear_positives(Y, percent / 100, np.random.RandomState(seed))
        assert Y.sum() - cleared.sum() == min((percent * Y.sum() + 50) // 100, Y.sum() - Y.any(axis=0).sum())
        assert (cleared <= before).all()
        assert (cleared.any(axis=0) == Y.any(axis=0)).all()
        before = cleared


def test_clearing_is_spread_over_the_rows():
    kept = clear_positives(np.ones((1000, 4), bool), 0.2, np.random.RandomState(0))
    np.testing.assert_allclose(kept.reshape(4, -1).mean(axis=1), 0.8, atol=0.04)


@given(seeds)
def test_false_labels_are_counted_and_nested(seed):
    Y = before = np.random.RandomState(seed).random_sample((20, 5)) < 0.5
    for count in (1, 2, 3, 9):
        added = add_false_labels(Y, count, np.random.RandomState(seed))
        assert (added.sum(axis=1) == np.minimum(Y.sum(axis=1) + count, 5)).all()
        assert (added >= before).all()
        before = added


@pytest.mark.parametrize("condition", [Condition(0.2, missing_rate=0.3), Condition(0.2, false_labels=2)])
def test_only_training_labels_are_damaged(condition):
    data = dataset()
    train, test = split_rows(data, Split())
    labels = make_labels(data, Split(), condition, train, test)
    assert (labels.Y_test == data.Y[test, :8]).all()
    assert (labels.Y_train != data.Y[train, :8]).any()


def test_candidates_train_and_true_labels_test():
    data = dataset(candidates=np.ones((40, 10), bool))
    train, test = split_rows(data, Split())
    labels = make_labels(data, Split(), Condition(), train, test)
    assert labels.Y_train.all()
    assert (labels.Y_test == data.Y[test]).all()
