"""Everything that the network is told about a (row, label) pair: the views' scores and their context."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mlrun.arrays import Array, Matrix
from mlrun.methods.stack.columns import Measurements, MeasurementScaling, Words, WordScaling, split_columns
from mlrun.methods.stack.labels import LeftOut, TrainingLabels


@dataclass(frozen=True, eq=False)
class Evidence:
    words: Words | None
    measurements: Measurements | None
    positives: Array
    totals: Array
    together: Matrix
    """Labels x labels: the number of rows that have both, with an empty diagonal."""

    def __post_init__(self) -> None:
        if self.words and self.words.keywords.positives.shape != self.positives.shape:
            raise ValueError("the views differ in their number of labels")  # compiled loops trust the shapes

    @classmethod
    def fit(cls, X: Matrix, labels: TrainingLabels, random: np.random.Generator) -> Self:
        word_columns, other_columns = split_columns(X)
        words = Words.fit(X, WordScaling.fit(X, word_columns), labels, random) if len(word_columns) else None
        scaling = MeasurementScaling.fit(X, other_columns)
        measurements = Measurements.fit(X, scaling, labels, random) if len(scaling.columns) or not words else None
        together = (labels.sparse.T @ labels.sparse).tocoo()
        together.data[together.row == together.col] = 0
        together.eliminate_zeros()
        return cls(words, measurements, labels.positives, labels.totals, together.tocsr())

    def of(self, X: Matrix, left_out: LeftOut) -> Array:
        """Inputs x rows x labels, each input of a size near 1. The first is a rough probability."""
        kinds = [kind.evidence(X, left_out) for kind in (self.words, self.measurements) if kind]
        rough = np.mean([views[0] for views in kinds], axis=0)
        positives, squares = self.positives - left_out.positive, np.maximum(rough, 0) ** 2
        total = squares.sum(axis=1, keepdims=True)
        inputs = [
            rough,
            np.log((positives + 0.5) / (self.totals - positives + 0.5)) / 3,
            np.arcsinh(30 * rough) / 2,
            2 * rough.max(axis=1, keepdims=True),
            np.log(total + 0.02) / 2,
            3 * np.sqrt(self._companions(squares / (total + 1e-3) / (positives + 2), left_out)),
            *(2 * scores for views in kinds for scores in views),
        ]
        return np.stack(np.broadcast_arrays(*inputs))

    def _companions(self, weights: Array, left_out: LeftOut) -> Array:
        """How often the row's other likely labels come with each label, on the other rows."""
        mine = weights * left_out.positive
        counted = weights @ self.together - left_out.positive * (mine.sum(axis=1, keepdims=True) - mine)
        return np.maximum(counted, 0)
