"""The trials behind the trust figure."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pytest
from scipy.stats import fisher_exact

from mlrun.data import Dataset, make_synthetic
from mlrun.discovery import Search, trust
from mlrun.discovery.trust import calibrate, chance_of, judge, run_trials
from mlrun.protocol.folds import make_fold
from mlrun.protocol.settings import Split


@pytest.fixture(scope="module")
def data():
    return make_synthetic(600, 200, 12)


def test_trials_never_show_the_search_a_hidden_label_or_a_held_out_row(data, monkeypatch):
    seen, fit = [], trust.fit_finder
    monkeypatch.setattr(trust, "fit_finder", lambda *given, extra: seen.append((*given, extra)) or fit(*given, extra))
    trials = run_trials(data, Search(count=4))[0]
    assert len({trial.label for trial in trials}) == 10
    assert [(search.count + extra, rows.features.n, Y.shape) for search, rows, Y, _, extra in seen] == [
        (6, 400, (400, 10))
    ] * 5
    fold, hidden = make_fold(data, Split(folds=3)), []
    for _, rows, Y, names, _ in seen:
        assert (fold.X_train != rows.features.X).nnz == 0
        shown = [(data.Y[fold.train][:, [label]] == Y).all(axis=0).any() for label in range(12)]
        assert names == list(compress(data.label_names, shown))
        hidden += [name for name, there in zip(data.label_names, shown, strict=True) if not there]
    assert sorted(hidden) == sorted(trial.label for trial in trials)


def test_a_common_label_does_not_come_back_by_covering_everything():
    truth = (np.arange(300) % 2 == 0)[:, None]
    assert judge(np.ones_like(truth), truth, np.ones_like(truth)) == [(0, pytest.approx(2 / 3), False)]


def test_coming_back_agrees_with_fishers_test():
    truth, known, outcomes = np.arange(30) < 10, np.ones((30, 1), dtype=bool), []
    for hits in range(4, 11):
        proposed = (np.arange(30) >= 10 - hits) & (np.arange(30) < 20 - hits)
        luck = fisher_exact([[hits, 10 - hits], [10 - hits, 10 + hits]], alternative="greater").pvalue
        outcomes.append(judge(proposed[:, None], truth[:, None], known)[0][2])
        assert outcomes[-1] == (luck <= 0.01)
    assert set(outcomes) == {True, False}


def test_one_proposal_brings_back_one_label_and_unknown_rows_do_not_count():
    truth = np.tile(np.arange(100)[:, None] < 20, 2)
    known = np.tile((np.arange(100)[:, None] < 20) | (np.arange(100)[:, None] >= 40), 2)
    assert sorted(judge(np.arange(100)[:, None] < 40, truth, known)) == [(0, 0, False), (0, 1, True)]


def test_a_partial_label_set_is_searched_by_its_candidates_alone(data):
    partial = replace(data, candidates=data.Y > 0, Y=np.zeros_like(data.Y))
    assert run_trials(partial, Search())[0] == run_trials(data, Search())[0]


def test_copies_of_rows_do_not_flatter_the_trust():
    """Each row has words of its own, which give its random labels away to a copy alone."""
    random = np.random.default_rng(0)
    X, Y = (random.random((90, 150)) < 0.03).astype(float), (random.random((90, 6)) < 0.25).astype(np.int32)
    X[:, 0] = 1
    once = Dataset("once", X, Y, [f"w{word}" for word in range(150)], list("abcdef"))
    often = replace(once, X=np.tile(X, (6, 1)), Y=np.tile(Y, (6, 1)))
    trials = run_trials(often, Search(count=20))[0]
    assert [each.f1 for each in trials] == [each.f1 for each in run_trials(once, Search(count=20))[0]]
    assert len(trials) == 5
    assert not any(each.back for each in trials)


def test_the_chance_of_a_row_is_how_often_such_rows_were_right():
    margins = np.tile([0.25, 1.75], 1000)
    right = np.random.default_rng(0).random(2000) < np.where(margins > 1, 0.9, 0.4)
    assert chance_of(np.array([0.25, 1.75]), calibrate(margins, right)) == pytest.approx([0.4, 0.9], abs=0.04)
