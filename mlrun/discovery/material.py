"""Rows prepared for a search, with all that can be known of them without their labels."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mlrun.arrays import Array, compact, dense
from mlrun.data.dataset import Dataset
from mlrun.data.text_options import vectors_of
from mlrun.methods.discover.growth import smooth
from mlrun.methods.numerics.features import Features
from mlrun.protocol import Preparation
from mlrun.text.vocabulary import ENGLISH

TEXT_SMOOTHING = 3.0  # a tag is broader than the word that gives it away
VECTOR_SHARE = 0.7  # of a proposal's scores, against the words'


class Material:
    def __init__(self, data: Dataset, rows: Array | None = None) -> None:
        self.preparation = preparation = Preparation(data, rows=rows, terms=True)
        self.texts = data.texts if rows is None or data.texts is None else [data.texts[row] for row in rows]
        self.language = preparation.vocabulary.language if preparation.vocabulary else ENGLISH
        self._embedder = data.embedder
        count = len(preparation.feature_names) - preparation.dimensions
        self.names = preparation.feature_names[:count]
        self.features = Features(preparation.X if data.vectors is None else compact(preparation.X[:, :count]))
        """Those that have `names`, and so can name a proposal: all but the vectors."""
        self.vectors = None if data.vectors is None else Features(dense(preparation.X[:, count:]))
        self.signed = dense(self.features.X.min(axis=0)).ravel() < 0
        """The features for which a low value says as much as a high one: measurements, unlike words."""

    @cached_property
    def phrases(self) -> dict[int, list[int]]:
        """For each feature that is a phrase, the features that are its words."""
        if (vocabulary := self.preparation.vocabulary) is None:
            return {}
        start = len(self.names) - len(vocabulary.names)
        pairs = [[start + word for word in phrase] for phrase in vocabulary.phrases]
        return dict(enumerate(pairs, start + len(vocabulary.words)))

    def meanings(self, names: Sequence[str]) -> Array | None:
        """The vectors of words or of tags' names, if the rows' vectors came from a model."""
        return None if self._embedder is None else vectors_of(names, self._embedder).astype(np.float64)

    def smooth(self, targets: Array) -> tuple[Array, Array]:
        """Weights of all prepared features for each column of targets, and the scores that they give."""
        strength = 1.0 if self.texts is None else TEXT_SMOOTHING
        W, scores = smooth(self.features, targets, strength)
        if self.vectors is None:
            return W, scores
        # Fitted apart: in one regression the seed's own word would explain it all, and leave nothing to the vectors.
        V, more = smooth(self.vectors, targets, strength)
        scale = VECTOR_SHARE / (1 - VECTOR_SHARE) * scores.std(axis=0) / (more.std(axis=0) + 1e-12)
        return np.vstack([W, scale * V]), scores + scale * more
