"""Metrics of 0/1 predictions."""

import numpy as np

from mlrun.arrays import Array
from mlrun.metrics.checks import checked, zero_one
from mlrun.metrics.ranking import mean


def f1(hits: Array, predicted: Array, relevant: Array) -> Array:
    """Compute F1 from counts. It is 0 where nothing is relevant and nothing predicted, as in scikit-learn."""
    return 2 * hits / np.maximum(predicted + relevant, 1)


def classification_metrics(Y: Array, predictions: Array, known: Array | None = None) -> dict[str, float]:
    """Return Hamming loss, three averages of F1 and subset accuracy, over the known entries."""
    Y, predictions = checked(Y, predictions, known, "predictions")
    known = ~np.isnan(predictions)
    zero_one(predictions[known], "the predictions, unlike scores,")
    predicted = predictions > 0
    hits, wrong = Y & predicted, predicted ^ Y
    rows, labels = known.any(axis=1), known.any(axis=0)
    by_label = hits.sum(axis=0), predicted.sum(axis=0), Y.sum(axis=0)
    by_row = hits.sum(axis=1), predicted.sum(axis=1), Y.sum(axis=1)
    return {
        "hamming_loss": float(np.count_nonzero(wrong) / max(int(np.count_nonzero(known)), 1)),
        "micro_f1": float(f1(*np.sum(by_label, axis=1))),
        "macro_f1": mean(f1(*by_label)[labels]),
        "example_f1": mean(f1(*by_row)[rows]),
        "subset_accuracy": mean(wrong[rows].sum(axis=1) == 0),
    }
