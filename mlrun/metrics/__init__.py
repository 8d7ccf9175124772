"""Metrics for observed and for discovered labels."""

from mlrun.metrics.classification import classification_metrics
from mlrun.metrics.ranking import average_precision, coverage, macro_auc, one_error, ranking_loss

__all__ = [
    "average_precision",
    "classification_metrics",
    "coverage",
    "macro_auc",
    "one_error",
    "ranking_loss",
]
