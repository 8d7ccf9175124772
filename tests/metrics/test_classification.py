import numpy as np
import pytest
from hypothesis import given
from sklearn import metrics as sk

from mlrun.metrics.classification import best_threshold, classification_metrics
from tests.metrics.test_ranking import cases


@given(cases())
def test_metrics_equal_scikit_learn(case):
    Y, predictions = case[0], (case[1] > 0).astype(int)
    averages = {"micro_f1": "micro", "macro_f1": "macro", "example_f1": "samples"}
    expected = {name: sk.f1_score(Y, predictions, average=how, zero_division=0) for name, how in averages.items()}
    expected |= {"hamming_loss": sk.hamming_loss(Y, predictions), "subset_accuracy": sk.accuracy_score(Y, predictions)}
    assert classification_metrics(Y, predictions) == pytest.approx(expected)


def test_unknown_entries_are_left_out():
    found = classification_metrics([[1, 0], [0, 0]], [[1, 1], [1, 1]], known=[[True, False], [False, False]])
    assert found == {"hamming_loss": 0, "micro_f1": 1, "macro_f1": 1, "example_f1": 1, "subset_accuracy": 1}


@given(cases())
def test_threshold_is_the_best_of_51(case):
    Y, scores = case
    values = np.linspace(0, max(scores.max(), 0), 51)
    f1 = {value: classification_metrics(Y, scores > value)["example_f1"] for value in values}
    assert f1[best_threshold(Y, scores)] == pytest.approx(max(f1.values()))
