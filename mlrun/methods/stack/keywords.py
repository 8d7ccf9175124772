"""Views from counts of words with labels: what a row's words say for a label, and which of its words the row lacks."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, Matrix
from mlrun.compiled import compiled
from mlrun.methods.stack.labels import LeftOut, TrainingLabels, listed, narrow
from mlrun.methods.stack.ridge import Parts, parts

TYPICAL_WORDS = 24  # of a label. A row that has them all lacks nothing that matters.

# A plain number would turn the arithmetic into float64.
_0, _1, _2, _3, _10 = (np.float32(number) for number in (0, 1, 2, 3, 10))


@dataclass(frozen=True, eq=False)
class Keywords:
    together: Matrix
    """Words x labels: the number of rows that have both. It is sparse with many labels."""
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
        together = narrow(present @ labels.sparse)
        with_word = present @ (np.ones((labels.n, 1), bool) if labels.known is None else labels.known)
        by_label = together.T.tocsr()
        label, word = by_label.tocoo().coords
        chance = np.broadcast_to(with_word, together.shape)[word, label] / labels.totals[label]
        excesses = (by_label.data - chance * (labels.positives[label] - left_out) for left_out in (0, 1))
        typical = sparse.vstack([_in_falling_order(by_label, excess) for excess in excesses], format="csr")
        return cls(together if labels.many else together.toarray(), with_word, labels.positives, labels.totals, typical)

    def evidence(self, X: sparse.csr_array, left_out: LeftOut, shortlist: Array | None = None) -> list[Array]:
        """Each array is rows x labels, or has the shape of the `shortlist`."""
        rows, positive, known = parts(X), listed(left_out.positive, shortlist), listed(left_out.known, shortlist)
        positives, totals = listed(self.positives, shortlist) - positive, listed(self.totals, shortlist) - known
        if shortlist is None:
            counts = rows, self.together, self.with_word
            shortlist = np.tile(np.arange(len(self.totals)), (len(positive), 1))
        else:
            # Each word of each row gets a line of counts, for the labels of that row's shortlist.
            together = _shortlisted_counts(rows, parts(narrow(self.together)), shortlist, len(self.totals))
            columns = shortlist.repeat(np.diff(X.indptr), axis=0) if self.with_word.shape[1] > 1 else 0
            lines = rows[0], np.arange(X.nnz, dtype=np.uint32), X.data
            counts = lines, together, self.with_word[X.indices[:, None], columns]
        found = _present_words(*counts, positives, totals, positive, np.array(known, order="C"))
        lacking = _absent_words(rows, parts(self.typical), shortlist, positive, X.shape[1])
        return [*np.sqrt(found[:-1]), np.arcsinh(found[-1]) / 2, *lacking / (positives + 2)]


def _in_falling_order(pattern: sparse.csr_array, values: Array) -> sparse.csr_array:
    """A matrix with these values in the places of `pattern`. Each row keeps its largest positive ones, in order."""
    kept = []
    for start, stop in pairwise(pattern.indptr):
        positive = start + np.flatnonzero(values[start:stop] > 0)
        kept.append(positive[np.argsort(-values[positive], kind="stable")[:TYPICAL_WORDS]])
    entries, starts = np.concatenate(kept), np.cumsum([0, *map(len, kept)], dtype=np.int32)
    return sparse.csr_array((values[entries], pattern.indices[entries].astype(np.int32), starts), pattern.shape)


@compiled
def _present_words(
    rows: Parts, together: Array, with_word: Array, positives: Array, totals: Array, positive: Array, known: Array
) -> Array:
    """Seven summaries, each rows x labels, of what a row's words say for a label, with the row's own counts taken out.

    A word's precision is the share of its rows that have the label, its strength is their correlation, and its lift
    is how many times commoner it is among the label's rows. The summaries are the three best precisions; the best
    strength, plain and times the word's weight in the row; and weighted sums of strength² and of ∜lift − 1.
    """
    starts, words, weights = rows
    found, q = np.zeros((7, *positive.shape), np.float32), positive.shape[1]
    both, word_rows, strength = np.empty(q, np.float32), np.empty(q, np.float32), np.empty(q, np.float32)
    for row in range(len(positive)):
        first, second, third, best = found[0, row], found[1, row], found[2, row], found[3, row]
        weighted, squares, lifts, label_rows = found[4, row], found[5, row], found[6, row], positives[row]
        for entry in range(starts[row], starts[row + 1]):
            word, weight = words[entry], weights[entry]
            # Short loops over the labels, because the compiler turns those into vector instructions.
            for label in range(q):
                both[label] = together[word, label] - positive[row, label]
            for label in range(q):
                word_rows[label] = with_word[word, label if with_word.shape[1] > 1 else 0] - known[row, label]
            for label in range(q):
                precision = both[label] / (word_rows[label] + _3)
                third[label] = max(third[label], min(second[label], precision))
                second[label] = max(second[label], min(first[label], precision))
                first[label] = max(first[label], precision)
            for label in range(q):
                rate = (word_rows[label] + _1) / (totals[row, label] + _1)
                excess = max(both[label] - rate * label_rows[label], _0)
                strength[label] = excess / np.sqrt((word_rows[label] + _2) * (label_rows[label] + _1))
                lift = (both[label] + _10 * rate) / ((label_rows[label] + _10) * rate)
                lifts[label] += weight * (np.sqrt(np.sqrt(lift)) - _1)
            for label in range(q):
                best[label] = max(best[label], strength[label])
                weighted[label] = max(weighted[label], weight * strength[label])
                squares[label] += weight * strength[label] * strength[label]
    return found


@compiled
def _absent_words(rows: Parts, typical: Parts, shortlist: Array, positive: Array, vocabulary: int) -> Array:
    """For each row and each label on its shortlist, the values of the first two typical words that the row lacks."""
    (starts, words, _), (label_starts, label_words, values) = rows, typical
    lacking, q = np.zeros((2, *positive.shape), np.float32), len(label_starts) // 2
    last_row = np.full(vocabulary, -1)
    for row in range(len(positive)):
        for entry in range(starts[row], starts[row + 1]):
            last_row[words[entry]] = row
        for place, label in enumerate(shortlist[row]):
            count, line = 0, label + q if positive[row, place] else label
            for entry in range(label_starts[line], label_starts[line + 1]):
                if last_row[label_words[entry]] != row:
                    lacking[count, row, place] = values[entry]
                    count += 1
                    if count == 2:
                        break
    return lacking


@compiled
def _shortlisted_counts(rows: Parts, together: Parts, shortlist: Array, q: int) -> Array:
    """together[word, shortlist[row]] for each word of each row, from a sparse matrix of words x q labels."""
    (starts, words, _), (word_starts, labels, counts) = rows, together
    found, size = np.zeros((len(words), shortlist.shape[1]), np.float32), shortlist.shape[1]
    places = np.full(q, size, np.int32)
    for row in range(len(shortlist)):
        places[shortlist[row]] = np.arange(size)
        for entry in range(starts[row], starts[row + 1]):
            for at in range(word_starts[words[entry]], word_starts[words[entry] + 1]):
                if places[labels[at]] < size:
                    found[entry, places[labels[at]]] = counts[at]
        places[shortlist[row]] = size
    return found
