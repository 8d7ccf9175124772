"""One fold's labels under one condition. Test labels are never altered."""

from dataclasses import dataclass

import numpy as np

from mlrun.arrays import Array, Matrix
from mlrun.data.dataset import Dataset
from mlrun.protocol.damage import (
    add_false_labels,
    add_plausible_labels,
    clear_positives,
    damaged,
    fill_candidates,
    flip_negatives,
    hidden_labels,
    keep_one_positive,
    mask_entries,
)
from mlrun.protocol.preparation import Preparation
from mlrun.protocol.settings import Condition, Split

__all__ = [
    "Labels",
    "add_false_labels",
    "add_plausible_labels",
    "clear_positives",
    "fill_candidates",
    "flip_negatives",
    "hidden_labels",
    "keep_one_positive",
    "make_labels",
    "mask_entries",
]


@dataclass(frozen=True, eq=False)
class Labels:
    """One fold's labels under one condition, as masks. A method sees `Y_train` and `known_train` only."""

    observed: Array
    hidden: Array
    Y_train: Array
    known_train: Array | None
    Y_test: Array
    known_test: Array | None

    @property
    def prevalence(self) -> float:
        """The share of positives among the known training entries."""
        known = self.Y_train.size if self.known_train is None else np.count_nonzero(self.known_train)
        return float(np.count_nonzero(self.Y_train) / max(known, 1))


def block(mask: Array | None, rows: Array, columns: Array) -> Array | None:
    """Return part of a mask that may be absent."""
    return None if mask is None else mask[np.ix_(rows, columns)]


def make_labels(
    data: Dataset, split: Split, condition: Condition, train: Array, test: Array, X_train: Matrix | None = None
) -> Labels:
    """`X_train` saves preparing the training rows again for a damage that looks at them."""

    def features() -> Matrix:
        return Preparation(data, split.scaling, train).X if X_train is None else X_train

    hidden = hidden_labels(data, split, condition)
    observed = np.setdiff1d(np.arange(data.Y.shape[1]), hidden)
    given = data.Y if data.candidates is None else data.candidates
    Y, known = damaged(
        given[np.ix_(train, observed)] > 0, block(data.known, train, observed), condition, split, features
    )
    Y_test = data.Y[np.ix_(test, observed)] > 0
    return Labels(observed, hidden, Y, known, Y_test, block(data.known, test, observed))
