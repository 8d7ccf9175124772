"""Telling a backlog from rows that no tag fits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mlrun import DataError, load_dataset
from mlrun.data import make_synthetic
from mlrun.discovery.untagged import settle_untagged

DATA = make_synthetic(600, 200, 12)


def with_labels(Y, **more):
    return replace(DATA, Y=Y, label_names=DATA.label_names[: Y.shape[1]], **more)


def blanked(share, seed=0):
    return with_labels(DATA.Y * (np.random.default_rng(seed).random((600, 1)) > share))


@pytest.mark.parametrize("share", [0.1, 0.6, 0.9])
def test_rows_that_lost_their_tags_become_unknown(share):
    data, line = settle_untagged(blanked(share))
    assert np.array_equal(data.known.all(axis=1), data.Y.any(axis=1))
    assert np.array_equal(data.known.any(axis=1), data.Y.any(axis=1))
    assert "not yet tagged" in line


@pytest.mark.parametrize("tags", [1, 2, 5])
def test_rows_that_no_tag_fits_stay_negative(tags):
    data, line = settle_untagged(with_labels(DATA.Y[:, :tags]))
    assert data.known is None
    assert "--untagged unknown" in line


def test_a_backlog_with_words_of_its_own_is_still_one():
    data, newer = make_synthetic(600, 300, 30), np.arange(600) >= 300
    X = data.X.toarray()
    X[:, -1] = 2 * newer
    assert settle_untagged(replace(data, X=X, Y=data.Y * ~newer[:, None]))[0].known is not None


def test_a_few_rows_that_repeat():
    table = pd.DataFrame({"text": ["flat bread", "leaking pipe", "good day"], "tags": ["baking", "plumbing", ""]})
    assert settle_untagged(load_dataset(pd.concat([table] * 20, ignore_index=True)))[0].known is None


def test_the_choice_overrides_the_data_and_unknown_entries_stay_unknown():
    assert settle_untagged(blanked(0.6), "negative")[0].known is None
    known = np.random.default_rng(0).random((600, 2)) < 0.9
    data, line = settle_untagged(with_labels(DATA.Y[:, :2] * known, known=known), "unknown")
    assert np.array_equal(data.known, known & data.Y.any(axis=1, keepdims=True))
    assert "--untagged" not in line
    with pytest.raises(DataError, match="auto, unknown or negative"):
        settle_untagged(DATA, "absent")


def test_nothing_is_said_when_every_row_is_tagged():
    data = with_labels(np.ones((600, 2), np.int32))
    assert settle_untagged(data) == (data, "")
