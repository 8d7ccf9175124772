"""Dividing a dataset's rows into a training and a test part."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mlrun.arrays import Array, Matrix, row_groups
from mlrun.data.dataset import Dataset
from mlrun.errors import DataError
from mlrun.protocol.labels import exact
from mlrun.protocol.preparation import Preparation
from mlrun.protocol.seeds import generator
from mlrun.protocol.settings import Split

HOLDOUT_PARTS = 5  # one part in five is held out


@dataclass(frozen=True, eq=False)
class Fold:
    """Row numbers, and features prepared from the training rows alone."""

    train: Array
    test: Array
    X_train: Matrix
    X_test: Matrix
    feature_names: list[str]


def kfold(groups: Array, folds: int, fold: int, random: np.random.RandomState) -> tuple[Array, Array]:
    """The rows outside and inside one random fold. Rows with the same number in `groups` stay together."""
    sizes = np.bincount(groups)
    turn = random.permutation(sizes.size)
    assigned = turn % folds
    if sizes.size < groups.size:  # the largest groups go first, each to the fold that is smallest so far
        filled = [0] * folds
        for group in np.lexsort((turn, -sizes)):
            assigned[group] = smallest = filled.index(min(filled))
            filled[smallest] += sizes[group]
    return _parts(assigned[groups] == fold)


@lru_cache(maxsize=1)
def equal_rows(data: Dataset) -> Array:
    """A number for each row, which it shares with the rows that have the same features, text and vector."""
    others: list[Iterable[Hashable]] = []
    if data.texts is not None:
        others.append(" ".join(text.casefold().split()) for text in data.texts)
    if data.vectors is not None:
        others.append(vector.tobytes() for vector in data.vectors)
    return row_groups(data.X, *others)


def _parts(held_out: Array) -> tuple[Array, Array]:
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def stratify(Y: Array, groups: Array, folds: int, random: np.random.RandomState) -> Array:
    """The fold of each row of a boolean Y, by iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011).

    Take the label with the fewest rows left. Give each of them to the fold that has least of that label; of
    equal folds to the smallest, and then by lot. Rows without labels even out the sizes at the end.
    The rows of one of the `groups` are given together.
    """
    order = random.permutation(groups.max() + 1)
    counts = np.zeros((order.size, Y.shape[1]), dtype=np.int32)
    np.add.at(counts, groups, Y)
    counts, members = counts[order], np.bincount(groups)[order]
    assigned, sizes = np.full(order.size, -1), np.zeros(folds)
    held, left = np.zeros((folds, Y.shape[1])), counts.sum(axis=0)

    def place(group: int | np.integer, fullness: Array) -> None:
        fold = assigned[group] = (fullness + sizes + random.random_sample(folds)).argmin()
        sizes[fold] += members[group]
        held[fold] += counts[group]

    while left.any():
        label = np.where(left > 0, left + random.random_sample(left.size), np.inf).argmin()
        waiting = np.flatnonzero((counts[:, label] > 0) & (assigned < 0))
        for group in waiting:
            place(group, held[:, label] * len(Y))  # one row of the label outweighs any difference in size
        left -= counts[waiting].sum(axis=0)
    for group in np.flatnonzero(assigned < 0):
        place(group, np.zeros(folds))
    return assigned[order.argsort()][groups]


def split_rows(data: Dataset, split: Split) -> tuple[Array, Array]:
    """The training and test row numbers, each in rising order. A higher `train_share` keeps a superset."""
    train, test = _whole_parts(data, split)
    count = math.ceil(exact(split.train_share) * len(train))
    return np.sort(generator(split.seed, "share", split.repeat, split.fold).permutation(train)[:count]), test


@lru_cache(maxsize=1)
def _strata(data: Dataset, folds: int, seed: int, repeat: int, together: bool) -> Array:
    groups = equal_rows(data) if together else np.arange(len(data.Y))
    return stratify(data.Y > 0, groups, folds, generator(seed, "stratified", repeat))


def _whole_parts(data: Dataset, split: Split) -> tuple[Array, Array]:
    n = len(data.Y)
    if split.kind == "given" and data.folds is not None:
        return _parts(data.folds == split.fold)
    if split.kind == "given":
        if data.train_rows is None:
            raise DataError(f"{data.name} has no train and test parts; give its `folds`, or use split: kfold")
        return np.arange(data.train_rows), np.arange(data.train_rows, n)
    folds = HOLDOUT_PARTS if split.kind == "holdout" else split.folds
    groups = equal_rows(data) if split.duplicates == "together" else np.arange(n)
    if (count := groups.max() + 1) < folds:
        advice = "; if equal rows are separate cases, set `duplicates: independent`" if n >= folds else ""
        raise DataError(f"{data.name} has only {count} different rows, too few to divide into {folds} parts{advice}")
    if split.kind == "stratified":
        return _parts(_strata(data, folds, split.seed, split.repeat, split.duplicates == "together") == split.fold)
    return kfold(groups, folds, split.fold, generator(split.seed, "rows", split.repeat))


def make_fold(data: Dataset, split: Split) -> Fold:
    train, test = split_rows(data, split)
    preparation = Preparation(data, split.scaling, train)
    return Fold(train, test, preparation.X, preparation.transform(data, test), preparation.feature_names)
