"""The estimator: its algebra against plain versions, what it recovers, and the data that it must survive."""

import pickle

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from mlrun import load_dataset
from mlrun.data import make_synthetic
from mlrun.methods import BR, Discover
from mlrun.methods.discover.candidates import MOST_ANCHORS, Candidates, smoothing_penalty
from mlrun.methods.discover.estimator import logistic_weights
from mlrun.methods.numerics.features import Features
from mlrun.metrics.discovery import agreement, match, matched_mean
from mlrun.protocol.folds import make_fold
from mlrun.protocol.labels import make_labels
from mlrun.protocol.settings import Condition, Split


def task(name, condition, split):
    data = load_dataset(name)
    fold = make_fold(data, split)
    labels = make_labels(data, split, condition, fold.train, fold.test)
    return fold, labels.Y_train, data.Y[fold.test][:, labels.hidden]


def found(model, X, hidden):
    scores = model.discovered_scores(X)
    return agreement(hidden, scores, scores > model.discovered_thresholds_)


@pytest.fixture(scope="module")
def planted():
    return task("synthetic", Condition(0.2, "random", 0.1), Split(repeat=3))


def test_recovers_the_planted_labels(planted):
    fold, Y, hidden = planted
    model = Discover(n_unobserved=hidden.shape[1], random_state=0).fit(fold.X_train, Y)
    result = found(model, fold.X_test, hidden)
    assert matched_mean(result.average_precision) > 0.8
    assert result.f1[match(result.f1)].min() > 0.4


def test_counts_the_planted_labels(planted):
    fold, Y, hidden = planted
    model = Discover(random_state=0).fit(fold.X_train, Y)
    assert abs(model.n_unobserved_ - hidden.shape[1]) <= 1
    assert model.discovered_scores(fold.X_test).shape == (len(hidden), model.n_unobserved_)


def test_never_counts_more_new_labels_than_there_are_observed_ones():
    data = make_synthetic(300, 200, 2)
    assert Discover(random_state=0).fit(normalize(data.X), data.Y[:, 1:]).n_unobserved_ == 1


def test_proposes_nothing_when_each_feature_is_shuffled(planted):
    fold, Y, _ = planted
    shuffled = np.random.default_rng(0).permuted(fold.X_train.toarray(), axis=0)
    model = Discover(random_state=0).fit(shuffled, Y)
    assert model.discovered_scores(shuffled).shape == (len(Y), 0)


def test_the_order_of_features_and_their_storage_change_nothing(planted):
    fold, Y, _ = planted
    order = np.random.default_rng(0).permutation(fold.X_train.shape[1])
    model = Discover(n_unobserved=5, random_state=0)
    weights = clone(model).fit(fold.X_train, Y).discovered_weights()
    reordered = model.fit(fold.X_train.toarray()[:, order], Y).discovered_weights()
    np.testing.assert_allclose(reordered, weights[:, order], atol=1e-8)


def test_observed_labels_get_ridge_and_a_pickle_keeps_everything(planted):
    fold, Y, _ = planted
    model = Discover(n_unobserved=2, alpha=3.0, random_state=0).fit(fold.X_train, Y)
    copy = pickle.loads(pickle.dumps(model))
    expected = BR(alpha=3.0).fit(fold.X_train, Y).decision_function(fold.X_test)
    np.testing.assert_allclose(copy.decision_function(fold.X_test), expected)
    np.testing.assert_array_equal(copy.discovered_scores(fold.X_test), model.discovered_scores(fold.X_test))


def test_finds_a_label_in_the_lower_tail_of_a_measurement():
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 20))
    Y = np.eye(12, dtype=bool)[X[:, :12].argmin(axis=1)]
    model = Discover(n_unobserved=1, random_state=0).fit(X, np.delete(Y, 4, axis=1))
    assert model.discovered_weights()[0].argmin() == 4
    assert found(model, X, Y[:, [4]]).f1[0, 0] > 0.4


