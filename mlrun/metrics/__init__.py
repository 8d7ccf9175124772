"""Metrics for observed and for discovered labels."""

from mlrun.metrics.classification import classification_metrics
from mlrun.metrics.ranking import average_precision, coverage, macro_auc, one_error, ranking_loss
from mlrun.metrics.top import mean_average_precision, ndcg_at_k, p_at_1, p_at_3, p_at_5, p_at_k, psp_at_k

__all__ = [
    "average_precision",
    "classification_metrics",
    "coverage",
    "macro_auc",
    "mean_average_precision",
    "ndcg_at_k",
    "one_error",
    "p_at_1",
    "p_at_3",
    "p_at_5",
    "p_at_k",
    "psp_at_k",
    "ranking_loss",
]
