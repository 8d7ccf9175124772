from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from mlrun.metrics.discovery import agreement, discovery_metrics


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_metrics_equal_their_definitions(seed, discovered):
    random = np.random.RandomState(seed)
    Y, scores = random.random_sample((15, 3)) < 0.3, random.randint(0, 9, (15, discovered)) / 8
    Y[0], Y[1] = True, False

    def table(metric):
        return np.array([[metric(y, column) for y in Y.T] for column in scores.T])

    def one_to_one(values):
        return max(values[range(discovered), list(order)].sum() for order in permutations(range(3), discovered)) / 3

    f1 = table(lambda y, s: sk.f1_score(y, s > 0.5))
    loss = table(lambda y, s: sk.label_ranking_loss([y], [s]))
    cover = table(lambda y, s: (sk.coverage_error([y], [s]) - 1) / 15)
    matches = {row.argmax() for row in f1 if row.any()}, set(loss.round(9).argmin(axis=1)), set(cover.argmin(axis=1))
    with_an_empty_label = np.insert(Y, 1, False, axis=1)
    assert discovery_metrics(agreement(with_an_empty_label, scores, scores > 0.5)) == pytest.approx(
        {
            "f_u": f1.max(axis=1).mean(),
            "rl_u": loss.min(axis=1).mean(),
            "cov_u": cover.min(axis=1).mean(),
            "lm_u": np.mean([len(found) / 3 for found in matches]),
            "matched_ap": one_to_one(table(sk.average_precision_score)),
            "matched_f1": one_to_one(f1),
        }
    )


def test_copies_of_one_good_label_flatter_the_papers_metric_only():
    Y = np.eye(4, dtype=bool)
    scores = np.repeat(Y[:, :1], 4, axis=1).astype(float)
    found = discovery_metrics(agreement(Y, scores, scores > 0.5))
    assert (found["f_u"], found["matched_f1"]) == (1, 0.25)


def test_unknown_rows_are_left_out_of_a_label():
    Y, scores = np.array([[0], [1], [0]]), np.array([[0.9], [0.8], [0.1]])
    found = discovery_metrics(agreement(Y, scores, scores > 0.5, np.array([[False], [True], [True]])))
    assert (found["matched_ap"], found["matched_f1"]) == (1, 1)


def test_nothing_applies_without_a_hidden_positive():
    assert discovery_metrics(agreement(np.zeros((3, 2)), np.ones((3, 2)), np.ones((3, 2), bool))) == {}
