"""The lists of missing and wrong values."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from mlrun.data import make_synthetic
from mlrun.discovery import suspects
from mlrun.discovery.suspects import Suspect, expected_labels, find_suspects, likely
from mlrun.methods import Stack
from mlrun.protocol.labels import clear_positives


def test_cleared_and_false_values_lead_their_lists():
    data, random = make_synthetic(600, 200, 12), np.random.RandomState(0)
    truth = data.Y > 0
    Y = clear_positives(truth, 0.1, random) | (random.random(truth.shape) < 0.01)
    missing, wrong = find_suspects(Stack().fit(data.X, Y).confidences_, Y, None, np.ones(600), 0)
    assert not any(Y[each[:2]] for each in missing)
    assert all(Y[each[:2]] for each in wrong)
    assert np.mean([truth[each[:2]] for each in missing[:20]]) >= 0.9
    assert sum(truth[each[:2]] for each in missing) > (truth & ~Y).sum() / 2
    assert np.mean([not truth[each[:2]] for each in wrong[:20]]) >= 0.7
    assert sum(not truth[each[:2]] for each in wrong) > (Y & ~truth).sum() / 2
    for listed, mistakes in ((missing, truth & ~Y), (wrong, Y & ~truth)):
        assert min(each.score for each in listed) > 0.5
        assert sum(each.score for each in listed) == pytest.approx(sum(mistakes[each[:2]] for each in listed), rel=0.25)


def test_sound_labels_raise_few_doubts_even_if_one_is_on_most_rows():
    data = make_synthetic(600, 200, 12)
    Y = np.column_stack([data.Y > 0, np.random.default_rng(0).random(600) < 0.5 + 0.45 * data.Y[:, :4].any(axis=1)])
    missing, wrong = find_suspects(Stack().fit(data.X, Y).confidences_, Y, None, np.ones(600), 0)
    assert not [each for each in wrong if each.label == 12]
    assert len(wrong) + len(missing) < 0.02 * Y.sum()


def test_errors_are_predicted_as_by_a_ridge_without_the_row_its_copies_and_the_label():
    random, source = np.random.default_rng(0), np.array([0, 0, *range(28)])
    confidences, Y, known = random.random((3, 28, 4))[:, source]
    Y, known = Y < 0.4, known < 0.9
    errors = (Y - confidences) * known
    fast = suspects._OtherLabels(confidences, Y, known, np.bincount(source)[source]).predicted_errors(np.arange(30))
    for row, label in [(0, 0), (7, 2), (29, 3)]:
        others, rest = np.delete(errors, label, axis=1), source != source[row]
        slow = Ridge(suspects.PENALTY, fit_intercept=False).fit(others[rest], errors[rest, label])
        assert fast[row, label] == pytest.approx(slow.predict(others[[row]])[0])


def test_a_label_that_always_comes_with_another_is_expected_with_it(monkeypatch):
    monkeypatch.setattr(suspects, "_BLOCK_PAIRS", 500)
    Y = np.random.default_rng(0).random((1000, 4)) < 0.2
    Y[:, 1] = Y[:, 0]
    Y[0] = True, False, False, False
    expected = expected_labels(np.full(Y.shape, 0.2), Y, None, np.ones(1000), 0)
    assert expected[0, 1] > 0.9 > 0.1 > expected[0, 0]
    assert expected[:, 3].mean() == pytest.approx(Y[:, 3].mean(), abs=0.02)


def test_a_value_is_listed_once_with_its_best_score():
    assert likely([Suspect(1, 2, 0.6), Suspect(0, 2, 0.5), Suspect(1, 2, 0.9)]) == [(1, 2, 0.9)]
