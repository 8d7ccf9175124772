"""One whole search."""

from dataclasses import replace

import numpy as np
import pytest

from mlrun import DataError
from mlrun.data import Dataset, make_synthetic
from mlrun.discovery import Search, explore
from mlrun.discovery.findings import Evidence
from mlrun.discovery.inputs import SearchRows
from mlrun.discovery.search import top_features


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


def test_an_unknown_method_is_refused():
    with pytest.raises(DataError, match="not 'Discover'"):
        Search(method="Discover")


def test_measurements_are_named_with_their_direction():
    weights, signed = np.array([1.0, -2.0, -3.0]), np.array([True, True, False])
    assert list(top_features(weights, ["age", "pulse", "tea"], signed, 3).values()) == ["low pulse", "high age"]


def test_one_label_leaves_trust_unmeasured(data):
    assert explore(replace(data, Y=data.Y[:, :1], label_names=data.label_names[:1])).trust is None


def test_too_little_data_is_refused(data):
    with pytest.raises(DataError, match="at least 20 rows"):
        explore(make_synthetic(19, 40, 4))
    with pytest.raises(DataError, match="No row of synthetic has a label"):
        explore(replace(data, Y=np.zeros_like(data.Y)))


def test_a_backlog_counts_as_if_its_rows_were_not_there_and_stays_out_of_the_review():
    data = make_synthetic()
    lost = replace(data, Y=data.Y[:, 3:], label_names=data.label_names[3:])
    is_tagged = (np.arange(len(data.Y)) % 2 == 0) & lost.Y.any(axis=1)
    blanked = replace(lost, Y=lost.Y * is_tagged[:, None])
    ours, deleted = explore(blanked), explore(replace(lost, X=lost.X[is_tagged], Y=lost.Y[is_tagged]))
    assert "not yet tagged" in ours.untagged
    assert ours.trials == deleted.trials
    assert [each.name for each in ours.proposals] == [each.name for each in deleted.proposals]
    assert is_tagged[ours.proposals[0].rows].all()
    in_backlog = np.flatnonzero((ours.margins[:, 0] > 0) & ~is_tagged)
    assert data.Y[in_backlog, :3].sum(axis=0).max() > 0.8 * len(in_backlog) > 10
    assert all(is_tagged[each.row] for each in ours.missing)
    assert explore(blanked, Search(untagged="negative")).trials != ours.trials


def test_lost_labels_are_found_where_every_row_has_a_label():
    data = make_synthetic()
    rows = data.Y[:, 3:].any(axis=1)
    proposals = explore(replace(data, X=data.X[rows], Y=data.Y[rows, 3:], label_names=data.label_names[3:])).proposals
    assert sorted(data.Y[rows][each.rows].sum(axis=0).argmax() for each in proposals) == [0, 1, 2]


def test_copies_of_rows_do_not_vouch_for_random_labels(data):
    noise = shuffled(data)
    findings = explore(replace(noise, X=np.tile(noise.X[:150], (3, 1)), Y=np.tile(noise.Y[:150], (3, 1))))
    assert findings.trust == 0
    assert findings.missing == findings.wrong == []


def test_evidence_names_measurements_with_their_direction():
    random = np.random.default_rng(0)
    X, rows = random.normal(size=(200, 3)), np.arange(40)
    X[rows] += 3, -3, 0
    prepared = SearchRows(Dataset("d", X, np.zeros((200, 1)), ["age", "pulse", "size"], ["ill"]))
    evidence = Evidence(prepared.preparation.X, prepared)
    assert sorted(evidence.speaking_for(0, evidence.profile(rows))) == ["high age", "low pulse"]
    assert sorted(evidence.speaking_against(100, evidence.profile(rows))) == ["high pulse", "low age"]
