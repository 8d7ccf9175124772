import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.preprocessing import normalize

from mlrun.arrays import compact
from mlrun.methods import BR, PMLCC, pml_cc
from mlrun.methods.numerics import held_out
from mlrun.methods.numerics.features import Features
from mlrun.methods.pml_cc import Group, centres, distance_gap, memberships
from mlrun.metrics.ranking import Ranking
from mlrun.protocol.labels import add_false_labels
from tests.methods import printed_partial as printed
from tests.methods.partial_cases import AWKWARD, SHAPES, problem


def blobs(n=300, q=6, false_labels=2):
    """Rows around one centre per label, their true labels, and their candidates."""
    random = np.random.RandomState(0)
    Y = np.eye(q, dtype=bool)[random.randint(q, size=n)]
    X = Y @ random.standard_normal((q, 20)) + 1.2 * random.standard_normal((n, 20))
    return X, Y, add_false_labels(Y, false_labels, random)


@given(st.integers(0, 10**6), st.sampled_from([np.asarray, sparse.csr_array]), st.booleans())
def test_inner_step_equals_the_double_loop(seed, layout, weighted):
    random = np.random.RandomState(seed)
    n, q = random.randint(2, 12), 3
    X, U = random.standard_normal((n, 4)), random.uniform(0.01, 0.99, (n, q))
    group = random.choice([0, 1, None], (n, q))
    weights = random.uniform(0.1, 1, (2, q)) if weighted else np.ones((2, q))
    a = random.uniform(0.5, 3, 3)
    features = Features(layout(X))
    Z = centres(features, U)
    groups = Group(group == 0, weights[0]), Group(group == 1, weights[1])
    new = memberships(distance_gap(features, *Z), U, groups, *a)
    for label in range(q):
        u = np.column_stack([1 - U[:, label], U[:, label]])
        z, u = printed.pml_cc_step(X, u, group[:, label], *a, weight=weights[:, label])
        np.testing.assert_allclose([Z[0][:, label], Z[1][:, label]], z, atol=1e-12)
        np.testing.assert_allclose(new[:, label], u[:, 1], atol=1e-12)


def test_confidences_tell_true_candidates_from_false_ones():
    X, Y, candidates = blobs()
    confidences = PMLCC().fit(X, candidates).confidences_
    assert roc_auc_score(Y[candidates], confidences[candidates]) > 0.97
    assert not confidences[~candidates].any()


def test_a_row_with_only_false_candidates_gets_no_high_confidence():
    X, Y, _ = blobs()
    X[:60], Y[:60] = np.random.RandomState(1).standard_normal((60, 20)), False
    candidates = add_false_labels(Y, 1, np.random.RandomState(2))
    best = PMLCC().fit(X, candidates).confidences_.max(axis=1)
    assert np.median(best[:60]) < np.quantile(best[60:], 0.1)


def test_rows_whose_candidates_go_together_are_trusted_more_and_keep_their_order(monkeypatch):
    random = np.random.RandomState(0)
    Y = (random.random_sample((500, 5)) < 0.2).repeat(2, axis=1)
    X, candidates = random.standard_normal((500, 5)), add_false_labels(Y, 1, random)
    related = Ranking(Y, PMLCC().fit(X, candidates).confidences_, known=candidates)
    monkeypatch.setattr(pml_cc, "RELATED_LABELS", 1)
    alone = Ranking(Y, PMLCC().fit(X, candidates).confidences_, known=candidates)
    assert related.macro_auc() > alone.macro_auc() + 0.1
    assert related.average_precision() == pytest.approx(alone.average_precision())


def test_support_is_a_ridge_on_the_other_labels_without_negative_weights():
    random = np.random.RandomState(0)
    residuals = random.standard_normal((40, 4)) @ random.standard_normal((4, 4))
    for label, found in enumerate(pml_cc._support(residuals).T):
        others = np.delete(residuals, label, axis=1)
        ridge = Ridge(alpha=40 * pml_cc.RELATED_PENALTY, fit_intercept=False).fit(others, residuals[:, label])
        np.testing.assert_allclose(found, others @ np.maximum(ridge.coef_, 0), atol=1e-12)


def test_discarding_helps_where_labels_form_clusters():
    X, Y, candidates = blobs(n=1200, false_labels=3)
    scores = [model.fit(X[:200], candidates[:200]).score(X[200:], Y[200:]) for model in (BR(), PMLCC(discard=1))]
    assert scores[1] > scores[0] + 0.02


def test_promotion_makes_confident_candidates_certain():
    X, _, Y = blobs()
    first, later = (PMLCC(n_rounds=rounds, promote_above=0.7)._clusters(Features(X), Y, ~Y) for rounds in (1, 2))
    promoted = Y & (first >= 0.7)
    assert first[promoted].min() < 0.75
    assert later[promoted].min() > 0.999


def test_a_common_label_is_trusted_more_than_a_rare_one_that_is_mostly_false():
    random = np.random.RandomState(0)
    Y = random.random_sample((400, 8)) < [0.7, 0.5, *[0.02] * 6]
    X, candidates = random.standard_normal((400, 5)), add_false_labels(Y, 2, random)
    assert Ranking(Y, PMLCC().fit(X, candidates).confidences_, known=candidates).average_precision() > 0.9


def test_the_clusters_add_to_what_ridge_knows():
    X, Y, candidates = blobs(n=150, false_labels=3)
    without, both = (PMLCC(cluster_weight=weight).fit(X, candidates).confidences_ for weight in (0, 0.5))
    assert roc_auc_score(Y[candidates], both[candidates]) > roc_auc_score(Y[candidates], without[candidates])


