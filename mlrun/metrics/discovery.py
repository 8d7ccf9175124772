"""How well discovered labels match the hidden ones. Here a label's column is what is ranked."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import rankdata

from mlrun.arrays import Array
from mlrun.metrics.classification import f1


class Agreement(NamedTuple):
    """Each discovered label (row) against each hidden label that has both classes (column)."""

    hidden: Array
    """The indices of those hidden labels."""
    average_precision: Array
    ranking_loss: Array
    coverage: Array
    f1: Array


def agreement(Y: Array, scores: Array, predictions: Array, known: Array | None = None) -> Agreement:
    """Compare hidden labels Y with the scores and 0/1 predictions of discovered ones. Ties count against."""
    if not np.isfinite(scores).all():
        raise ValueError("the discovered scores are not all finite")
    known = np.ones(Y.shape, dtype=bool) if known is None else known
    Y = (Y > 0) & known
    hidden = np.flatnonzero(Y.any(axis=0) & (known & ~Y).any(axis=0))
    all_ranks = rankdata(-scores, "max", axis=0).astype(int)
    order = np.argsort(-scores, axis=0)
    predicted = known.T.astype(float) @ predictions
    tables = np.empty((4, scores.shape[1], hidden.size))
    for column, label in enumerate(hidden):
        rows, relevant = known[:, label], Y[:, label]
        n, positives = rows.sum(), relevant.sum()
        ranks = all_ranks[relevant]
        if n < len(Y):  # count only the known rows down to each rank
            ranks = np.take_along_axis(rows[order].cumsum(axis=0), ranks - 1, axis=0)
        among_relevant = rankdata(ranks, "max", axis=0)
        tables[:, :, column] = (
            (among_relevant / ranks).mean(axis=0),
            (ranks - among_relevant).mean(axis=0) / (n - positives),
            (ranks.max(axis=0) - 1) / n,
            f1(predictions[relevant].sum(axis=0), predicted[label], positives),
        )
    return Agreement(hidden, *tables)


def match(table: Array) -> tuple[Array, Array]:
    """Return the one-to-one pairs (discovered, hidden) with the highest total."""
    return linear_sum_assignment(table, maximize=True)


def matched_mean(table: Array) -> float:
    """Average the hidden labels' one-to-one matches. A label without a match scores 0."""
    return float(table[match(table)].sum() / table.shape[1])


def discovery_metrics(found: Agreement) -> dict[str, float]:
    """Return the MCUL paper's Eq. 17-20, where each discovered label takes its best match, and two one-to-one means."""
    if not found.f1.size:
        return {}
    best = (
        # A label that predicts nothing right has no best match by F1.
        found.f1.argmax(axis=1)[found.f1.max(axis=1) > 0],
        found.ranking_loss.argmin(axis=1),
        found.coverage.argmin(axis=1),
    )
    return {
        "f_u": float(found.f1.max(axis=1).mean()),
        "rl_u": float(found.ranking_loss.min(axis=1).mean()),
        "cov_u": float(found.coverage.min(axis=1).mean()),
        "lm_u": float(np.mean([np.unique(matches).size for matches in best]) / found.hidden.size),
        "matched_ap": matched_mean(found.average_precision),
        "matched_f1": matched_mean(found.f1),
    }


def prevalence_cuts(training_scores: Array, prevalence: float) -> Array:
    """Return, per discovered label, the score that this share of the training rows exceed."""
    return np.quantile(training_scores, 1 - prevalence, axis=0)
