"""Each view's shortcut for leaving a row out, against a fit without that row."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge as ExactKernelRidge
from sklearn.preprocessing import normalize

from mlrun.arrays import dense
from mlrun.methods.stack import labels as labels_module
from mlrun.methods.stack import ridge, similar
from mlrun.methods.stack.columns import WordScaling, shared_columns, split_columns
from mlrun.methods.stack.evidence import NamedFeatures, Names
from mlrun.methods.stack.keywords import Keywords
from mlrun.methods.stack.labels import LeftOut, TrainingLabels, copy_groups
from mlrun.methods.stack.ridge import KernelRidge, Ridge, group_centres
from mlrun.methods.stack.similar import Centroids, Forest, Neighbours
from tests.methods.partial_cases import problem


def words(n=70, d=25):
    X, Y = problem(n, d, density=0.25)
    return sparse.csr_array(normalize(np.abs(X)), dtype=np.float32), Y


def measurements(n=70, d=8):
    X, Y = problem(n, d)
    return normalize(X).astype(np.float32), Y


def with_copies(X, Y):
    """The first rows stand two or three times, and their copies have other labels."""
    rows = np.r_[:50, :15, :5]
    return X[rows], Y


def fit_ridge(X, labels):
    return Ridge.fit(X, labels, 2.0)


def fit_neighbours(X, labels):
    return Neighbours.fit(X, labels, np.random.default_rng(0))


def new_rows(view, X, labels):
    return np.array(view.evidence(X, LeftOut.nothing(X.shape[0], labels)))


def held_out_and_refitted(fit, X, Y, known=None):
    labels, rows = TrainingLabels(Y, known, copy_groups(X)), np.arange(len(Y))
    refitted = []
    for row in rows:
        others = labels.groups != labels.groups[row]
        view = fit(X[others], TrainingLabels(Y[others], None if known is None else known[others]))
        refitted.append(new_rows(view, X[[row]], labels.q))
    return np.array(fit(X, labels).evidence(X, labels.left_out(rows))), np.concatenate(refitted, axis=1)


@pytest.mark.parametrize("fit", [fit_ridge, Centroids.fit, fit_neighbours])
@pytest.mark.parametrize("data", [words(), words(d=100), measurements(), measurements(d=100)])
@pytest.mark.parametrize("copies", [False, True])
def test_a_training_row_gets_the_scores_of_a_fit_without_it_and_its_copies(fit, data, copies):
    if copies and fit is fit_neighbours:  # copies tie for the last place among the neighbours
        data = data[0], data[1][np.r_[:50, :15, :5]]
    np.testing.assert_allclose(*held_out_and_refitted(fit, *(with_copies(*data) if copies else data)), atol=1e-5)


def test_very_many_equal_rows_are_no_copies():
    X = np.repeat([[1.0], [2], [3]], [1, 3, 11], axis=0)
    assert np.bincount(copy_groups(X)).tolist() == [1, 3, *[1] * 11]


@pytest.mark.parametrize("masked", [0.0, 0.4])
def test_word_counts_and_votes_leave_the_row_and_unknown_entries_out(masked):
    X, Y = words()
    known = np.random.default_rng(0).random(Y.shape) >= masked
    np.testing.assert_allclose(*held_out_and_refitted(fit_neighbours, X, Y & known, known), atol=1e-5)
    held_out, refitted = held_out_and_refitted(Keywords.fit, *with_copies(X, Y & known), known)
    np.testing.assert_allclose(held_out[:-2], refitted[:-2], atol=1e-4)
    held_out, refitted = held_out_and_refitted(Keywords.fit, X, Y & known, known)
    np.testing.assert_allclose(held_out[:-2], refitted[:-2], atol=1e-4)
    # For a word that the row lacks, the number of all rows still includes this one, whatever its labels are.
    np.testing.assert_allclose(held_out[-2:], refitted[-2:], atol=0.015)


def test_word_summaries_follow_their_definitions():
    X, Y = words()
    found = new_rows(Keywords.fit(X, TrainingLabels(Y, None)), X, Y.shape[1])
    X = X.toarray()
    both, with_word, positives = (X > 0).T @ Y.astype(float), (X > 0).sum(axis=0)[:, None], Y.sum(axis=0)
    present, weights, rate = X[:, :, None] > 0, X[:, :, None], (with_word + 1) / (len(X) + 1)
    precisions = -np.sort(-(present * both / (with_word + 3)), axis=1)
    strength = present * np.maximum(both - rate * positives, 0) / np.sqrt((with_word + 2) * (positives + 1))
    lift = (both + 10 * rate) / (positives + 10) / rate
    lacking = -np.sort(-(~present * np.maximum(both - with_word * positives / len(X), 0)), axis=1) / (positives + 2)
    strengths = strength.max(axis=1), (weights * strength).max(axis=1), (weights * strength**2).sum(axis=1)
    np.testing.assert_allclose(found[:3] ** 2, precisions[:, :3].swapaxes(0, 1), atol=1e-5)
    np.testing.assert_allclose(found[3:6] ** 2, strengths, atol=1e-5)
    np.testing.assert_allclose(np.sinh(2 * found[6]), (weights * (lift**0.25 - 1)).sum(axis=1), atol=1e-5)
    np.testing.assert_allclose(found[7:], lacking[:, :2].swapaxes(0, 1), atol=1e-5)


@pytest.mark.parametrize("data", [words(), measurements(n=120)])
def test_neighbours_against_a_full_sort(data, monkeypatch):
    monkeypatch.setattr(similar, "MOST_REFERENCES", 60)
    X, Y = data
    labels = TrainingLabels(Y, None)
    view = fit_neighbours(X, labels)
    cosines = dense(X @ X.T) * (1 - np.eye(len(Y)))
    cosines = np.maximum(cosines[:, view.rows], 0)
    nearest = np.argsort(-cosines, axis=1, kind="stable")[:, : similar.NEIGHBOURS]
    near, has = np.take_along_axis(cosines, nearest, axis=1)[:, :, None], Y[view.rows][nearest]
    votes, best = view.evidence(X, labels.left_out(np.arange(len(Y))))
    np.testing.assert_allclose(votes**2, (near**2 * has).sum(axis=1) / ((near**2).sum(axis=1) + 1e-3), atol=1e-5)
    np.testing.assert_allclose(best, (near * has).max(axis=1), atol=1e-5)


def test_ridge_solves_its_equations_on_the_columns_that_it_can_afford(monkeypatch):
    monkeypatch.setattr(ridge, "LARGEST_FACTOR", 10)
    X, Y = words()
    A = np.column_stack([X.toarray()[:, :10], np.ones(len(Y))])
    expected = A @ np.linalg.solve(A.T @ A + 2 * np.eye(11), A.T @ Y)
    np.testing.assert_allclose(new_rows(fit_ridge(X, TrainingLabels(Y, None)), X, 4)[0], expected, atol=1e-5)


def test_kernel_ridge_is_near_the_exact_one_when_every_row_is_a_landmark():
    X, Y = measurements()
    view = KernelRidge.fit(X, TrainingLabels(Y, None), 1.0, X)
    kernel = np.exp(ridge.GAMMA * (X @ X.T - 1)) + 1
    exact = ExactKernelRidge(kernel="precomputed").fit(kernel, Y).predict(kernel)
    np.testing.assert_allclose(new_rows(view, X, 4)[0], exact, atol=0.01)


@pytest.mark.parametrize("masked", [0.0, 0.4])
def test_sparse_views_on_a_shortlist_are_the_dense_ones_there(masked, monkeypatch):
    X, Y = with_copies(*words())
    random = np.random.default_rng(0)
    known, shortlist = random.random(Y.shape) >= masked, random.random(Y.shape).argsort(axis=1)[:, :3]
    few = TrainingLabels(Y & known, known, copy_groups(X))
    monkeypatch.setattr(labels_module, "MANY_LABELS", 0)
    many, left_out = TrainingLabels(Y & known, known, copy_groups(X)), few.left_out(np.arange(len(Y)))
    for fit in (fit_ridge, Centroids.fit):
        np.testing.assert_allclose(*(fit(X, labels).evidence(X, left_out) for labels in (few, many)), atol=1e-5)
    expected = np.take_along_axis(np.array(Keywords.fit(X, few).evidence(X, left_out)), shortlist[None], axis=2)
    np.testing.assert_allclose(Keywords.fit(X, many).evidence(X, left_out, shortlist), expected, atol=1e-5)


def test_the_forest_averages_the_leaves_of_the_trees_that_did_not_see_a_row():
    X, Y = with_copies(*measurements())
    known = np.random.default_rng(0).random(Y.shape) < 0.8
    labels = TrainingLabels(Y & known, known, copy_groups(X))
    forest = Forest.fit(X, labels, 4, np.random.default_rng(0))

    def leaf(row, node):
        while forest.children[node, 0] != node:
            node = forest.children[node, int(row[forest.columns[node]] > forest.cuts[node])]
        return node

    leaves = np.array([[leaf(row, root) for root in forest.roots] for row in X])
    seen = ~forest.unseen & np.isin(np.arange(70), labels.originals)[:, None]
    held_out = forest.scores(X, labels.left_out(np.arange(70)))
    for row in range(70):
        beside = ((leaves == leaves[row]) & seen)[:, forest.unseen[row]]
        assert beside.sum(axis=0).min() >= 4
        assert not beside[labels.groups == labels.groups[row]].any()
        weights = (beside / beside.sum(axis=0)).sum(axis=1)
        np.testing.assert_allclose(held_out[row], weights @ (Y & known) / (weights @ known), atol=1e-3)


def test_pruning_keeps_each_labels_largest_weights(monkeypatch):
    monkeypatch.setattr(ridge, "KEPT_WEIGHTS", 5)
    X, Y = words()
    whole = fit_ridge(X, TrainingLabels(Y, None))
    largest = np.abs(whole.weights).argsort(axis=0).argsort(axis=0) >= 20
    assert np.array_equal(whole.pruned().weights.toarray(), whole.weights * largest)


def test_a_names_reliability_is_counted_on_the_other_rows():
    X, Y = words()
    random = np.random.default_rng(0)
    share, known = random.choice([0, 0.5, 1], Y.shape), random.random(Y.shape) < 0.8
    labels, Y = TrainingLabels(Y & known, known), Y & known
    names, left_out = Names.fit(NamedFeatures(X, [sparse.csr_array(share)]), labels), labels.left_out(np.arange(70))
    precision, recall = names.reliability(share, labels.positives - left_out.positive, left_out, None)
    for row in range(70):
        others, whole = np.arange(70) != row, share == 1
        hits = (whole & Y)[others].sum(axis=0) + 0.5
        np.testing.assert_allclose(precision[row], whole[row] * hits / ((whole & known)[others].sum(axis=0) + 2), 1e-5)
        np.testing.assert_allclose(recall[row], ~whole[row] * hits / (Y[others].sum(axis=0) + 1), 1e-5)


def test_each_centre_is_of_several_different_rows_and_no_row_is_in_two():
    centres = group_centres(np.repeat(np.eye(18), 3, axis=0), np.random.default_rng(0))
    assert (centres > 0).sum(axis=1).tolist() == [4] * 4
    assert (centres > 0).sum(axis=0).max() == 1


def test_columns_that_single_a_row_out_are_dropped():
    X = np.array([[1, 1, 5, 5], [0, 2, 5, 6], [0, 0, 5, 7], [0, 0, 9, 5], [0, 0, 5, 5.0]])
    for stored in (X, sparse.csr_array(X)):
        assert np.concatenate(shared_columns(stored, np.array([0, 1]), np.array([2, 3]))).tolist() == [1, 3]


def test_columns_are_told_apart_by_content():
    random = np.random.default_rng(0)
    rare, full = random.random((200, 60)) < 0.1, random.standard_normal((200, 3))
    X = np.column_stack([rare, np.zeros(200), full])
    for stored in (X, sparse.csr_array(X)):
        found, others = split_columns(stored)
        assert (sorted(found), list(others)) == (list(range(60)), [61, 62, 63])
    found, others = split_columns(X[:, 50:])  # a few yes/no columns of a table are no vocabulary
    assert (len(found), len(others)) == (0, 13)


def test_a_negative_value_is_another_word():
    X = np.array([[4.0, 0], [-4, 0], [0, 1]])
    assert np.array_equal(WordScaling.fit(X, np.arange(2)).apply(X).toarray(), np.eye(3))
