import csv
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from mlrun import load_dataset
from mlrun.metrics import average_precision, coverage, macro_auc, one_error, ranking, ranking_loss

METRICS = (one_error, coverage, ranking_loss, average_precision, macro_auc)


@st.composite
def cases(draw):
    """Labels with empty and full rows, and scores with anything from no ties to all."""
    random = np.random.RandomState(draw(st.integers(0, 10**6)))
    shape = draw(st.integers(1, 12)), draw(st.integers(2, 7))
    Y = random.random_sample(shape) < draw(st.sampled_from([0.1, 0.4, 0.8]))
    return Y.astype(int), random.randint(0, draw(st.sampled_from([1, 3, 1000])), shape) / 7 - 0.2


def mean(values):
    return np.mean(values) if values else np.nan


def slow_huang(Y, scores):
    q = Y.shape[1]
    errors, covers, losses, precisions, orders = [], [], [], [], []
    for y, s in zip(Y, scores, strict=True):
        lower_first = sorted(range(q), key=lambda j: (-s[j], j))
        higher_first = sorted(range(q), key=lambda j: (-s[j], -j))
        orders.append(lower_first)
        covers.append((max((rank for rank, j in enumerate(lower_first, 1) if y[j]), default=0) - 1) / q)
        if y.all():
            continue
        errors.append(not any(y[j] for j in range(q) if s[j] == s.max()))
        pairs = [s[i] <= s[j] for i in range(q) for j in range(q) if y[i] and not y[j]]
        losses.append(np.mean(pairs) if pairs else 0)
        hits = [y[higher_first[:rank]].mean() for rank, j in enumerate(higher_first, 1) if y[j]]
        precisions.append(np.mean(hits) if hits else 0)
    area = np.nan
    if 0 < Y.sum() < Y.size:
        tops = [[y[order[:T]] for y, order in zip(Y, orders, strict=True) if y.any()] for T in range(1, q + 1)]
        area = np.trapezoid(
            [np.sum(top) / Y.sum() for top in tops], [np.sum(np.equal(top, 0)) / (Y == 0).sum() for top in tops]
        )
    return [mean(errors), mean(covers), mean(losses), mean(precisions), area]


@given(cases())
def test_standard_is_scikit_learn_on_rows_with_both_classes(case):
    Y, scores = case
    rows = (Y.sum(axis=1) > 0) & (Y.sum(axis=1) < Y.shape[1])
    y, s = Y[rows], scores[rows]
    expected = [np.nan] * 4
    if rows.any():
        expected = [
            np.mean([not a[b == b.max()].all() for a, b in zip(y, s, strict=True)]),
            (sk.coverage_error(y, s) - 1) / Y.shape[1],
            sk.label_ranking_loss(y, s),
            sk.label_ranking_average_precision_score(y, s),
        ]
    expected.append(mean([sk.roc_auc_score(a, b) for a, b in zip(Y.T, scores.T, strict=True) if 0 < a.sum() < len(a)]))
    np.testing.assert_allclose([metric(Y, scores) for metric in METRICS], expected, atol=1e-12)


@given(cases())
def test_huang_is_its_definition(case):
    np.testing.assert_allclose([metric(*case, "huang") for metric in METRICS], slow_huang(*case), atol=1e-12)


@given(cases(), st.sampled_from(["standard", "huang"]))
def test_an_unknown_column_is_as_good_as_absent(case, convention):
    Y, scores = case
    wider = np.insert(Y, 1, np.arange(len(Y)) % 2, axis=1), np.insert(scores, 1, 0.1, axis=1)
    known = np.insert(np.ones(Y.shape, bool), 1, False, axis=1)
    for metric in METRICS:
        np.testing.assert_allclose(metric(*wider, convention, known), metric(Y, scores, convention), atol=1e-12)


@given(cases(), st.sampled_from(["standard", "huang"]), st.integers(1, 20))
def test_the_size_of_a_block_changes_nothing(case, convention, size):
    whole = [metric(*case, convention) for metric in METRICS]
    with mock.patch.object(ranking, "BLOCK", size):
        np.testing.assert_equal([metric(*case, convention) for metric in METRICS], whole)


@given(cases(), st.sampled_from(["standard", "huang"]))
def test_infinite_scores_rank_first_and_last(case, convention):
    Y, scores = case
    infinite = np.select([scores == scores.max(), scores == scores.min()], [np.inf, -np.inf], scores)
    for metric in METRICS:
        np.testing.assert_equal(metric(Y, infinite, convention), metric(Y, scores, convention))


def test_an_unknown_entry_is_not_a_negative():
    Y, scores = [[0, 1, 0], [1, 0, 0]], [[0.9, 0.5, 0.1], [0.5, 0.1, 0.2]]
    known = [[False, True, True], [True, True, True]]
    assert [metric(Y, scores, known=known) for metric in METRICS] == [0, 0, 0, 1, 1]
    assert average_precision(Y, scores) == 0.75


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, 1]], [[0.1, 0.2, 0.3]]), "one shape"),
        (([[0, 1]], [[0.1, np.nan]]), "NaN"),
        (([[0, 1]], [[0.1, 0.2]], "mulan"), "convention"),
        (([[0, 1]], [[0.1, 0.2]], "huang", [True]), "known"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        ranking_loss(*arguments)


def test_huang_equals_the_authors_figures(mirror, reference):
    with open(reference / "metrics.csv") as file:
        runs = [run for run in csv.DictReader(file) if (reference / "scores" / f"{run['run']}.npy").exists()]
    assert len(runs) == 9
    for run in runs:
        scores = np.load(reference / "scores" / f"{run['run']}.npy")
        Y = load_dataset(run["run"].split("_")[1]).Y[-len(scores) :]
        found = [metric(Y, scores, convention="huang") for metric in METRICS] + [macro_auc(Y, scores)]
        np.testing.assert_allclose(found, [float(value) for value in list(run.values())[1:]], atol=1e-9)