@pytest.mark.parametrize("shape", SHAPES)
def test_held_out_scores_equal_a_fit_without_each_row(shape, monkeypatch):
    X, Y = problem(**SHAPES[shape])
    monkeypatch.setattr(held_out, "ROWS", 20)
    monkeypatch.setattr(held_out, "PENALTIES", (0.1, 1.0, 100.0))
    ridges = (Ridge(alpha=penalty * X.var(axis=0).sum()) for penalty in held_out.PENALTIES)
    fits = [cross_val_predict(ridge, X, Y.astype(float), cv=LeaveOneOut()) for ridge in ridges]
    best = min(fits, key=lambda scores: printed.squared((scores - Y)[:: -(-len(Y) // 20)]))
    np.testing.assert_allclose(held_out.held_out_scores(Features(compact(X)), Y), best, atol=1e-9)


@pytest.mark.parametrize("shape", SHAPES)
def test_own_weight_is_the_weight_of_the_row_that_is_scored(shape):
    X, Y = problem(**SHAPES[shape])
    found = held_out.held_out_scores(Features(compact(X)), Y, alpha=2.0, own_weight=0.25)
    for row in range(3):
        weights = np.where(np.arange(len(X)) == row, 0.25, 1.0)
        np.testing.assert_allclose(found[row], Ridge(alpha=2).fit(X, Y, weights).predict(X)[row], atol=1e-9)


def test_in_data_too_large_to_factorise_no_row_sees_its_own_labels(monkeypatch):
    X, Y = problem(**SHAPES[next(iter(SHAPES))])
    monkeypatch.setattr(held_out, "LARGEST_SPECTRUM", 1)
    before = held_out.held_out_scores(Features(X), Y)
    Y[0] = Y[0] == 0
    after = held_out.held_out_scores(Features(X), Y)
    np.testing.assert_array_equal(after[0], before[0])
    assert (after != before).any(axis=1).mean() > 0.6


def test_data_too_large_to_factorise_is_still_cleaned(monkeypatch):
    X, Y, candidates = blobs()
    monkeypatch.setattr(held_out, "LARGEST_SPECTRUM", 10)
    assert roc_auc_score(Y[candidates], PMLCC().fit(X, candidates).confidences_[candidates]) > 0.95


@pytest.mark.parametrize("shape", SHAPES)
def test_predictor_is_ridge_between_candidates_and_confidences(shape):
    X, Y = problem(**SHAPES[shape])
    model = PMLCC(alpha=3, discard=0.25).fit(X, Y)
    relative = normalize(model.confidences_, "max")
    expected = Ridge(alpha=3).fit(X, 0.75 * Y + 0.25 * relative**3).predict(X)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-9)
    np.testing.assert_allclose(PMLCC(discard=0).fit(X, Y).coef_, BR().fit(X, Y).coef_, atol=1e-12)


def test_confidences_ignore_the_units_and_origin_of_the_features():
    X, _, candidates = blobs()
    plain, moved = (PMLCC().fit(rows, candidates).confidences_ for rows in (X, 1e-4 * X + 1))
    np.testing.assert_allclose(moved, plain, atol=1e-6)


def test_unknown_entries_are_in_no_group_and_get_no_confidence():
    X, Y, candidates = blobs()
    known = ~Y | (np.arange(len(Y))[:, None] % 2 == 0)
    masked = PMLCC().fit(X, candidates, known).confidences_
    as_absent = PMLCC().fit(X, candidates & known).confidences_
    assert not masked[~known].any()
    assert abs(masked - as_absent).max() > 0.05


@pytest.mark.parametrize("shape", SHAPES)
def test_path_equals_cold_fits_and_clusters_once_per_setting(shape, monkeypatch):
    X, Y = problem(**SHAPES[shape])
    points = [{"a1": a1, "alpha": a, "discard": d} for a1 in (0.5, 1) for a in (0.1, 10) for d in (0, 0.5, 1)]
    cold = [PMLCC(a2=5, **point).fit(X[:20], Y[:20]).decision_function(X[20:]) for point in points]
    calls, cluster = [], PMLCC._confidences
    monkeypatch.setattr(PMLCC, "_confidences", lambda self, *data: calls.append(self.a1) or cluster(self, *data))
    path = PMLCC(a2=5)._path(Features(compact(X[:20])), Y[:20], None, Features(compact(X[20:])))
    np.testing.assert_allclose([path(point) for point in points], cold, atol=1e-9)
    assert calls == [0.5, 1]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data(case, layout):
    X, Y = AWKWARD[case]
    model = PMLCC(discard=1).fit(layout(X), Y)
    scores, constant = model.decision_function(layout(X)), Y.all(axis=0) | ~Y.any(axis=0)
    assert np.isfinite(scores).all()
    assert ((model.confidences_ >= 0) & (model.confidences_ <= Y)).all()
    assert ((model.confidences_ > 0) == Y).all()
    np.testing.assert_allclose(scores[:, constant], Y[:, constant], atol=1e-9)


def test_discard_is_a_share():
    with pytest.raises(ValueError, match="discard should be less than or equal to 1"):
        PMLCC(discard=1.5).fit(*problem())


def test_single_precision_on_sparse_features_gives_the_confidences_of_double():
    X, Y = problem(**SHAPES["sparse"])
    single, double = (PMLCC().fit(Features(layout(X)), Y).confidences_ for layout in (sparse.csr_array, np.asarray))
    np.testing.assert_allclose(single, double, atol=1e-5)
