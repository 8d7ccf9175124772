"""Stack as a whole: what it learns, what it promises of its scores, and its stored form."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.special import logit
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from mlrun.arrays import dense
from mlrun.data import make_synthetic
from mlrun.methods import BR, Stack
from mlrun.methods.stack import estimator, evidence, labels
from mlrun.methods.stack.evidence import NamedFeatures
from mlrun.methods.stack.network import Network, Sample
from mlrun.metrics import average_precision, ranking_loss
from tests.methods.partial_cases import AWKWARD, problem

RELEASED = Path(__file__).with_name("released")  # written by commit 8a81612, and never again


def tagged(kind, n=500):
    data = make_synthetic(n, 120, 12)
    counts, Y = sparse.csr_array(data.X), data.Y > 0
    vectors = normalize(counts) @ np.random.default_rng(0).standard_normal((120, 30))
    return {"words": counts, "measurements": vectors, "both": sparse.hstack([counts, vectors], format="csr")}[kind], Y


def many_labels(patch, shortlist=8):
    patch.setattr(labels, "MANY_LABELS", 0)
    patch.setattr(evidence, "SHORTLIST", shortlist)


@pytest.fixture(scope="module", params=["words", "measurements", "both", "both, no rows", "both, shortlist"])
def fitted(request):
    X, Y = tagged(request.param.partition(",")[0])
    with pytest.MonkeyPatch.context() as patch:
        if "shortlist" in request.param:
            many_labels(patch)
        return Stack(keep_rows="no rows" not in request.param).fit(X[:350], Y[:350]), X, Y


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


def test_a_second_fit_is_the_same_even_from_a_sparse_y_and_with_no_room_to_cache(fitted, monkeypatch):
    model, X, Y = fitted
    monkeypatch.setattr(estimator, "_CACHE_BYTES", 0)
    if model.evidence_.shortlist_size:
        many_labels(monkeypatch)
    again = Stack(keep_rows=model.keep_rows).fit(X[:350], sparse.csr_array(Y[:350]))
    assert np.array_equal(again.confidences_, model.confidences_)
    assert again.threshold_ == model.threshold_
    assert again.fit(X[:50], Y[:50]).confidences_.shape == (50, 12)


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
    damaged += [arrays | {key: value[:-1]} for key, value in arrays.items() if value.ndim and value.size]
    for each in damaged:
        with pytest.raises(ValueError, match="not a Stack model"):
            Stack.from_arrays(each)


@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("keep_rows", [True, False])
def test_awkward_data_can_be_stored(case, keep_rows, monkeypatch):
    X, Y = AWKWARD[case]
    if not keep_rows:
        many_labels(monkeypatch, 2)
    model = Stack(keep_rows=keep_rows).fit(X, Y)
    assert np.isfinite(model.confidences_).all()
    loaded = Stack.from_arrays(model.to_arrays())
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert np.array_equal(loaded.classes_, model.classes_)


@pytest.mark.parametrize("kind", ["words", "measurements"])
@pytest.mark.parametrize("rate", [0.03, 0.3])
@pytest.mark.parametrize(("copies", "keep_rows"), [(1, True), (3, True), (2, False)])
def test_confidences_cannot_see_labels_that_are_noise(kind, rate, copies, keep_rows):
    rows = np.tile(np.arange(300), copies)
    X, Y = tagged(kind, n=300)[0][rows], (np.random.default_rng(0).random((300, 40)) < rate)[rows]
    # The labels' frequencies alone give about 0.6 at the lower rate.
    assert roc_auc_score(Y.ravel(), Stack(keep_rows=keep_rows).fit(X, Y).confidences_.ravel()) < 0.6


def test_what_the_release_stored_predicts_the_same():
    expected = np.load(RELEASED / "expected.npz")
    pickled = pickle.loads(gzip.decompress((RELEASED / "stack.pickle.gz").read_bytes()))
    assert np.array_equal(pickled.confidences_, expected["confidences"])
    loaded = Stack.from_arrays(np.load(RELEASED / "arrays.npz"))
    for model in (pickled, loaded, Stack.from_arrays(pickled.to_arrays()), Stack.from_arrays(loaded.to_arrays())):
        np.testing.assert_allclose(model.predict_proba(expected["X"]), expected["scores"], atol=1e-6)
        assert np.array_equal(model.predict(expected["X"]), expected["predicted"])


def test_a_shortlist_ranks_nearly_as_well_and_the_other_labels_follow_it_in_order(monkeypatch):
    data = make_synthetic(700, 300, 40)
    X, Y, test = data.X[:500], data.Y[:500], slice(500, None)
    whole = Stack().fit(X, Y)
    many_labels(monkeypatch, 10)
    model = Stack().fit(X, Y)
    assert model.score(data.X[test], data.Y[test]) > whole.score(data.X[test], data.Y[test]) - 0.015
    assert model.held_out_.nnz == 500 * 10
    on_list = model.held_out_.toarray() > 0
    assert np.array_equal(model.confidences_.argsort(axis=1).argsort(axis=1) >= 30, on_list)
    scores = model.predict_proba(data.X[test])
    below = scores.argsort(axis=1).argsort(axis=1) < 30
    assert roc_auc_score(data.Y[test][below], scores.argsort(axis=1).argsort(axis=1)[below]) > 0.6
    dense_parts = [name for name, array in model.to_arrays().items() if array.ndim == 2 and 40 in array.shape]
    assert not dense_parts


@pytest.mark.parametrize("kind", ["words", "measurements"])
def test_without_rows_no_array_is_as_long_as_the_data_or_points_at_a_row(kind):
    X, Y = tagged(kind, n=211)
    Y = np.column_stack([Y, np.arange(211) == 0])  # the mean of this label's rows would be a row
    model = Stack(keep_rows=False).fit(X, Y)
    views = model.evidence_.words or model.evidence_.measurements
    rows = normalize(dense(views.scaling.apply(X)))
    for name, array in model.to_arrays().items():
        assert 211 not in array.shape and 212 not in array.shape, name
        for vectors in (array, array.T):
            if vectors.ndim == 2 and vectors.shape[1] == rows.shape[1]:
                assert (normalize(vectors) @ rows.T).max() < 0.99, name


@pytest.mark.parametrize("kind", ["words", "measurements"])
def test_without_rows_two_labels_that_differ_by_one_row_do_not_give_its_values(kind):
    X, Y = tagged(kind, n=211)
    Y = np.column_stack([Y, np.arange(211) < 20, np.arange(211) < 21])
    model = Stack(keep_rows=False).fit(X, Y)
    row = dense((model.evidence_.words or model.evidence_.measurements).scaling.apply(X))[20]
    by_label = [array for array in model.to_arrays().values() if array.shape == (len(row), Y.shape[1])]
    assert by_label
    for array in by_label:
        assert not np.isclose(array[:, -1] - array[:, -2], row, atol=1e-5)[row != 0].any()


def test_a_name_speaks_for_a_label_that_the_features_say_nothing_about():
    X, Y = tagged("words")
    random = np.random.default_rng(0)
    Y = np.column_stack([Y, random.random((500, 6)) < 0.03])
    matches = sparse.csr_array((Y & (random.random(Y.shape) < 0.7) | (random.random(Y.shape) < 0.01)).astype("f"))
    features, test = NamedFeatures(X, [matches]), np.arange(350, 500)
    model = Stack().fit(features.rows(np.arange(350)), Y[:350])
    scores = model.predict_proba(features.rows(test))
    assert roc_auc_score(Y[test, 12:].ravel(), scores[:, 12:].ravel()) > 0.75
    assert np.array_equal(Stack.from_arrays(model.to_arrays()).predict_proba(features.rows(test)), scores)
    with pytest.raises(ValueError, match="labels' names"):
        model.predict_proba(X)


def test_rows_without_any_known_label_teach_nothing_and_are_scored_as_new():
    X, Y = tagged("words")
    labelled = np.arange(500) % 3 > 0
    model, without = Stack().fit(X, Y, np.tile(labelled[:, None], 12)), Stack().fit(X[labelled], Y[labelled])
    assert np.array_equal(model.confidences_[labelled], without.confidences_)
    np.testing.assert_allclose(model.confidences_[~labelled], without.predict_proba(X[~labelled]), atol=1e-5)
    assert model.threshold_ == without.threshold_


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
