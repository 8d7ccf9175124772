"""Each view's shortcut for leaving a row out, against a fit without that row."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge as ExactKernelRidge
from sklearn.preprocessing import normalize

from mlrun.arrays import dense
from mlrun.methods.stack import ridge, similar
from mlrun.methods.stack.columns import WordScaling, split_columns
from mlrun.methods.stack.keywords import Keywords
from mlrun.methods.stack.labels import LeftOut, TrainingLabels
from mlrun.methods.stack.ridge import KernelRidge, Ridge
from mlrun.methods.stack.similar import Centroids, Neighbours
from tests.methods.partial_cases import problem


def words(n=70, d=25):
    X, Y = problem(n, d, density=0.25)
    return sparse.csr_array(normalize(np.abs(X)), dtype=np.float32), Y


def measurements(n=70, d=8):
    X, Y = problem(n, d)
    return normalize(X).astype(np.float32), Y


def fit_ridge(X, labels):
    return Ridge.fit(X, labels, 2.0)


def fit_neighbours(X, labels):
    return Neighbours.fit(X, labels, np.random.default_rng(0))


def new_rows(view, X, labels):
    return np.array(view.evidence(X, LeftOut.nothing(X.shape[0], labels)))


def held_out_and_refitted(fit, X, Y, known=None):
    labels, rows = TrainingLabels(Y, known), np.arange(len(Y))
    refitted = []
    for row in rows:
        others = rows != row
        view = fit(X[others], TrainingLabels(Y[others], None if known is None else known[others]))
        refitted.append(new_rows(view, X[[row]], labels.q))
    return np.array(fit(X, labels).evidence(X, labels.left_out(rows))), np.concatenate(refitted, axis=1)


@pytest.mark.parametrize("fit", [fit_ridge, Centroids.fit, fit_neighbours])
@pytest.mark.parametrize("data", [words(), words(d=100), measurements(), measurements(d=100)])
def test_a_training_row_gets_the_scores_of_a_fit_without_it(fit, data):
    np.testing.assert_allclose(*held_out_and_refitted(fit, *data), atol=1e-5)


@pytest.mark.parametrize("masked", [0.0, 0.4])
def test_word_counts_and_votes_leave_the_row_and_unknown_entries_out(masked):
    X, Y = words()
    known = np.random.default_rng(0).random(Y.shape) >= masked
    np.testing.assert_allclose(*held_out_and_refitted(fit_neighbours, X, Y & known, known), atol=1e-5)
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
    view = KernelRidge.fit(X, TrainingLabels(Y, None), 1.0, np.random.default_rng(0))
    kernel = np.exp(ridge.GAMMA * (X @ X.T - 1)) + 1
    exact = ExactKernelRidge(kernel="precomputed").fit(kernel, Y).predict(kernel)
    np.testing.assert_allclose(new_rows(view, X, 4)[0], exact, atol=0.01)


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
