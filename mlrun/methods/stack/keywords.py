"""Views from counts of words with labels: what a row's words say for a label, and which of its words the row lacks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from mlrun.arrays import Array
from mlrun.methods.stack.labels import LeftOut, TrainingLabels


@dataclass(frozen=True, eq=False)
class Keywords:
    together: Array
    """Words x labels: the number of rows that have both."""
    with_word: Array
    """The number of rows that have the word and where the label is known. One column serves if all are known."""
    positives: Array
    totals: Array
    typical: sparse.csr_array
    """Labels x words, each label's entries in falling order: how many more of its rows have the word than by chance.
    Below it is the same again, for labels without one of their rows that lacks the word."""

    def __post_init__(self) -> None:
        words, labels = self.together.shape
        shapes = self.positives.shape, self.totals.shape, self.typical.shape, len(self.with_word)
        if shapes != ((labels,), (labels,), (2 * labels, words), words) or self.with_word.shape[1] not in (1, labels):
            raise ValueError("the counts of words differ in shape")  # compiled loops trust the shapes

    @classmethod
    def fit(cls, X: sparse.csr_array, labels: TrainingLabels) -> Self:
        present = X.sign().T.tocsr()
        together = present @ labels.sparse
        with_word = present @ (np.ones((labels.n, 1), bool) if labels.known is None else labels.known)
        word, label = together.tocoo().coords
        chance = np.broadcast_to(with_word, together.shape)[word, label] / labels.totals[label]
        excess = np.concatenate([together.data - chance * (labels.positives[label] - left_out) for left_out in (0, 1)])
        word, label = np.tile(word, 2), np.concatenate([label, label + labels.q])
        order = np.lexsort((word, -excess, label))
        order = order[excess[order] > 0]
        starts = label[order].searchsorted(np.arange(2 * labels.q + 1))
        typical = sparse.csr_array((excess[order], word[order], starts), (2 * labels.q, X.shape[1]))
        typical.indices, typical.indptr = sparse.safely_cast_index_arrays(typical, np.int32)
        return cls(together.toarray(), with_word, labels.positives, labels.totals, typical)

    def evidence(self, X: sparse.csr_array, left_out: LeftOut) -> list[Array]:
        from mlrun.methods.stack import loops

        rows, positives = loops.parts(X), self.positives - left_out.positive
        found = loops.present_words(
            rows, self.together, self.with_word, positives, self.totals, left_out.positive, left_out.known
        )
        lacking = loops.absent_words(rows, loops.parts(self.typical), left_out.positive, X.shape[1]) / (positives + 2)
        return [*np.sqrt(found[:-1]), np.arcsinh(found[-1]) / 2, *lacking]