def test_gram_algebra_equals_correlations_of_fitted_scores(planted):
    fold, Y, _ = planted
    X = fold.X_train[:, (fold.X_train > 0).sum(axis=0) > 1]
    candidates, d = Candidates(Features(X), Y), X.shape[1]
    seeds = candidates.seeds(np.arange(d + Y.shape[1]))
    np.testing.assert_array_equal(seeds, np.hstack([X.toarray(), Y]))
    scores = Ridge(alpha=smoothing_penalty(Features(X))).fit(X.toarray(), seeds).predict(X.toarray())
    correlation = np.corrcoef(scores.T, Y.T)
    np.testing.assert_allclose(candidates.similarity(7), correlation[7, : seeds.shape[1]], atol=1e-8)
    np.testing.assert_allclose(candidates.quality[:d], correlation[:d, seeds.shape[1] :].clip(0) ** 2, atol=1e-8)


def test_evidence_knows_nothing_of_the_labels_left_out(planted):
    fold, Y, _ = planted
    features, kept = Features(fold.X_train), np.arange(Y.shape[1]) % 3 > 0
    masked = Candidates(features, Y).evidence(kept)
    removed = Candidates(features, Y[:, kept]).evidence(np.ones(kept.sum(), dtype=bool))
    for ours, theirs in zip(masked, removed, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_newton_reaches_the_penalised_optimum():
    random = np.random.default_rng(0)
    A, prior, penalty = random.normal(size=(200, 3)), np.array([3.0, 0, -3]), np.array([2.0, 1, 0.1])
    target = expit(A @ [1, -2, 0.5]) * random.random(200)

    def objective(w):
        return (np.logaddexp(0, A @ w) - target * (A @ w)).sum() + (penalty * (w - prior) ** 2).sum() / 2

    expected = optimize.minimize(objective, prior).x
    np.testing.assert_allclose(logistic_weights(A, target, prior, penalty), expected, atol=1e-4)


def awkward_cases():
    random = np.random.default_rng(0)
    X, Y = random.poisson(0.1, (40, 30)).astype(float), random.random((40, 4)) < 0.3
    return {
        "constant labels": (X, np.column_stack([Y, np.ones(40), np.zeros(40)])),
        "no positives": (X, np.zeros((40, 3))),
        "only positives": (X, np.ones((40, 3))),
        "one label": (X, Y[:, :1]),
        "empty rows": (X * (np.arange(40) % 2)[:, None], Y),
        "no features set": (np.zeros((40, 5)), Y),
        "constant features": (np.full((40, 5), 0.1), Y),
        "duplicate rows": (np.tile(X[:2], (20, 1)), Y),
        "wide and dense": (random.normal(size=(12, 60)), Y[:12]),
        "signed and sparse": (X * random.choice([-1, 1], X.shape), Y),
        "large values": (X * 1e9, Y),
        "small values": (X * 1e-9, Y),
        "one feature": (random.normal(size=(40, 1)), Y),
        "one row": (X[:1], Y[:1]),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("companions", [True, False])
@pytest.mark.parametrize("count", [0, 3, 200, "auto"])
@pytest.mark.parametrize("case", awkward_cases())
def test_survives(case, count, companions):
    X, Y = awkward_cases()[case]
    model = Discover(n_unobserved=count, companions=companions, random_state=0).fit(X, Y)
    scores = model.discovered_scores(X)
    assert count in ("auto", model.n_unobserved_)
    assert scores.shape == (len(Y), model.n_unobserved_)
    assert np.isfinite(scores - model.discovered_thresholds_).all()


def test_wide_features_are_cut_to_the_most_frequent_anchors(monkeypatch):
    monkeypatch.setattr("mlrun.methods.discover.candidates.MOST_ANCHORS", 100)
    random = np.random.default_rng(0)
    X = sparse.random_array((150, 50 * MOST_ANCHORS), density=0.002, rng=random, format="csr")
    Y = random.random((150, 5)) < 0.2
    assert Candidates(Features(X), Y).n_anchors == 100
    assert Discover(n_unobserved=2, random_state=0).fit(X, Y).discovered_weights().shape == (2, X.shape[1])


def test_cooking_tags_come_back_under_their_own_names(mirror):
    fold, Y, hidden = task("stackex-cooking", Condition(0.1, "last", 0.1), Split())
    model = Discover(n_unobserved=40, random_state=0).fit(fold.X_train, Y)
    f1 = found(model, fold.X_test, hidden).f1
    proposals, tags = match(f1)
    back = proposals[f1[proposals, tags] >= 0.4]
    names = {fold.feature_names[index] for index in model.discovered_weights()[back].argmax(axis=1)}
    assert names >= {"tea", "wine", "yeast", "tomato", "turkey", "vanilla", "sugar"}
