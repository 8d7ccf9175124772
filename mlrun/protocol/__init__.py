"""The experimental protocol: folds, scaling, and the damage done to training labels."""

from mlrun.protocol.folds import Fold, make_fold, split_rows
from mlrun.protocol.labels import Labels, hidden_labels, make_labels
from mlrun.protocol.preparation import Preparation
from mlrun.protocol.settings import Condition, Split

__all__ = [
    "Condition",
    "Fold",
    "Labels",
    "Preparation",
    "Split",
    "hidden_labels",
    "make_fold",
    "make_labels",
    "split_rows",
]
