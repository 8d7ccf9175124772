import numpy as np
import pytest
from hypothesis import given
from sklearn import metrics as sk

from mlrun.metrics.classification import classification_metrics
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


@pytest.mark.parametrize("predictions", [[[0.9, 0.1]], [[2, 0]], [[1, 0.5]], [[np.inf, 0]]])
def test_scores_are_refused_as_predictions(predictions):
    with pytest.raises(ValueError, match="must hold only 0 and 1"):
        classification_metrics([[1, 0]], predictions)


def test_predictions_may_be_plus_and_minus_one():
    assert classification_metrics([[1, -1]], [[1, -1]])["hamming_loss"] == 0
