"""Rows without a tag: has nobody tagged them yet, or does no tag fit them?

A backlog looks like the tagged rows, so a model gives its rows equally high scores. True negatives score lower.
"""

from dataclasses import replace
from typing import Literal, TypeAlias, get_args

import numpy as np
from sklearn.metrics import roc_auc_score

from mlrun.arrays import Array
from mlrun.data.dataset import Dataset
from mlrun.errors import DataError
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.ridge import Ridge
from mlrun.methods.stack.labels import copy_groups
from mlrun.protocol.preparation import Preparation
from mlrun.wording import plural

Untagged: TypeAlias = Literal["auto", "unknown", "negative"]

MOST_ROWS = 1000  # of each kind are compared
FOLDS = 4
SEVERAL_TAGS = 1.5  # where tagged rows have this many on average, it is seldom that none fits


def settle_untagged(data: Dataset, choice: Untagged = "auto", best: Array | None = None) -> tuple[Dataset, str]:
    """Mark the untagged rows as unknown if they are a backlog. Also give a sentence that says what was done.

    `best` is each row's highest score, if a model that has not seen these rows is at hand.
    """
    if choice not in get_args(Untagged):
        raise DataError(f"untagged must be auto, unknown or negative, and not {choice!r}.")
    known = data.known
    tagged = np.asarray(data.recorded_labels.any(axis=1))
    untagged: Array = ~tagged if known is None else ~tagged & known.any(axis=1)
    if not untagged.any() or not tagged.any():
        return data, ""
    unknown = _is_backlog(data, tagged, untagged, best) if choice == "auto" else choice == "unknown"
    if unknown:
        known = np.ones(data.Y.shape, bool) if known is None else known.copy()
        known[untagged] = False
    meaning = "not yet tagged" if unknown else "examples that no tag fits"
    if choice == "auto" and unknown:
        meaning += ", being like the tagged ones. If no tag fits them, pass --untagged negative"
    elif choice == "auto":
        meaning += ", being unlike the tagged ones. If they await tags, pass --untagged unknown"
    return replace(data, known=known), f"{plural(int(untagged.sum()), 'untagged row')}: taken as {meaning}."


def _is_backlog(data: Dataset, tagged: Array, untagged: Array, best: Array | None) -> bool:
    random = np.random.default_rng(0)
    rows = np.concatenate([random.permutation(np.flatnonzero(kind))[:MOST_ROWS] for kind in (tagged, untagged)])
    Y, tagged = data.recorded_labels[rows], tagged[rows]
    Y = Y[:, Y.any(axis=0)]
    if Y[tagged].all():  # only the untagged rows can show where these tags do not fit
        return False
    several = Y[tagged].sum(axis=1).mean() >= SEVERAL_TAGS
    error = np.sqrt((1 / tagged.sum() + 1 / (~tagged).sum()) / 12)  # of the AUC, which is 0.5 for a backlog
    limit = 0.5 + max(0.1 if several else 0.05, 2 * error)
    if best is not None:
        return bool(roc_auc_score(tagged, best[rows]) < limit)

    features = Features(Preparation(data, rows=rows).X)
    groups = copy_groups(features.X)
    folds = random.permutation(groups.max() + 1)[groups] % FOLDS
    if _separation(features, Y, folds, np.ones(len(rows), bool)) < limit:
        return True
    # A backlog of newer rows may have words of its own. A model of the tagged rows alone does not learn those.
    return bool(several and _separation(features, Y, folds, tagged) < limit)


def _separation(features: Features, Y: Array, folds: Array, teaching: Array) -> float:
    """The AUC with which a row's best held-out ridge score tells whether it is tagged. Only `teaching` rows train."""
    best = np.zeros(len(Y))
    for fold in range(FOLDS):
        training, held_out = np.flatnonzero(teaching & (folds != fold)), np.flatnonzero(folds == fold)
        if training.size and held_out.size:
            ridge = Ridge(features.rows(training), Y[training])
            W = ridge.weights(1.0)
            best[held_out] = (features.X[held_out] @ W + ridge.intercept(W)).max(axis=1)
    return float(roc_auc_score(Y.any(axis=1), best))
