"""Rows without a tag: has nobody tagged them yet, or does no tag fit them?

A backlog looks like the tagged rows, so a model gives its rows equally high scores. True negatives score lower.
"""

from dataclasses import replace
from typing import Literal, TypeAlias, get_args

import numpy as np
from sklearn.metrics import roc_auc_score

from mlrun.arrays import Array, row_groups
from mlrun.data.dataset import Dataset
from mlrun.errors import DataError
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.ridge import Ridge
from mlrun.protocol import Preparation
from mlrun.wording import plural

Untagged: TypeAlias = Literal["auto", "unknown", "negative"]

MOST_ROWS = 1000  # of each kind are compared
FOLDS = 4
SEVERAL_TAGS = 1.5  # where tagged rows have this many on average, it is seldom that none fits


def settle_untagged(data: Dataset, choice: Untagged = "auto") -> tuple[Dataset, str]:
    """Mark the untagged rows as unknown if they are a backlog. Also give a sentence that says what was done."""
    if choice not in get_args(Untagged):
        raise DataError(f"untagged must be auto, unknown or negative, and not {choice!r}.")
    known = data.known
    tagged = data.recorded_labels.any(axis=1)
    untagged = ~tagged if known is None else ~tagged & known.any(axis=1)
    if not untagged.any() or not tagged.any():
        return data, ""
    unknown = _is_backlog(data, tagged, untagged) if choice == "auto" else choice == "unknown"
    if unknown:
        known = np.ones(data.Y.shape, bool) if known is None else known.copy()
        known[untagged] = False
    return replace(data, known=known), _sentence(int(untagged.sum()), unknown, choice)


def _sentence(count: int, unknown: bool, choice: Untagged) -> str:
    rows = f"{plural(count, 'untagged row')}: taken as"
    meaning = "not yet tagged" if unknown else "examples that no tag fits"
    if choice != "auto":
        return f"{rows} {meaning}."
    if unknown:
        return f"{rows} {meaning}, being like the tagged ones. If no tag fits them, pass --untagged negative."
    return f"{rows} {meaning}, being unlike the tagged ones. If they await tags, pass --untagged unknown."


def _is_backlog(data: Dataset, tagged: Array, untagged: Array) -> bool:
    random = np.random.default_rng(0)
    rows = np.concatenate([random.permutation(np.flatnonzero(kind))[:MOST_ROWS] for kind in (tagged, untagged)])
    Y, tagged = data.recorded_labels[rows], tagged[rows]
    Y = Y[:, Y.any(axis=0)]
    if Y[tagged].all():  # only the untagged rows can show where these tags do not fit
        return False
    features = Features(Preparation(data, rows=rows).X)
    groups = row_groups(features.X)
    if groups.max() < FOLDS:  # too few different rows to hold equal ones out together
        groups = np.arange(len(rows))
    folds = random.permutation(groups.max() + 1)[groups] % FOLDS

    # The AUC of a backlog is 0.5, with this standard error.
    error = np.sqrt((1 / tagged.sum() + 1 / (~tagged).sum()) / 12)
    separation = _separation(features, Y, folds, np.ones(len(rows), bool))
    if Y[tagged].sum(axis=1).mean() < SEVERAL_TAGS:
        return bool(separation < 0.5 + max(0.05, 2 * error))
    # A backlog of newer rows may have words of its own. A model of the tagged rows alone does not learn those.
    separation = min(separation, _separation(features, Y, folds, tagged))
    return bool(separation < 0.5 + max(0.1, 2 * error))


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
