from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlrun import Dataset
from mlrun.data import make_synthetic
from mlrun.protocol.folds import split_rows
from mlrun.protocol.settings import Split


def held_out(data, **split):
    split = Split(**{"kind": "stratified"} | split)
    return [split_rows(data, replace(split, fold=fold))[1] for fold in range(split.folds)]


@given(st.integers(7, 60), st.integers(2, 7), st.sampled_from([0, 0.05, 0.5, 1]), st.integers(0, 99))
def test_folds_partition_the_rows_and_share_out_the_rarest_label(rows, folds, density, seed):
    Y = np.random.RandomState(seed).random_sample((rows, 4)) < density
    parts = held_out(Dataset("toy", np.arange(rows)[:, None] + 1.0, Y, ["x"], list("abcd")), folds=folds, seed=seed)
    assert sorted(np.concatenate(parts)) == list(range(rows))
    assert min(map(len, parts)) > 0
    counts = Y.sum(axis=0)
    rarest = counts == min(counts[counts > 0], default=0)
    assert np.ptp([Y[part].sum(axis=0) for part in parts], axis=0)[rarest].min() <= 1


def test_folds_repeat_from_the_seed():
    def first(**split):
        return held_out(make_synthetic(40, 20, 5), **split)[0].tolist()

    assert first() == first() == [1, 3, 7, 22, 25, 26, 27, 39]
    assert first(seed=1) != first() != first(repeat=1)


def test_labels_are_as_even_as_under_iterative_stratification():
    peer = pytest.importorskip("iterstrat.ml_stratifiers").MultilabelStratifiedKFold
    data = make_synthetic(400, 80, 30)

    def unevenness(parts):
        return np.abs([data.Y[part].mean(axis=0) / data.Y.mean(axis=0) - 1 for part in parts]).mean()

    theirs = [[test for _, test in peer(5, shuffle=True, random_state=i).split(data.Y, data.Y)] for i in range(8)]
    ours, plain = ([held_out(data, kind=kind, seed=i) for i in range(8)] for kind in ("stratified", "kfold"))
    ours, theirs, plain = (np.mean([unevenness(parts) for parts in drawn]) for drawn in (ours, theirs, plain))
    assert ours < 1.05 * theirs < plain / 2
