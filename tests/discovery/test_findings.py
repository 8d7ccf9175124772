"""Proposals and the trust figure."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pytest
from scipy.stats import fisher_exact

from mlrun import DataError
from mlrun.data import make_synthetic
from mlrun.discovery import Search, explore, trust
from mlrun.discovery.search import top_features
from mlrun.discovery.trust import judge, run_trials
from mlrun.protocol import Split, make_fold


@pytest.fixture(scope="module")
def data():
    return make_synthetic(600, 200, 12)


def shuffled(data):
    return replace(data, X=np.random.default_rng(0).permuted(data.X.toarray(), axis=0))


def test_a_complete_scheme_gets_no_proposals_and_high_trust(data):
    findings = explore(data)
    assert findings.proposals == []
    assert findings.trust > 0.8


@pytest.mark.parametrize("search", [Search(), Search(count=10), Search(method="mcul", count=3)], ids=repr)
def test_shuffled_features_earn_no_trust_and_suggest_no_changes(data, search):
    findings = explore(shuffled(data), search)
    assert findings.trust == 0
    assert findings.missing == findings.wrong == []


def test_trials_never_show_the_search_a_hidden_label_or_a_held_out_row(data, monkeypatch):
    seen, fit = [], trust.fit_finder
    monkeypatch.setattr(trust, "fit_finder", lambda *given, extra: seen.append((*given, extra)) or fit(*given, extra))
    trials = run_trials(data, Search(count=4))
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


def test_an_unknown_method_is_refused():
    with pytest.raises(DataError, match="not 'Discover'"):
        Search(method="Discover")


def test_a_common_label_does_not_come_back_by_covering_everything():
    truth = (np.arange(300) % 2 == 0)[:, None]
    scores, back = judge(np.ones_like(truth), truth, np.ones_like(truth))
    assert scores[0] == pytest.approx(2 / 3)
    assert not back[0]


def test_coming_back_agrees_with_fishers_test():
    truth, known, outcomes = np.arange(30) < 10, np.ones((30, 1), dtype=bool), []
    for hits in range(4, 11):
        proposed = (np.arange(30) >= 10 - hits) & (np.arange(30) < 20 - hits)
        luck = fisher_exact([[hits, 10 - hits], [10 - hits, 10 + hits]], alternative="greater").pvalue
        outcomes.append(judge(proposed[:, None], truth[:, None], known)[1][0])
        assert outcomes[-1] == (luck <= 0.01)
    assert set(outcomes) == {True, False}


def test_one_proposal_brings_back_one_label_and_unknown_rows_do_not_count():
    truth = np.tile(np.arange(100)[:, None] < 20, 2)
    known = np.tile((np.arange(100)[:, None] < 20) | (np.arange(100)[:, None] >= 40), 2)
    scores, back = judge(np.arange(100)[:, None] < 40, truth, known)
    assert sorted(scores) == [0, 1]
    assert back.sum() == 1


def test_measurements_are_named_with_their_direction():
    weights, signed = np.array([1.0, -2.0, -3.0]), np.array([True, True, False])
    assert list(top_features(weights, ["age", "pulse", "tea"], signed, 3).values()) == ["low pulse", "high age"]


def test_a_partial_label_set_is_searched_by_its_candidates_alone(data):
    partial = replace(data, candidates=data.Y > 0, Y=np.zeros_like(data.Y))
    assert run_trials(partial, Search()) == run_trials(data, Search())


def test_one_label_leaves_trust_unmeasured(data):
    assert explore(replace(data, Y=data.Y[:, :1], label_names=data.label_names[:1])).trust is None


def test_too_little_data_is_refused(data):
    with pytest.raises(DataError, match="at least 20 rows"):
        explore(make_synthetic(19, 40, 4))
    with pytest.raises(DataError, match="No row of synthetic has a label"):
        explore(replace(data, Y=np.zeros_like(data.Y)))
