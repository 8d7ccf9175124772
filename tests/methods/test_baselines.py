import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge as SkRidge
from sklearn.preprocessing import normalize

from mlrun import load_dataset
from mlrun.arrays import compact, dense
from mlrun.methods import BR, ECC, MLkNN, mlknn
from mlrun.methods.numerics import ridge
from mlrun.methods.numerics.features import Cache, Features
from mlrun.methods.numerics.neighbours import nearest
from tests.methods.partial_cases import SHAPES, problem


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("way", ["spectrum", "factor", "iterate", "choose"])
def test_br_and_its_path_equal_ridge(shape, way, monkeypatch):
    monkeypatch.setattr(ridge, "LABELS", 3)
    if way != "spectrum":
        monkeypatch.setattr(ridge, "SMALL", 0)
    if way in ("factor", "iterate"):
        monkeypatch.setattr(ridge.Ridge, "_iterating_is_cheaper", lambda self, alpha: way == "iterate")
    X, Y = problem(**SHAPES[shape])
    path = BR()._path(Features(compact(X[10:])), Y[10:] > 0, None, Features(compact(X[:10])))
    for alpha in (0.01, 30):
        expected = SkRidge(alpha).fit(dense(X)[10:], Y[10:]).predict(dense(X)[:10])
        np.testing.assert_allclose(BR(alpha=alpha).fit(X[10:], Y[10:]).decision_function(X[:10]), expected, atol=1e-7)
        np.testing.assert_allclose(path({"alpha": alpha}), expected, atol=1e-7)


def test_ridge_iterates_for_few_labels_and_factorises_for_many():
    features = Features(sparse.random_array((3100, 4000), density=0.002, format="csr", rng=0))
    assert ridge.Ridge(features, np.zeros((3100, 5), bool))._iterating_is_cheaper(1.0)
    assert not ridge.Ridge(features, np.zeros((3100, 3000), bool))._iterating_is_cheaper(1.0)


def chain_of_ridges(X, Y, X_test, order, alpha):
    scores = np.zeros((len(X_test), Y.shape[1]))
    for link, label in enumerate(order):
        model = SkRidge(alpha).fit(np.hstack([X, Y[:, order[:link]]]), Y[:, label])
        scores[:, label] = model.predict(np.hstack([X_test, scores[:, order[:link]] > 0.5]))
    return scores


@pytest.mark.parametrize("shape", SHAPES)
def test_ecc_equals_a_ridge_per_link_and_differs_from_br(shape):
    X, Y = problem(**SHAPES[shape])
    model = ECC(alpha=0.3, n_chains=3, random_state=0).fit(X[10:], Y[10:])
    chains = [chain_of_ridges(dense(X)[10:], Y[10:], dense(X), order, 0.3) for order in model.orders_]
    np.testing.assert_allclose(model.decision_function(X), np.mean(chains, axis=0), atol=1e-8)
    assert abs(model.decision_function(X) - BR(alpha=0.3).fit(X[10:], Y[10:]).decision_function(X)).max() > 0.001


def test_ecc_scores_a_label_without_positives_at_zero():
    X, Y = problem()
    Y[:, 1] = 0
    assert abs(ECC(random_state=0).fit(X, Y).decision_function(X)[:, 1]).max() < 1e-12


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(600, 6), (20, 100)])
def test_neighbours_equal_a_stable_sort(layout, shape):
    X = np.random.RandomState(0).randint(0, 2, shape) / 10
    distances = ((X[:, None] - X) ** 2).sum(axis=2).round(9)
    train = Features(layout(X))
    assert (nearest(train, Features(layout(X[:70])), 9) == distances[:70].argsort(kind="stable")[:, :9]).all()
    np.fill_diagonal(distances, np.inf)
    assert (nearest(train, None, 9) == distances.argsort(kind="stable")[:, :9]).all()


def test_mlknn_equals_its_definition():
    X, Y = problem()
    X, k = dense(X), 4
    train, test, Y = X[10:], X[:10], Y[10:]
    own = np.array([Y[((train - x) ** 2).sum(axis=1).argsort()[1 : k + 1]].sum(axis=0) for x in train])
    scores = MLkNN(k=k).fit(train, Y).decision_function(test)
    for (row, label), score in np.ndenumerate(scores):
        count, y = Y[((train - test[row]) ** 2).sum(axis=1).argsort()[:k], label].sum(), Y[:, label]
        prior = (1 + y.sum()) / (2 + len(y))
        p0, p1 = ((1 + (own[y == b, label] == count).sum()) / (k + 1 + (y == b).sum()) for b in (0, 1))
        assert score == pytest.approx(prior * p1 / (prior * p1 + (1 - prior) * p0))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", [True, False])
def test_mlknn_gives_empty_rows_a_feature_of_their_own_among_unit_rows_alone(layout, unit):
    random = np.random.RandomState(0)
    X, Y = random.rand(200, 30) * (random.rand(200, 30) < 0.08), random.rand(200, 3) < 0.3
    X, empty = normalize(X) if unit else X, ~X.any(axis=1)
    assert empty[:150].sum() > 5 and empty[150:].any()
    # Doubled, the rows keep their order of distances and are no longer of length 1.
    plain = 2 * np.column_stack([X, empty * unit])
    ours, expected = (MLkNN(k=5).fit(layout(A[:150]), Y[:150]).decision_function(A[150:]) for A in (X, plain))
    np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("name", ["emotions", "medical"])
def test_mlknn_equals_the_authors_program(mirror, reference, name):
    data = load_dataset(name)
    n = len(data.Y) * 4 // 5
    scores = MLkNN(k=10).fit(data.X[:n], data.Y[:n]).decision_function(data.X[n:])
    assert abs(scores - np.load(reference / "scores" / f"mlknn_{name}_clean.npy")).max() < 1e-8


def test_the_cache_drops_the_least_recently_used():
    cache, computed = Cache(limit=2000), []
    for name in "abacab":
        cache.get(name, lambda name=name: computed.append(name) or np.zeros(100))
    assert computed == list("abcb")


@pytest.mark.parametrize("alpha", [0.1, 10.0])
def test_ecc_compares_alphas_by_a_smaller_ensemble(alpha):
    X, Y = problem()
    path = ECC(random_state=0)._path(Features(X), Y, None, Features(X[:9]))
    cold = ECC(alpha=alpha, n_chains=3, random_state=0).fit(X, Y)
    np.testing.assert_allclose(path({"alpha": alpha}), cold.decision_function(X[:9]), atol=1e-9)


@pytest.mark.parametrize("k", [5, 25])
def test_mlknn_gets_the_same_scores_from_a_deeper_search(k, monkeypatch):
    X, Y = problem()
    deep = MLkNN(k=k).fit(X, Y).decision_function(X)
    monkeypatch.setattr(mlknn, "DEPTHS", ())
    np.testing.assert_array_equal(deep, MLkNN(k=k).fit(X, Y).decision_function(X))
