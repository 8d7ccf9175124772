"""Metrics of 0/1 predictions."""

import numpy as np

from mlrun.arrays import Array
from mlrun.metrics.checks import checked, zero_one
from mlrun.metrics.ranking import mean


def f1(hits: Array, predicted: Array, relevant: Array) -> Array:
    """F1 from counts; 0 where nothing is relevant and nothing predicted, as in scikit-learn."""
    return 2 * hits / np.maximum(predicted + relevant, 1)


def classification_metrics(Y: Array, predictions: Array, known: Array | None = None) -> dict[str, float]:
    """Hamming loss, three averages of F1 and subset accuracy, over the known entries."""
    Y, predictions = checked(Y, predictions, known, "predictions")
    known = ~np.isnan(predictions)
    zero_one(predictions[known], "the predictions, unlike scores,")
    predicted = predictions > 0
    hits, wrong = Y & predicted, predicted ^ Y
    rows, labels = known.any(axis=1), known.any(axis=0)

    def f1_along(axis: int | None) -> Array:
        return f1(*(np.asarray(np.count_nonzero(mask, axis=axis)) for mask in (hits, predicted, Y)))

    return {
        "hamming_loss": float(np.count_nonzero(wrong) / max(int(np.count_nonzero(known)), 1)),
        "micro_f1": float(f1_along(None)),
        "macro_f1": mean(f1_along(0)[labels]),
        "example_f1": mean(f1_along(1)[rows]),
        "subset_accuracy": mean(np.count_nonzero(wrong[rows], axis=1) == 0),
    }
