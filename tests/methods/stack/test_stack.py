"""Stack as a whole: what it learns, what it promises of its scores, and its stored form."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.special import logit
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from mlrun.data import make_synthetic
from mlrun.methods import BR, Stack
from mlrun.methods.stack import estimator
from mlrun.methods.stack.network import Network, Sample
from mlrun.metrics import average_precision, ranking_loss
from tests.methods.partial_cases import AWKWARD, problem


def tagged(kind, n=500):
    data = make_synthetic(n, 120, 12)
    counts, Y = sparse.csr_array(data.X), data.Y > 0
    vectors = normalize(counts) @ np.random.default_rng(0).standard_normal((120, 30))
    return {"words": counts, "measurements": vectors, "both": sparse.hstack([counts, vectors], format="csr")}[kind], Y


@pytest.fixture(scope="module", params=["words", "measurements", "both"])
def fitted(request):
    X, Y = tagged(request.param)
    return Stack().fit(X[:350], Y[:350]), X, Y


def test_it_ranks_as_well_as_the_best_ridge_and_gives_probabilities(fitted):
    model, X, Y = fitted
    unit = normalize(X)
    ridge = max(BR(alpha=alpha).fit(unit[:350], Y[:350]).score(unit[350:], Y[350:]) for alpha in (0.1, 1, 10))
    probabilities = model.predict_proba(X[350:])
    assert average_precision(Y[350:], probabilities) > ridge - 0.01
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    assert probabilities.mean() == pytest.approx(Y[350:].mean(), rel=0.15)


def test_a_rows_scores_do_not_depend_on_the_other_rows_or_on_storage(fitted):
    model, X, _ = fitted
    together, order = model.predict_proba(X), np.random.default_rng(0).permutation(500)[:300]
    assert np.array_equal(model.predict_proba(X[order]), together[order])
    assert np.array_equal(np.vstack([model.predict_proba(X[[row]]) for row in range(20)]), together[:20])
    assert np.array_equal(model.predict_proba(sparse.csr_array(X).toarray()), together)


def test_a_second_fit_is_the_same_even_with_no_room_to_cache(fitted, monkeypatch):
    model, X, Y = fitted
    monkeypatch.setattr(estimator, "_CACHE_BYTES", 0)
    assert np.array_equal(Stack().fit(X[:350], Y[:350]).confidences_, model.confidences_)


def test_plain_arrays_give_the_same_model(fitted, tmp_path):
    model, X, _ = fitted
    np.savez(tmp_path / "model.npz", **model.to_arrays())
    with np.load(tmp_path / "model.npz", allow_pickle=False) as arrays:
        loaded = Stack.from_arrays(arrays)
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert np.array_equal(loaded.predict(X), model.predict(X))


def test_damaged_arrays_are_refused(fitted):
    arrays = fitted[0].to_arrays()
    damaged = [{key: value for key, value in arrays.items() if key != lost} for lost in arrays]
    damaged += [
        arrays | {key: value + 10**6}
        for key, value in arrays.items()
        if value.size and key.endswith(("indices", "format"))
    ]
    damaged += [
        arrays | {key: value[:-1]}
        for key, value in arrays.items()
        if value.ndim and value.size and not key.endswith("leverage")  # which only training rows need
    ]
    for each in damaged:
        with pytest.raises(ValueError, match="not a Stack model"):
            Stack.from_arrays(each)


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_can_be_stored(case):
    X, Y = AWKWARD[case]
    model = Stack().fit(X, Y)
    assert np.isfinite(model.confidences_).all()
    loaded = Stack.from_arrays(model.to_arrays())
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert np.array_equal(loaded.classes_, model.classes_)


@pytest.mark.parametrize("kind", ["words", "measurements"])
@pytest.mark.parametrize("rate", [0.03, 0.3])
def test_confidences_cannot_see_labels_that_are_noise(kind, rate):
    X, _ = tagged(kind, n=300)
    Y = np.random.default_rng(0).random((300, 40)) < rate
    assert roc_auc_score(Y.ravel(), Stack().fit(X, Y).confidences_.ravel()) < 0.57


def test_confidences_find_false_labels():
    X, Y = tagged("words")
    given = Y | (np.random.default_rng(0).random(Y.shape) < 0.1)
    model = Stack().fit(X, given)
    assert roc_auc_score(Y[given], model.confidences_[given]) > 0.85
    assert 0.06 < model.networks_[0].mistakes < 0.11
    assert Stack().fit(X, Y).networks_[0].mistakes < 0.01


@pytest.mark.parametrize("kind", ["words", "measurements"])
def test_unknown_entries_are_not_taken_for_absent(kind):
    X, Y = tagged(kind)
    known = np.random.default_rng(0).random((350, 12)) < np.tile([0.3, 1], 6)
    masked, cleared = Stack().fit(X[:350], Y[:350], known), Stack().fit(X[:350], Y[:350] & known)
    scores = masked.predict_proba(X[350:])
    assert ranking_loss(Y[350:], scores) < ranking_loss(Y[350:], cleared.predict_proba(X[350:]))
    assert scores[:, ::2].mean() == pytest.approx(Y[350:, ::2].mean(), rel=0.3)


def test_labels_never_seen_or_never_known_rank_last():
    X, Y = problem()
    Y, known = np.column_stack([Y, np.zeros((60, 2), bool)]), np.tile([True] * 5 + [False], (60, 1))
    scores = Stack().fit(X, Y, known).predict_proba(X)
    assert scores[:, 4:].max() < 0.01 < scores[:, :4].mean()


def test_twenty_rows_and_one_label_are_enough():
    for seed in range(5):
        X, Y = problem(n=220, d=3, q=1, seed=seed)
        assert roc_auc_score(Y[20:], Stack().fit(X[:20], Y[:20]).predict_proba(X[20:])) > 0.8


@pytest.mark.parametrize("mistakes", [0.0, 0.3])
def test_the_networks_gradients(mistakes):
    random = np.random.default_rng(0)
    inputs, positive, sampled = random.standard_normal((40, 3)), random.random(40) < 0.3, 1 + random.random(40)

    def network(weights):
        return Network(np.zeros(3), weights[:24].reshape(4, 6), weights[24:], np.array(mistakes))

    def loss(weights):
        log_odds = logit(network(weights).probabilities(inputs)) + np.log(sampled)
        return np.mean(np.logaddexp(0, log_odds) - positive * log_odds)

    weights = random.standard_normal(29) / 2
    first, second = network(weights).gradients(Sample(np.column_stack([inputs, np.ones(40)]), positive, sampled))
    np.testing.assert_allclose(np.append(first, second), approx_fprime(weights, loss), atol=1e-5)
