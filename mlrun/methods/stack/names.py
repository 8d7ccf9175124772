"""The view from the labels' names, for a user's own texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mlrun.arrays import Array, Matrix, dense
from mlrun.methods.numerics.features import Features
from mlrun.methods.stack.labels import LeftOut, TrainingLabels, listed

WHOLE_NAME = 0.99


class NamedFeatures(Features):
    """Features that come with evidence from the labels' names.

    Each of `matches` is rows x labels, and the first is the share of the name that the row's text has. `meanings` is
    labels x dimensions: the names' embeddings, if the last columns of X are the rows'. Only a fit needs those.
    """

    def __init__(self, X: Matrix, matches: Sequence[sparse.csr_array], meanings: Array | None = None) -> None:
        super().__init__(X)
        self.matches, self.meanings = matches, meanings

    def rows(self, indices: Array) -> "NamedFeatures":
        return NamedFeatures(self.X[indices], [match[indices] for match in self.matches], self.meanings)


@dataclass(frozen=True, eq=False)
class Names:
    """How a row matches each label's name, and how well such a match has predicted the label on the other rows."""

    kinds: int
    """The number of the matrices of matches."""
    matched: Array
    """For each label, the number of rows that have its whole name, and where it is known."""
    hits: Array
    """The number of those that have the label."""
    meanings: Array | None
    """Dimensions x labels: the names' embeddings, centred and of length 1."""
    typical_cosines: Array | None
    """The mean over the rows of their product with each of those."""

    @classmethod
    def fit(cls, features: NamedFeatures, labels: TrainingLabels) -> Self:
        whole = (features.matches[0] > WHOLE_NAME).astype(np.float32)
        matched, hits = (whole - whole * labels.unknown).sum(axis=0), (whole * labels.sparse).sum(axis=0)
        if features.meanings is None:
            return cls(len(features.matches), matched, hits, None, None)
        meanings = normalize(features.meanings - features.meanings.mean(axis=0)).T.astype(np.float32)
        return cls(len(features.matches), matched, hits, meanings, features.mean()[-len(meanings) :] @ meanings)

    def evidence(self, features: Features) -> list[Array]:
        """The matches, and the cosine of the embeddings, for every label."""
        if not isinstance(features, NamedFeatures):
            raise ValueError("this model also needs to know how the rows match the labels' names")
        found = [match.toarray() for match in features.matches]
        if self.meanings is not None:
            cosines = dense(features.X[:, -len(self.meanings) :]) @ self.meanings - self.typical_cosines
            found.append(2 * cosines.astype(np.float32))
        return found

    def reliability(self, share: Array, positives: Array, left_out: LeftOut, shortlist: Array | None) -> list[Array]:
        """The name's precision where the row has it, and its recall where the row does not."""
        whole = share > WHOLE_NAME
        hits = np.maximum(listed(self.hits, shortlist) - whole * listed(left_out.positive, shortlist), 0)
        matched = np.maximum(listed(self.matched, shortlist) - whole * listed(left_out.known, shortlist), 0)
        return [whole * (hits + 0.5) / (matched + 2), ~whole * (hits + 0.5) / (positives + 1)]
