"""How well a model's tags agree with the owner's, and the cuts that give a wanted precision."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, Matrix, csr

COLUMNS = "tag", "rows", "predicted", "right", "precision", "recall", "f1"
FEWEST_PREDICTIONS = 10  # on which a precision may rest
LEAST_SCORE = 0.005  # no cut for a precision is sought below this


@dataclass(frozen=True, eq=False)
class Quality:
    """Counts for each tag. Entries that are unknown are in none of them."""

    tags: list[str]
    given: Array
    predicted: Array
    right: Array
    rows: int
    notices: tuple[str, ...] = ()

    @classmethod
    def of(cls, tags: list[str], Y: Array, predicted: Matrix, known: Array | None) -> Self:
        row, tag = predicted.nonzero()
        counted = np.ones(len(row), bool) if known is None else known[row, tag]
        predictions, right = (np.bincount(tag[kind], minlength=len(tags)) for kind in (counted, Y[row, tag]))
        return cls(tags, Y.sum(axis=0), predictions, right, len(Y) if known is None else int(known.any(axis=1).sum()))

    @property
    def precision(self) -> float:
        """The share of the predicted tags that the rows have. Like the next two, it pools all tags."""
        return float(self.right.sum() / max(self.predicted.sum(), 1))

    @property
    def recall(self) -> float:
        return float(self.right.sum() / max(self.given.sum(), 1))

    @property
    def f1(self) -> float:
        return float(2 * self.right.sum() / max(self.predicted.sum() + self.given.sum(), 1))

    def table(self) -> Iterator[Sequence[Any]]:
        """The heading, and a line for each tag, commonest first. A share of nothing is left empty."""
        yield COLUMNS
        for tag in np.argsort(-self.given, kind="stable"):
            given, predicted, right = (int(counts[tag]) for counts in (self.given, self.predicted, self.right))
            shares = (right, predicted), (right, given), (2 * right, predicted + given)
            yield self.tags[tag], given, predicted, right, *(f"{a / b:.3f}" if b else "" for a, b in shares)


def notable_scores(scores: Matrix, blank: Array, cut: float) -> sparse.csr_array:
    """The scores that could give a tag, as a sparse matrix. Blank rows have none."""
    notable = csr((scores > min(LEAST_SCORE, cut)) * scores)
    notable.data[np.repeat(blank, np.diff(notable.indptr))] = 0
    notable.eliminate_zeros()
    return notable


def precision_cuts(scores: sparse.csr_array, Y: Array, known: Array | None) -> list[float]:
    """The lowest cuts above which 1%, 2% and so on of these held-out scores are right, as far as there are any."""
    places = scores.tocoo().coords
    counted = slice(None) if known is None else known[places]
    order = np.argsort(-scores.data[counted], kind="stable")
    values, right = scores.data[counted][order], Y[places][counted][order]
    predicted = np.arange(1, len(values) + 1)
    next_lower = np.append(values[1:], 0.999 * values[-1:])
    possible = (values > next_lower) & (predicted >= FEWEST_PREDICTIONS)
    cuts, precisions = ((values + next_lower) / 2)[possible], (right.cumsum() / predicted)[possible]
    levels = np.arange(1, 101) / 100
    return [float(cuts[precisions >= level][-1]) for level in levels[levels <= precisions.max(initial=0)]]
