"""From scores to 0/1 predictions: the cut with the best micro-F1, allowing for false labels."""

import numpy as np

from mlrun.arrays import Array

MOST_PAIRS = 4_000_000  # more pairs than this do not move the cut, so rows are then sampled


def fitted_threshold(Y: Array, scores: Array, known: Array | None = None) -> float:
    """Choose the cut from the training labels Y and *held-out* scores of the same rows. Predict `scores > cut`.

    Labels that were lost do not move the best cut much, but false ones would make "predict everything" look best.
    So their rate is estimated from the lowest scores, and taken out of the counts.
    """
    rows = slice(None, None, -(-Y.size // MOST_PAIRS))
    pairs = np.ones(Y[rows].shape, dtype=bool) if known is None else known[rows]
    given, scores = Y[rows][pairs] > 0, scores[rows][pairs]
    if given.all() or not given.any():
        return 0.5
    everything, of_given = np.sort(scores), np.sort(scores[given])
    noise = _false_label_rate(everything, of_given)

    # F1 is highest just under the score of some given label.
    candidates = np.unique(of_given)
    below = everything.searchsorted(candidates)
    predicted = everything.size - below
    hits = of_given.size - of_given.searchsorted(candidates)
    true_hits = (hits - noise * predicted) / (1 - noise)
    true_labels = max(of_given.size - noise * everything.size, 0) / (1 - noise)
    best = np.argmax(np.minimum(true_hits, true_labels) / (predicted + true_labels))
    next_lower = everything[below[best] - 1] if below[best] else everything[0] - 1
    return float((candidates[best] + next_lower) / 2)


def _false_label_rate(everything: Array, of_given: Array) -> float:
    """The share of given labels in the lowest quarter of the sorted scores, less one standard error."""
    limit = everything[everything.size // 4]
    pairs = everything.searchsorted(limit, side="right")
    share = of_given.searchsorted(limit, side="right") / pairs
    return float(np.clip(share - np.sqrt(share * (1 - share) / pairs), 0, 0.99))
