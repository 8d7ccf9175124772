"""Stack on a user's own rows, with the names of their tags as evidence."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, csr
from mlrun.data.dataset import Dataset
from mlrun.data.text_options import vectors_of
from mlrun.methods.base import LARGEST_FEATURE
from mlrun.methods.numerics.features import Features
from mlrun.methods.stack import Stack
from mlrun.methods.stack.evidence import NamedFeatures
from mlrun.protocol.preparation import Preparation, Steps
from mlrun.protocol.scaling import stored
from mlrun.text.names import NameMatcher, spoken


@dataclass(frozen=True, eq=False)
class Tagger:
    stack: Stack
    steps: Steps
    matcher: NameMatcher | None
    """None for rows without a text."""
    blank_in_training: Array = field(default_factory=lambda: np.empty(0, bool))
    """After a fit, which of its rows are `blank_rows`."""

    @classmethod
    def fit(cls, data: Dataset, preparation: Preparation, seed: int, keep_rows: bool = True) -> Self:
        """Learn the recorded labels. `preparation` may have been learned from only some of the rows."""
        X = preparation.X if preparation.X.shape[0] == len(data.Y) else preparation.transform(data)
        features, matcher = Features(X), None
        if data.texts is not None and preparation.vocabulary:
            matcher, matches = NameMatcher.learn(data.texts, data.label_names, preparation.vocabulary.language)
            meanings = vectors_of(list(map(spoken, data.label_names)), data.embedder) if data.embedder else None
            features = NamedFeatures(X, matches, meanings)
        stack = Stack(keep_rows=keep_rows, random_state=seed).fit(features, data.recorded_labels, data.known)
        return cls(stack, preparation.steps, matcher, blank_rows(data, features))

    def features(self, rows: Dataset) -> Features:
        X = self.steps.apply(rows).copy()
        stored(X).clip(-LARGEST_FEATURE, LARGEST_FEATURE, out=stored(X))
        return NamedFeatures(X, self.matcher.evidence(rows.texts or [])) if self.matcher else Features(X)

    def scores(self, rows: Dataset) -> tuple[Array, Array]:
        """The probability of each label in each row, and which of the rows are `blank_rows`."""
        if not len(rows.Y):
            return np.empty((0, self.stack.n_labels_)), np.empty(0, bool)
        features = self.features(rows)
        return self.stack.predict_proba(features), blank_rows(rows, features)

    def predict(self, rows: Dataset) -> Array:
        """Rows x labels: whether each is likely. A blank row gets none."""
        scores, blank = self.scores(rows)
        return (scores > self.stack.threshold_) & ~blank[:, None]


def blank_rows(rows: Dataset, features: Features) -> Array:
    """Which rows give the model nothing to go by: no known word, no tag's name, no vector and no other value."""
    values = csr(rows.X)
    gaps = sparse.csr_array((np.isnan(values.data), values.indices, values.indptr), values.shape).sum(axis=1)
    blank = gaps == values.shape[1]
    if rows.embedder:
        return blank & np.array([not text.strip() for text in rows.texts or []], bool)
    blank &= (features.X[:, values.shape[1] :] != 0).sum(axis=1) == 0
    if isinstance(features, NamedFeatures):
        blank &= features.matches[0].sum(axis=1) == 0
    return blank
