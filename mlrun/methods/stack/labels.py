"""The training labels in the forms that the views need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from mlrun.arrays import Array


@dataclass(frozen=True, eq=False)
class LeftOut:
    """What some rows gave to training, which a view takes out again before it scores them."""

    rows: Array | None
    """Their places among the training rows. None for new rows, whose arrays below are all zero."""
    positive: Array
    known: Array
    targets: Array

    @classmethod
    def nothing(cls, rows: int, labels: int) -> "LeftOut":
        zeros = np.zeros((rows, labels), np.float32)
        return cls(None, zeros, zeros, zeros)


class TrainingLabels:
    def __init__(self, Y: Array, known: Array | None) -> None:
        self.Y, self.known = Y, None if known is None or known.all() else known
        self.n, self.q = Y.shape
        self.positives = Y.sum(axis=0, dtype=np.float32)
        self.totals = np.full(self.q, self.n, np.float32) if known is None else known.sum(axis=0, dtype=np.float32)
        """On how many rows each label is known."""

    @cached_property
    def sparse(self) -> csr_array:
        return csr_array(self.Y).astype(np.float32)

    @cached_property
    def targets(self) -> Array:
        """What ridge regresses on. An unknown entry is its label's mean; known ones are spread to make up for it."""
        if self.known is None:
            return self.Y.astype(np.float32)
        totals = np.maximum(self.totals, 1)
        mean = self.positives / totals
        return mean + (self.Y - mean) * self.known * (self.n / totals)

    def left_out(self, rows: Array) -> LeftOut:
        positive = self.Y[rows].astype(np.float32)
        known = np.ones_like(positive) if self.known is None else self.known[rows].astype(np.float32)
        return LeftOut(rows, positive, known, self.targets[rows])
