"""Describing a discovered label in terms that its reader knows: features, rows and existing labels."""

from dataclasses import dataclass

import numpy as np

from mlrun.arrays import Array, Matrix, dense
from mlrun.metrics.classification import f1

TOP_FEATURES = 20
NAME_FEATURES = 3
NAME_SHARE = 0.15  # of the top weight, for a feature to enter the name
SAME_LABEL = 0.5  # the F1 with an existing label at which a proposal is hardly new


@dataclass(frozen=True, eq=False)
class Proposal:
    column: int
    """Its place among the model's discovered labels."""
    name: str
    features: list[str]
    rows: Array
    """The rows it covers, best first."""
    nearest: str | None
    """The existing label that it overlaps most, by F1, if it overlaps any."""
    overlap: float
    """That F1."""
    shared_rows: int

    @property
    def repeats_a_label(self) -> bool:
        return self.overlap >= SAME_LABEL


def signed_columns(X: Matrix) -> Array:
    """The features for which a low value says as much as a high one: measurements, unlike words."""
    return dense(X.min(axis=0)).ravel() < 0


def top_features(weights: Array, names: list[str], signed: Array, most: int, share: float = 0.0) -> list[str]:
    """The features that weigh most, down to this share of the first."""
    strength = np.where(signed, np.abs(weights), weights)
    order = np.argsort(-strength, kind="stable")[:most]
    return [
        f"{'high' if weights[index] > 0 else 'low'} {names[index]}" if signed[index] else names[index]
        for index in order[strength[order] > share * max(strength.max(), 0)]
    ]


def describe(
    weights: Array, scores: Array, cuts: Array, Y: Array, feature_names: list[str], signed: Array, labels: list[str]
) -> list[Proposal]:
    """A proposal for each discovered label that has a feature in its favour and covers any rows."""
    proposals = []
    for column, (weight, score, cut) in enumerate(zip(weights, scores.T, cuts, strict=True)):
        rows = np.argsort(-score, kind="stable")[: np.count_nonzero(score > cut)]
        features = top_features(weight, feature_names, signed, TOP_FEATURES)
        if not rows.size or not features:
            continue
        name = " / ".join(top_features(weight, feature_names, signed, NAME_FEATURES, NAME_SHARE))
        shared = Y[rows].sum(axis=0)
        overlaps = f1(shared, np.asarray(rows.size), Y.sum(axis=0))
        best = overlaps.argmax()
        nearest = labels[best] if shared[best] else None
        proposals.append(Proposal(column, name, features, rows, nearest, float(overlaps[best]), int(shared[best])))
    return proposals
